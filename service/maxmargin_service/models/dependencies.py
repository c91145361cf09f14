"""Route arguments that name a model, or that stand for the loaded one."""

from typing import Annotated, Any

from fastapi import Depends, Path, Request

from maxmargin_service.models.refs import Ref, checked_name
from maxmargin_service.models.resolver import LoadedVersion, Resolver

DEMO: dict[str, Any] = {"demo": {"value": "demo"}}
REF_HELP = (
    "`name`, `name@3`, `name@latest` or `name@alias`. A bare name means the alias `production` "
    "where it is set, else the newest version that is not held."
)


async def _name(name: Annotated[str, Path(openapi_examples=DEMO)]) -> str:
    return checked_name(name)


async def _ref(
    ref: Annotated[str, Path(description=REF_HELP, openapi_examples=DEMO)],
) -> Ref:
    return Ref.parse(ref)


ModelName = Annotated[str, Depends(_name)]
ModelRef = Annotated[Ref, Depends(_ref)]


async def load(request: Request, ref: ModelRef) -> LoadedVersion:
    resolver: Resolver = request.app.state.resolver
    return await resolver.load(ref)


Loaded = Annotated[LoadedVersion, Depends(load)]
