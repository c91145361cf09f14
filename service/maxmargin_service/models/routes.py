from functools import partial
from typing import Annotated

from fastapi import Body, Path, Query, Request, Response
from sqlalchemy.orm import Session

from maxmargin_service.database.connection import page_of
from maxmargin_service.database.tables import VersionRow
from maxmargin_service.models import aliases, description, registry
from maxmargin_service.models.dependencies import ModelName, ModelRef
from maxmargin_service.models.refs import DEFAULT_ALIAS, LATEST, Ref, checked_alias
from maxmargin_service.models.schemas import (
    Alias,
    AliasTarget,
    ModelSummary,
    Move,
    Version,
    VersionSummary,
)
from maxmargin_service.offload.reply import Reply, schema_reply
from maxmargin_service.web.dependencies import BackendDep, CallerDep, FeatureSpan, Limit, Offset
from maxmargin_service.web.schemas import Page, example
from maxmargin_service.web.stored_answers import seconds_to_read, stored_answer
from maxmargin_service.web.strict_route import strict_router

router = strict_router("/v1/models", "Models")

AliasName = Annotated[str, Path(openapi_examples={DEFAULT_ALIAS: {"value": DEFAULT_ALIAS}})]
TARGETS = {
    "first": example("Serve version 1, and log its predictions", version=1, log=True),
    "canary": example(
        "Give version 2 a tenth of the requests",
        version=1,
        canary={"version": 2, "share": 0.1},
        force=True,
    ),
    "shadow": example("Let version 2 predict unseen", version=1, shadow=2),
}
Target = Annotated[AliasTarget, Body(openapi_examples=TARGETS)]


@router.get("", summary="List models", response_model=Page[ModelSummary])
async def list_models(
    request: Request,
    caller: CallerDep,
    containing: Annotated[
        str, Query(pattern=r"^[ -~]{0,128}$", description="Part of the name")
    ] = "",
    limit: Limit = 100,
    offset: Offset = 0,
) -> Response:
    rows = registry.all_models(containing, caller.models).limit(limit).offset(offset)
    estimate = partial(seconds_to_read, rows=rows, documents=[])
    read = partial(_models, containing, caller.models, limit, offset)
    return await stored_answer(request, estimate, read)


def _models(
    containing: str, only: list[str] | None, limit: int, offset: int, session: Session
) -> Reply:
    query = registry.all_models(containing, only)
    total, rows = page_of(session, query, limit=limit, offset=offset)
    items = [registry.summarise_model(session, row) for row in rows]
    return schema_reply(Page(total=total, items=items))


@router.get(
    "/{name}/versions",
    summary="List a model's versions, oldest first",
    response_model=Page[VersionSummary],
)
async def list_versions(
    request: Request, name: ModelName, limit: Limit = 100, offset: Offset = 0
) -> Response:
    rows = registry.versions_of(name).limit(limit).offset(offset)
    estimate = partial(seconds_to_read, rows=rows, documents=[VersionRow.description])
    return await stored_answer(request, estimate, partial(_versions, name, limit, offset))


def _versions(name: str, limit: int, offset: int, session: Session) -> Reply:
    registry.resolve(session, Ref(name, LATEST))
    total, rows = page_of(session, registry.versions_of(name), limit=limit, offset=offset)
    return schema_reply(Page(total=total, items=[registry.summarise_version(row) for row in rows]))


@router.get("/{ref}", summary="Describe a version", response_model=Version)
async def get_model(request: Request, ref: ModelRef, span: FeatureSpan) -> Response:
    """`offset` and `limit` page `features`, of which there are `n_features`."""
    estimate = partial(description.seconds_for, ref, span)
    return await stored_answer(request, estimate, partial(description.describe, ref, span))


@router.get("/{name}/aliases", summary="List a model's aliases")
def list_aliases(
    backend: BackendDep, name: ModelName, limit: Limit = 100, offset: Offset = 0
) -> Page[Alias]:
    with backend.database.reading() as session:
        registry.resolve(session, Ref(name, LATEST))
        total, rows = page_of(session, registry.aliases_of(name), limit=limit, offset=offset)
    return Page(total=total, items=list(map(Alias.model_validate, rows)))


@router.put("/{name}/aliases/{alias}", summary="Point an alias at a version")
def set_alias(
    backend: BackendDep, caller: CallerDep, name: ModelName, alias: AliasName, target: Target
) -> Alias:
    """Promotes or rolls back. The next request sees the change; other machines, within a second.

    Without `force`, a held version, or one that would break the alias's callers, gets 409 with the
    `reasons`, unless the alias has had it. A canary or a shadow that is left out ends.
    """
    with backend.database.writing() as session:
        row = aliases.point(session, name, checked_alias(alias), target, caller.name)
        return Alias.model_validate(row)


@router.delete("/{name}/aliases/{alias}", summary="Delete an alias", status_code=204)
def delete_alias(backend: BackendDep, caller: CallerDep, name: ModelName, alias: AliasName) -> None:
    with backend.database.writing() as session:
        aliases.remove(session, name, checked_alias(alias), caller.name)


@router.get("/{name}/history", summary="List the moves of a model's aliases, oldest first")
def alias_history(
    backend: BackendDep, name: ModelName, limit: Limit = 100, offset: Offset = 0
) -> Page[Move]:
    with backend.database.reading() as session:
        registry.resolve(session, Ref(name, LATEST))
        total, rows = page_of(session, aliases.history(name), limit=limit, offset=offset)
    return Page(total=total, items=list(map(Move.model_validate, rows)))


@router.delete("/{ref}", summary="Delete a version, or all of them", status_code=204)
def delete_model(
    backend: BackendDep,
    ref: ModelRef,
    every: Annotated[bool, Query(alias="all", description="Needed with a bare name")] = False,
) -> None:
    """A version that an alias points to is refused with 409. Jobs' results stay."""
    with backend.database.writing() as session:
        file_keys, job_ids = registry.delete_versions(session, ref, every=every)
    backend.erase(file_keys, job_ids)
