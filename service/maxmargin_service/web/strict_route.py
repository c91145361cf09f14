"""Routes that ignore nothing, bound what they read, and take JSON whatever its content type."""

from collections import Counter
from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.dependencies.utils import get_flat_params
from fastapi.params import Query
from fastapi.routing import APIRoute
from starlette.types import Message

from maxmargin.errors import quoted
from maxmargin_service.errors import InvalidRequestError, TooLargeError
from maxmargin_service.settings import MB, PREFIX
from maxmargin_service.web.json_body import parse_json
from maxmargin_service.web.schemas import unknown_name


def strict_router(prefix: str, tag: str) -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=StrictRoute)


class StrictRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        parameters = get_flat_params(self.dependant)
        known = [field.alias for field in parameters if isinstance(field.field_info, Query)]

        async def handle_strictly(request: Request) -> Response:
            _check_query(request, known)
            if self.body_field is not None:
                request = _JsonRequest(request, await read_body(request))
            return await handle(request)

        return handle_strictly


def size_limited(request: Request, setting: str) -> Request:
    """The same request, whose body stops being read as soon as it passes that setting."""
    limit_mb = getattr(request.app.state.backend.settings, setting)
    received = 0

    def check(size: int) -> None:
        if size > limit_mb * MB:
            raise TooLargeError(
                f"The body is larger than {limit_mb:g} MB, the limit that "
                f"{PREFIX}{setting.upper()} sets. Send less at a time, or raise the limit."
            )

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        check(received)
        return message

    check(int(request.headers.get("content-length", 0)))
    return Request(request.scope, receive)


async def read_body(request: Request) -> bytes:
    return await size_limited(request, "max_request_mb").body()


RawBody = Annotated[bytes, Depends(read_body)]


class _JsonRequest(Request):
    """`curl -d` calls its JSON a form, so the content type cannot be trusted."""

    def __init__(self, request: Request, content: bytes) -> None:
        headers = [pair for pair in request.scope["headers"] if pair[0] != b"content-type"]
        request.scope["headers"] = [*headers, (b"content-type", b"application/json")]
        super().__init__(request.scope, request.receive)
        self._content = content
        self._parsed = parse_json(content)

    async def body(self) -> bytes:
        return self._content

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
