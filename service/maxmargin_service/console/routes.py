"""Serves the console's files. The page itself uses only the public API."""

from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import FileResponse

from maxmargin_service.console import declarations

STATIC = Path(__file__).parent / "static"
MEDIA_TYPES = {
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
    ".woff2": "font/woff2",
}
# A request's path is only ever a key here, so it cannot reach another file.
ASSETS = {
    path.relative_to(STATIC).as_posix(): path
    for path in STATIC.rglob("*")
    if path.suffix in MEDIA_TYPES
}
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"  # the browser then refuses to parse any string as HTML
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # or an upgrade could mix old modules with new ones
}

router = APIRouter()


@router.get("/", include_in_schema=False)
def console_page(request: Request) -> Response:
    return _send(request, STATIC / "index.html", "text/html")


@router.get("/console/lib/declarations.js", include_in_schema=False)
def console_declarations() -> Response:
    return Response(declarations.MODULE, headers=HEADERS, media_type=MEDIA_TYPES[".js"])


@router.get("/console/{name:path}", include_in_schema=False)
def console_asset(request: Request, name: str) -> Response:
    if (path := ASSETS.get(name)) is None:
        raise HTTPException(404)
    return _send(request, path, MEDIA_TYPES[path.suffix])


def _send(request: Request, path: Path, media_type: str) -> Response:
    response = FileResponse(path, headers=HEADERS, media_type=media_type, stat_result=path.stat())
    if request.headers.get("if-none-match") == (tag := response.headers["etag"]):
        return Response(status_code=304, headers={**HEADERS, "ETag": tag})
    return response
