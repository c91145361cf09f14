"""Allows or refuses a request by its path and headers, before any of its body is read."""

import re
from typing import Any

from fastapi import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from maxmargin.errors import MaxmarginError, listed
from maxmargin_service.backend import Backend
from maxmargin_service.errors import ForbiddenError, UnauthorizedError
from maxmargin_service.web.cross_site import SiteCheck
from maxmargin_service.web.keyring import PREFIX, Caller, Keyring, Role
from maxmargin_service.web.problems import refusal

V2_MODEL = r"/v2/models/[^/]+(/versions/[^/]+)?"
PREDICTIONS = re.compile(rf"/v1/models/[^/]+/predict(-file)?|{V2_MODEL}/infer")
EXPLANATIONS = re.compile(r"/v1/models/[^/]+/explain")
METADATA = re.compile(rf"/v1/key|/v2|{V2_MODEL}(/ready)?")
OPEN_PAGES = re.compile(
    r"/|/console/.*|/docs(/[^/]*)?|/openapi\.json|/favicon\.ico|(/v2)?/health/(live|ready)"
)
MODEL = re.compile(r"/v[12]/models/([^/@]+)")
# A key for some models may use these too. Their routes leave out the others' models and jobs.
FOR_ANY_MODEL = re.compile(
    r"GET (/v2|/v1/key|/v1/models)|POST /v1/datasets|\w+ /v1/(jobs.*|datasets/.+)"
)
CALLER = "maxmargin.caller"  # in the scope of a request that has been let in
ANYONE = Caller(None, Role.ADMIN)
NO_FRAMES = (b"x-frame-options", b"DENY")  # or another site could lead a user's clicks
SCHEME = {
    "type": "http",
    "scheme": "bearer",
    "description": "A key of /v1/keys or of the settings, or the home's admin-key",
}


def role_needed(method: str, path: str) -> Role:
    """A route that changes something needs an admin key, and one that shows rows a read key."""
    if method == "POST" and PREDICTIONS.fullmatch(path):
        return Role.PREDICT
    if method == "POST" and EXPLANATIONS.fullmatch(path):
        return Role.READ
    if method not in ("GET", "HEAD") or path.startswith("/v1/keys"):
        return Role.ADMIN
    if OPEN_PAGES.fullmatch(path):
        return Role.NONE
    return Role.PREDICT if METADATA.fullmatch(path) else Role.READ


class AccessMiddleware:
    def __init__(self, app: ASGIApp, backend: Backend) -> None:
        self._app, self._keyring = app, Keyring(backend)
        self._has_keys = backend.settings.has_keys
        self._sites = SiteCheck(backend.settings.allowed_hosts)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        method, path = scope["method"], scope["path"]
        if (needed := role_needed(method, path)) is Role.NONE:
            return await self._app(scope, receive, _unframed(send))
        headers = dict(scope["headers"])
        authorization = headers.get(b"authorization", b"")
        try:
            # A browser never adds a key by itself, so other sites get nowhere.
            if self._has_keys or PREFIX.encode() in authorization:
                scope[CALLER] = caller = await self._caller(authorization)
                _check_rights(caller, needed, method, path)
            else:
                self._sites.check(method, headers)
        except MaxmarginError as error:
            return await refusal(Request(scope), error)(scope, receive, send)
        return await self._app(scope, receive, send)

    async def _caller(self, authorization: bytes) -> Caller:
        scheme, _, key = authorization.partition(b" ")
        if scheme.lower() != b"bearer":
            raise UnauthorizedError(
                "This needs a key: send the header Authorization: Bearer KEY. If the service was "
                "given none, it keeps its own in the file admin-key of its home."
            )
        if (caller := await self._keyring.find(key.strip())) is None:
            raise UnauthorizedError("The key is not one of this service's, or it was revoked.")
        return caller


def _check_rights(caller: Caller, needed: Role, method: str, path: str) -> None:
    if caller.role < needed:
        raise ForbiddenError(
            f"This key may only {caller.role.name.lower()}. Use a key with the role "
            f"{needed.name.lower()}, or one of MAXMARGIN_API_KEYS."
        )
    if caller.models is None:
        return
    if model := MODEL.match(path):
        caller.check_model(model[1])
    elif not FOR_ANY_MODEL.fullmatch(f"{method} {path}"):
        raise ForbiddenError(f"This key is for {listed(caller.models)}. Use one for all models.")


def document(schema: dict[str, Any], *, keys_required: bool) -> None:
    """Declares the bearer scheme in OpenAPI, which gives Swagger UI its Authorize button."""
    schema["components"]["securitySchemes"] = {"key": SCHEME}
    for path, operations in schema["paths"].items():
        for method, operation in operations.items():
            if role_needed(method.upper(), path) is not Role.NONE:
                operation["security"] = [{"key": []}] if keys_required else [{"key": []}, {}]


def _unframed(send: Send) -> Send:
    async def with_header(message: Message) -> None:
        if message["type"] == "http.response.start":
            message = {**message, "headers": [*message.get("headers", ()), NO_FRAMES]}
        await send(message)

    return with_header
