"""Reads a request's body, within a limit on its size and on its client's silence."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any, Generic, get_args

from fastapi import Request
from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from maxmargin.data.fields import Shape, validated
from maxmargin.errors import TooLargeError
from maxmargin.runtime import PREFIX
from maxmargin.runtime.memory import MB
from maxmargin_service.errors import RequestTimeoutError
from maxmargin_service.offload.spool import SMALL_BYTES, Spool
from maxmargin_service.web.json_body import parse_json
from maxmargin_service.web.stalls import ARRIVED


async def body_chunks(request: Request, setting: str) -> AsyncIterator[bytes]:
    """Yields the body, and stops as soon as its size passes the limit that `setting` names."""
    settings = request.app.state.backend.settings
    limit_mb, received, has_more = getattr(settings, setting), 0, True

    def check(size: int) -> None:
        if size > limit_mb * MB:
            raise TooLargeError(
                f"The body is larger than {limit_mb:g} MB, the limit that "
                f"{PREFIX}{setting.upper()} sets. Send less at a time, or raise the limit."
            )

    check(declared_length(request) or 0)
    while has_more:
        try:
            async with asyncio.timeout(settings.client_timeout_s):
                message = await request.receive()
        except TimeoutError:
            raise RequestTimeoutError(
                f"The body stopped after {received:,} bytes for {settings.client_timeout_s:g} s, "
                f"the limit that {PREFIX}CLIENT_TIMEOUT_S sets. Send it again."
            ) from None
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        chunk, has_more = message.get("body", b""), message.get("more_body", False)
        check(received := received + len(chunk))
        yield chunk


def declared_length(request: Request) -> int | None:
    length = request.headers.get("content-length")
    return None if length is None else int(length)


async def read_body(request: Request) -> Spool:
    settings = request.app.state.backend.settings
    body, room = Spool(settings.home), min(SMALL_BYTES, settings.max_request_mb * MB)
    if ARRIVED in request.scope and 0 < (declared_length(request) or 0) <= room:
        if (message := await request.receive())["type"] == "http.disconnect":
            raise ClientDisconnect
        body.write(message["body"])
        return body
    try:
        async for chunk in body_chunks(request, "max_request_mb"):
            if body.size + len(chunk) <= SMALL_BYTES:
                body.write(chunk)
            else:
                await run_in_threadpool(body.write, chunk)
    except Exception:
        body.clear()
        raise
    return body


class Bulky(Generic[Shape]):
    """The type of a JSON body that can hold rows. A large one is left for a child to parse."""

    def __init__(self, kind: type[Shape], content: Shape | Spool) -> None:
        self.kind = kind
        self.content = content

    @property
    def if_small(self) -> Shape | None:
        return None if isinstance(self.content, Spool) else self.content

    def parsed(self) -> Shape:
        if isinstance(self.content, Spool):
            return validated(self.kind, parse_json(self.content.read()))
        return self.content

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        [kind] = get_args(source)
        return core_schema.no_info_wrap_validator_function(
            lambda body, validate: cls(kind, body if isinstance(body, Spool) else validate(body)),
            handler.generate_schema(kind),
        )
