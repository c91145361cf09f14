"""Fits the library's own estimators to a sketch, and computes the regions or the curve to draw."""

import time
from typing import Any

import numpy as np

from maxmargin.data.matrices import Floats
from maxmargin.errors import InvalidInputError
from maxmargin.estimators.base import Estimator, Task
from maxmargin.estimators.classifier import Classifier
from maxmargin.fitted.machine import KINDS
from maxmargin.monitor import Monitor
from maxmargin.scoring.curves import class_margins, leads
from maxmargin.scoring.evaluation import evaluate
from maxmargin.training.estimator_fields import build_estimator
from maxmargin_service.playground.schemas import (
    EXTENT,
    Drawing,
    FittedLine,
    Outcome,
    Region,
    Sketch,
)
from maxmargin_service.settings import Settings
from maxmargin_service.web.schemas import Notice

MEMORY_MB = 64
DECIMALS = 3
METRICS: dict[Task, str] = {
    "classification": "accuracy",
    "regression": "rmse",
    "novelty": "outlier_share",
}


def draw(sketch: Sketch, settings: Settings) -> Outcome:
    estimator = build_estimator(sketch.estimator, sketch.estimator.type or "svc", settings)
    estimator = estimator.unfitted_copy(threads=1, memory_mb=MEMORY_MB)
    x, y = _rows(sketch, estimator.task)
    try:
        return Outcome(drawing=_fit_and_draw(estimator, x, y, sketch))
    except InvalidInputError as error:
        if error.code == "invalid_parameter":
            raise
        return Outcome(error=Notice(**error.notice))


def _rows(sketch: Sketch, task: Task) -> tuple[Floats, Any]:
    points = np.array(sketch.points, dtype=np.float64)
    if task == "classification":
        if len(sketch.labels or ()) != len(points):
            raise InvalidInputError(f"Give labels, one for each of the {len(points)} points.")
        if (names := sketch.names) is None:
            return points, np.array(sketch.labels)
        if names != sorted(set(names)) or len(names) <= max(sketch.labels or ()):
            raise InvalidInputError("Give names in rising order, and one for each class.")
        return points, np.array(names)[sketch.labels]
    if sketch.labels is not None:
        raise InvalidInputError("Only a classifier takes labels: leave them out.")
    return (points[:, :1], points[:, 1]) if task == "regression" else (points, None)


def _fit_and_draw(estimator: Estimator[Any], x: Floats, y: Any, sketch: Sketch) -> Drawing:
    shift = 0 if estimator.kernel_family.takes_negatives else EXTENT
    started, x = time.perf_counter(), x + shift
    estimator.fit(x, y, monitor=Monitor(sketch.time_limit_s))
    fit_seconds = time.perf_counter() - started
    axis, metric = np.linspace(-EXTENT, EXTENT, sketch.resolution), METRICS[estimator.task]
    is_regressor = estimator.task == "regression"
    widths = [machine.margin_width for machine in estimator.machines_ if machine.margin_width]
    answer, is_classifier = estimator.answer(x), isinstance(estimator, Classifier)
    marks = _marked_points(estimator, is_wrong := (answer.labels != y) & is_classifier)
    score = evaluate(estimator, y, answer)[metric]
    if estimator.task == "novelty":  # rounding puts a point on the boundary to either side
        score = sum(mark["kind"] == "misclassified" for mark in marks) / len(x)
    return Drawing.model_validate(
        {
            "axis": axis.tolist(),
            "regions": [] if is_regressor else _regions(estimator, axis + shift, sketch),
            "curve": _curve(estimator, axis + shift) if is_regressor else None,
            "support_vectors": marks,
            "misclassified": np.flatnonzero(is_wrong).tolist(),
            "margin_width": min(widths, default=None),
            "metric": metric,
            "score": score,
            "optimality": estimator.optimality_,
            "warnings": estimator.warnings_,
            "fit_seconds": fit_seconds,
        }
    )


def _regions(estimator: Estimator[Any], axis: Floats, sketch: Sketch) -> list[Region]:
    answer = estimator.answer(np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2))
    values, scores = answer.decision_values, answer.scores
    if not isinstance(estimator, Classifier):
        assert values is not None
        return [Region(label=1, lead=_lead(values[:, 0], answer.labels == 1), margin=None)]
    assert scores is not None
    margins = None if values is None else class_margins(estimator, values)
    # Votes jump at a boundary, but margins cross it smoothly, so it can be interpolated.
    by_votes = margins is not None and estimator.solution_.pairs[0].negative is not None
    sizes = margins if margins is not None and by_votes else leads(scores)
    if not any(machine.slacks is not None for machine in estimator.machines_):
        margins = None
    return [
        Region(
            label=sketch.names.index(label) if sketch.names else label,
            lead=_lead(sizes[:, at], answer.labels == label),
            margin=None if margins is None else margins[:, at].round(DECIMALS).tolist(),
        )
        for at, label in enumerate(estimator.classes_.tolist())
    ]


def _lead(sizes: Floats, wins: Any) -> list[float]:
    """Rounds the sizes to keep the answer short, but never to 0, and signs them by `wins`."""
    sizes = np.abs(sizes)
    unit = 10 ** np.floor(np.log10(np.median(sizes) or 1))
    rounded = np.maximum((sizes / unit).round(DECIMALS), 10.0**-DECIMALS)
    signed: list[float] = np.where(wins, rounded, -rounded).tolist()
    return signed


def _curve(estimator: Estimator[Any], axis: Floats) -> FittedLine:
    answer, epsilon = estimator.answer(axis[:, None]), estimator.machines_[0].epsilon
    spread = answer.std if epsilon is None else np.full(len(axis), epsilon)
    return FittedLine(
        values=answer.labels.tolist(), spread=None if spread is None else spread.tolist()
    )


def _marked_points(estimator: Estimator[Any], is_wrong: Any) -> list[dict[str, Any]]:
    solution = estimator.solution_
    if (kinds := solution.column("kinds")) is None:
        return [{"row": row, "kind": None} for row in solution.support.tolist()]
    worst = np.zeros(len(solution.support), dtype=np.int8)
    np.maximum.at(worst, np.searchsorted(solution.support, solution.column("rows")), kinds)
    if isinstance(estimator, Classifier):  # one machine's mistake may lose the vote
        milder = np.minimum(worst, KINDS.index("inside_margin"))
        worst = np.where(is_wrong[solution.support], KINDS.index("misclassified"), milder)
    return [
        {"row": row, "kind": KINDS[kind]}
        for row, kind in zip(solution.support.tolist(), worst.tolist(), strict=True)
    ]
