from typing import Annotated

from fastapi import Body

from maxmargin_service.jobs.dependencies import STARTS_A_JOB, StartJob
from maxmargin_service.jobs.schemas import Job
from maxmargin_service.models.dependencies import Loaded, ModelName, ModelRef
from maxmargin_service.training import examples, jobs
from maxmargin_service.web.bodies import Bulky
from maxmargin_service.web.strict_route import strict_router

TrainBody = Annotated[Bulky[jobs.TrainRequest], Body(openapi_examples=examples.TRAIN)]
UpdateBody = Annotated[Bulky[jobs.UpdateRequest], Body(openapi_examples=examples.UPDATE)]
CompressBody = Annotated[Bulky[jobs.CompressRequest], Body(openapi_examples=examples.COMPRESS)]
ThresholdBody = Annotated[Bulky[jobs.ThresholdRequest], Body(openapi_examples=examples.THRESHOLD)]

router = strict_router("/v1/models", "Training")


@router.post("/{name}/train", summary="Train a model", **STARTS_A_JOB)
async def train(name: ModelName, request: TrainBody, start: StartJob) -> Job:
    """Starts a job that makes the model's next version."""
    return await start(request, name)


@router.post("/{ref}/update", summary="Continue a model on more rows", **STARTS_A_JOB)
async def update(ref: ModelRef, loaded: Loaded, request: UpdateBody, start: StartJob) -> Job:
    """For a perceptron, or an svc with the solver `sgd`. The job makes the next version, from the
    one that `ref` means when it starts. Preprocessing and classes stay as first fitted."""
    return await start(request, ref, loaded)


@router.post("/{ref}/compress", summary="Make a small version of a kernel model", **STARTS_A_JOB)
async def compress(ref: ModelRef, loaded: Loaded, request: CompressBody, start: StartJob) -> Job:
    """The job makes the next version. Its result says how far that agrees with this one."""
    return await start(request, ref, loaded)


@router.post("/{ref}/threshold", summary="Make a version with another threshold", **STARTS_A_JOB)
async def threshold(ref: ModelRef, loaded: Loaded, request: ThresholdBody, start: StartJob) -> Job:
    """For a validated model of two classes. The job makes the next version, and fits nothing."""
    return await start(request, ref, loaded)
