"""The default model: a few recipes that suit the data's shape, of which validation picks one.

Nothing here reads a clock, so a seed gives one result.
"""

from collections.abc import Collection, Generator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from maxmargin.data.classes import exclusive_classes
from maxmargin.errors import InvalidInputError, Notice
from maxmargin.estimators.base import Estimator
from maxmargin.estimators.classifier import Classifier
from maxmargin.estimators.svc import SVC
from maxmargin.estimators.svr import SVR
from maxmargin.monitor import Monitor, OutOfTimeError
from maxmargin.pipeline import Pipeline
from maxmargin.scoring.criteria import gain
from maxmargin.scoring.goals import evaluate_for
from maxmargin.scoring.usefulness import is_near_chance
from maxmargin.selection import budget
from maxmargin.selection.automatic import Stage, coarse_to_fine
from maxmargin.selection.axes import Axis, axes_for, constants_of, starting_points
from maxmargin.selection.blending import blend
from maxmargin.selection.calibration import Answerer, CalibratingSweeper
from maxmargin.selection.folds import EncodedFolds
from maxmargin.selection.rare_class import rare_class_threshold, usual_positive
from maxmargin.selection.recipes import MAX_ROWS_FOR_RIVALS, Recipes
from maxmargin.selection.search import Rounds, SearchStrategy, Verdict
from maxmargin.selection.strategy import Choice, RunSweeps
from maxmargin.selection.sweep import Sweeper
from maxmargin.selection.trials import Params, Round, Trial, key_of, listed_trial, ranked

Tuning = Generator[Round, list[Trial], Trial | None]  # it returns the best trial of a recipe

COST_RATIO = 3  # between the values of C that are tried
MAX_CURVED_COST = 300.0  # beyond, the fit gains little and takes long
TUBE_SHARE = 0.25  # of the noise's standard deviation
MAX_CURVED_TUBE = 0.05  # of the target's standard deviation
TUBE_RATIO, MAX_NARROWINGS, MAX_UNEXPLAINED = 8, 4, 0.1  # for a linear model that leads
UNTUNED_RBF_COST = 10.0


