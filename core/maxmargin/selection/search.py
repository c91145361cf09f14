"""Training that first chooses among candidates, and then fits the best on all rows."""

import math
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, TypeAlias

import numpy as np

from maxmargin.data.checks import invalid_parameter
from maxmargin.data.label_sets import has_label_sets
from maxmargin.data.matrices import Indices
from maxmargin.data.targets import as_labels
from maxmargin.errors import InvalidInputError, Notice, advised, listed, quoted
from maxmargin.estimators.base import Estimator
from maxmargin.estimators.parameters import plain
from maxmargin.explanation.importance import Falls
from maxmargin.kernels.families import Kernel
from maxmargin.monitor import Monitor, MonitorPart, OutOfTimeError
from maxmargin.pipeline import Pipeline
from maxmargin.scoring.criteria import choose_metric
from maxmargin.selection import automatic, budget
from maxmargin.selection.axes import axes_for, tunable
from maxmargin.selection.folds import FoldSource
from maxmargin.selection.grid import exhaustive
from maxmargin.selection.sweep import Sweeper
from maxmargin.selection.trials import (
    Params,
    Round,
    Strategy,
    Sweep,
    Trial,
    key_of,
    listed_trial,
    ranked,
)
from maxmargin.training.training import (
    Trained,
    Training,
    adopt_threshold,
    describe_estimator,
    with_importance,
)
from maxmargin.validation.examples import Examples, for_fold

# Given sweeps, and the part of the progress that they take, it returns all their trials.
RunSweeps: TypeAlias = Callable[[list[Sweep], Monitor, float, float], list[Trial]]
RunRound: TypeAlias = Callable[[Round, float], list[Trial]]  # also given where its progress starts
# All the trials, the best, whether the time sufficed, and the seconds reserved for the final fit.
Outcome: TypeAlias = tuple[list[Trial], Trial | None, bool, float]

NESTED_SHARE = 0.9  # of a fold's time, for its search; the rest is for predictions
SEARCH_END = 0.9  # of the progress
MAX_CHECKED_ROWS = 100
WARM_SHARE = 0.3
REFITTED_SHARE = 0.1  # of the rows that the search has fitted, for the importance
REFIT_SHARE = 0.25  # of a time limit
# A candidate with one of these faults is wrong in itself, rather than unsuited to the rows.
MISTAKES = ("invalid_parameter", "unknown_label")


