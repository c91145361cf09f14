from functools import partial
from typing import Annotated

from fastapi import Body

from maxmargin import Model
from maxmargin_service.backend import Backend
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
from maxmargin_service.web.bodies import Bulky
from maxmargin_service.web.strict_route import strict_router

router = strict_router("/v1/models", "Training")


@router.post("/{name}/train", summary="Train a model", **STARTS_A_JOB)
async def train(
    name: ModelName,
    request: Annotated[Bulky[TrainRequest], Body(openapi_examples=EXAMPLES)],
    start: StartJob,
) -> Job:
    """Starts a job that makes the model's next version."""
    return await start(request, name, _check_training)


def _check_training(backend: Backend, request: TrainRequest, job: JobRow) -> None:
    complete = with_defaults(backend, request)
    job.request, _ = complete.split()
    job.warnings = plan_training(backend, complete).notices


@router.post("/{ref}/update", summary="Continue a model on more rows", **STARTS_A_JOB)
async def update(
    ref: ModelRef,
    loaded: Loaded,
    request: Annotated[Bulky[UpdateRequest], Body(openapi_examples=UPDATE_EXAMPLES)],
    start: StartJob,
) -> Job:
    """For a perceptron, or an svc with the solver `sgd`. The job makes the next version, from the
    one that `ref` means when it starts. Preprocessing and classes stay as first fitted."""
    return await start(request, str(ref), partial(_check_update, loaded.model))


def _check_update(model: Model, backend: Backend, request: UpdateRequest, job: JobRow) -> None:
    job.warnings = plan_update(backend, model, request).notices
