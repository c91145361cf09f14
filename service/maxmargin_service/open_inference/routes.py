import zlib
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Path, Request, Response

from maxmargin import __version__
from maxmargin_service.errors import InvalidRequestError, TooLargeError
from maxmargin_service.models import registry
from maxmargin_service.models.dependencies import DEMO, load
from maxmargin_service.models.refs import Ref
from maxmargin_service.models.resolver import LoadedVersion
from maxmargin_service.open_inference import inference, schemas
from maxmargin_service.operations.routes import ready
from maxmargin_service.settings import MB
from maxmargin_service.web.dependencies import BackendDep
from maxmargin_service.web.json_body import inlined_schema, parse_json, validated
from maxmargin_service.web.schemas import BINARY
from maxmargin_service.web.strict_route import RawBody

JSON_LENGTH = "Inference-Header-Content-Length"
EXAMPLE = {"inputs": [{"name": "x", "shape": [2, 2], "datatype": "FP64", "data": [1, 1, 4, 3]}]}
REQUEST_BODY = {
    "required": True,
    "content": {
        "application/json": {"schema": inlined_schema(schemas.InferRequest), "example": EXAMPLE},
        "application/octet-stream": BINARY,
    },
}
ERRORS: dict[int | str, dict[str, Any]] = {
    statuses: {"model": schemas.Error, "description": "Failed"} for statuses in ("4XX", "5XX")
}

# Not a strict router: the protocol's clients add query parameters of their own.
router = APIRouter(prefix="/v2", tags=["Open Inference Protocol"], responses=ERRORS)

Name = Annotated[str, Path(description="A name, or `name@alias`", openapi_examples=DEMO)]
Version = Annotated[str, Path(openapi_examples={"first": {"value": "1"}})]


async def _by_name(request: Request, name: Name) -> LoadedVersion:
    return await load(request, Ref.parse(name))


async def _by_version(request: Request, name: Name, version: Version) -> LoadedVersion:
    return await load(request, Ref.parse(f"{name}@{version}"))


@router.get("", summary="Server metadata")
async def server_metadata() -> schemas.ServerMetadata:
    extensions = ["binary_tensor_data"]
    return schemas.ServerMetadata(name="maxmargin", version=__version__, extensions=extensions)


@router.get("/health/live", summary="Whether the server is live")
async def server_live() -> dict[str, bool]:
    return {"live": True}


@router.get("/health/ready", summary="Whether the server is ready")
def server_ready(backend: BackendDep) -> dict[str, bool]:
    ready(backend)
    return {"ready": True}


def _add_model_routes(path: str, suffix: str, find: Any) -> None:
    Found = Annotated[LoadedVersion, Depends(find)]  # noqa: N806

    @router.get(path, name=f"model_metadata{suffix}", summary="Model metadata")
    def model_metadata(backend: BackendDep, loaded: Found) -> schemas.ModelMetadata:
        with backend.database.reading() as session:
            versions = [
                str(row.version) for row in session.scalars(registry.versions_of(loaded.name))
            ]
        inputs, outputs = inference.describe_tensors(loaded.model)
        return schemas.ModelMetadata(
            name=loaded.name,
            versions=versions,
            platform="maxmargin",
            inputs=inputs,
            outputs=outputs,
        )

    @router.get(f"{path}/ready", name=f"model_ready{suffix}", summary="Whether a model is ready")
    async def model_ready(loaded: Found) -> schemas.ModelReady:
        return schemas.ModelReady(name=loaded.name, ready=True)

    @router.post(
        f"{path}/infer",
        name=f"infer{suffix}",
        summary="Predict",
        response_model=schemas.InferResponse,
        responses={200: {"content": {"application/octet-stream": {}}}},
        openapi_extra={"requestBody": REQUEST_BODY},
    )
    def infer(
        backend: BackendDep,
        loaded: Found,
        body: RawBody,
        json_length: Annotated[int | None, Header(alias=JSON_LENGTH, ge=0)] = None,
        content_encoding: Annotated[str, Header(include_in_schema=False)] = "identity",
    ) -> Response:
        if content_encoding != "identity":
            body = _inflated(body, int(backend.settings.max_request_mb * MB))
        end = len(body) if json_length is None else json_length
        request = validated(schemas.InferRequest, parse_json(body[:end]))
        header, binary = inference.infer(loaded, request, body[end:])
        if not binary:
            return Response(header, media_type="application/json")
        lengths = {JSON_LENGTH: str(len(header))}
        return Response(header + binary, headers=lengths, media_type="application/octet-stream")


_add_model_routes("/models/{name}", "", _by_name)
_add_model_routes("/models/{name}/versions/{version}", "_of_version", _by_version)


def _inflated(body: bytes, max_bytes: int) -> bytes:
    try:
        content = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(body, max_bytes + 1)
    except zlib.error:
        detail = "The body has a Content-Encoding, but is neither gzip nor deflate."
        raise InvalidRequestError(detail) from None
    if len(content) > max_bytes:
        raise TooLargeError("The body unpacks to more than MAXMARGIN_MAX_REQUEST_MB allows.")
    return content
