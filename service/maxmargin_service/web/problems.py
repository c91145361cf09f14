"""Turns every error into an RFC 9457 problem. This is the only place that knows their statuses."""

import logging
from collections.abc import Mapping
from http import HTTPMethod, HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Match

from maxmargin.data.faults import explain_faults
from maxmargin.errors import InvalidInputError, MaxmarginError, TooLargeError
from maxmargin_service import errors
from maxmargin_service.outages import explain_database_failure
from maxmargin_service.storage import explain_store_failure
from maxmargin_service.web.prefix import prefix_of
from maxmargin_service.web.schemas import Notice, if_any

MEDIA_TYPE = "application/problem+json"
STATUSES: dict[type[MaxmarginError], int] = {
    InvalidInputError: 422,
    errors.UnauthorizedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.RequestTimeoutError: 408,
    errors.ConflictError: 409,
    TooLargeError: 413,
    errors.QueueFullError: 429,
    errors.UnavailableError: 503,
}
HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "5"},
}

logger = logging.getLogger(__name__)


class Problem(Notice):
    type: str = "about:blank"
    title: str
    status: int
    reasons: list[Notice] | None = if_any("Why an alias may not move to a version")


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    statuses: {
        "description": description,
        "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
    }
    for statuses, description in (("4XX", "Refused"), ("5XX", "The service is at fault"))
}


def refusal(request: Request, error: MaxmarginError) -> JSONResponse:
    status = next((code for kind, code in STATUSES.items() if isinstance(error, kind)), 500)
    if status >= 500:
        logger.error("%s", error.detail)
    return _problem(request, status, **error.notice, reasons=getattr(error, "reasons", None))


def install(app: FastAPI) -> None:
    @app.exception_handler(MaxmarginError)
    async def refused(request: Request, error: MaxmarginError) -> JSONResponse:
        return refusal(request, error)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        return _problem(request, 422, "invalid_request", explain_faults(error.errors(), error.body))

    @app.exception_handler(HTTPException)
    async def unroutable(request: Request, error: HTTPException) -> JSONResponse:
        detail, headers = str(error.detail), error.headers
        if error.status_code in (404, 405):
            path, docs = request.scope["path"][:200], f"{prefix_of(request)}/docs"
            detail = f"There is no route {request.method} {path}. {docs} lists them."
        if error.status_code == 405:  # Starlette names the methods of one route only
            headers = {"Allow": ", ".join(_allowed_methods(request))}
        code = HTTPStatus(error.status_code).name.lower()
        return _problem(request, error.status_code, code, detail, headers)

    @app.exception_handler(ClientDisconnect)
    async def abandoned(request: Request, error: ClientDisconnect) -> JSONResponse:
        detail = "The connection closed before the request was answered."
        return _problem(request, 400, "incomplete_body", detail)

    @app.exception_handler(OperationalError)
    async def unreachable(request: Request, error: OperationalError) -> JSONResponse:
        logger.error("The database failed: %s", error.orig)
        return _problem(request, 503, "unavailable", explain_database_failure(error))

    @app.exception_handler(OSError)
    async def unwritable(request: Request, error: OSError) -> JSONResponse:
        logger.error("The store failed: %s", error)
        return _problem(request, 503, "unavailable", explain_store_failure(error))

    @app.exception_handler(MemoryError)
    async def exhausted(request: Request, error: MemoryError) -> JSONResponse:
        detail = "The request needs more memory than the service has. Send less at a time."
        return _problem(request, 413, "too_large", detail)

    @app.exception_handler(Exception)
    async def failed(request: Request, error: Exception) -> JSONResponse:
        return _problem(
            request, 500, "internal_error", "The service failed. Its log has the cause."
        )


def _allowed_methods(request: Request) -> list[str]:
    def is_routed(method: str) -> bool:
        scope = {"type": "http", "path": request.scope["path"], "method": method, "headers": []}
        return any(route.matches(scope)[0] is Match.FULL for route in request.app.routes)

    return [method.value for method in HTTPMethod if is_routed(method.value)]


def _problem(
    request: Request,
    status: int,
    code: str,
    detail: str,
    headers: Mapping[str, str] | None = None,
    **advice: Any,
) -> JSONResponse:
    problem = Problem(
        title=HTTPStatus(status).phrase, status=status, code=code, detail=detail, **advice
    )
    headers = headers or HEADERS.get(status)
    if request.scope["path"].split("/")[1:2] == ["v2"]:  # the Open Inference Protocol's shape
        return JSONResponse({"error": detail}, 400 if status == 422 else status, headers)
    return JSONResponse(problem.model_dump(), status, headers, MEDIA_TYPE)
