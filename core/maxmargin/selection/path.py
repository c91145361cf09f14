"""Fits a fold along a path of values of C, and predicts its rows for each of those fits.

A kernel classifier's predictions wait for the path's end. All its fits then share each kernel
value, and a machine that was kept from one C to the next is evaluated once.
"""

import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from maxmargin.data.matrices import Floats, Matrix, stacked
from maxmargin.estimators.base import Estimator, Prediction, join_predictions
from maxmargin.estimators.svc import SVC
from maxmargin.fitted.decision import KernelFunctions
from maxmargin.fitted.machine import Machine
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.fit import FitPath
from maxmargin.monitor import Monitor
from maxmargin.runtime.chunks import row_chunks
from maxmargin.runtime.pool import ThreadPool
from maxmargin.selection.folds import EncodedFold, SharedValues


class Predictions(NamedTuple):
    training: Prediction
    validation: Prediction


@dataclass
class Path:
    estimator: Estimator[Any]
    fold: EncodedFold
    shared: SharedValues | None
    monitor: Monitor
    seconds: float = 0  # of the fits so far, which is about what the last would take alone
    # For each accepted fit, its predictions, or else the places of its machines among those held.
    _accepted: list[Predictions | list[int]] = field(default_factory=list)
    _held: list[Machine] = field(default_factory=list)
    _last_places: list[int] = field(default_factory=list)

    @cached_property
    def _fits(self) -> FitPath:
        return FitPath(self.shared.cache if self.shared else None)

    def fit(self) -> None:
        started, learning = time.monotonic(), self._fits.learning_seconds
        self.fold.fit(self.estimator, self.monitor, self._fits)
        self.seconds += time.monotonic() - started - (self._fits.learning_seconds - learning)

    @property
    def learning_seconds(self) -> float:
        return self._fits.learning_seconds

    def accept(self) -> None:
        """Count the last fit among those that `predictions` answers for."""
        estimator, fold = self.estimator, self.fold
        if not _can_wait(estimator):
            answers = (fold.predict(estimator, x, self.monitor) for x in fold.queries)
            self._accepted.append(Predictions(*answers))
            return
        places = []
        for number, machine in enumerate(estimator.machines_):
            if self._last_places and _are_alike(machine, self._held[self._last_places[number]]):
                places.append(self._last_places[number])
            else:
                places.append(len(self._held))
                self._held.append(machine)
        self._accepted.append(places)
        self._last_places = places

    def predictions(self) -> list[Predictions]:
        waiting = [fit for fit in self._accepted if isinstance(fit, list)]
        answers = iter(self._answer_together(waiting) if waiting else ())
        return [next(answers) if isinstance(fit, list) else fit for fit in self._accepted]

    def _answer_together(self, fits: list[list[int]]) -> list[Predictions]:
        estimator, fold = self.estimator, self.fold
        assert isinstance(estimator, SVC)
        kernel = estimator.solution_.functions.kernel
        joint = Solution.over_vectors(kernel, self._held, fold.encoded.x)
        x = stacked(fold.queries)
        cost = joint.functions.expansion.row_cost
        parts: list[list[Prediction]] = [[] for _ in fits]
        for rows in self.monitor.in_time(row_chunks(x.shape[0], cells=len(self._held), cost=cost)):
            values = self._decision_values(joint, x, rows)
            for answers, places in zip(parts, fits, strict=True):
                answers.append(fold.answer(estimator, values.take(places, axis=1)))
        return [_split(join_predictions(answers), len(fold.sampled)) for answers in parts]

    def _decision_values(self, joint: Solution, x: Matrix, rows: slice) -> Floats:
        functions, threads = joint.functions, self.estimator._threads
        if self.shared and isinstance(functions, KernelFunctions):
            cache, queries = self.shared
            vectors, pool = cache.rows[joint.support], ThreadPool(self.monitor.stop_flag)
            sums = cache.store.sums(
                functions.kernel, vectors, functions.coefficients, queries[rows], pool, threads
            )
            if sums is not None:
                return sums + joint.intercepts
        return joint.decision_values(x[rows], threads)


def _can_wait(estimator: Estimator[Any]) -> bool:
    """Tells whether a fit's answers follow from sums over its training rows alone."""
    solution, functions = estimator.solution_, estimator.solution_.functions
    is_over_rows = isinstance(functions, KernelFunctions) and functions.basis is solution.vectors
    is_over_rows &= not functions.kernel.is_precomputed  # whose vectors are only places
    is_over_rows &= not (solution.feature_map or solution.members or solution.regions)
    return isinstance(estimator, SVC) and not estimator.probability and is_over_rows


def _are_alike(first: Machine, second: Machine) -> bool:
    return (
        first.intercept == second.intercept
        and np.array_equal(first.rows, second.rows)
        and np.array_equal(first.columns()["coefficients"], second.columns()["coefficients"])
    )


def _split(joined: Prediction, n_training: int) -> Predictions:
    return Predictions(joined.at(slice(n_training)), joined.at(slice(n_training, None)))
