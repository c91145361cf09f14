"""Makes, lists and revokes named keys."""

import secrets
from datetime import datetime
from typing import Annotated, Literal

from fastapi import Body, Path
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from maxmargin.data.fields import Fields
from maxmargin.errors import quoted
from maxmargin_service.database.connection import make_room, page_of
from maxmargin_service.database.tables import KeyRow
from maxmargin_service.errors import ConflictError, NotFoundError
from maxmargin_service.models.refs import NAME_PATTERN
from maxmargin_service.web.dependencies import BackendDep, CallerDep, Limit, Offset
from maxmargin_service.web.keyring import PREFIX, digest_of
from maxmargin_service.web.schemas import Notice, Page, example
from maxmargin_service.web.strict_route import strict_router

Name = Annotated[str, Field(pattern=NAME_PATTERN)]
RoleName = Literal["predict", "read", "admin"]
EXAMPLES = {"shop": example("For one model", name="shop", role="predict", models=["demo"])}
IS_OPEN = Notice(
    code="service_is_open",
    detail="This service also answers requests with no key. Set MAXMARGIN_API_KEYS to end that.",
)

router = strict_router("/v1", "Keys")


class KeyRequest(Fields):
    name: Name
    role: RoleName
    models: Annotated[list[Name], Field(min_length=1, max_length=1000)] | None = Field(
        None, description="By default all"
    )


class Rights(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    name: str | None = Field(description="Null for a request with no key")
    role: RoleName
    models: list[str] | None = Field(description="Null for all")


class Key(Rights):
    created_at: datetime


class NewKey(Key):
    key: str = Field(description="It is shown this once")
    warnings: list[Notice]


@router.post("/keys", summary="Make a key", status_code=201)
def make_key(
    backend: BackendDep, asked: Annotated[KeyRequest, Body(openapi_examples=EXAMPLES)]
) -> NewKey:
    """Only its hash is stored."""
    key = PREFIX + secrets.token_hex(32)
    row = KeyRow(sha256=digest_of(key.encode()), **dict(asked))
    try:
        with backend.database.writing() as session:
            session.add(row)
    except IntegrityError:
        detail = f"There is already a key {quoted(asked.name)}. Revoke it, or give another name."
        raise ConflictError(detail, code="key_exists") from None
    warnings = [] if backend.settings.has_keys else [IS_OPEN]
    return NewKey(**dict(asked), created_at=row.created_at, key=key, warnings=warnings)


@router.get("/keys", summary="List the named keys")
def list_keys(backend: BackendDep, limit: Limit = 100, offset: Offset = 0) -> Page[Key]:
    with backend.database.reading() as session:
        total, rows = page_of(session, select(KeyRow).order_by("name"), limit=limit, offset=offset)
    return Page(total=total, items=list(map(Key.model_validate, rows)))


@router.get("/key", summary="What this request's key may do")
async def own_key(caller: CallerDep) -> Rights:
    return Rights.model_validate(caller._asdict() | {"role": caller.role.name.lower()})


@router.delete("/keys/{name}", summary="Revoke a key", status_code=204)
def revoke_key(
    backend: BackendDep,
    name: Annotated[str, Path(pattern=NAME_PATTERN, openapi_examples={"shop": {"value": "shop"}})],
) -> None:
    """Every machine refuses it within a second."""
    with backend.database.writing() as session:
        if (row := session.get(KeyRow, name, with_for_update=True)) is None:
            raise NotFoundError(f"There is no key {quoted(name)}.", code="key_not_found")
        make_room(session)
        session.delete(row)
