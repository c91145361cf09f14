"""Compares two versions on the same labelled rows, by their metrics and the paired difference."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maxmargin.data.matrices import Indices
from maxmargin.errors import InvalidInputError, InvalidRequestError, Notice, listed, quoted
from maxmargin.estimators.base import Prediction
from maxmargin.inference.batches import drift_of
from maxmargin.inference.evaluation import known_rows, scorable_prediction, with_unknown_labels
from maxmargin.model import Model
from maxmargin.monitor import Monitor
from maxmargin.scoring.comparison import paired_difference
from maxmargin.scoring.criteria import gain, usual_metric
from maxmargin.scoring.evaluation import over_classes
from maxmargin.scoring.goals import evaluate_for
from maxmargin.scoring.usefulness import STANDARD_ERRORS
from maxmargin.validation.examples import Examples
from maxmargin.validation.seen_rows import fingerprints, seen_rows

NOTABLE_SHARE = 0.01  # of the rows; fewer are left out without a warning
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
        """Scores the rows that neither was trained on."""
        sides, (is_seen, is_sure) = (self.first, self.second), self._seen()
        fresh = np.flatnonzero(~is_seen)
        predictions = [self._predict(side, monitor) for side in sides]
        scores = [self._scores(prediction, fresh) for prediction in predictions]
        for side, some in zip(sides, scores, strict=True):
            if some and (some.pop("threshold", None), side.model.threshold) != (None, None):
                some["threshold"] = side.model.threshold
        metric = self.metric or self._broken_constraint(scores) or self._shared_metric(scores)

        def difference_on(places: Indices) -> float | None:
            monitor.raise_if_cancelled()
            old, new = (self._scores(one, fresh[places]).get(metric) for one in predictions)
            return None if old is None or new is None else float(new - old)

        difference, interval = paired_difference(difference_on, len(fresh))
        better = None
        if is_sure and interval and (interval[0] > 0 or interval[1] < 0):
            better = sides[gain(metric, interval[0]) > 0].version
        return {
            "metric": metric,
            "versions": [
                {"version": side.version, "metrics": some or None}
                for side, some in zip(sides, scores, strict=True)
            ],
            "n_seen": int(is_seen.sum()),
            "difference": difference,
            "interval": interval,
            "better": better,
        }

    def _seen(self) -> tuple[NDArray[np.bool_], bool]:
        """Marks the rows that either was trained on, and tells whether that finds all of them."""
        is_seen, is_sure = np.zeros(len(self.first.examples.rows), bool), True
        for side in (self.first, self.second):
            model, data = side.model, side.examples.data
            if model.seen is not None:
                is_seen |= seen_rows(model.seen, data)
            elif not model.estimator.kernel_family.is_precomputed:
                detail = f"Version {side.version} does not know its training rows"
                has_vectors = len(model.support_rows) > 0
                if has_vectors and seen_rows(np.sort(fingerprints(model.support_data)), data).any():
                    detail += ", but its support vectors are among these, so no winner is named"
                    is_sure = False
                detail += ". Compare on rows that it never had."
                self.notices.append(Notice(code="seen_rows", detail=detail))
        if (n_seen := is_seen.sum()) > NOTABLE_SHARE * len(is_seen):
            detail = (
                f"Left out {n_seen:,} of {len(is_seen):,} rows, which a version was trained on."
            )
            detail += " None remain: compare on newer rows." * bool(is_seen.all())
            self.notices.append(Notice(code="seen_rows", detail=detail))
        return is_seen, is_sure

    def _broken_constraint(self, scores: list[dict[str, Any]]) -> str | None:
        """Names the score that a goal bounds, if a version clearly misses it. That then decides."""
        goal = self.second.model.goal or self.first.model.goal
        if not (goal and goal.constraint and all(some.get("per_class") for some in scores)):
            return None
        name, least = goal.constraint
        for side, some in zip((self.first, self.second), scores, strict=True):
            if some.get(name) is None:
                continue
            at = [row["label"] for row in some["per_class"]].index(goal.positive)
            n_rows = np.sum(some["confusion_matrix"], axis=int(name == "recall"))[at]
            if some[name] < least - STANDARD_ERRORS * np.sqrt(least * (1 - least) / max(1, n_rows)):
                detail = (
                    f"Version {side.version} has a {name} of {some[name]:.3f}, short of the goal's "
                    f"{least:g}, so the versions are compared by {name}."
                )
                self.notices.append(Notice(code="goal_not_met", detail=detail))
                return name
        return None

    def _shared_metric(self, scores: list[dict[str, Any]]) -> str:
        model = self.second.model
        names = model.main_metric, usual_metric(model.estimator), "accuracy"
        shared = (name for name in names if None not in (some.get(name) for some in scores))
        return next(shared, names[0])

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
        """The result is empty if none of the rows has a known label."""
        model, known = self.second.model, rows[self._is_known[rows]]
        if not len(known):
            return {}
        goal = model.goal if model.threshold is not None and len(self._classes) == 2 else None
        labels, part = self.second.examples.labels_at(known), prediction.at(known)
        scores = evaluate_for(goal, model.estimator, labels, part, self._classes)
        return with_unknown_labels(scores, len(rows))

    @cached_property
    def _is_known(self) -> NDArray[np.bool_]:
        places, labels = np.arange(len(self.second.examples.rows)), self.second.examples.labels
        return np.isin(places, places if labels is None else known_rows(self._classes, labels))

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
        place = np.flatnonzero(self._is_known)[:1]
        one_row = new.apply(theirs.data[place], []).at(np.zeros(place[0] + 1, np.intp))
        if new.classes_ is not None:
            one_row = over_classes(one_row, new.classes_, self._classes)
        names = [name for name in self._scores(one_row, place) if name not in NOT_METRICS]
        if self.metric is not None and self.metric not in names:
            raise InvalidInputError(
                f"These versions have no metric {quoted(self.metric)}, but {listed(names, 20)}.",
                code="invalid_metric",
            )


def _listed_labels(examples: Examples) -> Any:
    return None if examples.labels is None else examples.labels.tolist()
