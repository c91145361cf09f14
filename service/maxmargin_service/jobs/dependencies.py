"""What every route that starts a job has in common."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Header, Query, Response
from starlette.concurrency import run_in_threadpool

from maxmargin_service import logs
from maxmargin_service.database.tables import JobRow
from maxmargin_service.jobs import polling, submission
from maxmargin_service.jobs.schemas import Job
from maxmargin_service.web.dependencies import BackendDep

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
class _Starter:
    backend: BackendDep
    response: Response
    wait: Wait = 0
    idempotency_key: IdempotencyKey = None

    async def __call__(
        self, request: submission.JobRequest, ref: str, check: Callable[[JobRow], None]
    ) -> Job:
        job_id = await run_in_threadpool(
            submission.submit, self.backend, request, ref=ref, key=self.idempotency_key, check=check
        )
        logs.JOB_ID.set(job_id)  # for this request's line in the log
        logger.info("Job %s accepted", job_id)
        job = await polling.wait_for(self.backend.database, job_id, self.wait)
        self.response.headers["Location"] = f"/v1/jobs/{job_id}"
        self.response.status_code = 200 if self.wait and job.ended else 202
        return job


StartJob = Annotated[_Starter, Depends()]
