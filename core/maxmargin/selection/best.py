"""The search for the best model: over kernels, scalings, losses, class weights and features."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from maxmargin.data.checks import invalid_parameter
from maxmargin.estimators.base import Estimator
from maxmargin.estimators.classifier import Classifier
from maxmargin.kernels.families import Kernel
from maxmargin.monitor import Monitor
from maxmargin.scoring.criteria import RANKING_METRICS
from maxmargin.scoring.evaluation import evaluate
from maxmargin.scoring.goals import evaluate_for
from maxmargin.selection import budget
from maxmargin.selection.axes import Axis, axes_for, constants_of
from maxmargin.selection.configurations import Configurations, configuration_of
from maxmargin.selection.folds import FoldSource
from maxmargin.selection.halving import Halving
from maxmargin.selection.leaderboard import leaders
from maxmargin.selection.operating_point import accurate_shift, mean_margin
from maxmargin.selection.search import Outcome, RunRound, RunSweeps, Search
from maxmargin.selection.sweep import HeldOut, Sweeper
from maxmargin.selection.trials import Params, Trial, key_of, listed_trial
from maxmargin.training.training import Trained

DEFAULT_TIME_LIMIT_S = 300.0
MIN_SCORED, MAX_REPEATS = 1000, 3  # the default folds are repeated until they score so many rows
N_SUBSCORES = 10
MARGIN_BONUS = 0.01  # at most, on a ranking score
ACCURACY_BONUS = 0.5
MIN_GAIN = 0.01  # in accuracy, for shifting the intercept of a fit without class weights


@dataclass(kw_only=True)
class BestSearch(Search):
    """It chooses all that `fixed` does not name, and the scaling unless `scale` is given.

    It plans by the monitor's time limit, or else takes up to 300 s.
    """

    _preferred_metrics = ("roc_auc",)

    def __post_init__(self) -> None:
        if self.candidates is not None:
            raise invalid_parameter(
                "candidates", "None, since this search makes its own", self.candidates
            )
        if (
            self.validation == "auto"
            and self.repeats == 1
            and self.examples.times is None
            and not self.nested
        ):
            self.repeats = min(MAX_REPEATS, math.ceil(MIN_SCORED / len(self.examples.rows)))
        self._configurations = Configurations(
            self.examples, self.estimator, self._candidate, self.fixed, self.scale
        )
        super().__post_init__()

    def run(
        self, monitor: Monitor, run_sweeps: RunSweeps | None = None, seconds_spent: float = 0
    ) -> Trained:
        if monitor.time_limit_s is None:
            monitor.set_time_limit(DEFAULT_TIME_LIMIT_S)
        return super().run(monitor, run_sweeps, seconds_spent)

    def _first_options(self) -> list[Params]:
        self._tuned = [name for name in constants_of(self.estimator) if name not in self.fixed]
        starts = self._starting_points()
        if starts[0]:  # the configurations are checked with a feasible ν
            self._given = self._candidate(self._first_feasible(starts))
        return [self._configurations.default]

    @property
    def _kernels(self) -> list[Kernel]:
        return [self.estimator.kernel_family]

    def _describe(self, monitor: Monitor) -> list[Any]:
        return [*super()._describe(monitor), sorted(self.fixed), self.scale]

    def _sweeper_on(self, folds: FoldSource) -> Sweeper:
        shifts = self._metric in RANKING_METRICS and self._configurations.can_shift
        shifts &= not self._has_threshold
        is_default = self.metric is None and self.goal is None
        return _BestSweeper(
            folds,
            self._candidate,
            self._metric,
            budget.FOR_AUTOMATIC,
            self.goal,
            shifts,
            is_default,
        )

    def _search(self, monitor: Monitor, run_round: RunRound, limit: float) -> Outcome:
        folds = self._sweeper.folds

        def axes_of(choice: Params, max_rows: int | None) -> list[Axis]:
            estimator = self._candidate(choice)
            names = [name for name in constants_of(estimator) if name not in self.fixed]
            return axes_for(
                estimator, names, next(folds.each(max_rows, monitor, choice.get("scale")))
            )

        # Probabilities cost five more fits, and hardly change which candidate is best.
        defers = self._given.get_params().get("probability") and self._metric != "log_loss"
        changes = {"probability": False} if defers else {}
        halving = Halving(
            self._configurations, folds, axes_of, self._metric, limit, changes, self._has_threshold
        )
        strategy, start, trials = halving.strategy(), 0.0, []
        try:
            asked = next(strategy)
            while True:
                trials += (latest := run_round(asked, start))
                start, asked = asked.end, strategy.send(latest)
        except StopIteration as end:
            reserve = halving.reserve_for([end.value] if end.value else [])
            return trials, end.value, halving.is_whole, reserve

    def _listing(self, trials: list[Trial], best: Trial | None) -> list[dict[str, Any]]:
        """A leaderboard: the winner, then each other configuration at its best, then failures."""
        listing: dict[str, Trial] = {}
        for trial in (*filter(None, [best]), *leaders(trials, self._metric), *trials):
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

    def _refine(self, trial: Trial, estimator: Estimator[Any], held_out: HeldOut) -> None:
        super()._refine(trial, estimator, held_out)
        scores, goal = trial["scores"] or {}, self.goal
        if scores.get("roc_auc") is None or not isinstance(estimator, Classifier):
            return
        is_positive, values = held_out.sides(estimator)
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

    def _complete(self, trial: Trial, estimator: Estimator[Any], held_out: HeldOut) -> None:
        labels, prediction, rows = held_out
        assert labels is not None
        threshold, classes = (trial["scores"] or {}).get("threshold"), self.folds.classes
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

    def _shifted(self, trial: Trial, estimator: Classifier, held_out: HeldOut) -> HeldOut:
        assert trial["scores"] is not None
        is_positive, values = held_out.sides(estimator)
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
