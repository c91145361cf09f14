"""Compares two versions on the same labelled rows, by their metrics and the paired difference."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from maxmargin.data.matrices import Indices
from maxmargin.errors import InvalidInputError, InvalidRequestError, Notice, listed, quoted
from maxmargin.estimators.base import Prediction
from maxmargin.inference.batches import drift_of
from maxmargin.inference.evaluation import scorable_prediction
from maxmargin.model import Model
from maxmargin.monitor import Monitor
from maxmargin.scoring.comparison import paired_difference
from maxmargin.scoring.criteria import gain, usual_metric
from maxmargin.scoring.evaluation import over_classes
from maxmargin.scoring.goals import evaluate_for
from maxmargin.validation.examples import Examples

NOT_METRICS = ("n_rows", "threshold", "n_outliers", "per_class", "confusion_matrix")


@dataclass(frozen=True)
class Side:
    version: int
    model: Model
    examples: Examples


@dataclass(frozen=True)
class Comparison:
    """Both are scored as the second one is: with its positive class, class weights and costs."""

    first: Side
    second: Side
    metric: str | None
    notices: list[Notice]

    def run(self, monitor: Monitor) -> dict[str, Any]:
        sides, everything = (self.first, self.second), np.arange(len(self.first.examples.rows))
        predictions = [self._predict(side, monitor) for side in sides]
        scores = [self._scores(prediction, everything) for prediction in predictions]
        for side, some in zip(sides, scores, strict=True):
            if some.pop("threshold", None) is not None or side.model.threshold is not None:
                some["threshold"] = side.model.threshold
        metric = self.metric or self.second.model.main_metric
        if not self.metric and None in (some.get(metric) for some in scores):
            metric = usual_metric(self.second.model.estimator)

        def difference_on(rows: Indices) -> float | None:
            monitor.raise_if_cancelled()
            old, new = (self._scores(one, rows).get(metric) for one in predictions)
            return None if old is None or new is None else float(new - old)

        difference, interval = paired_difference(difference_on, len(everything))
        better = None
        if interval and (interval[0] > 0 or interval[1] < 0):
            better = sides[gain(metric, interval[0]) > 0].version
        return {
            "metric": metric,
            "versions": [
                {"version": side.version, "metrics": some}
                for side, some in zip(sides, scores, strict=True)
            ],
            "difference": difference,
            "interval": interval,
            "better": better,
        }

    def _predict(self, side: Side, monitor: Monitor) -> Prediction:
        found: list[Notice] = []
        drift_of(side.model, side.examples.data, found)
        prediction = scorable_prediction(side.model, side.examples.data, None, monitor, found)
        self.notices.extend(
            Notice(code=notice["code"], detail=f"Version {side.version}: {notice['detail']}")
            for notice in found
        )
        known = side.model.classes_
        return prediction if known is None else over_classes(prediction, known, self._classes)

    @property
    def _classes(self) -> Any:
        first, second = self.first.model.classes_, self.second.model.classes_
        if first is None or second is None or np.array_equal(first, second):
            return second
        return np.union1d(first, second)

    def _scores(self, prediction: Prediction, rows: Indices) -> dict[str, Any]:
        model, labels = self.second.model, self.second.examples.labels_at(rows)
        goal = model.goal if model.threshold is not None and len(self._classes) == 2 else None
        return evaluate_for(goal, model.estimator, labels, prediction.at(rows), self._classes)

    def __post_init__(self) -> None:
        """Refuses versions that predict different things, and a metric that they lack."""
        old, new = self.first.model, self.second.model
        ours, theirs = self.first.examples, self.second.examples
        is_alike = old.estimator.task == new.estimator.task
        is_alike &= old.is_multilabel == new.is_multilabel
        if new.is_multilabel:
            is_alike = is_alike and self._classes is new.classes_
        if not (is_alike and _listed_labels(ours) == _listed_labels(theirs)):
            raise InvalidRequestError(
                f"Versions {self.first.version} and {self.second.version} predict different "
                "things, so their scores do not compare."
            )
        one_row = new.apply(theirs.data[:1], [])
        if new.classes_ is not None:
            one_row = over_classes(one_row, new.classes_, self._classes)
        names = [name for name in self._scores(one_row, np.arange(1)) if name not in NOT_METRICS]
        if self.metric is not None and self.metric not in names:
            raise InvalidInputError(
                f"These versions have no metric {quoted(self.metric)}, but {listed(names, 20)}.",
                code="invalid_metric",
            )


def _listed_labels(examples: Examples) -> Any:
    return None if examples.labels is None else examples.labels.tolist()
