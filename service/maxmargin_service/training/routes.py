from typing import Annotated

from fastapi import Body, Header, Response
from starlette.concurrency import run_in_threadpool

from maxmargin_service.jobs import watching
from maxmargin_service.jobs.routes import Wait
from maxmargin_service.jobs.schemas import Job
from maxmargin_service.models.dependencies import ModelName
from maxmargin_service.training import submission
from maxmargin_service.training.schemas import EXAMPLES, TrainRequest
from maxmargin_service.web.dependencies import Shared
from maxmargin_service.web.strict_route import strict_router

router = strict_router("/v1/models", "Training")

IdempotencyKey = Annotated[
    str | None,
    Header(min_length=1, max_length=255, description="A repeat returns the first request's job"),
]


@router.post(
    "/{name}/train",
    summary="Train a model",
    status_code=202,
    response_description="The job, queued or running",
    responses={200: {"model": Job, "description": "The job, which ended within `wait`"}},
)
async def train(
    backend: Shared,
    response: Response,
    name: ModelName,
    request: Annotated[TrainRequest, Body(openapi_examples=EXAMPLES)],
    wait: Wait = 0,
    idempotency_key: IdempotencyKey = None,
) -> Job:
    """Starts a job that makes the model's next version."""
    job_id = await run_in_threadpool(
        submission.submit, backend, name=name, request=request, key=idempotency_key
    )
    job = await watching.wait_for(backend.database, job_id, wait)
    response.headers["Location"] = f"/v1/jobs/{job_id}"
    response.status_code = 200 if wait and job.ended else 202
    return job
