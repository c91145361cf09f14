"""Arguments that many routes take."""

from typing import Annotated

from fastapi import Depends, Query, Request

from maxmargin_service.backend import Backend
from maxmargin_service.web.access import ANYONE, CALLER
from maxmargin_service.web.keyring import Caller


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


async def _caller(request: Request) -> Caller:
    caller: Caller = request.scope.get(CALLER, ANYONE)
    return caller


BackendDep = Annotated[Backend, Depends(_backend)]
CallerDep = Annotated[Caller, Depends(_caller)]
Limit = Annotated[int, Query(ge=0, le=10_000, description="The most items to return")]
Offset = Annotated[int, Query(ge=0, lt=2**31, description="How many items to skip")]


async def _span(
    offset: Annotated[int, Query(ge=0, lt=2**31, description="How many features to skip")] = 0,
    limit: Annotated[
        int | None, Query(ge=0, lt=2**31, description="The most features to list; by default all")
    ] = None,
) -> slice:
    return slice(offset, None if limit is None else offset + limit)


FeatureSpan = Annotated[slice, Depends(_span)]