@dataclass(kw_only=True)
class Default(SearchStrategy):
    fixed: Collection[str] = ()  # the fields that the request sets
    trials: list[Trial] = field(default_factory=list, init=False, repr=False)
    _progress: float = field(default=0, init=False, repr=False)

    preferred_metrics: tuple[str, ...] = ("roc_auc",)
    keeps_predictions = True
    is_set = False

    @cached_property
    def _calibrates(self) -> bool:
        """Other estimators have probabilities of their own, or none."""
        return isinstance(self.estimator, SVC | SVR)

    @cached_property
    def recipes(self) -> Recipes:
        starts = starting_points(self._constants(self.estimator))
        if "kernel" not in self.fixed:  # a named solver or scheme may be for linear models alone
            starts += [one | {"kernel": "linear"} for one in starts]
        start = self._first_feasible(starts)[0]
        return Recipes(
            self.examples,
            self.estimator,
            lambda one: self.candidate(start | one),
            self.fixed,
            self.scale,
        )

    @cached_property
    def options(self) -> list[Params]:
        return [
            start | self.recipes.fallback()
            for start in starting_points(self._constants(self.estimator))
        ]

    @cached_property
    def _implied(self) -> Params:
        """These fields hold for every candidate, unless the request sets them."""
        if not isinstance(self.estimator, SVC):
            return {}
        examples = self.examples
        targets = self.estimator._targets_of(examples.labels, examples.weights, len(examples.rows))
        classes, implied = exclusive_classes(targets), dict[str, Any]()
        can_hold_out = targets.is_multilabel or len(targets.rows) > len(targets.members)
        if can_hold_out and not self.estimator.intercept_shift:
            implied["probability"] = True
        if classes is not None and len(classes) == 2:
            implied["positive_class"] = usual_positive(targets)
        return {name: value for name, value in implied.items() if name not in self.fixed}

    def _build(self, params: Params) -> Estimator[Any]:
        return super()._build(self._implied | params)

    def _constants(self, estimator: Estimator[Any]) -> list[str]:
        return [name for name in constants_of(estimator) if name not in self.fixed]

    def _sweeper(self, folds: EncodedFolds, metric: str) -> Sweeper:
        if not self._calibrates:
            return replace(super()._sweeper(folds, metric), keeps_predictions=False)
        folds.keeps_values, is_asked = True, bool(self.metric or self.goal)
        return CalibratingSweeper(
            folds,
            self._uncalibrated,
            metric,
            budget.FOR_AUTOMATIC,
            self.goal,
            True,
            is_asked=is_asked,
        )

    def _uncalibrated(self, params: Params) -> Estimator[Any]:
        return self.candidate(params).unfitted_copy(probability=False)

    def describe(self, monitor: Monitor) -> list[Any]:
        return [*super().describe(monitor), sorted(self.fixed)]

    def rounds(self, monitor: Monitor, limit: float) -> Rounds:
        yield from self._first_rounds(monitor, 1.0)
        return Verdict(self._winner(monitor, max_members=2), is_whole=True, reserve=0)

    def _first_rounds(self, monitor: Monitor, end: float) -> Generator[Round, list[Trial], Params]:
        """Returns what later recipes must share with the leader: its transform of the target."""
        recipes = self.recipes
        first, *others = [*recipes.first(), *recipes.linear()] or [self.fallback]
        transforms = [{}, *({"target_transform": name} for name in recipes.transforms)]
        ends = iter(np.linspace(0, end, len(transforms) + len(others) + 1)[1:].tolist())
        shared: Params = {}
        for transform in transforms:
            best = yield from self._try(first | transform, monitor, next(ends))
            if best is not self._leader:
                break
            shared = transform
        for recipe in others:
            yield from self._try(recipe | shared, monitor, next(ends))
        for recipe in recipes.linear() if shared else ():  # a transform bends a linear relation
            if (yield from self._try(recipe, monitor, end)) is self._leader:
                shared = {}
        yield from self._narrow_tube(end)
        if (leader := self._leader) and leader["scores"] and is_near_chance(leader["scores"]):
            for recipe in recipes.last_resort():
                yield from self._try(recipe | shared, monitor, end)
        return shared

    def _narrow_tube(self, end: float) -> Generator[Round, list[Trial], None]:
        """A linear model's ε comes from an earlier leader's errors, which may dwarf its own."""
        unexplained = MAX_UNEXPLAINED
        for _ in range(MAX_NARROWINGS):
            leader = self._leader
            if not (leader and leader is self._linear and "epsilon" in leader["params"]):
                return
            if (left := 1 - ((leader["scores"] or {}).get("r2") or 0)) > unexplained:
                return
            narrower = {"epsilon": leader["params"]["epsilon"] / TUBE_RATIO}
            yield from self._tune(leader["params"] | narrower, [], end, 0)
            unexplained = left / 2

    @property
    def _leader(self) -> Trial | None:
        return next(iter(ranked(self.trials, self.sweeper.metric)), None)

    def _try(self, recipe: Params, monitor: Monitor, end: float) -> Tuning:
        with monitor.reserving(self._reserve):
            axes = self._axes_or_none(recipe, monitor, is_thorough=False)
        return (yield from self._tune(recipe, axes, end, self._n_moves(recipe)))

    def _axes_or_none(self, recipe: Params, monitor: Monitor, *, is_thorough: bool) -> list[Axis]:
        """Without axes the recipe is tried as it is, and its trial tells what went wrong."""
        with suppress(InvalidInputError, OutOfTimeError):
            monitor.raise_if_out_of_time()
            return self._axes(recipe, monitor, is_thorough=is_thorough)
        return []

    def _tune(self, recipe: Params, axes: list[Axis], end: float, n_moves: int) -> Tuning:
        """Tries the recipe's likeliest constants, and then climbs from them."""
        plan = [Stage(None, 0, (1,), n_moves)]
        rounds = coarse_to_fine(axes, plan, self.sweeper.metric, base=recipe, known=self.trials)
        start, n_before = self._progress, len(self.trials)
        with suppress(StopIteration):
            asked = next(rounds)
            while True:
                self._progress = start + (end - start) * max(asked.end, 1 / (1 + 2 * n_moves))
                self.trials += (
                    latest := (yield Round(asked.sweeps, self._progress, self._reserve))
                )
                asked = rounds.send(latest)
        return next(iter(ranked(self.trials[n_before:], self.sweeper.metric)), None)

    @property
    def _reserve(self) -> float:
        """A strategy that plans by the clock keeps so many seconds for the final fit."""
        return 0

    def _n_moves(self, recipe: Params) -> int:
        """Says how far C is worth climbing. Curves bring a good one; few weights need none."""
        n_rows = len(self.examples.rows)
        if recipe.get("kernel") == "linear":
            return 2 * self.recipes.is_wide
        return int(n_rows <= MAX_ROWS_FOR_RIVALS and recipe.get("feature_learning") != "curves")

    def _axes(self, recipe: Params, monitor: Monitor, *, is_thorough: bool) -> list[Axis]:
        estimator, folds = self._uncalibrated(recipe), self.sweeper.folds
        names = self._constants(estimator)
        if not self._calibrates:
            axes = axes_for(estimator, names, next(folds.each(None, monitor, recipe)))
            return [axis._replace(coarse=range(1), ratio=axis.ratio**2) for axis in axes]
        if (
            recipe.get("feature_learning", self.estimator.get_params()["feature_learning"])
            == "curves"
        ):
            maps = folds.learn_features(estimator, monitor, recipe)
            ridge = np.median([one.curves.ridge if one.curves else 1 for one in maps]).item()
            centres = self._curved_constants(ridge)
            names = [name for name in names if name in centres]
        else:
            fold = next(folds.each(None, monitor, recipe))
            centres = {axis.name: axis.centre for axis in axes_for(estimator, names, fold)}
            centres = self._plain_constants(estimator, centres, fold.encoded.x.shape[1])
        return [
            Axis(
                name, centres[name], range(1), range(-6, 7) if is_climbed else range(1), COST_RATIO
            )
            for name in names
            for is_climbed in [name == "C" or (name == "gamma" and is_thorough)]
        ]

    def _curved_constants(self, ridge: float) -> dict[str, float]:
        """The process that learned the curves also learned how noisy the target is."""
        weight = self.targets.row_weights.mean()
        if self.estimator.task != "regression":
            return {"C": min(0.5 / ridge, MAX_CURVED_COST) / weight}
        epsilon = min(MAX_CURVED_TUBE, TUBE_SHARE * ridge**0.5)
        return {"C": min(ridge**-0.5, MAX_CURVED_COST) / weight, "epsilon": epsilon}

    def _plain_constants(
        self, estimator: Estimator[Any], centres: dict[str, float], width: int
    ) -> dict[str, float]:
        if "C" in centres and not estimator.kernel_family.is_linear:
            centres["C"] *= UNTUNED_RBF_COST
        elif "C" in centres and estimator.get_params().get("loss") != "squared_hinge":
            centres["C"] *= min(width, 16)
        elif "C" in centres and not self.recipes.is_wide:
            centres["C"] *= min(width, 16) / 2
        if "epsilon" in centres and (leader := self._leader) and leader["scores"]:
            unexplained = np.clip(1 - (leader["scores"]["r2"] or 0), 1e-6, 1)
            centres["epsilon"] *= 20 * TUBE_SHARE * unexplained**0.5
        return centres

    def _winner(self, monitor: Monitor, max_members: int) -> Trial | None:
        """It is never behind the linear model on the metric that it is reported by."""
        metric = self.sweeper.metric
        if isinstance(self.sweeper, CalibratingSweeper) and (
            blended := blend(self.sweeper, self.trials, max_members, monitor)
        ):
            self.trials.append(blended)
        leader, linear = self._leader, self._linear
        if not (leader and linear) or linear["n_scored"] != leader["n_scored"] or self.goal:
            return leader
        lead = gain(metric, (linear["validation"] or 0) - (leader["validation"] or 0))
        return linear if lead > 0 else leader

    @property
    def _linear(self) -> Trial | None:
        is_linear = (t for t in self.trials if t["params"].get("kernel") == "linear")
        plain = (t for t in is_linear if not t["params"].get("blend") and t["scores"])
        return next(iter(ranked(plain, self.sweeper.metric)), None)

    def listing(self, trials: list[Trial], winner: Trial | None) -> list[dict[str, Any]]:
        """Lists the winner, then each other recipe at its best, and then the failures."""
        listed: dict[str, Trial] = {}
        for trial in (*filter(None, [winner]), *ranked(trials, self.sweeper.metric), *trials):
            listed.setdefault(
                key_of(trial["params"], ["C", "gamma", "epsilon", "nu", "k", "ridge"]), trial
            )
        return list(map(listed_trial, listed.values()))

    def choose(
        self, monitor: Monitor, limit: float, end: float, run_sweeps: RunSweeps | None = None
    ) -> Choice:
        try:
            choice = super().choose(monitor, limit, end, run_sweeps)
        except InvalidInputError as error:  # every fold failed, as when one has a single class
            detail = f"The model was fitted, but its validation did not finish. {error.detail}"
            return Choice(self.fallback, notices=[Notice(code="no_validation", detail=detail)])
        if choice.search:
            choice.search["best"] = self._implied | choice.params
        choice.is_optimistic = self.time_limit_s is not None
        if isinstance(sweeper := self.sweeper, CalibratingSweeper) and choice.winner:
            choice.fits = sweeper.fits.get(key_of(choice.params, ["blend"]), [])
            choice.linear = (linear := self._linear) and linear["scores"]
            choice.feature_maps = sweeper.folds.final_maps(choice.params)
            sweeper.fits.clear()
        return choice

    def final_estimator(self, choice: Choice) -> Estimator[Any]:
        has_values = choice.winner is not None and "out_of_fold" in choice.winner
        return (self._uncalibrated if has_values else self.candidate)(choice.params)

    def finish(self, final: Pipeline, choice: Choice) -> Pipeline:
        """Calibrates the final fit, chooses its threshold, and reports on it as it is served."""
        if choice.winner is None or (held_out := choice.winner.get("out_of_fold")) is None:
            return super().finish(final, choice)
        answerer = Answerer(final.estimator, final.target_scale)
        if self.candidate(choice.params).get_params().get("probability", True):
            answerer = answerer.calibrated(held_out, self.sweeper.folds.validation)
        estimator, held_out = answerer.estimator, answerer.answered(held_out)
        labels, prediction, _ = held_out
        threshold = self.goal.threshold(estimator, labels, prediction) if self.goal else None
        if isinstance(estimator, Classifier):
            if self.goal is None and labels is not None:
                threshold = rare_class_threshold(estimator, labels, prediction, choice.notices)
            estimator.threshold_ = threshold
            held_out = held_out._replace(prediction=estimator._decided(prediction))
        scores = evaluate_for(self.goal, estimator, *held_out[:2])
        scores |= {} if threshold is None else {"threshold": threshold}
        choice.report = self.sweeper.report(scores, estimator, held_out)._replace(held_out=held_out)
        return replace(final, estimator=estimator, target_scale=answerer.target_scale)
