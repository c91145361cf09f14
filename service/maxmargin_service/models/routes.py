from functools import partial
from typing import Annotated

from fastapi import Body, Path, Query, Request, Response
from sqlalchemy.orm import Session

from maxmargin_service.database.connection import page_of
from maxmargin_service.database.tables import VersionRow
from maxmargin_service.models import description, registry
from maxmargin_service.models.dependencies import ModelName, ModelRef
from maxmargin_service.models.refs import DEFAULT_ALIAS, Ref, checked_alias
from maxmargin_service.models.schemas import (
    Alias,
    AliasTarget,
    ModelSummary,
    Version,
    VersionSummary,
)
from maxmargin_service.offload.reply import Reply, schema_reply
from maxmargin_service.web.dependencies import BackendDep, FeatureSpan, Limit, Offset
from maxmargin_service.web.schemas import Page
from maxmargin_service.web.stored_answers import seconds_to_read, stored_answer
from maxmargin_service.web.strict_route import strict_router

router = strict_router("/v1/models", "Models")

AliasName = Annotated[str, Path(openapi_examples={DEFAULT_ALIAS: {"value": DEFAULT_ALIAS}})]
Target = Annotated[AliasTarget, Body(openapi_examples={"first": {"value": {"version": 1}}})]


@router.get("", summary="List models", response_model=Page[ModelSummary])
async def list_models(
    request: Request,
    containing: Annotated[
        str, Query(pattern=r"^[ -~]{0,128}$", description="Part of the name")
    ] = "",
    limit: Limit = 100,
    offset: Offset = 0,
) -> Response:
    rows = registry.all_models(containing).limit(limit).offset(offset)
    estimate = partial(seconds_to_read, rows=rows, documents=[])
    return await stored_answer(request, estimate, partial(_models, containing, limit, offset))


def _models(containing: str, limit: int, offset: int, session: Session) -> Reply:
    total, rows = page_of(session, registry.all_models(containing), limit=limit, offset=offset)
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
    registry.resolve(session, Ref(name, None))
    total, rows = page_of(session, registry.versions_of(name), limit=limit, offset=offset)
    return schema_reply(Page(total=total, items=[registry.summarise_version(row) for row in rows]))


@router.get("/{ref}", summary="Describe a version", response_model=Version)
async def get_model(request: Request, ref: ModelRef, span: FeatureSpan) -> Response:
    """`offset` and `limit` page `features`, of which there are `n_features`."""
    estimate = partial(description.seconds_for, ref, span)
    return await stored_answer(request, estimate, partial(description.describe, ref, span))


@router.put("/{name}/aliases/{alias}", summary="Point an alias at a version")
def set_alias(backend: BackendDep, name: ModelName, alias: AliasName, target: Target) -> Alias:
    """Promotes or rolls back. The next request sees the change; other machines, within a second."""
    alias = checked_alias(alias)
    with backend.database.writing() as session:
        row = registry.set_alias(session, name=name, alias=alias, version=target.version)
        return Alias.model_validate(row)


@router.delete("/{name}/aliases/{alias}", summary="Delete an alias", status_code=204)
def delete_alias(backend: BackendDep, name: ModelName, alias: AliasName) -> None:
    with backend.database.writing() as session:
        registry.delete_alias(session, name=name, alias=checked_alias(alias))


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
