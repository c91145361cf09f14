"""Successive halving over configurations, within a time limit.

The untuned default comes first. Then all are screened on a sample, with a few values of their
constants. The leaders' constants are tuned, and ever fewer go on to ever more rows, for as long as
their timings leave room for the final fit. A kernel that could not be fitted exactly in time goes
on as its Nyström approximation.
"""

import itertools
import math
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from maxmargin.estimators.base import Estimator
from maxmargin.kernels.nystrom import MAX_COMPONENTS
from maxmargin.selection.automatic import Point, neighbours
from maxmargin.selection.axes import Axis
from maxmargin.selection.configurations import Configurations, configuration_of
from maxmargin.selection.leaderboard import leaders, simplest_of_equals
from maxmargin.selection.trials import (
    Params,
    Round,
    Sweep,
    Trial,
    as_sweeps,
    key_of,
    merit,
)
from maxmargin.validation.folds import CrossValidation

Steps: TypeAlias = Generator[Round, list[Trial], None]
Wanted: TypeAlias = list[tuple[Params, Iterable[Point]]]  # configurations, and where to try each

MAX_FIRST_SAMPLE, MIN_FIRST_SAMPLE = 2000, 300
WORK_IN_SECOND = 1e7  # rows² × (entries in a row + 50) of the first sample, for each of the limit
GROWTH = 4
FIRST_STEPS = {"C": (-1, 1, 3), "gamma": (-2, 1)}
FIRST_LINEAR_STEPS = {"C": (-2, 0, 2, 4, 6, 8)}
# With more rows, the best γ tends to rise and the best C to fall.
MOVES_WITH_ROWS: tuple[dict[str, int], ...] = (
    {},
    {"C": -1},
    {"C": 1},
    {"gamma": 1},
    {"C": -1, "gamma": 1},
)
N_TUNED, N_ENTRANTS, MAX_MOVES = 4, 4, 4
# Shares of the limit.
SCREENING = 0.35  # on the first sample, where many more rows follow
PHASES = (0.1, 0.35, 0.45, 0.8, 1)  # of that: one linear, kernels, all plain, learning, tuning
FINISHING = 0.06  # for the metrics and the baselines
MAX_FINAL_FIT = 0.45
SAFETY = 1.5  # over an estimate of seconds
FIRST_COMPONENTS, MIN_COMPONENTS = 400, 50
MAX_FEATURE_VALUES = 1 << 29  # rows × components, whatever the memory
COMPONENTS_POWER = 1.3  # of their number, by which a fit's time grows
CALIBRATED_FITS = 4.5


