"""A model as the protocol sees it: the input `x`, or one for each column, and named outputs."""

import io
import math
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from maxmargin import Model
from maxmargin.data.tables import MISSING_MARKERS, match_key
from maxmargin.errors import InvalidRequestError, Notice, listed, quoted
from maxmargin.estimators.base import Prediction
from maxmargin_service.inference import predictor
from maxmargin_service.inference.traffic import Split
from maxmargin_service.offload.reply import Reply, json_reply
from maxmargin_service.open_inference import tensors
from maxmargin_service.open_inference.schemas import InferRequest, RequestedOutput, TensorMetadata

JSON_LENGTH = "Inference-Header-Content-Length"
EXTRAS = ("probabilities", "std", "decision_values", "scores")  # the outputs after `predictions`


def describe_tensors(model: Model) -> tuple[list[TensorMetadata], list[TensorMetadata]]:
    """Describes the input and the outputs. A table with any text takes all its cells as text."""
    reader = model.reader
    datatype = "FP64" if reader.only_numbers else "BYTES"
    outputs = [
        TensorMetadata(
            name=name, datatype=tensors.DATATYPES[values.dtype.kind], shape=[-1, *values.shape[1:]]
        )
        for name, values in _outputs(model.apply(reader.blank_row(), [])).items()
    ]
    return [TensorMetadata(name="x", datatype=datatype, shape=[-1, reader.n_features])], outputs


def seconds_for(model: Model, request: InferRequest) -> float:
    n_cells = sum(math.prod(tensor.shape) for tensor in request.inputs)
    return n_cells / model.reader.n_features * predictor.seconds_per_row(model, _extras(request))


def _extras(request: InferRequest) -> list[str]:
    """By the protocol, a request that names no output gets all of them."""
    asked = {output.name for output in request.outputs or ()}
    return [name for name in EXTRAS if name in asked or not asked]


def infer(split: Split, request: InferRequest, binary: bytes) -> Reply:
    """The request's id routes it. It is also the id in the log, if the request has one row."""
    parameters, loaded = request.parameters or {}, split.pick(request.id)
    model, notices = loaded.model, list[Notice]()
    data = model.reader.for_rows_called("data").read(rows := _rows(model, request, binary), notices)
    extras = split.extras(model, _extras(request))
    predicted = predictor.predict(model, data, extras, notices, parameters.get("threshold"))
    ids = [request.id] if request.id and len(rows) == 1 else None
    available = _outputs(predicted.prediction)
    asked = request.outputs or [RequestedOutput(name=name) for name in available]
    if len({output.name for output in asked}) < len(asked):
        raise InvalidRequestError("An output is asked for twice.")
    appended, outputs = io.BytesIO(), []
    for output in asked:
        options = output.parameters or {}
        if output.name not in available:
            names = [known.name for known in describe_tensors(model)[1]]
            raise InvalidRequestError(
                f"There is no output {quoted(output.name)}. It has {listed(names)}."
            )
        if options.get("classification") or "shared_memory_region" in options:
            raise InvalidRequestError(
                "The classification and shared memory extensions are not supported."
            )
        as_binary = options.get("binary_data", parameters.get("binary_data_output"))
        outputs.append(
            tensors.encode(output.name, available[output.name], appended if as_binary else None)
        )
    answer: dict[str, Any] = {"model_name": loaded.name, "model_version": str(loaded.version)}
    if request.id is not None:
        answer["id"] = request.id
    if notices:  # a parameter can only be text, a number or a boolean
        answer["parameters"] = {"warnings": orjson.dumps(notices).decode()}
    answered = [split.answered(loaded, predicted, rows, ids)]
    reply = json_reply(answer | {"outputs": outputs}, answered=answered)
    if not appended.tell():
        return reply
    header = b"".join(reply.content)
    content, lengths = [header, appended.getvalue()], {JSON_LENGTH: str(len(header))}
    return Reply(content, "application/octet-stream", lengths, answered)


def _outputs(prediction: Prediction) -> dict[str, NDArray[Any]]:
    if prediction.labels.dtype.hasobject:  # lists of labels, which no tensor can hold but as JSON
        texts = [orjson.dumps(labels).decode() for labels in prediction.labels]
        prediction = prediction._replace(labels=np.array(texts))
    extras = {name: values for name in EXTRAS if (values := getattr(prediction, name)) is not None}
    return {"predictions": prediction.labels, **extras}


def _rows(model: Model, request: InferRequest, binary: bytes) -> Any:
    content = io.BytesIO(binary)
    arrays = {tensor.name: tensors.decode(tensor, content) for tensor in request.inputs}
    if content.read(1) or len(arrays) < len(request.inputs):
        raise InvalidRequestError("An input is given twice, or bytes follow that no input claims.")
    n_features = model.reader.n_features
    # Clients name a lone input as they please: x, input-0, ...
    if len(arrays) == 1:
        (array,) = arrays.values()
        x = array.reshape(-1, n_features) if array.shape == (n_features,) else array
        x = x.reshape(len(x) if x.ndim else 1, -1)
        if x.dtype.kind != "O":
            return x
        if request.inputs[0].datatype != "BYTES" or x.shape[1] != n_features:
            return x.tolist()
        numeric = _numeric_features(model)
        return [list(map(_cell, row, numeric)) for row in x.tolist()]
    if len({array.size for array in arrays.values()}) > 1:
        raise InvalidRequestError(
            "With an input for each column, all must have the same number of values."
        )
    is_numeric = dict(zip(map(match_key, model.features), _numeric_features(model), strict=True))
    columns = [
        [_cell(value, is_numeric.get(match_key(name), False)) for value in array.ravel().tolist()]
        for name, array in arrays.items()
    ]
    return [dict(zip(arrays, row, strict=True)) for row in zip(*columns, strict=True)]


def _numeric_features(model: Model) -> list[bool]:
    reader = model.reader
    return [encoder.type_name == "numeric" for encoder in reader.columns.values()]


def _cell(value: Any, is_numeric: bool) -> Any:
    """A BYTES tensor can hold a number only as text. Other text is refused later."""
    if not (is_numeric and isinstance(value, str)):
        return value
    try:
        return None if match_key(value) in MISSING_MARKERS else float(value)
    except ValueError:
        return value
