"""The automatic search: a coarse grid on few rows, then ever finer steps on ever more rows.

On each sample the search moves from the best candidate to its neighbours, which also takes it past
the coarse grid's edge. Only the best few go on to the next sample, and the last is the full
validation. The centre, which stands for the untuned model, is tried first and always goes on.
"""

import itertools
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from maxmargin.data.classes import ClassTargets
from maxmargin.monitor import Monitor
from maxmargin.scoring.criteria import RANKING_METRICS
from maxmargin.selection.axes import Axis, axes_for, starting_points, tunable
from maxmargin.selection.search import Rounds, SearchStrategy
from maxmargin.selection.trials import Params, Round, Trial, as_sweeps, key_of, listed_trial, ranked
from maxmargin.validation.folds import CrossValidation

Point: TypeAlias = tuple[int, ...]  # a step on each axis

FIRST_SAMPLE = 2000
COARSE_ROUNDS = 5  # the coarse grid takes as long as so many rounds of a climb
GROWTH = 4  # from one sample to the next, at most
UNEQUAL_FROM = 1.5  # the commonest class, over the rarest
MACHINE_ROWS = 60  # that take as long to fit as a machine does to set up and to score


@dataclass(kw_only=True)
class Automatic(SearchStrategy):
    fixed: Collection[str] = ()  # the parameters that it must leave as `estimator` has them

    @cached_property
    def _tuned(self) -> list[str]:
        return tunable(self.estimator, self.fixed)

    def prepare(self, validation: CrossValidation) -> None:
        """On unequal classes, accuracy would favour a model that ignores the rare ones."""
        targets = self.targets
        if (
            isinstance(targets, ClassTargets)
            and not targets.is_multilabel
            and targets.counts.max() >= UNEQUAL_FROM * targets.counts.min()
        ):
            self.preferred_metrics = ("roc_auc", "macro_f1")
        super().prepare(validation)
        if self.metric is None and self.sweeper.metric in RANKING_METRICS:
            self.sweeper = replace(self.sweeper, minds_margins=True)

    @cached_property
    def options(self) -> list[Params]:
        return starting_points(self._tuned)

    def describe(self, monitor: Monitor) -> list[Any]:
        return [*super().describe(monitor), self._tuned]

    def rounds(self, monitor: Monitor, limit: float) -> Rounds:
        folds = self.sweeper.folds
        n_rows = folds.validation.n_training_rows
        first = next(folds.each(stages(n_rows)[0].max_rows, monitor))
        axes = axes_for(self.candidate(self.fallback), self._tuned, first)
        return coarse_to_fine(axes, stages(n_rows), self.sweeper.metric, self._cost)

    def listing(self, trials: list[Trial], winner: Trial | None) -> list[dict[str, Any]]:
        """Lists each candidate's last trial, in the order of their values."""
        last = {key_of(trial["params"]): listed_trial(trial) for trial in trials}
        return sorted(last.values(), key=lambda one: [one["params"][name] for name in self._tuned])

    def _cost(self, max_rows: int | None) -> int:
        """Estimates what a candidate takes, in rows fitted."""
        validation = self.sweeper.folds.validation
        n_classes = 2 if validation.classes is None else len(validation.classes)
        overhead = MACHINE_ROWS * math.comb(n_classes, 2)
        return validation.count(max_rows) * ((max_rows or validation.n_training_rows) + overhead)


class Stage(NamedTuple):
    max_rows: int | None
    n_entrants: int  # from the stage before
    strides: tuple[int, ...]  # of its hill climbs
    n_moves: int  # in each climb, at most


def stages(n_rows: int) -> list[Stage]:
    """Plans the stages for folds that train on this many rows."""
    if n_rows <= 1.5 * FIRST_SAMPLE:
        return [Stage(None, 0, (2, 1), 8)]
    plan, size = [Stage(FIRST_SAMPLE, 0, (2,), 8)], FIRST_SAMPLE * GROWTH
    while size <= n_rows / 2:
        plan.append(Stage(size, 6, (2,), 3))
        size *= GROWTH
    if len(plan) == 1:  # the full validation must make the long moves too
        return [*plan, Stage(None, 6, (2, 1), 2)]
    return [*plan, Stage(None, 3, (1,), 2)]


