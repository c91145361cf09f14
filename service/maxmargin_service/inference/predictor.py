"""From the rows of a request to its answer."""

from collections.abc import Collection
from typing import Any

from maxmargin.errors import InvalidInputError, Notice
from maxmargin.model import Model, Prediction
from maxmargin.table import Data
from maxmargin_service.datasets.formats.libsvm_file import lines_as_sparse_rows
from maxmargin_service.models.dependencies import LoadedVersion
from maxmargin_service.operations.telemetry import PREDICTIONS


def answer_rows(
    loaded: LoadedVersion, rows: Any, threshold: float | None, notices: list[Notice]
) -> Prediction:
    model = loaded.model
    prediction = model.apply(read_rows(model, rows, notices), notices)
    if threshold is not None:
        prediction = model.with_threshold(prediction, threshold)
    PREDICTIONS.labels(loaded.name).inc(len(prediction.labels))
    return prediction


def read_rows(model: Model, rows: Any, notices: list[Notice]) -> Data:
    if isinstance(rows, list):
        rows = lines_as_sparse_rows(rows, model.origin.index_base, notices)
    return model.reader.read(rows, notices)


def predict(
    loaded: LoadedVersion, rows: Any, *, extras: Collection[str], threshold: float | None
) -> dict[str, Any]:
    """`extras` names the parts of a `Prediction` that come only on request."""
    notices: list[Notice] = []
    prediction, classes = answer_rows(loaded, rows, threshold, notices), loaded.model.classes_
    answer = {
        "model": loaded.name,
        "version": loaded.version,
        "predictions": prediction.labels.tolist(),
        "classes": None if classes is None else classes.tolist(),
        "warnings": notices,
    }
    for part in (*extras, "probabilities", "std"):
        if (values := getattr(prediction, part)) is not None:
            answer[part] = values
        elif part in extras:
            raise InvalidInputError(
                f"A {loaded.model.estimator.type_name} model has no {part}: leave that option out.",
                code="invalid_parameter",
            )
    return answer
