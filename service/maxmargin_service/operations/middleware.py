"""Gives each request an id, counts it and logs it. Every prediction passes here, so it is lean."""

import logging
import os
import re
import time
from functools import cache
from urllib.parse import quote

from prometheus_client import Counter, Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from maxmargin_service import logs
from maxmargin_service.web.access import ANYONE, CALLER, role_needed
from maxmargin_service.web.keyring import Role

ID_HEADER = b"x-request-id"
USABLE_ID = re.compile(rb"[\w.:=-]{1,128}")
BUCKETS_S = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)

REQUESTS = Counter("maxmargin_requests", "HTTP requests answered", ["route", "status"])
LATENCY = Histogram(
    "maxmargin_request_seconds", "Time until an answer begins", ["route"], buckets=BUCKETS_S
)

logger = logging.getLogger(__name__)


class ObservabilityMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, request_id = time.perf_counter(), _id_of(scope)
        logs.REQUEST_ID.set(request_id.decode())  # for this request's own task

        async def observe_and_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = [*message.get("headers", ()), (ID_HEADER, request_id)]
                message = {**message, "headers": headers}
                _record(scope, message["status"], time.perf_counter() - started)
            await send(message)

        try:
            await self._app(scope, receive, observe_and_send)
        except Exception:
            logger.exception("%s %s failed", scope["method"], _path_of(scope))


def _id_of(scope: Scope) -> bytes:
    for name, value in scope["headers"]:
        if name == ID_HEADER and USABLE_ID.fullmatch(value):
            return bytes(value)
    return os.urandom(8).hex().encode()


def _record(scope: Scope, status: int, seconds: float) -> None:
    route = getattr(scope.get("route"), "name", "other")  # never the path, which is unbounded
    requests, latency = _meters(route, status)
    requests.inc()
    latency.observe(seconds)
    method, path = scope["method"], scope["path"]
    is_routine = status < 400 and (role_needed(method, path) < Role.READ or path == "/metrics")
    if logger.isEnabledFor(level := logging.DEBUG if is_routine else logging.INFO):
        path, ms = _path_of(scope), round(1000 * seconds, 1)
        client = (scope.get("client") or [None])[0]
        fields = {"method": method, "path": path, "status": status, "duration_ms": ms}
        key = scope.get(CALLER, ANYONE).name
        extra, by = logs.fields(**fields, client=client, key=key), f" for {key}" if key else ""
        logger.log(level, "%s %s %d in %g ms%s", method, path, status, ms, by, extra=extra)


@cache
def _meters(route: str, status: int) -> tuple[Counter, Histogram]:
    return REQUESTS.labels(route, status), LATENCY.labels(route)


def _path_of(scope: Scope) -> str:
    """Escapes the path, so that a client cannot forge a line of the log."""
    return quote(scope["path"][:300], safe="/@", errors="replace")
