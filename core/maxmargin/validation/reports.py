"""A pipeline's scores and curves on many rows, within the time limit."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.data.tables import Data
from maxmargin.data.targets import Labels, as_targets
from maxmargin.errors import Notice
from maxmargin.estimators.base import Estimator, Prediction, join_predictions
from maxmargin.estimators.classifier import Classifier
from maxmargin.monitor import Monitor, OutOfTimeError
from maxmargin.pipeline import Pipeline
from maxmargin.runtime.chunks import row_chunks
from maxmargin.scoring.curves import prediction_curves, row_margins
from maxmargin.scoring.evaluation import over_classes, scored_fields
from maxmargin.scoring.goals import Goal, evaluate_at_best, evaluate_for
from maxmargin.scoring.intervals import Residuals
from maxmargin.scoring.uncertainty import with_standard_errors
from maxmargin.validation.examples import Examples

TRAINING_METRICS_COST = 3e10  # multiply-adds, above which a sample stands in
MIN_SAMPLE = 2000

Scorable: TypeAlias = tuple[Prediction, Floats | None]  # with the rows' margins, for the curves


class Report(NamedTuple):
    """A model's scores on some rows, with their curves and a regressor's residuals."""

    scores: dict[str, Any]
    curves: dict[str, Any] | None = None
    residuals: Residuals | None = None
    # Of a validation that kept them: its rows' labels, predictions and places in their data set.
    held_out: tuple[Labels | None, Prediction, Indices] | None = None

    def to_state(self) -> dict[str, Any]:
        """Returns the flat form in which a search's trials are stored."""
        residuals = self.residuals and self.residuals.to_state()
        return self.scores | {"curves": self.curves, "residuals": residuals}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        scores = {name: state[name] for name in state if name not in ("curves", "residuals")}
        residuals = state.get("residuals")
        return cls(scores, state.get("curves"), residuals and Residuals(**residuals))

    def described(self, before: dict[str, Any], **after: Any) -> Self:
        """Returns the report with a description of how its scores came about."""
        return self._replace(scores=before | self.scores | after)


def training_report(
    pipeline: Pipeline,
    examples: Examples,
    rows: Indices,
    seed: int,
    monitor: Monitor,
    goal: Goal | None = None,
) -> Report:
    """Scores these rows, or a sample if all would cost too much or pass the limit."""
    affordable = max(MIN_SAMPLE, int(TRAINING_METRICS_COST / max(1, pipeline.row_cost)))
    chosen, rng, parts = rows, np.random.default_rng(seed), []
    if affordable < len(rows):
        chosen = np.sort(rng.choice(rows, affordable, replace=False))
    if math.isfinite(monitor.deadline) and len(_chunks(pipeline, len(chosen))) > 1:
        data = examples.data[chosen := rng.permutation(chosen)]  # any first few are a fair sample
    else:
        data = examples.take(chosen).data
    with suppress(OutOfTimeError):
        for part in predict_in_time(pipeline, data, examples.labels_at(chosen), [], monitor):
            parts.append(part)
    chosen = chosen[: sum(len(prediction.labels) for prediction, _ in parts)]
    report = report_on(pipeline.estimator, examples.labels_at(chosen), parts, goal)
    del report.scores["standard_errors"]  # which would not show how optimistic these scores are
    return report.described({"sampled": len(chosen) < len(rows)})


def _chunks(pipeline: Pipeline, n_rows: int) -> list[slice]:
    return row_chunks(n_rows, cells=pipeline.estimator.row_cells, cost=pipeline.row_cost)


def predict_in_time(
    pipeline: Pipeline, data: Data, labels: Labels | None, notices: list[Notice], monitor: Monitor
) -> Iterator[Scorable]:
    """Predicts each chunk of the rows, until the time limit raises `OutOfTimeError`."""
    estimator, chunks = pipeline.estimator, _chunks(pipeline, data.shape[0])
    has_margins = labels is not None or not isinstance(estimator, Classifier)
    # Saved chunks serve only the very same model.
    monitor.journal.depend_on(np.append(estimator.intercept_, pipeline.row_cost))
    entry_of = monitor.journal.next_step()
    for rows in monitor.in_time(monitor.counting(chunks)):
        entry = entry_of(rows.start)
        if (result := entry.result()) is None:
            found: list[Notice] = []
            part = pipeline.apply(data[rows] if len(chunks) > 1 else data, found, monitor)
            truth = None if labels is None else labels[rows]
            margins = row_margins(estimator, truth, part) if has_margins else None
            entry.finish(result := (part.only(scored_fields(estimator)), margins, found))
        part, margins, found = result
        notices += [notice for notice in found if notice not in notices]
        yield part, margins


def report_on(
    estimator: Estimator[Any],
    labels: Labels | None,
    parts: list[Scorable],
    goal: Goal | None,
    units: Indices | None = None,
) -> Report:
    """With a goal, the rows choose the threshold unless the estimator already has one."""
    margins = [margins for _, margins in parts if margins is not None]
    prediction = join_predictions([prediction for prediction, _ in parts])
    is_open = getattr(estimator, "threshold_", None) is None
    scores = (evaluate_at_best if is_open else evaluate_for)(goal, estimator, labels, prediction)
    joined = np.concatenate(margins) if margins else None
    return with_curves(
        scores, estimator, labels, prediction, margins=joined, goal=goal, units=units
    )


def with_curves(
    scores: dict[str, Any],
    estimator: Estimator[Any],
    labels: Labels | None,
    prediction: Prediction,
    classes: Labels | None = None,
    margins: Floats | None = None,
    goal: Goal | None = None,
    units: Indices | None = None,
) -> Report:
    """Completes the scores. `units` are those of `Examples.units_of`, for the standard errors."""
    scores = with_standard_errors(scores, estimator, labels, prediction, classes, goal, units)
    curves, residuals = prediction_curves(estimator, labels, prediction, classes, margins), None
    if estimator.task == "regression":
        residuals = Residuals.fit(as_targets(labels, len(prediction.labels)), prediction.labels)
    return Report(scores, curves, residuals)


def predict_encoded(estimator: Estimator[Any], x: Matrix, monitor: Monitor) -> Prediction:
    """Predicts what scoring needs, for rows that are already preprocessed."""
    chunks = row_chunks(x.shape[0], cells=estimator.row_cells, cost=estimator.row_cost)
    fields = scored_fields(estimator)
    return join_predictions(
        [estimator.answer(x[at]).only(fields) for at in monitor.in_time(chunks)]
    )


def over_classes_of(
    estimator: Estimator[Any], prediction: Prediction, classes: Labels | None
) -> Prediction:
    if isinstance(estimator, Classifier) and classes is not None:
        return over_classes(prediction, estimator.classes_, classes)
    return prediction
