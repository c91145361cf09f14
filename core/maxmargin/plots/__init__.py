"""Plots of a `Model` or a client's `RemoteModel`. Each function returns a matplotlib figure."""

from typing import Any

from maxmargin.errors import InvalidInputError
from maxmargin.plots import maps
from maxmargin.plots.drawing import Plot, draw
from maxmargin.review import charts

__all__ = [
    "boundary",
    "calibration",
    "confusion",
    "effects",
    "importance",
    "precision_recall",
    "reasons",
    "residuals",
    "roc",
]


def importance(model: Any) -> Plot:
    """Shows how much of the validation score each of the top columns carries."""
    measured = model._get("/importance", {}) if callable(model.importance) else model.importance
    _require(measured, "importance of its columns, which takes a validation")
    return draw([charts.importance(measured["items"], measured["metric"])])


def effects(model: Any, column: str | None = None, *, top: int = 6, **options: Any) -> Plot:
    """Shows the mean prediction along a column, or along the `top` ones."""
    items = _require(model.effects(column, top=top, **options), "columns with values to go along")
    return draw(charts.effects(items, model.describe()["target"]))


def roc(model: Any) -> Plot:
    """Shows the ROC curves of the validation."""
    return draw([charts.roc(_validation(model, "curves", "per_class", "ROC curve"))])


def precision_recall(model: Any) -> Plot:
    """Shows the validation's precision against its recall."""
    curves = _validation(model, "curves", "per_class", "curve of precision and recall")
    return draw([charts.precision_recall(curves)])


def calibration(model: Any) -> Plot:
    """Shows how often held-out rows have a class, against the probability that they got."""
    curves = _validation(model, "curves", "per_class", "probabilities")
    _require(curves["per_class"][0]["calibration"], "probabilities")
    return draw([charts.calibration(curves)])


def confusion(model: Any) -> Plot:
    """Shows which classes the validation took for which."""
    return maps.confusion(_validation(model, "metrics", "confusion_matrix", "confusion matrix"))


def residuals(model: Any) -> Plot:
    """Shows a regressor's held-out errors against its predictions."""
    curves = _validation(model, "curves", "scatter", "residuals")
    return draw([charts.residuals(curves, model.describe()["target"], with_rows=True)])


def reasons(model: Any, row: Any, top: int = 8) -> Plot:
    """Shows the columns behind the answer for a frame or a matrix of one row."""
    table = model.score(row, reasons=top)
    if len(table) != 1:
        raise InvalidInputError(f"Give one row, not {len(table):,}.", code="invalid_parameter")
    return draw([charts.reasons({name: table[name].to_list()[0] for name in table.columns})])


def boundary(model: Any, x: str, y: str) -> Plot:
    """Shows the answers over two numeric columns, with the support vectors."""
    described = model.describe()
    _require(not described["multilabel"], "single answer for a row")
    features = described.get("features") or model.features
    return maps.boundary(model, features, [x, y], described["classes"])


def _validation(model: Any, part: str, key: str, what: str) -> Any:
    """A remote model has a method where a local one has an attribute."""
    found = getattr(model, part)
    validation = (found() if callable(found) else found).get("validation") or {}
    _require(validation.get(key), f"{what} of a validation")
    return validation


def _require(value: Any, what: str) -> Any:
    if not value:
        raise InvalidInputError(f"This model has no {what}.", code="invalid_parameter")
    return value
