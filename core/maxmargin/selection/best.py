"""The search for the best model: over kernels, scalings, losses, class weights and features."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from maxmargin.estimators.base import Estimator
from maxmargin.estimators.classifier import Classifier
from maxmargin.monitor import Monitor
from maxmargin.scoring.criteria import RANKING_METRICS
from maxmargin.scoring.evaluation import evaluate
from maxmargin.scoring.goals import evaluate_for
from maxmargin.selection.axes import Axis, axes_for, constants_of, starting_points
from maxmargin.selection.configurations import Configurations, configuration_of
from maxmargin.selection.folds import EncodedFolds
from maxmargin.selection.halving import Halving
from maxmargin.selection.leaderboard import leaders
from maxmargin.selection.operating_point import accurate_shift, mean_margin, sides
from maxmargin.selection.search import Rounds, SearchStrategy, Verdict
from maxmargin.selection.sweep import Sweeper
from maxmargin.selection.trials import Params, Trial, key_of, listed_trial
from maxmargin.validation.folds import OutOfFold

DEFAULT_TIME_LIMIT_S = 300.0
MIN_SCORED, MAX_REPEATS = 1000, 3  # the default folds are repeated until they score so many rows
N_SUBSCORES = 10
MARGIN_BONUS = 0.01  # at most, on a ranking score
ACCURACY_BONUS = 0.5
MIN_GAIN = 0.01  # in accuracy, for shifting the intercept of a fit without class weights


@dataclass(kw_only=True)
class Best(SearchStrategy):
    """It chooses all that `fixed` does not name, and the scaling unless `scale` is given."""

    fixed: Collection[str] = ()

    time_limit_s = DEFAULT_TIME_LIMIT_S
    preferred_metrics = ("roc_auc",)

    def __post_init__(self) -> None:
        self._configurations = Configurations(
            self.examples, self.estimator, self.candidate, self.fixed, self.scale
        )
        super().__post_init__()

    @cached_property
    def options(self) -> list[Params]:
        starts = starting_points(self._tuned(self.estimator))
        if starts[0]:  # the configurations are checked with a feasible ν
            self.estimator = self.candidate(self._first_feasible(starts)[0])
        return [self._configurations.default]

    @property
    def default_repeats(self) -> int:
        return min(MAX_REPEATS, math.ceil(MIN_SCORED / len(self.examples.rows)))

    def describe(self, monitor: Monitor) -> list[Any]:
        return [*super().describe(monitor), sorted(self.fixed), self.scale]

    def _tuned(self, estimator: Estimator[Any]) -> list[str]:
        return [name for name in constants_of(estimator) if name not in self.fixed]

    def _sweeper(self, folds: EncodedFolds, metric: str) -> Sweeper:
        shifts = metric in RANKING_METRICS and self._configurations.can_shift
        return _BestSweeper(
            **vars(super()._sweeper(folds, metric)),
            shifts=shifts and not self.has_threshold,
            is_default=self.metric is None and self.goal is None,
        )

    def rounds(self, monitor: Monitor, limit: float) -> Rounds:
        folds, metric = self.sweeper.folds, self.sweeper.metric

        def axes_of(choice: Params, max_rows: int | None) -> list[Axis]:
            estimator = self.candidate(choice)
            first = next(folds.each(max_rows, monitor, choice.get("scale")))
            return axes_for(estimator, self._tuned(estimator), first)

        # Probabilities cost five more fits, and hardly change which candidate is best.
        defers = self.estimator.get_params().get("probability") and metric != "log_loss"
        changes = {"probability": False} if defers else {}
        configurations, validation = self._configurations, folds.validation
        halving = Halving(
            configurations, validation, axes_of, metric, limit, changes, self.has_threshold
        )
        winner = yield from halving.rounds()
        return Verdict(winner, halving.is_whole, halving.reserve_for([winner] if winner else []))

    def listing(self, trials: list[Trial], winner: Trial | None) -> list[dict[str, Any]]:
        """Lists the winner, then each other configuration at its best, then failures."""
        listing: dict[str, Trial] = {}
        for trial in (*filter(None, [winner]), *leaders(trials, self.sweeper.metric), *trials):
            listing.setdefault(key_of(configuration_of(trial["params"])), trial)
        return [
            listed_trial(trial)
            | {"params": {k: v for k, v in trial["params"].items() if k != "probability"}}
            for trial in listing.values()
        ]


@dataclass(frozen=True)
class _BestSweeper(Sweeper):
    shifts: bool  # whether it sets the intercepts
    is_default: bool  # whether no metric was named, so that the labels count beside the ranking

    def _refine(self, trial: Trial, estimator: Estimator[Any], held_out: OutOfFold) -> None:
        super()._refine(trial, estimator, held_out)
        scores, goal = trial["scores"] or {}, self.goal
        if scores.get("roc_auc") is None or not isinstance(estimator, Classifier):
            return
        is_positive, values = sides(estimator, held_out)
        bonus = MARGIN_BONUS * mean_margin(is_positive, values)
        if self.metric in RANKING_METRICS:
            if self.is_default:
                shift = accurate_shift(is_positive, values) if self.shifts else 0
                bonus += ACCURACY_BONUS * float(np.mean(is_positive == (values + shift > 0)))
        elif goal and goal.has_threshold and self.metric == goal.score:
            # A score at one threshold is noisy, and the ranking tells of all.
            bonus = goal.unit(scores) * (bonus + scores["roc_auc"])
        else:
            return
        trial["bonus"] = trial.get("bonus", 0) + bonus

    def _complete(self, trial: Trial, estimator: Estimator[Any], held_out: OutOfFold) -> None:
        labels, prediction, rows = held_out
        assert labels is not None
        threshold, classes = (trial["scores"] or {}).get("threshold"), self.folds.validation.classes
        trial["subscores"] = [
            evaluate_for(
                self.goal, estimator, labels[places], prediction.at(places), classes, threshold
            ).get(self.metric)
            for number in range(N_SUBSCORES)
            if len(places := np.flatnonzero(rows % N_SUBSCORES == number))
        ]
        if self.shifts and isinstance(estimator, Classifier):
            held_out = self._shifted(trial, estimator, held_out)
        super()._complete(trial, estimator, held_out)

    def _shifted(self, trial: Trial, estimator: Classifier, held_out: OutOfFold) -> OutOfFold:
        assert trial["scores"] is not None
        is_positive, values = sides(estimator, held_out)
        shift = accurate_shift(is_positive, values)
        shifted = estimator.answer_from(values[:, None] + shift)
        report = evaluate(estimator, held_out.labels, shifted, estimator.classes_)
        if (
            estimator.class_weight is None
            and report["accuracy"] < trial["scores"]["accuracy"] + MIN_GAIN
        ):
            return held_out
        trial["params"], trial["scores"] = trial["params"] | {"intercept_shift": shift}, report
        return held_out._replace(prediction=shifted)
