"""The inner loop of a search: for one kernel setting, each fold, and each C from a warm start."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, pairwise
from typing import Any

import numpy as np

from maxmargin.errors import InvalidInputError, Notice
from maxmargin.estimators.base import Estimator
from maxmargin.estimators.classifier import Classifier
from maxmargin.monitor import Monitor, OutOfTimeError
from maxmargin.scoring.goals import Goal, evaluate_at_best, evaluate_for
from maxmargin.selection.budget import IterationBudget
from maxmargin.selection.folds import EncodedFold, EncodedFolds
from maxmargin.selection.operating_point import mean_margin, sides
from maxmargin.selection.path import Path
from maxmargin.selection.trials import Params, Sweep, Timing, Trial, key_of, ranked
from maxmargin.validation.examples import for_fold
from maxmargin.validation.folds import OutOfFold, join_folds
from maxmargin.validation.reports import Report, with_curves

TIE_BREAK = 1e-9
MARGIN_BONUS = 0.01  # at most, on a ranking score


@dataclass
class _Tally:
    """It collects one candidate's predictions, fold by fold."""

    params: Params
    training: list[OutOfFold] = field(default_factory=list)  # of rows that the fits did train on
    validation: list[OutOfFold] = field(default_factory=list)
    error: Notice | None = None
    seconds: tuple[float, float] = (0, 0)  # of its longest fit, and of learning the features


