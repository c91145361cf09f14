from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Annotated, Any

from fastapi import Depends, Path, Query, Request, Response
from fastapi.responses import StreamingResponse
from sqlalchemy import Select
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from maxmargin.data.fields import Id
from maxmargin_service.database.connection import make_room, page_of
from maxmargin_service.database.tables import UNFINISHED, JobRow
from maxmargin_service.errors import ConflictError, NotFoundError
from maxmargin_service.jobs import history, ledger, polling
from maxmargin_service.jobs.dependencies import AwaitJob
from maxmargin_service.jobs.schemas import Job, Moment, Status
from maxmargin_service.models.refs import NAME_PATTERN
from maxmargin_service.offload.reply import Reply, schema_reply
from maxmargin_service.web.dependencies import BackendDep, CallerDep, Limit, Offset
from maxmargin_service.web.schemas import Page
from maxmargin_service.web.stored_answers import seconds_to_read, stored_answer
from maxmargin_service.web.strict_route import strict_router

KEEP_ALIVE_S = 15
# The stream has no type: generated clients take it for text, and validators for a list of events.
EVENTS = {
    "schema": {"description": "Server-sent events"},
    "itemSchema": {
        "type": "object",
        "properties": {"data": {"type": "string", "description": "The job, as JSON"}},
    },
}

router = strict_router("/v1/jobs", "Jobs")


async def _job_id(
    backend: BackendDep,
    caller: CallerDep,
    job_id: Annotated[
        Id, Path(alias="id", description="As the request that made the job answered")
    ],
) -> str:
    if caller.models is not None:
        caller.check_model((await run_in_threadpool(polling.read, backend.database, job_id)).model)
    return job_id


JobId = Annotated[str, Depends(_job_id)]


@router.get("", summary="List jobs, newest first", response_model=Page[Job])
async def list_jobs(
    request: Request,
    caller: CallerDep,
    status: Status | None = None,
    model: Annotated[str | None, Query(pattern=NAME_PATTERN)] = None,
    limit: Limit = 100,
    offset: Offset = 0,
) -> Response:
    query = partial(ledger.newest_first, status, model, caller.models)
    rows = query().limit(limit).offset(offset)
    documents = [JobRow.request, JobRow.result, JobRow.warnings]
    estimate = partial(seconds_to_read, rows=rows, documents=documents)
    return await stored_answer(request, estimate, partial(_page, query, limit, offset))


def _page(query: Callable[[], Select[JobRow]], limit: int, offset: int, session: Session) -> Reply:
    total, rows = page_of(session, query(), limit=limit, offset=offset)
    return schema_reply(Page(total=total, items=[Job.model_validate(row) for row in rows]))


@router.get("/{id}", summary="Read a job")
async def get_job(job_id: JobId, waiter: AwaitJob) -> Job:
    return await waiter.job(job_id)


@router.get("/{id}/history", summary="How a job converged")
def job_history(
    backend: BackendDep, job_id: JobId, limit: Limit = 1000, offset: Offset = 0
) -> Page[Moment]:
    """The job's progress so far, thinned to a few hundred points."""
    with backend.database.reading() as session:
        points = history.read(session, ledger.get(session, job_id))
    return Page(
        total=len(points), items=[Moment(**point) for point in points[offset : offset + limit]]
    )


@router.get("/{id}/settings", summary="What a job was asked to do")
def job_settings(backend: BackendDep, job_id: JobId) -> dict[str, Any]:
    """The job's request, less any rows that came in it."""
    with backend.database.reading() as session:
        return ledger.get(session, job_id).request


@router.post("/{id}/cancel", summary="Cancel a job")
def cancel_job(backend: BackendDep, job_id: JobId) -> Job:
    """A running fit stops within a second. A job that has succeeded or failed answers 409."""
    with backend.database.writing() as session:
        return Job.model_validate(ledger.cancel(session, job_id))


@router.delete("/{id}", summary="Delete an ended job, with its result", status_code=204)
def delete_job(backend: BackendDep, job_id: JobId) -> None:
    """A version that it made stays. A job that is queued or running answers 409."""
    with backend.database.writing() as session:
        job = ledger.get(session, job_id, lock=True)
        if job.parent_id:
            detail = f"{job.id} is a part of job {job.parent_id}. Delete that job."
            raise NotFoundError(detail, code="job_not_found")
        if job.status in UNFINISHED:
            detail = f"Job {job.id} is {job.status}. Wait for its end, or cancel it."
            raise ConflictError(detail, code="job_not_ended")
        make_room(session)
        session.delete(job)  # its parts and its history go by cascade
    backend.erase([job.result_key], [job.id])


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


@router.get(
    "/{id}/events",
    summary="Follow a job",
    response_class=StreamingResponse,  # with a media type, FastAPI would call the stream a string
    status_code=200,
    responses={200: {"content": {EventStream.media_type: EVENTS}}},
)
def job_events(request: Request, backend: BackendDep, job_id: JobId) -> EventStream:
    """Server-sent events: the job as it is now, then at each change, until it ends."""
    job = polling.read(backend.database, job_id)  # a 404 must come before the stream begins
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return EventStream(_events(request.app.state.watcher, job), headers=headers)


async def _events(watcher: polling.Watcher, job: Job) -> AsyncIterator[str]:
    with watcher.following(job, wants_progress=True) as follower:
        sent = None
        while True:
            latest, is_last = follower.latest.json, follower.is_over
            if latest != sent:
                yield f"data: {(sent := latest)}\n\n"
            if is_last:
                return
            if not await follower.wait(KEEP_ALIVE_S):
                yield ": waiting\n\n"
