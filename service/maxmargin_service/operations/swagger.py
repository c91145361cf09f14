"""Swagger UI, with its assets served from here so that it needs no internet."""

import base64
import hashlib
import re
from importlib.resources import files
from typing import Literal

from fastapi import APIRouter, Request
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse

from maxmargin_service.web.prefix import prefix_of

ASSETS = files("fastapi_swagger") / "resources"

router = APIRouter(include_in_schema=False)


@router.api_route("/openapi.json", methods=["GET", "HEAD"])
async def openapi(request: Request) -> JSONResponse:
    servers = {"servers": [{"url": prefix}]} if (prefix := prefix_of(request)) else {}
    return JSONResponse(request.app.openapi() | servers)


@router.get("/docs")
async def swagger_ui() -> HTMLResponse:
    # Relative addresses keep working behind a proxy that adds a prefix.
    page = get_swagger_ui_html(
        title="Maxmargin API",
        openapi_url="openapi.json",
        swagger_js_url="docs/swagger-ui-bundle.js",
        swagger_css_url="docs/swagger-ui.css",
        swagger_favicon_url="docs/favicon-32x32.png",
        swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
    )
    page.headers["Content-Security-Policy"] = _policy(bytes(page.body))
    return page


def _policy(page: bytes) -> str:
    """Admits the page's one inline script by its hash. Swagger UI's icons are data addresses."""
    [script] = re.findall(rb"<script>(.*?)</script>", page, re.DOTALL)
    digest = base64.b64encode(hashlib.sha256(script).digest()).decode()
    return (
        f"default-src 'none'; script-src 'self' 'sha256-{digest}'; style-src 'self'; "
        "img-src 'self' data:; connect-src 'self'; base-uri 'none'; frame-ancestors 'none'"
    )


@router.get("/docs/{asset}")
async def swagger_asset(
    asset: Literal["swagger-ui-bundle.js", "swagger-ui.css", "favicon-32x32.png"],
) -> FileResponse:
    return FileResponse(str(ASSETS / asset))
