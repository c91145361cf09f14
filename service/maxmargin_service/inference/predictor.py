"""From the rows of a request to its answer."""

from typing import Any, NamedTuple

import numpy as np
import orjson
from prometheus_client import Counter

from maxmargin.data.tables import Data
from maxmargin.errors import InvalidInputError, Notice
from maxmargin.model import Model, Prediction
from maxmargin_service.datasets.formats.libsvm_file import lines_as_sparse_rows
from maxmargin_service.models.resolver import LoadedVersion

PREDICTIONS = Counter("maxmargin_predictions", "Rows predicted", ["model"])


class Answer(NamedTuple):
    prediction: Prediction
    notices: list[Notice]


class Options(NamedTuple):
    decision_values: bool = False
    scores: bool = False
    threshold: float | None = None


def read_rows(model: Model, rows: Any, notices: list[Notice]) -> Data:
    if isinstance(rows, list):
        rows = lines_as_sparse_rows(rows, model.origin.index_base, notices)
    return model.reader.read(rows, notices)


def answer_alone(model: Model, rows: Any) -> Answer:
    notices: list[Notice] = []
    return Answer(model.apply(read_rows(model, rows, notices), notices), notices)


def finalize(loaded: LoadedVersion, prediction: Prediction, threshold: float | None) -> Prediction:
    """Applies the threshold, and adds the rows to the Prometheus counter."""
    if threshold is not None:
        prediction = loaded.model.with_threshold(prediction, threshold)
    PREDICTIONS.labels(loaded.name).inc(len(prediction.labels))
    return prediction


def as_json(loaded: LoadedVersion, answer: Answer, options: Options) -> bytes:
    extras = ["decision_values"] * options.decision_values + ["scores"] * options.scores
    for part in extras:
        if getattr(answer.prediction, part) is None:
            raise InvalidInputError(
                f"A {loaded.model.estimator.type_name} model has no {part}: leave that option out.",
                code="invalid_parameter",
            )
    prediction = finalize(loaded, answer.prediction, options.threshold)
    classes = loaded.model.classes_
    body = {
        "model": loaded.name,
        "version": loaded.version,
        "predictions": prediction.labels.tolist(),
        "classes": None if classes is None else classes.tolist(),
        "warnings": answer.notices,
    }
    for part in (*extras, "probabilities", "std"):
        if (values := getattr(prediction, part)) is not None:
            body[part] = values
    return orjson.dumps(body, default=np.ndarray.tolist, option=orjson.OPT_SERIALIZE_NUMPY)
