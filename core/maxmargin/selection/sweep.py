"""The inner loop of a search: for one kernel setting, each fold, and each C from a warm start."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from maxmargin.data.matrices import Floats, Indices
from maxmargin.data.targets import Labels
from maxmargin.errors import InvalidInputError, Notice
from maxmargin.estimators.base import Estimator, Prediction, join_predictions
from maxmargin.estimators.classifier import Classifier
from maxmargin.monitor import Monitor, OutOfTimeError
from maxmargin.scoring.goals import Goal, evaluate_at_best, evaluate_for
from maxmargin.selection.budget import IterationBudget
from maxmargin.selection.folds import FoldSource
from maxmargin.selection.operating_point import mean_margin
from maxmargin.selection.path import Path
from maxmargin.selection.sharing import SharedFold, Sharing
from maxmargin.selection.trials import Params, Sweep, Timing, Trial, ranked
from maxmargin.validation.examples import for_fold
from maxmargin.validation.reports import attachments

TIE_BREAK = 1e-9


@dataclass
class _Tally:
    """One candidate's predictions, fold by fold."""

    params: Params
    training: list[Prediction] = field(default_factory=list)
    validation: list[Prediction] = field(default_factory=list)
    error: Notice | None = None
    seconds: tuple[float, float] = (0, 0)  # of its longest fit, and of learning the features


class HeldOut(NamedTuple):
    """A candidate's validation rows, over all its folds."""

    labels: Labels | None
    prediction: Prediction
    rows: Indices

    def sides(self, estimator: Classifier) -> tuple[NDArray[np.bool_], Floats]:
        """Of two classes: which rows are of the positive one, and their decision values."""
        is_positive = self.labels == estimator.classes_[estimator.positive_number_]
        return np.asarray(is_positive), estimator.positive_lead(self.prediction)


