"""The inner loop of a search: for one kernel setting, each fold, and each C from a warm start."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from maxmargin.errors import InvalidInputError, Notice
from maxmargin.estimators.base import Estimator, Prediction
from maxmargin.model import join_predictions
from maxmargin.monitor import Monitor
from maxmargin.scoring.curves import prediction_curves
from maxmargin.scoring.evaluation import evaluate
from maxmargin.selection.budget import IterationBudget
from maxmargin.selection.folds import FoldSource
from maxmargin.selection.path import Path
from maxmargin.selection.sharing import Sharing
from maxmargin.selection.trials import Params, Sweep, Trial, key_of, ranked
from maxmargin.training import for_fold


class _OutOfTimeError(Exception):
    pass


@dataclass
class _Tally:
    """One candidate's predictions, fold by fold."""

    params: Params
    training: list[Prediction] = field(default_factory=list)
    validation: list[Prediction] = field(default_factory=list)
    error: Notice | None = None


@dataclass(frozen=True)
class Sweeper:
    folds: FoldSource
    build: Callable[[Params], Estimator[Any]]
    metric: str
    budget: IterationBudget

    def run(self, sweep: Sweep, monitor: Monitor, start: float, end: float) -> list[Trial]:
        """At the time limit, candidates are scored on the folds that they have had, if any."""
        paths = [[_Tally(params) for params in path] for path in sweep["paths"]]
        n_folds = self.folds.count(sweep["most_rows"])
        stages = pairwise(np.linspace(start, end, n_folds * sum(map(len, paths)) + 1).tolist())
        fitted: dict[int, Estimator[Any]] = {}  # for each path, to tell how to score it
        truths, n_rows = [], 0
        sharing = Sharing(self.folds.examples, across_folds=n_folds > 1 and not sweep["most_rows"])
        try:
            for fold in self.folds.each(sweep["most_rows"], monitor):
                truths.append((fold.training.truth, fold.validation.truth))
                n_rows = n_rows or len(fold.examples.rows)
                shared = sharing.of(fold)
                for number, path in enumerate(paths):
                    estimator = for_fold(self.build(path[0].params), fold.classes, fold.examples)
                    estimator = estimator.unfitted_copy(warm_start=True)
                    try:
                        self._walk(Path(estimator, shared, monitor), path, stages)
                    finally:
                        if estimator.__sklearn_is_fitted__():
                            fitted[number] = estimator
        except _OutOfTimeError:
            pass

        trials, sources = [], {}
        for number, path in enumerate(paths):
            for tally in path:
                dropped = sweep["most_rows"] is not None or len(tally.validation) < n_folds
                if tally.error or tally.validation:
                    trials.append(self._trial(tally, fitted.get(number), truths, n_rows, dropped))
                    sources[key_of(tally.params)] = number, tally.validation
        for place, trial in enumerate(ranked(trials, self.metric)):
            if place or trial["scores"] is None:  # only a sweep's best can become the model
                trial["scores"] = None
                continue
            number, parts = sources[key_of(trial["params"])]
            labels = _joined(tuple(truth for _, truth in truths[: len(parts)]))
            trial["scores"]["curves"] = prediction_curves(
                fitted[number], labels, join_predictions(parts), self.folds.classes
            )
        return trials

    def _walk(
        self, path: Path, tallies: list[_Tally], stages: Iterator[tuple[float, float]]
    ) -> None:
        """Fit each candidate of a path on its fold, and note the predictions."""
        accepted = []
        try:
            for place, tally in enumerate(tallies):
                path.monitor.begin_stage("search", *next(stages))
                if tally.error is None and self._try(path, tallies[place:]):
                    accepted.append(tally)
        except _OutOfTimeError:
            _note_predictions(path, accepted)
            raise
        _note_predictions(path, accepted)

    def _try(self, path: Path, tallies: list[_Tally]) -> bool:
        """Fit the first of the candidates that are left. False if that failed."""
        estimator, monitor, tally = path.estimator, path.monitor, tallies[0]
        if monitor.seconds_left <= 0:
            raise _OutOfTimeError
        if "C" in tally.params:
            estimator.set_params(C=tally.params["C"])
        try:
            if limit := self.budget.max_iter(estimator, path.shared.fold, monitor):
                estimator.set_params(max_iter=limit)
            path.fit()
            stop_reason = estimator.optimality_["stop_reason"]
            if stop_reason == "time_limit":
                raise _OutOfTimeError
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
        truths: list[tuple[Any, Any]],
        n_rows: int,
        dropped: bool,
    ) -> Trial:
        training = validation = None
        if tally.error is None and estimator is not None:
            training, validation = (
                evaluate(estimator, _joined(labels), join_predictions(parts), self.folds.classes)
                for parts, labels in zip(
                    (tally.training, tally.validation),
                    zip(*truths[: len(tally.validation)], strict=True),
                    strict=True,
                )
            )
        return Trial(
            params=tally.params,
            training=training.get(self.metric) if training else None,
            validation=validation.get(self.metric) if validation else None,
            n_rows=n_rows,
            n_scored=validation["n_rows"] if validation else 0,
            dropped=dropped and tally.error is None,
            error=tally.error,
            scores=validation,
        )


def _note_predictions(path: Path, accepted: list[_Tally]) -> None:
    try:
        for tally, (training, validation) in zip(accepted, path.predictions(), strict=True):
            tally.training.append(training)
            tally.validation.append(validation)
    except InvalidInputError as error:
        for tally in accepted:
            tally.error = Notice(code=error.code, detail=error.detail)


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