@dataclass(kw_only=True)
class Search(Training):
    """Constructing it checks all that can be checked without fitting."""

    candidates: list[Params] | None = None  # None for the automatic search
    metric: str | None = None  # accuracy, rmse or micro_f1
    fixed: Collection[str] = ()  # what the automatic search must leave as `estimator` has it
    build: Callable[[Params], Estimator[Any]] | None = None  # by default, from `estimator`
    nested: bool = False  # validate the whole search, by running it again within each fold

    _preferred_metrics: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        self._given, self._given_seed = self.estimator, self.seed
        self._options = options = self._first_options()
        self._fallback = self._first_feasible(options)
        self.estimator = self._candidate(self._fallback)
        super().__post_init__()

        second = self.validation if isinstance(self.validation, Examples) else None
        if second is None and self._split is None:
            few = "There are too few rows to validate on by default. " * (self.validation == "auto")
            remedy = (
                "Give folds, a hold-out or a second data set in validation, or leave search out."
            )
            cause = f"{few}A search chooses by validation scores."
            raise InvalidInputError.of(advised("no_validation", cause, remedy))
        if self.nested and second:
            raise InvalidInputError(
                "Nested validation needs folds or a hold-out, not a second data set.",
                code="invalid_parameter",
            )
        estimators, labels = list(map(self._candidate, options)), (second or self.examples).labels
        asked = self.metric or (self.goal.metric if self.goal else None)
        self._metric = choose_metric(
            asked, estimators, self._targets, labels, self._preferred_metrics
        )
        if self.goal and not asked:
            self._metric = self.goal.score
        held_out, preparing = (
            second or self._partitions,
            (self._scale, self._seed, self.target_transform),
        )
        self._sweeper = self._sweeper_on(
            FoldSource(self.examples, self._targets, held_out, self.estimator, *preparing)
        )

    def _first_options(self) -> list[Params]:
        """Candidates that stand for all, of which the first that is feasible is the fallback."""
        if self.candidates is None:
            self._tuned = tunable(self.estimator, self.fixed)
            return self._starting_points()
        self.candidates = _distinct(self.candidates)
        self._check_candidates(self.candidates)
        return self.candidates

    def _sweeper_on(self, folds: FoldSource) -> Sweeper:
        iterations = budget.FOR_AUTOMATIC if self.candidates is None else budget.FOR_A_GRID
        return Sweeper(folds, self._candidate, self._metric, iterations, self.goal)

    def run(
        self, monitor: Monitor, run_sweeps: RunSweeps | None = None, seconds_spent: float = 0
    ) -> Trained:
        """`seconds_spent` is what earlier runs of this search have used of the time limit."""
        with self.checkpointing(monitor) as seconds_resumed:
            spent = max(seconds_spent, seconds_resumed)
            return self._run(monitor, run_sweeps or self.run_sweeps, spent)

    @property
    def _kernels(self) -> list[Kernel]:
        return [self._candidate(params).kernel_family for params in self._options]

    def _describe(self, monitor: Monitor) -> list[Any]:
        """With the time limit, since the results of a search that it cut short are saved too."""
        asked = self._tuned if self.candidates is None else self.candidates
        built = [describe_estimator(self._candidate(params)) for params in self.candidates or ()]
        return [
            *super()._describe(monitor),
            repr(asked),
            built,
            self._metric,
            monitor.time_limit_s,
            self.nested,
        ]

    def _run(self, monitor: Monitor, run_sweeps: RunSweeps, seconds_spent: float) -> Trained:
        share = 1 / (1 + self._sweeper.folds.count(None)) if self.nested else 1.0
        limit = monitor.time_limit_s or monitor.seconds_left
        monitor.deadline -= seconds_spent
        notices = list(self.notices)
        trials, best, pipeline, fit_seconds = self._choose_and_fit(
            monitor, run_sweeps, notices, limit, share
        )
        validation, validated, falls = None, self._validated, list[Falls]()
        # Warm starts and shared kernel values make a candidate cheaper than a fit of its own.
        work = WARM_SHARE * sum(trial["n_rows"] * trial.get("n_folds", 1) for trial in trials)
        importance = self._plan_importance(pipeline, work + len(self.examples.rows))
        if self.nested:
            ends = np.linspace(0.95 * share, 0.95, round(1 / share)).tolist()
            # The stored model came first, and the folds share the time that it left.
            self._fold_seconds = NESTED_SHARE * monitor.seconds_left / len(self._partitions)
            validation, falls = self._validate(pipeline, importance, notices, monitor, ends)
            validation = validation and validation | {"nested": True}
        if validation is None and best and best["scores"]:
            validation = {**self._method, **best["scores"], "optimistic": True}
            validated = partial(
                self._sweeper.folds.validated, best.get("max_rows"), best["n_scored"]
            )
        params = best["params"] if best else self._fallback
        search = {"metric": self._metric, "best": params, "candidates": self._listing(trials, best)}
        model = self._model(pipeline, notices, monitor, validation, validated(), search=search)
        if importance and validation and not falls:
            if isinstance(self.validation, Examples):
                falls = [importance.of_fold(pipeline, self.validation, [], monitor)]
            else:
                in_time = len(self.examples.rows) * monitor.seconds_left / (3 * fit_seconds)
                max_rows = min(REFITTED_SHARE * work, in_time)
                refit = partial(
                    importance.by_refitting, self.examples, validated(), max_rows, monitor
                )
                falls = monitor.journal.once(refit)
        return Trained(with_importance(model, importance, falls), fit_seconds)

    def _choose_and_fit(
        self,
        monitor: Monitor,
        run_sweeps: RunSweeps,
        notices: list[Notice],
        limit: float,
        share: float,
    ) -> tuple[list[Trial], Trial | None, Pipeline, float]:
        """It has `limit` seconds in all, and this `share` of the progress."""

        def run_round(asked: Round, start: float) -> list[Trial]:
            with monitor.reserving(asked.reserve):
                span = SEARCH_END * share * start, SEARCH_END * share * asked.end
                return run_sweeps(asked.sweeps, monitor, *span)

        trials, best, is_whole, reserve = monitor.journal.once(
            partial(self._search, monitor, run_round, limit)
        )
        monitor.deadline += max(0, reserve - monitor.seconds_left)  # if the search overran
        self._sweeper.folds.release()
        if best is None and is_whole:
            raise _all_failed(trials, self._metric)
        notices += _warnings(trials, best, is_whole)
        params = best["params"] if best else self._fallback
        monitor.begin_stage("fit", SEARCH_END * share, 0.95 * share)
        fitted = self._fit_on_all(self._candidate(params), params.get("scale"), notices, monitor)
        adopt_threshold(fitted[0], best and best["scores"])
        return trials, best, *fitted

    def _fit_fold(self, final: Estimator[Any], left_out: Indices, monitor: Monitor) -> Pipeline:
        """For nested validation: the same search on these rows, in a like share of the time."""
        rest = self.examples.without(left_out)
        given = for_fold(self._given, self._classes, rest)
        inner = replace(self, examples=rest, estimator=given, notices=[], nested=False)
        monitor.begin_fit(1)
        part, limit = MonitorPart(monitor, 0), self._fold_seconds
        part.deadline = min(monitor.deadline, time.monotonic() + limit)
        pipeline = inner._choose_and_fit(part, inner.run_sweeps, [], limit, 1)[2]
        if pipeline.estimator.optimality_["stop_reason"] == "time_limit":
            raise OutOfTimeError
        return pipeline

    def run_sweeps(
        self, sweeps: list[Sweep], monitor: Monitor, start: float, end: float
    ) -> list[Trial]:
        """In this process, one after another."""
        edges, trials = np.linspace(start, end, len(sweeps) + 1).tolist(), []
        with self.checkpointing(monitor):
            for sweep, begin, finish in zip(sweeps, edges, edges[1:], strict=False):
                run = partial(self._sweeper.run, sweep, monitor, begin, finish)
                with suppress(OutOfTimeError):
                    trials += monitor.journal.once(run, name=key_of(sweep))
        return trials

    def work(self, sweep: Sweep) -> float:
        """Very roughly, the multiply-adds that a sweep takes."""
        folds, most_rows = self._sweeper.folds, sweep["most_rows"]
        n_fits = folds.count(most_rows) * sum(map(len, sweep["paths"]))
        n_rows = most_rows or folds.n_training_rows
        return float(n_fits * n_rows**2 * min(self.examples.data.shape[1] + 100, 1000))

    def _search(self, monitor: Monitor, run_round: RunRound, limit: float) -> Outcome:
        reserve = REFIT_SHARE * limit if math.isfinite(limit) else 0
        with monitor.reserving(reserve):
            trials, is_whole = self._explore(self._strategy(monitor), run_round)
        return trials, next(iter(ranked(trials, self._metric)), None), is_whole, reserve

    def _explore(self, strategy: Strategy, run_round: RunRound) -> tuple[list[Trial], bool]:
        """The trials, and whether the time sufficed for them all."""
        start, trials = 0.0, []
        with suppress(StopIteration):
            asked = next(strategy)
            while True:
                trials += (latest := run_round(asked, start))
                if not self._are_whole(asked.sweeps, latest):
                    return trials, False
                start, asked = asked.end, strategy.send(latest)
        return trials, True

    def _are_whole(self, sweeps: list[Sweep], trials: list[Trial]) -> bool:
        """A sample's trials count as dropped anyway, and the next round finds the time gone."""
        n_asked = sum(len(path) for sweep in sweeps for path in sweep["paths"])
        cut_short = sweeps[0]["most_rows"] is None and any(trial["dropped"] for trial in trials)
        return len(trials) == n_asked and not cut_short

    def _strategy(self, monitor: Monitor) -> Strategy:
        if self.candidates is not None:
            return exhaustive(self.candidates)
        folds = self._sweeper.folds
        first = next(folds.each(automatic.stages(folds.n_training_rows)[0].max_rows, monitor))
        axes = axes_for(self.estimator, self._tuned, first)
        return automatic.coarse_to_fine(axes, folds.n_training_rows, self._metric, folds.cost)

    def _listing(self, trials: list[Trial], best: Trial | None) -> list[dict[str, Any]]:
        """Each candidate's last trial: in the order given, or else that of their values."""
        last = {key_of(trial["params"]): trial for trial in trials}
        order = self.candidates or sorted(
            (trial["params"] for trial in last.values()),
            key=lambda params: [params[name] for name in self._tuned],
        )
        return [listed_trial(trial) for params in order if (trial := last.get(key_of(params)))]

    def _candidate(self, params: Params) -> Estimator[Any]:
        params = {name: value for name, value in params.items() if name != "scale"}
        built = (
            self.build(params) if self.build else self._given.unfitted_copy().set_params(**params)
        )
        built = self._for_goal(built)
        is_seeded = self._given_seed is not None and "seed" not in params
        return built.unfitted_copy(seed=self._given_seed) if is_seeded else built.unfitted_copy()

    def _starting_points(self) -> list[Params]:
        """The untuned estimator, and its nearest relatives in case the rows rule it out."""
        if "nu" in self._tuned:
            return [{"nu": 0.5**halvings} for halvings in range(1, 20)]
        return [{}, {"k": 1}] if "k" in self._tuned else [{}]

    def _check_candidates(self, candidates: list[Params]) -> None:
        labels, rows = self.examples.labels, np.arange(min(2, len(self.examples.rows)))
        estimators = [self._candidate(params) for params in candidates]
        if len(tasks := {estimator.task for estimator in estimators}) != 1:
            raise InvalidInputError(
                f"The candidates must share a task, but are for {listed(sorted(tasks))}.",
                code="invalid_parameter",
            )
        if has_label_sets(labels):
            rows = np.arange(min(MAX_CHECKED_ROWS, len(self.examples.rows)))
        elif tasks == {"classification"}:  # a row of each class keeps a large grid quick
            rows = np.unique(as_labels(labels, len(self.examples.rows)), return_index=True)[1]
        shape, labels = (len(rows), self.examples.data.shape[1]), self.examples.labels_at(rows)
        for estimator in estimators:
            try:
                estimator.check(shape, labels)
            except InvalidInputError as error:
                if error.code in MISTAKES:
                    raise

    def _first_feasible(self, options: list[Params]) -> Params:
        examples, errors = self.examples, []
        for params in options:
            try:
                self._candidate(params).check(
                    examples.data.shape, examples.labels, examples.weights
                )
            except InvalidInputError as error:
                errors.append(error)
            else:
                return params
        raise errors[0]


