"""Swagger UI, with its assets served from here so that it needs no internet."""

from importlib.resources import files
from typing import Literal

from fastapi import APIRouter
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse, HTMLResponse, RedirectResponse

ASSETS = files("fastapi_swagger") / "resources"

router = APIRouter(include_in_schema=False)


@router.get("/")
async def front_page() -> RedirectResponse:
    return RedirectResponse("docs")


@router.get("/docs")
async def swagger_ui() -> HTMLResponse:
    # Relative addresses keep working behind a proxy that adds a prefix.
    return get_swagger_ui_html(
        title="Maxmargin API",
        openapi_url="openapi.json",
        swagger_js_url="docs/swagger-ui-bundle.js",
        swagger_css_url="docs/swagger-ui.css",
        swagger_favicon_url="docs/favicon-32x32.png",
        swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
    )


@router.get("/docs/{asset}")
async def swagger_asset(
    asset: Literal["swagger-ui-bundle.js", "swagger-ui.css", "favicon-32x32.png"],
) -> FileResponse:
    return FileResponse(str(ASSETS / asset))
