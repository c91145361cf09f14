from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated

from fastapi import Body, Depends, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from maxmargin_service.backend import Backend
from maxmargin_service.datasets.schemas import Dataset
from maxmargin_service.errors import NotFoundError
from maxmargin_service.live import outcomes, retraining, scores
from maxmargin_service.live.schemas import Live, OutcomesRequest, Recorded
from maxmargin_service.models import log_files
from maxmargin_service.models.dependencies import ModelName, load
from maxmargin_service.models.refs import LATEST, Ref
from maxmargin_service.models.resolver import LoadedVersion
from maxmargin_service.offload.lanes import Lane
from maxmargin_service.web.bodies import Bulky
from maxmargin_service.web.dependencies import BackendDep, Limit, Offset
from maxmargin_service.web.offloading import pool_of, reply_of, response_of
from maxmargin_service.web.schemas import example
from maxmargin_service.web.strict_route import strict_router

EXAMPLES = {"inline": example("For the example of Predict", ids=["a", "b"], y=["small", "large"])}
Moment = Annotated[datetime | None, Query(description="Of the predictions; by default in UTC")]

router = strict_router("/v1/models/{name}", "Live scores")


async def _served(request: Request, name: ModelName) -> LoadedVersion:
    """Outcomes are spelled, and logged rows read, as the served version does."""
    with suppress(NotFoundError):
        return await load(request, Ref(name, None))
    return await load(request, Ref(name, LATEST))


async def _window(request: Request, since: Moment = None, until: Moment = None) -> outcomes.Window:
    """Whoever reads the log sees all that this process has answered."""
    await request.app.state.recorder.flush()
    start, end = (one and one.replace(tzinfo=one.tzinfo or UTC) for one in (since, until))
    return start, end


Served = Annotated[LoadedVersion, Depends(_served)]
Window = Annotated[outcomes.Window, Depends(_window)]


@router.post("/outcomes", summary="Report what came true", response_model=Recorded)
async def post_outcomes(
    request: Request,
    backend: BackendDep,
    served: Served,
    body: Annotated[Bulky[OutcomesRequest], Body(openapi_examples=EXAMPLES)],
) -> Response:
    """An outcome is about the last logged prediction of its id. A later one replaces it."""
    lane = Lane.SHORT if body.if_small and not body.if_small.dataset else Lane.SUBMISSIONS
    return response_of(await pool_of(request).run(lane, outcomes.record, backend, served, body))


@router.get("/live", summary="Each version's real scores and drift", response_model=Live)
async def live_scores(
    request: Request,
    backend: BackendDep,
    served: Served,
    window: Window,
    limit: Limit = 100,
    offset: Offset = 0,
) -> Response:
    """Lists the versions that have logged predictions, which an alias makes with `log`."""
    arguments = backend, served.name, window, slice(offset, offset + limit)
    return response_of(await reply_of(request, Lane.ANSWERS, scores.report, *arguments))


@router.post("/log", summary="Make a data set of the log", status_code=201, response_model=Dataset)
async def log_to_dataset(
    request: Request, backend: BackendDep, served: Served, window: Window
) -> Response:
    """It has the logged rows that have outcomes. Train on it with `like`."""
    making = pool_of(request).run(Lane.UPLOADS, retraining.make_dataset, backend, served, window)
    return response_of(await making, 201)


@router.delete("/log", summary="Delete the logged rows and outcomes", status_code=204)
async def delete_log(request: Request, backend: BackendDep, served: Served) -> None:
    """An alias that logs goes on doing so."""
    await request.app.state.recorder.flush()
    await run_in_threadpool(_erase, backend, served.name)


def _erase(backend: Backend, name: str) -> None:
    with backend.database.writing() as session:
        file_keys = log_files.forget(session, name)
    backend.erase(file_keys, ())
