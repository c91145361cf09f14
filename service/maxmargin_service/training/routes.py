from functools import partial
from typing import Annotated

from fastapi import Body

from maxmargin import Model
from maxmargin.errors import InvalidInputError
from maxmargin.tables.cell_rules import CellRules
from maxmargin.training.like import with_defaults
from maxmargin_service.backend import Backend
from maxmargin_service.database.tables import DatasetRow, JobRow
from maxmargin_service.datasets import catalog
from maxmargin_service.errors import NotFoundError
from maxmargin_service.jobs.dependencies import STARTS_A_JOB, StartJob
from maxmargin_service.jobs.schemas import Job
from maxmargin_service.models import registry
from maxmargin_service.models.dependencies import Loaded, ModelName, ModelRef
from maxmargin_service.models.refs import Ref
from maxmargin_service.models.resolver import LoadedVersion
from maxmargin_service.training.compression import (
    COMPRESS_EXAMPLES,
    CompressRequest,
    plan_compression,
)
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
    with backend.database.reading() as session:
        try:
            like = request.like
            earlier = (
                None if like is None else registry.resolve(session, Ref.parse(like)).description
            )
        except NotFoundError as error:
            raise InvalidInputError(f"like: {error.detail}", code=error.code) from None
        described = catalog.get(session, request.dataset).description if request.dataset else {}
    rules = CellRules.from_fields(described)
    complete = with_defaults(request, earlier, rules, has_y=request.y is not None)
    job.request, _ = complete.split()
    job.warnings = complete.plan(backend).notices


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
    job.warnings = request.plan(backend, model).notices


@router.post("/{ref}/compress", summary="Make a small version of a kernel model", **STARTS_A_JOB)
async def compress(
    ref: ModelRef,
    loaded: Loaded,
    request: Annotated[Bulky[CompressRequest], Body(openapi_examples=COMPRESS_EXAMPLES)],
    start: StartJob,
) -> Job:
    """The job makes the next version. Its result says how far that agrees with this one."""
    return await start(request, str(ref), partial(_check_compression, loaded), loads_models=True)


def _check_compression(
    loaded: LoadedVersion, backend: Backend, request: CompressRequest, job: JobRow
) -> None:
    job.version = loaded.version
    job.warnings = plan_compression(backend, loaded.model, request).notices
    if request.dataset is None:
        with backend.database.reading() as session:
            trained_on = registry.version_for_job(session, job).dataset
            if trained_on and session.get(DatasetRow, trained_on):
                job.dataset, job.request = trained_on, job.request | {"dataset": trained_on}