def _distinct(candidates: Iterable[Params]) -> list[Params]:
    """The candidates as plain values, without repeats."""
    listing = [plain(params) for params in candidates]
    if not listing or not all(isinstance(params, dict) for params in listing):
        expected = (
            'one or more sets of parameters, as in [{"C": 1}], or None for the automatic search'
        )
        raise invalid_parameter("candidates", expected, listing)
    return list({key_of(params): params for params in listing}.values())


def _all_failed(trials: list[Trial], metric: str) -> InvalidInputError:
    for trial in trials:
        if error := trial["error"]:
            detail = f"Every candidate failed, as did {trial['params']}: {error['detail']}"
            return InvalidInputError(detail, code=error["code"])
    return InvalidInputError(
        f"The metric {quoted(metric)} is undefined on the validation rows. Choose another.",
        code="invalid_metric",
    )


def _warnings(trials: list[Trial], best: Trial | None, is_whole: bool) -> list[Notice]:
    if is_whole:
        return []
    n_scored = len({key_of(t["params"]) for t in trials if t["validation"] is not None})
    outcome = f"The model is the best of the {n_scored} scored by then"
    if best is None:
        outcome = "No candidate had been scored, so the model is untuned"
    elif best["dropped"]:
        outcome += ", and its validation scores are from fewer rows or folds"
    detail = f"The time limit ended the search early. {outcome}. Allow more time for the rest."
    return [Notice(code="search_cut_short", detail=detail)]