@dataclass(frozen=True)
class Sweeper:
    folds: FoldSource
    build: Callable[[Params], Estimator[Any]]
    metric: str
    budget: IterationBudget
    goal: Goal | None

    def run(self, sweep: Sweep, monitor: Monitor, start: float, end: float) -> list[Trial]:
        """At the time limit, candidates are scored on the folds that they have had, if any."""
        monitor.raise_if_out_of_time()
        paths, max_rows = (
            [[_Tally(params) for params in path] for path in sweep["paths"]],
            sweep["most_rows"],
        )
        n_folds = self.folds.count(max_rows)
        stages = pairwise(np.linspace(start, end, n_folds * sum(map(len, paths)) + 1).tolist())
        fitted: dict[int, Estimator[Any]] = {}  # for each path, to tell how to score it
        scored: dict[int, list[Trial]] = {}  # the paths that have had all their folds
        truths: list[tuple[Any, ...]] = []
        sharing = Sharing(self.folds.examples, across_folds=n_folds > 1 and not max_rows)

        def score(number: int) -> list[Trial]:
            needed = math.inf if max_rows else n_folds
            return self._trials(paths[number], fitted.get(number), truths, n_rows, needed)

        def walk(number: int, shared: SharedFold, spans: list[tuple[float, float]]) -> Any:
            """What this fold adds to the path's tallies, and after the last fold its trials."""
            fold, path = shared.fold, paths[number]
            estimator = for_fold(self.build(path[0].params), fold.classes, fold.examples)
            estimator = estimator.unfitted_copy(warm_start=True)
            try:
                self._walk(Path(estimator, shared, monitor), path, spans)
            finally:
                if estimator.__sklearn_is_fitted__():
                    fitted[number] = estimator
            added = [(tally.error, tally.training[at:], tally.validation[at:]) for tally in path]
            return added, score(number) if at == n_folds - 1 else None

        n_rows, scale = 0, paths[0][0].params.get("scale")
        with suppress(OutOfTimeError):
            for at, fold in enumerate(self.folds.each(max_rows, monitor, scale)):
                truths.append((fold.training.truth, fold.validation.truth, fold.validation.places))
                n_rows = n_rows or len(fold.examples.rows)
                shared = sharing.of(fold)
                for number, path in enumerate(paths):
                    spans = list(islice(stages, len(path)))
                    added, trials = monitor.journal.once(partial(walk, number, shared, spans))
                    for tally, latest in zip(path, added, strict=True):
                        tally.error, tally.training[at:], tally.validation[at:] = latest
                    if trials is not None:
                        scored[number] = trials

        trials = [trial for n in range(len(paths)) for trial in scored.get(n) or score(n)]
        for trial in trials:
            trial["max_rows"] = max_rows
            trial["timing"]["left"] = (
                monitor.seconds_left if math.isfinite(monitor.deadline) else None
            )
        return _with_best_scores(trials, self.metric)

    def _trials(
        self,
        tallies: list[_Tally],
        estimator: Estimator[Any] | None,
        truths: list[tuple[Any, ...]],
        n_rows: int,
        n_folds_needed: float,
    ) -> list[Trial]:
        """A path's trials. The best has its curves."""
        tallies = [tally for tally in tallies if tally.error or tally.validation]
        trials, held_outs = [], []
        for tally in tallies:
            dropped = len(tally.validation) < n_folds_needed
            trials.append(trial := self._trial(tally, estimator, truths, n_rows, dropped))
            held_outs.append(None if trial["scores"] is None else _held_out(tally, truths))
            if estimator is not None and (held_out := held_outs[-1]):
                self._refine(trial, estimator, held_out)
        trials = _with_best_scores(trials, self.metric)
        for trial, held_out in zip(trials, held_outs, strict=True):
            if trial["scores"] is not None and estimator is not None and held_out:
                self._complete(trial, estimator, held_out)
        return trials

    def _refine(self, trial: Trial, estimator: Estimator[Any], held_out: HeldOut) -> None:
        """Adds what else the trials are ranked by."""
        if (goal := self.goal) and goal.has_threshold and isinstance(estimator, Classifier):
            shortfall = goal.shortfall(trial["scores"] or {})
            margin = mean_margin(*held_out.sides(estimator))
            trial["bonus"] = TIE_BREAK * margin - (shortfall and 1 + shortfall)

    def _complete(self, trial: Trial, estimator: Estimator[Any], held_out: HeldOut) -> None:
        """Adds what only the best trial of a path needs."""
        assert trial["scores"] is not None
        labels, prediction, _ = held_out
        trial["scores"] |= attachments(estimator, labels, prediction, self.folds.classes)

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
            if limit := self.budget.max_iter(estimator, path.shared.fold, monitor):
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
            path.accept()
        except InvalidInputError as error:
            tally.error = Notice(code=error.code, detail=error.detail)
        return tally.error is None

    def _is_limited_by_budget(self, params: Params, estimator: Estimator[Any]) -> bool:
        asked = self.build(params).get_params().get("max_iter")
        return bool(estimator.get_params().get("max_iter") != asked)

    def _trial(
        self,
        tally: _Tally,
        estimator: Estimator[Any] | None,
        truths: list[tuple[Any, ...]],
        n_rows: int,
        dropped: bool,
    ) -> Trial:
        training = validation = None
        if tally.error is None and estimator is not None:
            goal, classes = self.goal, self.folds.classes
            trained_on, held_out, _ = map(
                _joined, zip(*truths[: len(tally.validation)], strict=True)
            )
            validation = evaluate_at_best(
                goal, estimator, held_out, join_predictions(tally.validation), classes
            )
            prediction, threshold = join_predictions(tally.training), validation.get("threshold")
            training = evaluate_for(goal, estimator, trained_on, prediction, classes, threshold)
        return Trial(
            params=tally.params,
            training=training.get(self.metric) if training else None,
            validation=validation.get(self.metric) if validation else None,
            n_rows=n_rows,
            n_scored=validation["n_rows"] if validation else 0,
            dropped=dropped and tally.error is None,
            error=tally.error,
            scores=validation,
            n_folds=len(tally.validation),
            timing=Timing(fit=tally.seconds[0], learning=tally.seconds[1], left=None),
        )


def _with_best_scores(trials: list[Trial], metric: str) -> list[Trial]:
    """Only the best of them can become the model, so the others need not keep all their scores."""
    best = next(iter(ranked(trials, metric)), None)
    return [trial if trial is best else trial | {"scores": None} for trial in trials]


def _note_predictions(path: Path, accepted: list[_Tally]) -> None:
    try:
        for tally, (training, validation) in zip(accepted, path.predictions(), strict=True):
            tally.training.append(training)
            tally.validation.append(validation)
    except InvalidInputError as error:
        for tally in accepted:
            tally.error = Notice(code=error.code, detail=error.detail)


def _held_out(tally: _Tally, truths: list[tuple[Any, ...]]) -> HeldOut:
    _, labels, rows = map(_joined, zip(*truths[: len(tally.validation)], strict=True))
    return HeldOut(labels, join_predictions(tally.validation), rows)


def _joined(labels: tuple[Any, ...]) -> Any:
    return None if labels[0] is None else np.concatenate(labels)


def _too_slow(estimator: Estimator[Any]) -> Notice:
    given = estimator.get_params()
    which = f"With C {given['C']:g}, a fit" if "C" in given else "A fit"
    detail = (
        f"{which} had not converged after {given['max_iter']:,} iterations, and was given up. "
        "Scale the data, or set max_iter to score such fits as they stand."
    )
    return Notice(code="too_slow", detail=detail)