@dataclass(frozen=True)
class Sweeper:
    folds: EncodedFolds
    build: Callable[[Params], Estimator[Any]]
    metric: str
    budget: IterationBudget
    goal: Goal | None
    keeps_predictions: bool
    minds_margins: bool = False  # for a ranking, which alone would let every label be the same

    def run_sweeps(
        self, sweeps: list[Sweep], monitor: Monitor, start: float, end: float
    ) -> list[Trial]:
        """Runs them in this process, one after another."""
        spans, trials = pairwise(np.linspace(start, end, len(sweeps) + 1).tolist()), []
        for sweep, span in zip(sweeps, spans, strict=True):
            run = partial(self._run, sweep, monitor, *span)
            with suppress(OutOfTimeError):
                trials += monitor.journal.once(run, name=key_of(sweep))
        return trials

    def work(self, sweep: Sweep) -> float:
        """Estimates, very roughly, the multiply-adds that a sweep takes."""
        validation, max_rows = self.folds.validation, sweep["most_rows"]
        n_fits = validation.count(max_rows) * sum(map(len, sweep["paths"]))
        n_rows = max_rows or validation.n_training_rows
        return float(n_fits * n_rows**2 * min(validation.examples.data.shape[1] + 100, 1000))

    def _run(self, sweep: Sweep, monitor: Monitor, start: float, end: float) -> list[Trial]:
        """At the time limit, candidates are scored on the folds that they have had, if any."""
        monitor.raise_if_out_of_time()
        paths = [[_Tally(params) for params in path] for path in sweep["paths"]]
        validation, max_rows = self.folds.validation, sweep["most_rows"]
        n_folds, n_rows, first = validation.count(max_rows), 0, paths[0][0].params
        stages = pairwise(np.linspace(start, end, n_folds * sum(map(len, paths)) + 1).tolist())
        fitted: dict[int, Estimator[Any]] = {}  # for each path, to tell how to score it
        scored: dict[int, list[Trial]] = {}  # the paths that have had all their folds
        has_overlap = n_folds > 1 and not max_rows
        whole = (
            validation.whole_cache(first.get("scale") or validation.scale) if has_overlap else None
        )

        def score(number: int) -> list[Trial]:
            needed = math.inf if max_rows else n_folds
            return self._trials(paths[number], fitted.get(number), n_rows, needed)

        def walk(number: int, fold: EncodedFold, spans: list[tuple[float, float]]) -> Any:
            """Returns what the fold adds to the path's tallies, and after the last its trials."""
            path = paths[number]
            estimator = for_fold(self.build(path[0].params), validation.classes, fold.examples)
            estimator = estimator.unfitted_copy(warm_start=True)
            try:
                self._walk(Path(estimator, fold, shared, monitor), path, spans)
            finally:
                if estimator.__sklearn_is_fitted__():
                    fitted[number] = estimator
            added = [(tally.error, tally.training[at:], tally.validation[at:]) for tally in path]
            return added, score(number) if at == n_folds - 1 else None

        with suppress(OutOfTimeError):
            for at, fold in enumerate(self.folds.each(max_rows, monitor, first)):
                n_rows, shared = n_rows or len(fold.examples.rows), fold.shared_values(whole)
                for number, path in enumerate(paths):
                    spans = list(islice(stages, len(path)))
                    added, trials = monitor.journal.once(partial(walk, number, fold, spans))
                    for tally, latest in zip(path, added, strict=True):
                        tally.error, tally.training[at:], tally.validation[at:] = latest
                    if trials is not None:
                        scored[number] = trials

        trials = [trial for n in range(len(paths)) for trial in scored.get(n) or score(n)]
        left = monitor.seconds_left if math.isfinite(monitor.deadline) else None
        for trial in trials:
            trial["max_rows"], trial["timing"]["left"] = max_rows, left
        return _with_best_scores(trials, self.metric)

    def _trials(
        self,
        tallies: list[_Tally],
        estimator: Estimator[Any] | None,
        n_rows: int,
        n_folds_needed: float,
    ) -> list[Trial]:
        """Scores a path's candidates, of which the best gets its whole report."""
        tallies = [tally for tally in tallies if tally.error or tally.validation]
        trials = [
            self._trial(tally, estimator, n_rows, len(tally.validation) < n_folds_needed)
            for tally in tallies
        ]
        trials = _with_best_scores(trials, self.metric)
        for trial, tally in zip(trials, tallies, strict=True):
            if trial["scores"] is not None and estimator is not None:
                self._complete(trial, estimator, join_folds(tally.validation))
        return trials

    def _served(
        self, params: Params, estimator: Estimator[Any], held_out: OutOfFold, *others: OutOfFold
    ) -> tuple[Estimator[Any], list[OutOfFold]]:
        """Returns the estimator and the predictions to score. The first rows are held out."""
        return estimator, [held_out, *others]

    def _score(
        self, trial: Trial, fitted: Estimator[Any], held_out: OutOfFold, *seen: OutOfFold
    ) -> None:
        """`seen` are rows that the fits trained on."""
        goal, classes = self.goal, self.folds.validation.classes
        estimator, (held_out, *training) = self._served(trial["params"], fitted, held_out, *seen)
        trial["scores"] = scores = evaluate_at_best(goal, estimator, *held_out[:2], classes)
        trial["validation"], trial["n_scored"] = scores.get(self.metric), scores["n_rows"]
        for labels, prediction, _ in training:
            found = evaluate_for(
                goal, estimator, labels, prediction, classes, scores.get("threshold")
            )
            trial["training"] = found.get(self.metric)
        self._refine(trial, estimator, held_out)

    def _refine(self, trial: Trial, estimator: Estimator[Any], held_out: OutOfFold) -> None:
        """Adds what else the trials are ranked by."""
        if (goal := self.goal) and goal.has_threshold and isinstance(estimator, Classifier):
            shortfall = goal.shortfall(trial["scores"] or {})
            margin = mean_margin(*sides(estimator, held_out))
            trial["bonus"] = TIE_BREAK * margin - (shortfall and 1 + shortfall)
        elif self.minds_margins and isinstance(estimator, Classifier):
            trial["bonus"] = MARGIN_BONUS * mean_margin(*sides(estimator, held_out))

    def _complete(self, trial: Trial, estimator: Estimator[Any], held_out: OutOfFold) -> None:
        """Adds what only the best trial of a path needs."""
        assert trial["scores"] is not None
        if self.keeps_predictions:  # the strategy reports on the winner itself
            trial["out_of_fold"] = held_out
        else:
            trial["scores"] = self.report(trial["scores"], estimator, held_out).to_state()

    def report(
        self, scores: dict[str, Any], estimator: Estimator[Any], held_out: OutOfFold
    ) -> Report:
        (labels, prediction, rows), source = held_out, self.folds.validation
        units = None if source.second else source.examples.units_of(rows)
        return with_curves(
            scores, estimator, labels, prediction, source.classes, None, self.goal, units
        )

    def _walk(self, path: Path, tallies: list[_Tally], spans: list[tuple[float, float]]) -> None:
        """Fit each candidate of a path on its fold, and note the predictions."""
        accepted = []
        try:
            for place, tally in enumerate(tallies):
                path.monitor.begin_stage("search", *spans[place])
                if tally.error is None and self._try(path, tallies[place:]):
                    accepted.append(tally)
        except OutOfTimeError:
            _note_predictions(path, accepted)
            raise
        _note_predictions(path, accepted)

    def _try(self, path: Path, tallies: list[_Tally]) -> bool:
        """Fit the first of the candidates that are left. False if that failed."""
        estimator, monitor, tally = path.estimator, path.monitor, tallies[0]
        monitor.raise_if_out_of_time()
        if "C" in tally.params:
            estimator.set_params(C=tally.params["C"])
        try:
            if limit := self.budget.max_iter(estimator, path.fold, monitor):
                estimator.set_params(max_iter=limit)
            path.fit()
            tally.seconds = (
                max(tally.seconds[0], path.seconds),
                max(tally.seconds[1], path.learning_seconds),
            )
            stop_reason = estimator.optimality_["stop_reason"]
            if stop_reason == "time_limit":
                raise OutOfTimeError
            if stop_reason == "max_iter" and self._is_limited_by_budget(tally.params, estimator):
                for harder in tallies:
                    harder.error = _too_slow(estimator)
                return False
            self._accept(path, tally.params)
        except InvalidInputError as error:
            tally.error = Notice(code=error.code, detail=error.detail)
        return tally.error is None

    def _accept(self, path: Path, params: Params) -> None:
        path.accept()

    def _is_limited_by_budget(self, params: Params, estimator: Estimator[Any]) -> bool:
        asked = self.build(params).get_params().get("max_iter")
        return bool(estimator.get_params().get("max_iter") != asked)

    def _trial(
        self, tally: _Tally, estimator: Estimator[Any] | None, n_rows: int, dropped: bool
    ) -> Trial:
        trial = Trial(
            params=tally.params,
            training=None,
            validation=None,
            n_rows=n_rows,
            n_scored=0,
            dropped=dropped and tally.error is None,
            error=tally.error,
            scores=None,
            n_folds=len(tally.validation),
            timing=Timing(fit=tally.seconds[0], learning=tally.seconds[1], left=None),
        )
        if tally.error is None and estimator is not None:
            self._score(trial, estimator, join_folds(tally.validation), join_folds(tally.training))
        return trial


