"""Route arguments that name a model, or that stand for the loaded one."""

from typing import Annotated, Any, NamedTuple

from fastapi import Depends, Path, Request
from starlette.concurrency import run_in_threadpool

from maxmargin import Model
from maxmargin_service.models import registry
from maxmargin_service.models.refs import Ref, checked_name

DEMO: dict[str, Any] = {"demo": {"value": "demo"}}
REF_HELP = (
    "`name`, `name@3`, `name@latest` or `name@alias`. A bare name means the alias `production` "
    "where it is set, else the newest version."
)


class LoadedVersion(NamedTuple):
    name: str
    version: int
    model: Model


async def _name(name: Annotated[str, Path(openapi_examples=DEMO)]) -> str:
    return checked_name(name)


async def _ref(
    ref: Annotated[str, Path(description=REF_HELP, openapi_examples=DEMO)],
) -> Ref:
    return Ref.parse(ref)


ModelName = Annotated[str, Depends(_name)]
ModelRef = Annotated[Ref, Depends(_ref)]


async def load(request: Request, ref: ModelRef) -> LoadedVersion:
    def find() -> LoadedVersion:
        with request.app.state.backend.database.reading() as session:
            row = registry.resolve(session, ref)
        return LoadedVersion(row.name, row.version, request.app.state.models.get(row))

    return await run_in_threadpool(find)


Loaded = Annotated[LoadedVersion, Depends(load)]
