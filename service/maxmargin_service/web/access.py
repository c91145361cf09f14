"""Allows or refuses a request by its path and headers, before any of its body is read."""

import hashlib
import hmac
import re
from collections.abc import Iterable
from enum import IntEnum
from typing import Any

from fastapi import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from maxmargin.errors import MaxmarginError
from maxmargin_service.errors import ForbiddenError, UnauthorizedError
from maxmargin_service.settings import Settings
from maxmargin_service.web.cross_site import SiteCheck
from maxmargin_service.web.problems import refusal


class Permission(IntEnum):
    NONE = 0
    PREDICT = 1
    ALL = 2


V2_MODEL = r"/v2/models/[^/]+(/versions/[^/]+)?"
PREDICTIONS = re.compile(rf"/v1/models/[^/]+/predict|{V2_MODEL}/infer")
METADATA = re.compile(rf"/v2|{V2_MODEL}(/ready)?")
OPEN_PAGES = re.compile(
    r"/|/console/.*|/docs(/[^/]*)?|/openapi\.json|/favicon\.ico|(/v2)?/health/(live|ready)"
)
NO_FRAMES = (b"x-frame-options", b"DENY")  # or another site could lead a user's clicks
SCHEME = {
    "type": "http",
    "scheme": "bearer",
    "description": "One of MAXMARGIN_API_KEYS or MAXMARGIN_PREDICT_KEYS, or the home's admin-key",
}


def permission_needed(method: str, path: str) -> Permission:
    """A route that is not named here needs a full key."""
    if method == "POST":
        return Permission.PREDICT if PREDICTIONS.fullmatch(path) else Permission.ALL
    if method in ("GET", "HEAD"):
        if OPEN_PAGES.fullmatch(path):
            return Permission.NONE
        if METADATA.fullmatch(path):
            return Permission.PREDICT
    return Permission.ALL


class AccessMiddleware:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._keys = [
            *_digests(settings.api_keys, Permission.ALL),
            *_digests(settings.predict_keys, Permission.PREDICT),
        ]
        self._sites = SiteCheck(settings.allowed_hosts)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        needed = permission_needed(scope["method"], scope["path"])
        if needed is Permission.NONE:
            return await self._app(scope, receive, _unframed(send))
        headers = dict(scope["headers"])
        try:
            if self._keys:  # a browser never adds one by itself, so other sites get nowhere
                self._check_key(headers.get(b"authorization", b""), needed)
            else:
                self._sites.check(scope["method"], headers)
        except MaxmarginError as error:
            return await refusal(Request(scope), error)(scope, receive, send)
        return await self._app(scope, receive, send)

    def _check_key(self, authorization: bytes, needed: Permission) -> None:
        scheme, _, key = authorization.partition(b" ")
        if scheme.lower() != b"bearer":
            raise UnauthorizedError(
                "This needs a key: send the header Authorization: Bearer KEY. If the service was "
                "given none, it keeps its own in the file admin-key of its home."
            )
        # Digests have one length, and all are compared, so the time tells nothing of any key.
        digest = hashlib.sha256(key.strip()).digest()
        held = max(
            permission * hmac.compare_digest(digest, known) for known, permission in self._keys
        )
        if held == Permission.NONE:
            raise UnauthorizedError("The key is not one of this service's.")
        if held < needed:
            raise ForbiddenError("This key may only predict. Use one of MAXMARGIN_API_KEYS.")


def document(schema: dict[str, Any], *, keys_required: bool) -> None:
    """Declares the bearer scheme in OpenAPI, which gives Swagger UI its Authorize button."""
    schema["components"]["securitySchemes"] = {"key": SCHEME}
    for path, operations in schema["paths"].items():
        for method, operation in operations.items():
            if permission_needed(method.upper(), path) is not Permission.NONE:
                operation["security"] = [{"key": []}] if keys_required else [{"key": []}, {}]


def _digests(keys: Iterable[str], permission: Permission) -> list[tuple[bytes, Permission]]:
    return [(hashlib.sha256(key.encode()).digest(), permission) for key in keys]


def _unframed(send: Send) -> Send:
    async def with_header(message: Message) -> None:
        if message["type"] == "http.response.start":
            message = {**message, "headers": [*message.get("headers", ()), NO_FRAMES]}
        await send(message)

    return with_header
