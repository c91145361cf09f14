"""From the rows of a request to its answer."""

from typing import Any

from maxmargin.errors import Notice
from maxmargin_service.datasets.formats.libsvm_file import lines_as_sparse_rows
from maxmargin_service.models.dependencies import LoadedVersion
from maxmargin_service.operations.telemetry import PREDICTIONS


def predict(
    loaded: LoadedVersion, rows: Any, *, decision_values: bool, scores: bool
) -> dict[str, Any]:
    model = loaded.model
    notices: list[Notice] = []
    if isinstance(rows, list):
        rows = lines_as_sparse_rows(rows, model.origin.index_base, notices)
    prediction = model.apply(model.reader.read(rows, notices), notices)
    answer = {
        "model": loaded.name,
        "version": loaded.version,
        "predictions": prediction.labels.tolist(),
        "classes": model.classes_.tolist(),
        "warnings": notices,
    }
    if decision_values:
        answer["decision_values"] = prediction.decision_values
    if scores:
        answer["scores"] = prediction.scores
    PREDICTIONS.labels(loaded.name).inc(len(prediction.labels))
    return answer
