import zlib
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Path, Request, Response

from maxmargin import __version__
from maxmargin.data.fields import validated
from maxmargin.errors import InvalidRequestError, TooLargeError
from maxmargin.runtime.memory import MB
from maxmargin_service.backend import Backend
from maxmargin_service.inference import predictor, traffic
from maxmargin_service.models import registry
from maxmargin_service.models.dependencies import DEMO, load
from maxmargin_service.models.refs import Ref
from maxmargin_service.models.resolver import LoadedVersion
from maxmargin_service.offload.lanes import Lane, answer_lane
from maxmargin_service.offload.reply import Reply
from maxmargin_service.offload.spool import SMALL_BYTES, Spool
from maxmargin_service.open_inference import inference, schemas
from maxmargin_service.open_inference.inference import JSON_LENGTH
from maxmargin_service.operations.routes import CHILDREN_RESPOND, ready
from maxmargin_service.web.bodies import read_body
from maxmargin_service.web.dependencies import BackendDep
from maxmargin_service.web.json_body import inlined_schema, parse_json
from maxmargin_service.web.offloading import reply_of, response_of
from maxmargin_service.web.schemas import own_body

EXAMPLE = {"inputs": [{"name": "x", "shape": [2, 2], "datatype": "FP64", "data": [1, 1, 4, 3]}]}
BODY = own_body(inlined_schema(schemas.InferRequest), example=EXAMPLE)
ERRORS: dict[int | str, dict[str, Any]] = {
    statuses: {"model": schemas.Error, "description": "Failed"} for statuses in ("4XX", "5XX")
}

# Not a strict router: the protocol's clients add query parameters of their own.
router = APIRouter(prefix="/v2", tags=["Open Inference Protocol"], responses=ERRORS)

Name = Annotated[str, Path(description="A name, or `name@alias`", openapi_examples=DEMO)]
Version = Annotated[str, Path(openapi_examples={"first": {"value": "1"}})]


async def _by_name(name: Name) -> Ref:
    return Ref.parse(name)


async def _by_version(name: Name, version: Version) -> Ref:
    return Ref.parse(f"{name}@{version}")


@router.get("", summary="Server metadata")
async def server_metadata() -> schemas.ServerMetadata:
    extensions = ["binary_tensor_data"]
    return schemas.ServerMetadata(name="maxmargin", version=__version__, extensions=extensions)


@router.get("/health/live", summary="Whether the server is live")
async def server_live() -> dict[str, bool]:
    return {"live": True}


@router.get("/health/ready", summary="Whether the server is ready", dependencies=CHILDREN_RESPOND)
def server_ready(backend: BackendDep) -> dict[str, bool]:
    ready(backend)
    return {"ready": True}


def _add_model_routes(path: str, suffix: str, find: Any) -> None:
    Named = Annotated[Ref, Depends(find)]  # noqa: N806

    async def load_named(request: Request, ref: Named) -> LoadedVersion:
        return await load(request, ref)

    Found = Annotated[LoadedVersion, Depends(load_named)]  # noqa: N806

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
        openapi_extra=BODY,
    )
    async def infer(
        request: Request,
        backend: BackendDep,
        ref: Named,
        json_length: Annotated[int | None, Header(alias=JSON_LENGTH, ge=0)] = None,
        content_encoding: Annotated[str, Header(include_in_schema=False)] = "identity",
    ) -> Response:
        route = await (resolver := request.app.state.resolver).traffic(ref)
        split = await traffic.split_of(resolver, route)
        model = split.main.model
        body, is_packed = await read_body(request), content_encoding != "identity"
        max_bytes = min(SMALL_BYTES, int(backend.settings.max_request_mb * MB))
        content = _unpacked(body, is_packed, max_bytes) if body.is_small else None
        if content is not None:
            asked, binary = _parsed(content, json_length)
            lane = answer_lane(inference.seconds_for(model, asked))
            reply = await reply_of(request, lane, inference.infer, split, asked, binary)
        else:
            lane = Lane.ANSWERS if is_packed else predictor.lane_of_body(model, body.size)
            arguments = backend, split, body, is_packed, json_length
            reply = await reply_of(request, lane, _infer_body, *arguments)
        request.app.state.recorder.record(route, reply.answered)
        return response_of(reply)


_add_model_routes("/models/{name}", "", _by_name)
_add_model_routes("/models/{name}/versions/{version}", "_of_version", _by_version)


def _infer_body(
    backend: Backend, split: traffic.Split, body: Spool, is_packed: bool, json_length: int | None
) -> Reply:
    if (content := _unpacked(body, is_packed, int(backend.settings.max_request_mb * MB))) is None:
        raise TooLargeError("The body unpacks to more than MAXMARGIN_MAX_REQUEST_MB allows.")
    return inference.infer(split, *_parsed(content, json_length))


def _parsed(body: bytes, json_length: int | None) -> tuple[schemas.InferRequest, bytes]:
    end = len(body) if json_length is None else json_length
    return validated(schemas.InferRequest, parse_json(body[:end])), body[end:]


def _unpacked(body: Spool, is_packed: bool, max_bytes: int) -> bytes | None:
    """Returns the content, or None if it unpacks to more than `max_bytes`."""
    if not is_packed:
        return body.read()
    try:
        content = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(body.read(), max_bytes + 1)
    except zlib.error:
        detail = "The body has a Content-Encoding, but is neither gzip nor deflate."
        raise InvalidRequestError(detail) from None
    return content if len(content) <= max_bytes else None
