from typing import Annotated

from fastapi import Body, Path, Query

from maxmargin_service.database.connection import page_of
from maxmargin_service.models import registry
from maxmargin_service.models.dependencies import ModelName, ModelRef
from maxmargin_service.models.refs import DEFAULT_ALIAS, Ref, checked_alias
from maxmargin_service.models.schemas import (
    Alias,
    AliasTarget,
    ModelSummary,
    Version,
    VersionSummary,
)
from maxmargin_service.web.dependencies import BackendDep, Limit, Offset
from maxmargin_service.web.schemas import Page
from maxmargin_service.web.strict_route import strict_router

router = strict_router("/v1/models", "Models")

AliasName = Annotated[str, Path(openapi_examples={DEFAULT_ALIAS: {"value": DEFAULT_ALIAS}})]
Target = Annotated[AliasTarget, Body(openapi_examples={"first": {"value": {"version": 1}}})]


@router.get("", summary="List models")
def list_models(backend: BackendDep, limit: Limit = 100, offset: Offset = 0) -> Page[ModelSummary]:
    with backend.database.reading() as session:
        total, rows = page_of(session, registry.all_models(), limit=limit, offset=offset)
        return Page(total=total, items=[registry.summarise_model(session, row) for row in rows])


@router.get("/{name}/versions", summary="List a model's versions, oldest first")
def list_versions(
    backend: BackendDep, name: ModelName, limit: Limit = 100, offset: Offset = 0
) -> Page[VersionSummary]:
    with backend.database.reading() as session:
        registry.resolve(session, Ref(name, None))
        total, rows = page_of(session, registry.versions_of(name), limit=limit, offset=offset)
        return Page(total=total, items=[registry.summarise_version(row) for row in rows])


@router.get("/{ref}", summary="Describe a version")
def get_model(backend: BackendDep, ref: ModelRef) -> Version:
    with backend.database.reading() as session:
        return registry.describe_version(registry.resolve(session, ref))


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
    """A version that an alias points to is refused with 409."""
    with backend.database.writing() as session:
        file_keys = registry.delete_versions(session, ref, every=every)
    for key in file_keys:
        backend.store.delete(key)
