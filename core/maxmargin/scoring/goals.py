"""What a model is for, and the threshold that serves that."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray

from maxmargin.data.checks import invalid_parameter, is_finite_number
from maxmargin.data.classes import class_index, exclusive_classes
from maxmargin.data.matrices import Floats
from maxmargin.data.targets import Labels, Targets
from maxmargin.errors import InvalidInputError, Notice, advised, listed
from maxmargin.estimators.base import Estimator, Prediction
from maxmargin.estimators.classifier import Classifier
from maxmargin.scoring.criteria import LABEL_METRICS, choose_metric
from maxmargin.scoring.evaluation import evaluate
from maxmargin.states.shapes import Converted, Nullable

KINDS = ("metric", "min_recall", "min_precision", "costs")
MISTAKES = ("false_positive", "false_negative")
MAX_COST = 1e100
OF_A_THRESHOLD = (*LABEL_METRICS, "weighted_accuracy", "f1", "precision", "recall", "expected_cost")
N_RESAMPLES = 32
COSTS = Converted(Any, lambda costs: {name: float(costs[name]) for name in MISTAKES}, lambda it: it)

Scores = dict[str, Any]


@dataclass(frozen=True)
class Goal:
    """Give one of `metric`, `min_recall`, `min_precision`, and the `costs` of the two mistakes.

    With two classes, `train` chooses the model's threshold for it.
    """

    metric: str | None = None
    min_recall: float | None = None
    min_precision: float | None = None
    # Of a false_positive and a false_negative.
    costs: Annotated[Mapping[str, float] | None, Nullable(COSTS)] = None
    positive: Any = None  # of two classes; `resolved` finds it

    def __post_init__(self) -> None:
        if len(self.stated) != 1:
            raise invalid_parameter("goal", f"exactly one of {listed(KINDS)}", self.stated)
        for name in ("min_recall", "min_precision"):
            share = getattr(self, name)
            if share is not None and not (is_finite_number(share) and 0 < share <= 1):
                raise invalid_parameter(name, "above 0 and at most 1", share)
        if self.metric in ("precision", "recall"):
            raise InvalidInputError(
                f"A model can reach any {self.metric} by calling next to no row, or every row, "
                'positive. Give min_recall or min_precision, or the metric "f1".',
                code="invalid_metric",
            )
        if (costs := self.costs) is not None and not (
            isinstance(costs, Mapping)
            and set(costs) == set(MISTAKES)
            and all(is_finite_number(cost) and 0 < cost < MAX_COST for cost in costs.values())
        ):
            raise invalid_parameter("costs", f"a number above 0 for {listed(MISTAKES)}", costs)

    @property
    def stated(self) -> dict[str, Any]:
        return {name: value for name in KINDS if (value := getattr(self, name)) is not None}

    @property
    def score(self) -> str:
        """Returns the name of the score that is to be as good as it can."""
        if self.costs:
            return "expected_cost"
        return self.metric or ("precision" if self.min_recall else "recall")

    @property
    def constraint(self) -> tuple[str, float] | None:
        """Returns the score that must be reached, and its least value."""
        least = self.min_recall or self.min_precision
        return ("recall" if self.min_recall else "precision", least) if least else None

    @property
    def has_threshold(self) -> bool:
        return self.positive is not None and self.score in OF_A_THRESHOLD

    def resolved(self, estimator: Estimator[Any], targets: Targets) -> Self:
        """Fixes the positive class: the estimator's, or else the rarer. Raises if unsuited."""
        classes = exclusive_classes(targets)
        if estimator.task == "novelty":
            raise InvalidInputError(
                "A goal needs a target, and one_class has none. Its nu sets the share of outliers.",
                code="invalid_parameter",
            )
        if self.metric is not None:
            choose_metric(self.metric, [estimator], targets, None)
        if classes is None or len(classes) != 2:
            if self.metric is None:
                raise InvalidInputError(
                    f"The goal {next(iter(self.stated))} needs a target with two classes. For "
                    "another, give a metric as the goal, or use class_weight.",
                    code="invalid_parameter",
                )
            return self
        named = estimator.get_params().get("positive_class")
        if named is None:
            named = self.positive
        counts = np.bincount(targets.codes)  # type: ignore[attr-defined]
        rarer = int(counts[1] <= counts[0])
        number = rarer if named is None else class_index(classes, named, "positive_class")
        return replace(self, positive=classes.item(number))

    def threshold(
        self, estimator: Estimator[Any], labels: Labels | None, prediction: Prediction
    ) -> float | None:
        """Returns the best threshold on these held-out rows, halfway between two values."""
        if not (self.has_threshold and isinstance(estimator, Classifier)):
            return None
        is_positive = np.asarray(labels == self.positive)
        values, rank = np.unique(-estimator.positive_values(prediction), return_inverse=True)
        counts = np.stack([np.bincount(rank, side) for side in (is_positive, ~is_positive)])
        ends = (1, 0) if prediction.probabilities is not None else (1 - values[0], -1 - values[-1])
        ladder, cut = np.r_[ends[0], -values, ends[1]], self._cut(counts.astype(float), estimator)
        return float(ladder[cut] / 2 + ladder[cut + 1] / 2)

    def _cut(self, counts: Floats, estimator: Classifier) -> int:
        """Returns how many distinct values are to be positive. `counts` has each one's rows by
        class."""
        found, false_alarms = _running_totals(counts)
        claimed = np.maximum(1, found + false_alarms)
        if self.min_recall:  # one row more, as in conformal prediction, so that it holds on average
            needed = min(found[-1], math.ceil((found[-1] + 1) * self.min_recall - 1e-9))
            return _best_where(found >= needed, found / claimed, found)
        if self.min_precision:
            if (is_met := found / claimed >= self.min_precision).any():
                return _best_where(is_met, found, -claimed)
            return int((found / (claimed + math.sqrt(claimed[-1]))).argmax())
        # A score is flat around its best, where noise decides. The mean over resamples is surer.
        drawn = np.random.default_rng(0).standard_gamma(counts, (N_RESAMPLES, *counts.shape))
        totals = _running_totals(drawn)
        scores = self._at_each_cut(totals[:, 0], totals[:, 1], estimator)
        return round(float(scores.argmax(axis=1).mean()))

    def _at_each_cut(self, found: Floats, false_alarms: Floats, estimator: Classifier) -> Floats:
        """Something that rises and falls with the goal's merit."""
        tiny = np.finfo(float).tiny
        n_positive, n_negative = found[:, -1:] + tiny, false_alarms[:, -1:] + tiny
        missed, cleared = n_positive - found, n_negative - false_alarms
        if self.metric in ("f1", "macro_f1"):
            f1 = found / (found + n_positive + false_alarms)
            return f1 if self.metric == "f1" else f1 + cleared / (cleared + n_negative + missed)
        costs: Any = (1, 1)
        if self.costs:
            costs = [self.costs[name] for name in MISTAKES]
        elif self.metric == "balanced_accuracy":
            costs = n_positive, n_negative
        elif self.metric == "weighted_accuracy":
            costs = estimator.class_weight_[:: 1 if estimator.positive_number_ else -1]
        return np.asarray(-costs[0] * false_alarms - costs[1] * missed)

    def expected_cost(self, scores: Scores) -> float | None:
        """Returns the mean cost of a row's mistakes."""
        if not self.costs:
            return None
        at = [row["label"] for row in scores["per_class"]].index(self.positive)
        mistakes = scores["confusion_matrix"][1 - at][at], scores["confusion_matrix"][at][1 - at]
        return float(np.dot(mistakes, [self.costs[name] for name in MISTAKES]) / scores["n_rows"])

    def unit(self, scores: Scores) -> float:
        """Returns about how far a constant model's score is from a perfect one's."""
        if not self.costs:
            return 1
        of_all_wrong = (
            row["support"] * self.costs[MISTAKES[row["label"] == self.positive]]
            for row in scores["per_class"]
        )
        return float(min(of_all_wrong) / scores["n_rows"])

    def shortfall(self, scores: Scores) -> float:
        """Returns by how much the least precision is missed. Any least recall can be had."""
        return max(0.0, (self.min_precision or 0) - (scores.get("precision") or 0))

    def notices(self, validation: Scores | None) -> list[Notice]:
        if not self.has_threshold:
            return []
        if validation is None:
            cause = "Without validation scores no threshold was chosen."
            return [advised("goal_not_met", cause, "Allow more time.")]
        if not self.shortfall(validation):
            return []
        cause = (
            f"On held-out rows the precision is {validation['precision'] or 0:.3f}, short of "
            f"{self.min_precision:g}."
        )
        remedy = "Ask for less, or add columns that tell the target."
        return [advised("goal_not_met", cause, remedy)]


