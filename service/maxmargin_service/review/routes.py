from functools import partial
from typing import Annotated, Any

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse

from maxmargin import Model
from maxmargin.data.fields import Id
from maxmargin.explanation import effects
from maxmargin.explanation.typical import MAX_TYPICAL
from maxmargin.review.card import card_of
from maxmargin_service.backend import Backend
from maxmargin_service.database.tables import JobRow
from maxmargin_service.errors import ConflictError
from maxmargin_service.inference.predictor import seconds_per_row
from maxmargin_service.models import registry
from maxmargin_service.models.dependencies import Loaded
from maxmargin_service.models.refs import Ref
from maxmargin_service.models.resolver import LoadedVersion
from maxmargin_service.offload.reply import Reply, json_reply
from maxmargin_service.review.schemas import Effect
from maxmargin_service.web.dependencies import BackendDep
from maxmargin_service.web.offloading import answer_with
from maxmargin_service.web.schemas import Page
from maxmargin_service.web.strict_route import strict_router

CARD_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox",
    "X-Content-Type-Options": "nosniff",
}

router = strict_router("/v1/models/{ref}", "Inspection")


@router.get("/effects", summary="How each column moves the answer", response_model=Page[Effect])
async def column_effects(
    request: Request,
    loaded: Loaded,
    column: Annotated[str | None, Query(description="By default, the most important")] = None,
    top: Annotated[int, Query(ge=1, le=effects.MAX_TOP)] = effects.DEFAULT_TOP,
    label: Annotated[str | None, Query(description="The class, of several")] = None,
) -> Response:
    """The mean prediction of typical training rows, when the column is set to each value."""
    seconds = _seconds_for(loaded.model, top if column is None else 1)
    return await answer_with(request, seconds, partial(_effects, loaded.model, column, top, label))


@router.get("/report", summary="The model card", response_class=HTMLResponse)
async def model_card(
    request: Request,
    backend: BackendDep,
    loaded: Loaded,
    job: Annotated[Id | None, Query(description="An evaluation of this version, to add")] = None,
) -> Response:
    """One HTML file that needs no script and no network, and holds no training row."""
    version, evaluation = await run_in_threadpool(_records, backend, loaded, job)
    seconds = _seconds_for(loaded.model, effects.DEFAULT_TOP)
    return await answer_with(request, seconds, partial(_card, loaded.model, version, evaluation))


def _seconds_for(model: Model, n_columns: int) -> float:
    return n_columns * effects.MAX_CATEGORIES * MAX_TYPICAL * seconds_per_row(model, ())


def _effects(model: Model, column: str | None, top: int, label: str | None) -> Reply:
    items = effects.effects(model, column, top, label)
    return json_reply({"total": len(items), "items": items})


def _records(
    backend: Backend, loaded: LoadedVersion, job_id: str | None
) -> tuple[dict[str, Any], dict[str, Any] | None]:
    with backend.database.reading() as session:
        row = registry.resolve(session, Ref.parse(f"{loaded.name}@{loaded.version}"))
        version = registry.summarise_version(row).model_dump(mode="json")
        if job_id is None:
            return version, None
        job = session.get(JobRow, job_id)
    wanted = "evaluate", "succeeded", loaded.name, loaded.version
    if job is None or (job.kind, job.status, job.model, job.version) != wanted:
        detail = f"{job_id} is no finished evaluation of {loaded.name}@{loaded.version}."
        raise ConflictError(detail, code="no_result")
    return version, job.result


def _card(model: Model, version: dict[str, Any], evaluation: dict[str, Any] | None) -> Reply:
    return Reply([card_of(model, version, evaluation).encode()], "text/html", CARD_HEADERS)