def _with_best_scores(trials: list[Trial], metric: str) -> list[Trial]:
    """Only the best of them can become the model, so the others need not keep all their scores."""
    best = next(iter(ranked(trials, metric)), None)
    trials = [trial if trial is best else trial | {"scores": None} for trial in trials]
    for trial in trials:
        if trial is not best:
            trial.pop("out_of_fold", None)
    return trials


def _note_predictions(path: Path, accepted: list[_Tally]) -> None:
    examples, sampled = path.fold.examples, path.fold.sampled
    labels, rows = examples.labels_at(sampled), examples.rows[sampled]
    try:
        for tally, (training, validation) in zip(accepted, path.predictions(), strict=True):
            tally.training.append(OutOfFold(labels, training, rows))
            tally.validation.append(path.fold.rows.labelled(validation))
    except InvalidInputError as error:
        for tally in accepted:
            tally.error = Notice(code=error.code, detail=error.detail)


def _too_slow(estimator: Estimator[Any]) -> Notice:
    given = estimator.get_params()
    which = f"With C {given['C']:g}, a fit" if "C" in given else "A fit"
    detail = (
        f"{which} had not converged after {given['max_iter']:,} iterations, and was given up. "
        "Scale the data, or set max_iter to score such fits as they stand."
    )
    return Notice(code="too_slow", detail=detail)
