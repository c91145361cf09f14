"""Serves under the path at which a proxy shows the service, such as /svm."""

import re
from urllib.parse import urlsplit

from fastapi import Request
from fastapi.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from maxmargin_service.settings import PATH_PREFIX_PATTERN

HEADER = b"x-forwarded-prefix"
USABLE = re.compile(PATH_PREFIX_PATTERN.encode())
KEY = "maxmargin.prefix"


def prefix_of(request: Request) -> str:
    return str(request.scope.get(KEY, ""))


class PrefixMiddleware:
    """Routes and access checks see paths without the prefix, and clients get addresses with it.

    ASGI's `root_path` is not used, since routing would then see another path than access does.
    """

    def __init__(self, app: ASGIApp, prefix: str) -> None:
        self._app = app
        self._prefix = prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not (prefix := self._prefix or _forwarded(scope)):
            return await self._app(scope, receive, send)
        if self._prefix:  # a proxy may leave it on the path
            if scope["path"] == prefix:  # the console's addresses are relative to the folder
                return await RedirectResponse(f"{prefix}/")(scope, receive, send)
            if scope["path"].startswith(f"{prefix}/"):
                scope["path"] = scope["path"].removeprefix(prefix)
        scope[KEY] = prefix

        async def send_with_prefix(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = [
                    (name, _prefixed(value, prefix) if name == b"location" else value)
                    for name, value in message.get("headers", ())
                ]
                message = {**message, "headers": headers}
            await send(message)

        return await self._app(scope, receive, send_with_prefix)


def _forwarded(scope: Scope) -> str:
    for name, value in scope["headers"]:
        if name == HEADER and USABLE.fullmatch(value):
            return str(value.decode().rstrip("/"))
    return ""


def _prefixed(location: bytes, prefix: str) -> bytes:
    """Adds the prefix, and drops the host, which a proxy may have rewritten."""
    parts = urlsplit(location)
    return parts._replace(scheme=b"", netloc=b"", path=prefix.encode() + parts.path).geturl()