@dataclass
class Halving:
    configurations: Configurations
    folds: CrossValidation
    axes_of: Callable[[Params, int | None], list[Axis]]  # on a sample of so many rows
    metric: str
    limit: float
    while_searching: Params  # what the candidates differ in from the final fit
    has_threshold: bool  # whether a goal chooses one
    is_whole: bool = True  # whether the time sufficed to screen every plain configuration
    _trials: list[Trial] = field(default_factory=list)  # on the latest sample
    _points: dict[str, Point] = field(default_factory=dict)
    _axes: dict[str, list[Axis]] = field(default_factory=dict)
    _learning_seconds: dict[str, float] = field(default_factory=dict)

    def rounds(self) -> Generator[Round, list[Trial], Trial | None]:
        """Returns the winner."""
        self._left, self._rows = self.limit, self._first_sample()
        self._first_rows = self._rows
        yield from self._screen()
        while self._rows is not None and (yield from self._grow()):
            pass
        if self._leaders and not self._fits_in_time(self._leaders[0]):
            yield from self._approximate()
        elif self._rows != self._first_rows:
            yield from self._climb(2, (1,), self._reserve)
        finalists = [trial for trial in self._leaders if self._final_seconds(trial) <= self._left]
        winner = simplest_of_equals(
            finalists or sorted(self._leaders, key=self._final_seconds)[:1], self.metric
        )
        if winner is None or not self.while_searching:
            return winner
        params = {
            name: value
            for name, value in winner["params"].items()
            if name not in self.while_searching
        }
        reserve = SAFETY * self._final_seconds(winner) + FINISHING * self.limit
        found = yield Round(as_sweeps([params], winner["max_rows"]), 1.0, reserve)
        return next(iter(leaders(found, self.metric)), winner | {"params": params})

    def _first_sample(self) -> int | None:
        data, n_rows = self.folds.examples.data, self.folds.n_training_rows
        entries = getattr(data, "nnz", math.prod(data.shape)) / data.shape[0]
        size = math.sqrt(WORK_IN_SECOND * self.limit / (entries + 50))
        size = max(MIN_FIRST_SAMPLE, min(MAX_FIRST_SAMPLE, size))
        return None if n_rows <= 1.25 * size else round(size)

    def _screen(self) -> Steps:
        growth = 1 if self._rows is None else self.folds.n_training_rows / self._rows
        share = 0.85 if self._rows is None else 0.6 if growth <= GROWTH else SCREENING
        *plain_ends, learning_ends, ends = (self.limit * (1 - part * share) for part in PHASES)
        first, *others = self.configurations.weightings(
            self.folds.targets, self.metric, has_threshold=self.has_threshold
        )
        plain = [choice | first for choice in self.configurations.plain()]
        wanted: Wanted = [(choice, self._first_points(choice)) for choice in plain]
        curved = [one for one in wanted if one[0].get("kernel") != "linear"]
        default = self.configurations.default
        yield from self._try([(default, [(0,) * len(self._axes_for(default))])], ends / 2)
        # Each kind has time of its own, since with many classes it is the linear that is slow.
        for some, reserve in zip((wanted[:1], curved, wanted), plain_ends, strict=True):
            yield from self._try(some, reserve)
        if not self._leaders:  # the default has failed
            yield from self._try(wanted, ends / 2)
        self.is_whole = set(map(key_of, plain)) <= set(map(self._key, self._trials))
        learning = self.configurations.learning(
            [configuration_of(t["params"]) for t in self._leaders]
        )
        yield from self._try(
            [(choice, self._first_points(choice)) for choice in learning], learning_ends
        )
        for weighting in others:
            wanted = []
            for choice, point in map(self._place_of, self._entrants(N_TUNED)):
                choice = {
                    name: choice[name] for name in choice if name != "class_weight"
                } | weighting
                wanted.append(
                    (choice, self._moved(choice, point, ({"C": step} for step in (-2, 0, 2))))
                )
            yield from self._try(wanted, ends)
        yield from self._climb(N_TUNED, (2, 1), ends)

    def _climb(self, count: int, strides: tuple[int, ...], reserve: float) -> Steps:
        """Moves each of the leading configurations to its best neighbour, while that gains."""
        for stride in strides:
            climbing = self._entrants(count)
            for _ in range(MAX_MOVES):
                places = map(self._place_of, climbing)
                yield from self._try(
                    [(c, neighbours(at, self._axes_for(c), stride)) for c, at in places], reserve
                )
                before = {self._key(trial): merit(trial, self.metric) for trial in climbing}
                climbing = [
                    trial
                    for trial in self._entrants(count)
                    if merit(trial, self.metric)
                    != before.get(self._key(trial), merit(trial, self.metric))
                ]

    def _grow(self) -> Generator[Round, list[Trial], bool]:
        """Takes as many leaders as the time allows to more rows. False if it allows none."""
        assert self._rows is not None
        n_rows, reserve = self.folds.n_training_rows, self._reserve
        is_last = n_rows <= 1.25 * GROWTH * self._rows
        rows = None if is_last else GROWTH * self._rows
        seconds = (self._left - reserve) * (0.9 if is_last else 0.5)
        affordable = []
        for trial in self._entrants(N_ENTRANTS):
            fit = self._fit_seconds(trial, rows or n_rows) * SAFETY
            cost = self.folds.count(rows) * (fit + self._learning_seconds[self._key(trial)])
            if cost <= seconds:
                affordable.append((trial, self.folds.count(rows) * fit))
                seconds -= cost
            elif not affordable:
                return False
        wanted: Wanted = []
        for trial, cost in affordable:
            choice, point = self._place_of(trial)
            n_more = int(min(len(MOVES_WITH_ROWS) - 1, seconds // max(cost, 1e-3)))
            wanted.append((choice, self._moved(choice, point, MOVES_WITH_ROWS[: 1 + n_more])))
            seconds -= n_more * cost
        earlier = self._trials, self._rows
        self._trials, self._rows = [], rows
        yield from self._try(wanted, reserve)
        if not (self._leaders and self._is_complete(self._leaders[0])):
            self._trials, self._rows = earlier
            return False
        return True

    def _approximate(self) -> Steps:
        """Times the leaders on few landmarks, and then tries as many as the time allows."""
        too_slow = [trial for trial in self._leaders[:2] if not self._is_linear(trial)]
        counts = [FIRST_COMPONENTS] * len(too_slow)
        for _ in range(2):
            wanted: Wanted = []
            for (choice, point), count in zip(map(self._place_of, too_slow), counts, strict=True):
                feasible = self.configurations.feasible([choice | {"n_components": count}])
                wanted += [(one, [point]) for one in feasible if one.get("n_components") == count]
            n_before = len(self._trials)
            yield from self._try(wanted, self._left * 0.75)
            too_slow = leaders(self._trials[n_before:], self.metric)
            counts = list(map(self._affordable_components, too_slow))

    def _affordable_components(self, trial: Trial) -> int:
        seconds = (self._left - FINISHING * self.limit) / SAFETY
        count = trial["params"]["n_components"] * (
            max(0, seconds) / self._final_seconds(trial)
        ) ** (1 / COMPONENTS_POWER)
        room = MAX_FEATURE_VALUES / len(self.folds.targets.rows)
        return int(
            max(MIN_COMPONENTS, min(count, room, MAX_COMPONENTS, trial["n_rows"]) // 50 * 50)
        )

    def _try(self, wanted: Wanted, reserve: float) -> Steps:
        """Runs one round. Each configuration is a sweep, whose fits share its folds' features."""
        tried = {key_of(_as_asked(trial)) for trial in self._trials if self._is_complete(trial)}
        sweeps = []
        for choice, points in wanted:
            fresh = {}
            for point in points:
                steps = zip(self._axes_for(choice), point, strict=True)
                params = (
                    choice
                    | {axis.name: axis.value(step) for axis, step in steps}
                    | self.while_searching
                )
                self._points[key := key_of(params)] = point
                if key not in tried:
                    fresh[key] = params
            if paths := [path for sweep in as_sweeps(fresh.values()) for path in sweep["paths"]]:
                sweeps.append(Sweep(paths=paths, most_rows=self._rows))
        if not sweeps or self._left <= reserve:
            return
        # Progress goes by the clock, and a round is taken to use a third of what it may.
        found = yield Round(sweeps, 1 - (2 * self._left + reserve) / 3 / self.limit, reserve)
        self._trials = self._trials + found
        lefts = [left for trial in found if (left := trial["timing"]["left"]) is not None]
        ran_out = len(found) < sum(len(path) for sweep in sweeps for path in sweep["paths"])
        self._left = min(self._left, reserve + min([*lefts, *[0] * ran_out], default=self._left))
        for trial in found:
            key, seconds = self._key(trial), trial["timing"]["learning"]
            self._learning_seconds[key] = max(seconds, self._learning_seconds.get(key, 0))

    def _is_complete(self, trial: Trial) -> bool:
        return trial["n_folds"] == self.folds.count(self._rows) or trial["error"] is not None

    @property
    def _leaders(self) -> list[Trial]:
        return leaders(self._trials, self.metric)

    def _entrants(self, count: int) -> list[Trial]:
        """Returns the leaders and the best linear one, which is cheap and wins among equals."""
        curved = [trial for trial in self._leaders if not self._is_linear(trial)][: count - 1]
        linear = list(filter(self._is_linear, self._leaders))[: count - len(curved)]
        return leaders(curved + linear, self.metric)

    @property
    def _reserve(self) -> float:
        return self.reserve_for(self._leaders[:2])

    def reserve_for(self, finalists: list[Trial]) -> float:
        """Returns the seconds to keep for the final fit of any of these, or the most if none."""
        final = max(map(self._final_seconds, finalists), default=math.inf)
        return min(SAFETY * final, MAX_FINAL_FIT * self.limit) + FINISHING * self.limit

    def _fits_in_time(self, trial: Trial) -> bool:
        return SAFETY * self._final_seconds(trial) <= self._left - FINISHING * self.limit

    def _final_seconds(self, trial: Trial) -> float:
        seconds = (
            self._fit_seconds(trial, len(self.folds.targets.rows))
            + self._learning_seconds[self._key(trial)]
        )
        return max(1e-3, seconds) * (CALIBRATED_FITS if self.while_searching else 1)

    def _fit_seconds(self, trial: Trial, n_rows: int) -> float:
        is_exact_kernel = not (
            self._is_linear(trial) or self._built(trial).get_params().get("n_components")
        )
        return float(
            trial["timing"]["fit"] * (n_rows / trial["n_rows"]) ** (2 if is_exact_kernel else 1)
        )

    def _first_points(self, choice: Params) -> list[Point]:
        is_linear = self.configurations.build(choice).kernel_family.is_linear
        steps = FIRST_LINEAR_STEPS if is_linear else FIRST_STEPS
        return list(
            itertools.product(
                *(steps.get(axis.name, axis.coarse) for axis in self._axes_for(choice))
            )
        )

    def _moved(self, choice: Params, point: Point, moves: Iterable[dict[str, int]]) -> list[Point]:
        names = [axis.name for axis in self._axes_for(choice)]
        return [
            tuple(at + move.get(name, 0) for name, at in zip(names, point, strict=True))
            for move in moves
        ]

    def _axes_for(self, choice: Params) -> list[Axis]:
        shaping: Params = {name: choice[name] for name in ("kernel", "scale") if name in choice}
        if (key := key_of(shaping)) not in self._axes:
            self._axes[key] = self.axes_of(shaping, self._first_rows)
        return self._axes[key]

    def _place_of(self, trial: Trial) -> tuple[Params, Point]:
        return configuration_of(trial["params"]), self._points[key_of(_as_asked(trial))]

    def _built(self, trial: Trial) -> Estimator[Any]:
        return self.configurations.build(trial["params"])

    def _is_linear(self, trial: Trial) -> bool:
        estimator = self._built(trial)
        return "kernel" in estimator.get_params() and estimator.kernel_family.is_linear

    @staticmethod
    def _key(trial: Trial) -> str:
        return key_of(configuration_of(trial["params"]))


def _as_asked(trial: Trial) -> Params:
    return {name: value for name, value in trial["params"].items() if name != "intercept_shift"}
