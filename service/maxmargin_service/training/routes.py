from typing import Annotated

from fastapi import Body

from maxmargin_service.database.tables import JobRow
from maxmargin_service.jobs.dependencies import STARTS_A_JOB, StartJob
from maxmargin_service.jobs.schemas import Job
from maxmargin_service.models.dependencies import Loaded, ModelName, ModelRef
from maxmargin_service.training.like import with_defaults
from maxmargin_service.training.plan import plan_training, plan_update
from maxmargin_service.training.schemas import (
    EXAMPLES,
    UPDATE_EXAMPLES,
    TrainRequest,
    UpdateRequest,
)
from maxmargin_service.web.dependencies import BackendDep
from maxmargin_service.web.strict_route import strict_router

router = strict_router("/v1/models", "Training")


@router.post("/{name}/train", summary="Train a model", **STARTS_A_JOB)
async def train(
    backend: BackendDep,
    name: ModelName,
    request: Annotated[TrainRequest, Body(openapi_examples=EXAMPLES)],
    start: StartJob,
) -> Job:
    """Starts a job that makes the model's next version."""

    def check(job: JobRow) -> None:
        complete = with_defaults(backend, request)
        job.request, _ = complete.split()
        job.warnings = plan_training(backend, complete).notices

    return await start(request, name, check)


@router.post("/{ref}/update", summary="Continue a model on more rows", **STARTS_A_JOB)
async def update(
    backend: BackendDep,
    ref: ModelRef,
    loaded: Loaded,
    request: Annotated[UpdateRequest, Body(openapi_examples=UPDATE_EXAMPLES)],
    start: StartJob,
) -> Job:
    """For a perceptron, or an svc with the solver `sgd`. The job makes the next version, from the
    one that `ref` means when it starts. Preprocessing and classes stay as first fitted."""

    def check(job: JobRow) -> None:
        job.warnings = plan_update(backend, loaded.model, request).notices

    return await start(request, str(ref), check)
