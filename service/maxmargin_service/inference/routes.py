import io
from typing import Annotated, Any

from fastapi import Query, Request, Response
from starlette.concurrency import run_in_threadpool

from maxmargin_service.datasets.formats.npz_file import as_rows, read_npy
from maxmargin_service.inference.batching import MAX_ROWS, Batcher
from maxmargin_service.inference.predictor import Options, answer_alone, as_json
from maxmargin_service.inference.schemas import Predictions, PredictRequest
from maxmargin_service.models.dependencies import ModelRef, load
from maxmargin_service.models.refs import Ref
from maxmargin_service.models.resolver import LoadedVersion
from maxmargin_service.web.json_body import parse_json, validated
from maxmargin_service.web.schemas import BINARY, Threshold
from maxmargin_service.web.strict_route import read_body, strict_router

SMALL_BODY_BYTES = 1 << 17  # a body up to this size is parsed on the event loop
NPY = "application/x-npy"
FOR_NPY = "The same as in a JSON body, for an npy one"
NPY_MAGIC = b"\x93NUMPY"
REQUEST_BODY = {
    "required": True,
    "content": {
        "application/json": {
            "schema": PredictRequest.model_json_schema(),
            "example": {"instances": [[1.0, 1.5], [4.0, 3.5]], "decision_values": True},
        },
        NPY: BINARY,
    },
}

Extra = Annotated[bool, Query(description=FOR_NPY)]


router = strict_router("/v1/models/{ref}", "Prediction")
batcher = Batcher()


@router.post(
    "/predict",
    summary="Predict",
    response_model=Predictions,
    openapi_extra={"requestBody": REQUEST_BODY},
)
async def predict(
    request: Request,
    ref: ModelRef,
    decision_values: Extra = False,
    scores: Extra = False,
    threshold: Annotated[Threshold, Query(description=FOR_NPY)] = None,
) -> Response:
    return await respond(request, ref, Options(decision_values, scores, threshold))


async def respond(request: Request, ref: Ref, options: Options) -> Response:
    body, loaded = await read_body(request), await load(request, ref)
    if body.startswith(NPY_MAGIC) or request.headers.get("content-type") == NPY:
        content = await run_in_threadpool(_answer_npy, loaded, body, options)
    elif len(body) > SMALL_BODY_BYTES:
        content = await run_in_threadpool(lambda: _answer(loaded, *_parsed(body, options)))
    else:
        rows, options = _parsed(body, options)
        if len(rows) > MAX_ROWS:
            content = await run_in_threadpool(_answer, loaded, rows, options)
        else:
            content = as_json(loaded, await batcher.answer(loaded.model, rows), options)
    return Response(content, media_type="application/json")


def _parsed(body: bytes, query: Options) -> tuple[list[Any], Options]:
    """Pydantic checks the envelope only; the library checks the numbers, all at once."""
    asked = validated(PredictRequest, parse_json(body))
    return asked.instances, Options(
        asked.decision_values or query.decision_values,
        asked.scores or query.scores,
        query.threshold if asked.threshold is None else asked.threshold,
    )


def _answer_npy(loaded: LoadedVersion, body: bytes, options: Options) -> bytes:
    rows = as_rows(read_npy(io.BytesIO(body), len(body), "The body"), "The body")
    return _answer(loaded, rows, options)


def _answer(loaded: LoadedVersion, rows: Any, options: Options) -> bytes:
    return as_json(loaded, answer_alone(loaded.model, rows), options)