def round_ends(plan: list[Stage], costs: list[int]) -> Iterator[Iterator[float]]:
    """Yields each stage's progress after each round, given a candidate's cost in each stage."""

    def ends(start: float, share: float, first: int, usual: int) -> Iterator[float]:
        for done in itertools.count(first):
            yield start + share * done / (max(usual, done) + 0.5)

    firsts = [COARSE_ROUNDS] + [1] * (len(plan) - 1)
    usual = [
        first + len(stage.strides) + (stage.max_rows is None)
        for first, stage in zip(firsts, plan, strict=True)
    ]
    shares = np.multiply(usual, costs) / np.dot(usual, costs)
    return map(ends, (shares.cumsum() - shares).tolist(), shares.tolist(), firsts, usual)


def coarse_to_fine(
    axes: list[Axis],
    plan: list[Stage],
    metric: str,
    cost_of: Callable[[int | None], int] = lambda _: 1,
    base: Params | None = None,
    known: Sequence[Trial] = (),
) -> Rounds:
    """`cost_of` a candidate on a sample of so many rows is for the progress alone.

    Every candidate has the `base` parameters. One among the `known` trials is not tried again.
    """
    points: dict[str, Point] = {}

    def propose(wanted: list[Point], tried: list[Trial]) -> list[Params]:
        fresh = {}
        for point in wanted:
            steps = zip(axes, point, strict=True)
            params = (base or {}) | {axis.name: axis.value(step) for axis, step in steps}
            points.setdefault(key_of(params), point)
            fresh[key_of(params)] = params
        for trial in tried:
            fresh.pop(key_of(trial["params"]), None)
        return list(fresh.values())

    def leaders(tried: list[Trial], count: int) -> list[Point]:
        return [points[key_of(trial["params"])] for trial in ranked(tried, metric)[:count]]

    def best_score(tried: list[Trial]) -> float | None:
        return next((trial["validation"] for trial in ranked(tried, metric)), None)

    centre = (0,) * len(axes)
    coarse = sorted(itertools.product(*(axis.coarse for axis in axes)), key=_distance)
    trials: list[Trial] = []
    costs = [cost_of(stage.max_rows) for stage in plan]
    for stage, ends in zip(plan, round_ends(plan, costs), strict=True):
        entrants = [*leaders(trials, stage.n_entrants), centre] if stage.n_entrants else coarse
        trials = []
        if not stage.n_entrants:  # in a round of its own, which a time limit cuts short last
            [untuned] = propose([centre], [])
            trials = [trial for trial in known if trial["params"] == untuned]
            trials = trials or (yield Round(as_sweeps([untuned], stage.max_rows), 0.0))
        if candidates := propose(entrants, trials):
            trials = trials + (yield Round(as_sweeps(candidates, stage.max_rows), next(ends)))
        for stride in stage.strides:
            for _ in range(stage.n_moves):
                before = best_score(trials)
                near = [
                    point for best in leaders(trials, 1) for point in neighbours(best, axes, stride)
                ]
                if candidates := propose(near, trials):
                    more = yield Round(as_sweeps(candidates, stage.max_rows), next(ends))
                    trials = trials + more
                if best_score(trials) == before:  # a plateau leads only to extreme values
                    break
    return None


def _distance(point: Point) -> int:
    return sum(step**2 for step in point)


def neighbours(point: Point, axes: list[Axis], stride: int) -> list[Point]:
    """Moves along each axis, and along the ridge where a larger C makes up for a smaller γ."""
    moves = [{axis.name: sign} for axis in axes for sign in (-1, 1)]
    moves += [{"C": 1, "gamma": -1}, {"C": -1, "gamma": 1}]
    moved = (
        tuple(at + stride * move.get(axis.name, 0) for axis, at in zip(axes, point, strict=True))
        for move in moves
    )
    return [to for to in moved if all(at in a.reach for a, at in zip(axes, to, strict=True))]
