"""Route arguments that name a model, or that stand for the loaded one."""

from typing import Annotated, NamedTuple

from fastapi import Depends, Path, Request

from maxmargin import Model
from maxmargin_service.models import registry
from maxmargin_service.models.refs import Ref, checked_name
from maxmargin_service.web.dependencies import Shared

REF_HELP = (
    "`name`, `name@3`, `name@latest` or `name@alias`. A bare name means the alias `production` "
    "where it is set, else the newest version."
)


class LoadedVersion(NamedTuple):
    name: str
    version: int
    model: Model


async def _name(name: Annotated[str, Path(openapi_examples={"demo": {"value": "demo"}})]) -> str:
    return checked_name(name)


async def _ref(
    ref: Annotated[str, Path(description=REF_HELP, openapi_examples={"demo": {"value": "demo"}})],
) -> Ref:
    return Ref.parse(ref)


ModelName = Annotated[str, Depends(_name)]
ModelRef = Annotated[Ref, Depends(_ref)]


def _load(request: Request, backend: Shared, ref: ModelRef) -> LoadedVersion:
    with backend.database.reading() as session:
        row = registry.resolve(session, ref)
    return LoadedVersion(row.name, row.version, request.app.state.models.get(row))


Loaded = Annotated[LoadedVersion, Depends(_load)]
