import io
from typing import Annotated, Any

import numpy as np
import orjson
from fastapi import Query, Request, Response

from maxmargin_service.datasets.formats.npz_file import as_rows, read_npy
from maxmargin_service.inference import predictor
from maxmargin_service.inference.schemas import Predictions, PredictRequest
from maxmargin_service.models.dependencies import Loaded
from maxmargin_service.web.json_body import parse_json, validated
from maxmargin_service.web.strict_route import RawBody, strict_router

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
        NPY: {"schema": {"type": "string", "format": "binary"}},
    },
}

router = strict_router("/v1/models/{ref}", "Prediction")

Extra = Annotated[bool, Query(description=FOR_NPY)]


@router.post(
    "/predict",
    summary="Predict",
    response_model=Predictions,
    openapi_extra={"requestBody": REQUEST_BODY},
)
def predict(
    request: Request,
    loaded: Loaded,
    body: RawBody,
    decision_values: Extra = False,
    scores: Extra = False,
    threshold: Annotated[float | None, Query(ge=0, le=1, description=FOR_NPY)] = None,
) -> Response:
    rows: Any
    if body.startswith(NPY_MAGIC) or request.headers.get("content-type") == NPY:
        rows = as_rows(read_npy(io.BytesIO(body), len(body), "The body"), "The body")
    else:
        asked = validated(PredictRequest, parse_json(body))
        rows = asked.instances
        decision_values, scores = decision_values or asked.decision_values, scores or asked.scores
        threshold = threshold if asked.threshold is None else asked.threshold
    extras = ["decision_values"] * decision_values + ["scores"] * scores
    answer = predictor.predict(loaded, rows, extras=extras, threshold=threshold)
    content = orjson.dumps(answer, default=np.ndarray.tolist, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(content, media_type="application/json")
