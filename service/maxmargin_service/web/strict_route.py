"""Routes that ignore nothing, bound what they read, and take JSON whatever its content type."""

from collections import Counter
from collections.abc import Callable, Coroutine
from typing import Any, get_origin

from fastapi import APIRouter, Request, Response
from fastapi.dependencies.utils import get_flat_params
from fastapi.params import Query
from fastapi.routing import APIRoute
from pydantic.fields import FieldInfo

from maxmargin.data.fields import unknown_name
from maxmargin.errors import InvalidRequestError, TooLargeError, quoted
from maxmargin_service.offload.spool import SMALL_BYTES, Spool
from maxmargin_service.web.bodies import Bulky, read_body
from maxmargin_service.web.json_body import parse_json


def strict_router(prefix: str, tag: str) -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=StrictRoute)


class StrictRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        parameters = get_flat_params(self.dependant)
        in_query = (Query, FieldInfo)  # the second is a field of a model that holds the whole query
        known = [field.alias for field in parameters if type(field.field_info) in in_query]

        async def handle_strictly(request: Request) -> Response:
            _check_query(request, known)
            if self.body_field is not None:
                is_bulky = get_origin(self.body_field.field_info.annotation) is Bulky
                request = _JsonRequest(request, _parsed(await read_body(request), is_bulky))
            return await handle(request)

        return handle_strictly


def _parsed(body: Spool, is_bulky: bool) -> Any:
    if body.is_small:
        return parse_json(body.read())
    if is_bulky:
        return body
    raise TooLargeError(f"This route takes no rows, and a body of up to {SMALL_BYTES:,} bytes.")


class _JsonRequest(Request):
    """`curl -d` calls its JSON a form, so the content type cannot be trusted."""

    def __init__(self, request: Request, parsed: Any) -> None:
        headers = [pair for pair in request.scope["headers"] if pair[0] != b"content-type"]
        request.scope["headers"] = [*headers, (b"content-type", b"application/json")]
        super().__init__(request.scope, request.receive)
        self._parsed = parsed

    async def body(self) -> bytes:
        return b"{}"  # FastAPI only asks whether there is a body

    async def json(self) -> Any:
        return self._parsed


def _check_query(request: Request, known: list[str]) -> None:
    for name, count in Counter(name for name, _ in request.query_params.multi_items()).items():
        if name not in known:
            detail = unknown_name("query parameter", name, known)
            raise InvalidRequestError(detail)
        if "\0" in request.query_params[name]:  # which PostgreSQL cannot store
            detail = f"The query's {quoted(name)} has a NUL character in it: leave that out."
            raise InvalidRequestError(detail)
        if count > 1:
            detail = f"The query gives {quoted(name)} {count} times: give it once."
            raise InvalidRequestError(detail)