def _running_totals(counts: Floats) -> Floats:
    return np.concatenate([np.zeros((*counts.shape[:-1], 1)), counts.cumsum(axis=-1)], axis=-1)


def _best_where(is_allowed: NDArray[np.bool_], score: Floats, tie_break: Floats) -> int:
    return int(np.lexsort((tie_break, score, is_allowed))[-1])


def evaluate_for(
    goal: Goal | None,
    estimator: Estimator[Any],
    labels: Labels | None,
    prediction: Prediction,
    classes: Labels | None = None,
    threshold: float | None = None,
) -> Scores:
    """`evaluate`, at this threshold if one is given, and with what the goal adds."""
    if threshold is not None and isinstance(estimator, Classifier):
        prediction = estimator.at_threshold(prediction, threshold)
    scores = evaluate(estimator, labels, prediction, classes)
    if goal is not None and goal.has_threshold and isinstance(estimator, Classifier):
        scores["threshold"] = estimator.threshold_ if threshold is None else threshold
        if goal.costs:
            scores["expected_cost"] = goal.expected_cost(scores)
    return scores


def evaluate_at_best(
    goal: Goal | None,
    estimator: Estimator[Any],
    labels: Labels | None,
    prediction: Prediction,
    classes: Labels | None = None,
) -> Scores:
    """At the threshold that serves the goal on these very rows."""
    threshold = goal.threshold(estimator, labels, prediction) if goal else None
    return evaluate_for(goal, estimator, labels, prediction, classes, threshold)
