import math
import time
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Path, Query
from fastapi.responses import StreamingResponse

from maxmargin_service.database.connection import Database, page_of
from maxmargin_service.jobs import history, ledger, polling
from maxmargin_service.jobs.dependencies import Wait
from maxmargin_service.jobs.schemas import Job, Moment, Status
from maxmargin_service.models.refs import NAME_PATTERN
from maxmargin_service.web.dependencies import BackendDep, Limit, Offset
from maxmargin_service.web.schemas import Id, Page
from maxmargin_service.web.strict_route import strict_router

KEEP_ALIVE_S = 15
EVENT = {
    "type": "object",
    "properties": {"data": {"type": "string", "description": "The job, as JSON"}},
}

router = strict_router("/v1/jobs", "Jobs")

JobId = Annotated[Id, Path(alias="id", description="As the request that made the job answered")]


@router.get("", summary="List jobs, newest first")
def list_jobs(
    backend: BackendDep,
    status: Status | None = None,
    model: Annotated[str | None, Query(pattern=NAME_PATTERN)] = None,
    limit: Limit = 100,
    offset: Offset = 0,
) -> Page[Job]:
    query = ledger.newest_first(status=status, model=model)
    with backend.database.reading() as session:
        total, rows = page_of(session, query, limit=limit, offset=offset)
    return Page(total=total, items=[Job.model_validate(row) for row in rows])


@router.get("/{id}", summary="Read a job")
async def get_job(backend: BackendDep, job_id: JobId, wait: Wait = 0) -> Job:
    return await polling.wait_for(backend.database, job_id, wait)


@router.get("/{id}/history", summary="How a job converged")
def job_history(
    backend: BackendDep, job_id: JobId, limit: Limit = 1000, offset: Offset = 0
) -> Page[Moment]:
    """Its progress over time, thinned to a few hundred points. It grows while the job runs."""
    with backend.database.reading() as session:
        points = history.read(session, ledger.get(session, job_id))
    return Page(
        total=len(points), items=[Moment(**point) for point in points[offset : offset + limit]]
    )


@router.post("/{id}/cancel", summary="Cancel a job")
def cancel_job(backend: BackendDep, job_id: JobId) -> Job:
    """A running fit stops within a second. A job that has succeeded or failed answers 409."""
    with backend.database.writing() as session:
        return Job.model_validate(ledger.cancel(session, job_id))


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


@router.get(
    "/{id}/events",
    summary="Follow a job",
    response_class=EventStream,
    status_code=200,
    responses={200: {"content": {EventStream.media_type: {"schema": EVENT}}}},
)
def job_events(backend: BackendDep, job_id: JobId) -> EventStream:
    """Server-sent events: the job as it is now, then at each change, until it ends."""
    polling.read(backend.database, job_id)  # a 404 must come before the stream begins
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return EventStream(_events(backend.database, job_id), headers=headers)


async def _events(database: Database, job_id: str) -> AsyncIterator[str]:
    sent, sent_at = None, 0.0
    async for job in polling.follow(database, job_id, math.inf):
        if job != sent or time.monotonic() - sent_at > KEEP_ALIVE_S:
            yield f"data: {job.model_dump_json()}\n\n" if job != sent else ": waiting\n\n"
            sent, sent_at = job, time.monotonic()
