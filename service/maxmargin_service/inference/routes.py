import io
from typing import Annotated, Any

from fastapi import Query, Request, Response

from maxmargin.data.fields import validated
from maxmargin.data.npy import read_npy
from maxmargin.inference.fields import Interval, MinProbability, Threshold, TopK
from maxmargin.io.npz_file import as_rows
from maxmargin_service.inference import predictor, traffic
from maxmargin_service.inference.batching import MAX_ROWS, Batcher
from maxmargin_service.inference.predictor import Options
from maxmargin_service.inference.schemas import Predictions, PredictRequest
from maxmargin_service.models.dependencies import ModelRef
from maxmargin_service.models.refs import Ref
from maxmargin_service.offload.lanes import answer_lane
from maxmargin_service.offload.reply import VALUES_AT_ONCE, Reply, dumps
from maxmargin_service.offload.spool import Spool
from maxmargin_service.web.bodies import read_body
from maxmargin_service.web.json_body import parse_json
from maxmargin_service.web.offloading import reply_of, response_of
from maxmargin_service.web.schemas import example, own_body
from maxmargin_service.web.strict_route import strict_router

NPY = "application/x-npy"
FOR_NPY = "The same as the field of a JSON body, for use with an npy body"
NPY_MAGIC = b"\x93NUMPY"
EXAMPLE = {"instances": [[1.0, 1.5], [4.0, 3.5]], "ids": ["a", "b"], "decision_values": True}
# An example is for the training example of its name, and the first for all the others.
EXAMPLES = {
    "inline": example("After most examples of Train", **EXAMPLE),
    "text": example("After the example “Free text”", instances=[{"message": "A free prize"}]),
    "precomputed": example("After the example of kernel values", instances=[[0.9, 0.8, 0.1]]),
    "forecast": example("After the example of a quantity", instances=[{"week": 8, "price": 4}]),
}
BODY = own_body(PredictRequest.model_json_schema(), examples=EXAMPLES)

Extra = Annotated[bool, Query(description=FOR_NPY)]


router = strict_router("/v1/models/{ref}", "Prediction")
batcher = Batcher()


@router.post("/predict", summary="Predict", response_model=Predictions, openapi_extra=BODY)
async def predict(
    request: Request,
    ref: ModelRef,
    decision_values: Extra = False,
    scores: Extra = False,
    threshold: Annotated[Threshold, Query(description=FOR_NPY)] = None,
    interval: Annotated[Interval, Query(description=FOR_NPY)] = None,
    min_probability: Annotated[MinProbability, Query(description=FOR_NPY)] = None,
    top_k: Annotated[TopK, Query(description=FOR_NPY)] = None,
) -> Response:
    """The body is JSON, or else an array in NumPy's npy format."""
    options = Options(decision_values, scores, threshold, interval, min_probability, top_k)
    return await respond(request, ref, options)


async def respond(request: Request, ref: Ref, options: Options) -> Response:
    body, state = await read_body(request), request.app.state
    route = await state.resolver.traffic(ref)
    split = await traffic.split_of(state.resolver, route)
    model, says_npy = split.main.model, request.headers.get("content-type") == NPY
    if body.is_small:
        rows, options = _parsed(body.read(), says_npy, options)
        lane, is_few = None, len(rows) == 1
        if not (is_few and isinstance(rows, list)):
            n_values = len(rows) * predictor.values_per_row(model, options.extras)
            lane = answer_lane(len(rows) * predictor.seconds_per_row(model, options.extras))
            is_few = lane is None and len(rows) <= MAX_ROWS and n_values <= VALUES_AT_ONCE
        is_batched = is_few and isinstance(rows, list)
        if is_batched and (loaded := split.pick_for_all(options.ids, len(rows))):
            extras = split.extras(loaded.model, options.extras)
            answer = await batcher.answer(loaded.model, rows, extras, options.threshold)
            content = dumps(predictor.as_body(loaded, answer, options))
            state.recorder.record(route, [split.answered(loaded, answer, rows, options.ids)])
            return Response(content, media_type="application/json")
        reply = await reply_of(request, lane, traffic.reply, split, rows, options)
    else:
        lane = predictor.lane_of_body(model, body.size)
        reply = await reply_of(request, lane, _answer_body, split, body, says_npy, options)
    state.recorder.record(route, reply.answered)
    return response_of(reply)


def _parsed(body: bytes, says_npy: bool, query: Options) -> tuple[Any, Options]:
    """Pydantic checks the envelope only; the library checks the numbers, all at once."""
    if says_npy or body.startswith(NPY_MAGIC):
        return as_rows(read_npy(io.BytesIO(body), len(body), "The body"), "The body"), query
    asked = validated(PredictRequest, parse_json(body))
    return asked.instances, Options(
        asked.decision_values or query.decision_values,
        asked.scores or query.scores,
        query.threshold if asked.threshold is None else asked.threshold,
        asked.interval or query.interval,
        query.min_probability if asked.min_probability is None else asked.min_probability,
        asked.top_k or query.top_k,
        None if asked.ids is None else list(map(str, asked.ids)),
    )


def _answer_body(split: traffic.Split, body: Spool, says_npy: bool, query: Options) -> Reply:
    return traffic.reply(split, *_parsed(body.read(), says_npy, query))
