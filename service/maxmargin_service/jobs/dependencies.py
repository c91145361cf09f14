"""What every route that starts a job has in common."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Header, Query, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from maxmargin_service import logs
from maxmargin_service.datasets import catalog
from maxmargin_service.jobs import polling, submission
from maxmargin_service.jobs.requests import JobRequest
from maxmargin_service.jobs.schemas import Job
from maxmargin_service.models.refs import Ref
from maxmargin_service.models.resolver import LoadedVersion
from maxmargin_service.offload.lanes import Lane
from maxmargin_service.web.bodies import Bulky, declared_length
from maxmargin_service.web.dependencies import BackendDep, CallerDep
from maxmargin_service.web.offloading import pool_of, while_connected

MAX_THREAD_BYTES = 1 << 12  # of a request that holds all its rows
CHECK_CELL_S = 2e-7

logger = logging.getLogger(__name__)

STARTS_A_JOB: dict[str, Any] = {
    "status_code": 202,
    "response_description": "The job, queued or running",
    "responses": {200: {"model": Job, "description": "The job, which ended within `wait`"}},
}

Wait = Annotated[
    float, Query(ge=0, le=86_400, description="Seconds to wait for the job's end", examples=[30])
]
IdempotencyKey = Annotated[
    str | None,
    Header(min_length=1, max_length=255, description="A repeat returns the first request's job"),
]


@dataclass(frozen=True)
class _Waiter:
    request: Request
    backend: BackendDep
    wait: Wait = 0

    async def job(self, job_id: str) -> Job:
        job = await run_in_threadpool(polling.read, self.backend.database, job_id)
        if self.wait and not job.ended:
            with suppress(ClientDisconnect):
                waiting = self.request.app.state.watcher.wait_for(job, self.wait)
                job = await while_connected(self.request, waiting)
        return job


AwaitJob = Annotated[_Waiter, Depends()]


@dataclass(frozen=True)
class _Starter:
    request: Request
    response: Response
    backend: BackendDep
    caller: CallerDep
    waiter: AwaitJob
    idempotency_key: IdempotencyKey = None

    async def __call__(
        self, body: Bulky[Any], ref: Ref | str, loaded: LoadedVersion | None = None
    ) -> Job:
        lane = Lane.SUBMISSIONS if body.kind.loads_models else await self._lane(body.if_small)
        arguments = self.backend, self.caller, body, str(ref), self.idempotency_key, loaded
        job_id = await pool_of(self.request).run(lane, submission.submit, *arguments)
        logs.JOB_ID.set(job_id)  # for this request's line in the log
        logger.info("Job %s accepted", job_id)
        job = await self.waiter.job(job_id)
        self.response.headers["Location"] = f"/v1/jobs/{job_id}"
        self.response.status_code = 200 if self.waiter.wait and job.ended else 202
        return job

    async def _lane(self, asked: JobRequest | None) -> Lane | None:
        if asked is None:
            return Lane.SUBMISSIONS
        if ids := list(filter(None, asked.datasets)):
            n_cells = await run_in_threadpool(catalog.count_cells, self.backend, ids)
            return Lane.SUBMISSIONS.unless_short(n_cells * CHECK_CELL_S)
        length = declared_length(self.request)
        return None if length is not None and length <= MAX_THREAD_BYTES else Lane.SHORT


StartJob = Annotated[_Starter, Depends()]
