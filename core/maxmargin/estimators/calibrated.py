"""Classifiers whose probabilities are sigmoids of their decision values, fitted out of fold."""

import time
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from maxmargin.data.classes import ClassTargets
from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.data.splits import Folds, shuffled_strata
from maxmargin.errors import InvalidInputError, Notice, listed
from maxmargin.estimators.classifier import Classifier
from maxmargin.estimators.parameters import describe_kernel
from maxmargin.fitted.probabilities import (
    Evidence,
    Sigmoids,
    class_probabilities,
    fit_sigmoids,
)
from maxmargin.fitted.solution import Solution
from maxmargin.monitor import Monitor
from maxmargin.runtime.chunks import row_chunks

FOLDS = 5
STAND_IN_ROWS = 1000
SECONDS_BETWEEN_REPORTS = 0.02


class CalibratedClassifier(Classifier):
    """Calibration runs `_fit` on unfitted copies, so a subclass needs only the two parameters."""

    probability: bool
    seed: int

    sigmoids_: Sigmoids | None

    def _check_rows(self, counted: ClassTargets, n_features: int) -> None:
        super()._check_rows(counted, n_features)
        if self.probability and len(counted.rows) == len(counted.classes):
            raise InvalidInputError(
                "Probabilities are fitted on held-out rows, and with one row for each class none "
                "can be held out. Add rows, or leave probability off.",
                code="too_few_rows",
            )

    def check_further(
        self, shape: tuple[int, int], y: Any, sample_weight: Any = None, classes: Any = None
    ) -> ClassTargets:
        if self.probability and getattr(self, "sigmoids_", None) is None:
            raise InvalidInputError(
                "partial_fit cannot fit probabilities: call fit first, or leave probability off.",
                code="invalid_parameter",
            )
        return super().check_further(shape, y, sample_weight, classes)

    def _learn(
        self,
        solve: Callable[[Matrix, ClassTargets, Monitor, list[Notice]], Solution],
        x: Matrix,
        counted: ClassTargets,
        monitor: Monitor | None,
    ) -> Self:
        def with_sigmoids(
            x: Matrix, counted: ClassTargets, monitor: Monitor, notices: list[Notice]
        ) -> Solution:
            if not self.probability:
                solution, self.sigmoids_ = solve(x, counted, monitor, notices), None
            elif solve == self._fit:
                # The model comes first, so that a time limit costs the folds instead.
                monitor.begin_fit(1 + FOLDS)
                solution = solve(x, counted, MonitorPart(monitor, 0), notices)
                self.sigmoids_ = self._calibrate(solution, x, counted, monitor, notices)
            else:
                solution = solve(x, counted, monitor, notices)
                _doubt(notices, "They are as first fitted. Train afresh to fit them again.")
            return solution

        return super()._learn(with_sigmoids, x, counted, monitor)

    def _calibrate(
        self,
        solution: Solution,
        x: Matrix,
        counted: ClassTargets,
        monitor: Monitor,
        notices: list[Notice],
    ) -> Sigmoids:
        strata = shuffled_strata(counted, self.seed)
        folds = Folds(FOLDS).held_out([places for places in strata if len(places) > 1])
        folds = [held_out for held_out in folds if len(held_out)]
        parts: list[Evidence] = []
        seen = np.zeros(len(counted.classes), dtype=bool)
        for number, held_out in enumerate(folds, start=1):
            fold = self._fit_without(held_out, solution, x, counted, MonitorPart(monitor, number))
            if fold is None:
                _doubt(notices, f"The time limit came after {number - 1} of their folds.")
                break
            parts += self._evidence(fold, x, counted, held_out, monitor)
            seen[counted.codes[held_out]] = True

        if not seen.all():
            unseen = np.concatenate([strata[code] for code in np.flatnonzero(~seen)])
            sample = unseen[:: 1 + len(unseen) // STAND_IN_ROWS]
            firsts = [strata[code][0] for code in np.flatnonzero(~seen)]
            parts += self._evidence(solution, x, counted, np.union1d(sample, firsts), monitor)
            names = listed(counted.classes[~seen].tolist())
            _doubt(notices, f"No row of {names} was held out, so training rows stood in.")

        evidence = Evidence._make(np.concatenate(own) for own in zip(*parts, strict=True))
        sigmoids, flat = fit_sigmoids(evidence, len(solution.machines), monitor)
        if len(flat):
            name = counted.contest(solution.sides[flat[0]]).name
            _doubt(notices, f"On held-out rows the model could not tell {name}.")
        for number in range(1 + FOLDS):
            monitor.report(number, 1.0, 0 if number else solution.optimality["iterations"], None)
        return sigmoids

    def _fit_without(
        self,
        held_out: Indices,
        whole: Solution,
        x: Matrix,
        counted: ClassTargets,
        monitor: Monitor,
    ) -> Solution | None:
        """With the kernel of the fit on all rows. None if time ran out."""
        if monitor.seconds_left <= 0:
            return None
        monitor.raise_if_cancelled()
        gamma = describe_kernel(whole.functions.kernel)["gamma"]
        rest = np.delete(np.arange(x.shape[0]), held_out)
        fold = self.unfitted_copy(gamma=gamma or "scale")._fit(
            x[rest], counted.take(rest), monitor, []
        )
        stop_reasons = {machine.optimality["stop_reason"] for machine in fold.machines}
        return None if "time_limit" in stop_reasons else fold

    def _evidence(
        self,
        solution: Solution,
        x: Matrix,
        counted: ClassTargets,
        places: Indices,
        monitor: Monitor,
    ) -> Iterator[Evidence]:
        """These rows' values at the machines that know their class, in batches."""
        positive = np.array([own.positive for own in solution.sides])
        negative = np.array(
            [-1 if own.negative is None else own.negative for own in solution.sides]
        )
        cost = solution.functions.expansion.row_cost
        for chunk in row_chunks(len(places), cells=len(positive), cost=cost):
            monitor.raise_if_cancelled()
            batch = places[chunk]
            codes = counted.codes[batch, None]
            rows, machines = np.nonzero((codes == positive) | (codes == negative) | (negative < 0))
            yield Evidence(
                machines=machines,
                values=solution.decision_values(x[batch], self._threads)[rows, machines],
                positive=(codes[rows, 0] == positive[machines]).astype(np.float64),
                weights=counted.row_weights[batch[rows]],
            )

    @property
    def has_probabilities(self) -> bool:
        return bool(self.probability)

    def _probabilities(self, decision_values: Floats) -> Floats | None:
        if self.sigmoids_ is None:
            return None
        log_odds = decision_values * self.sigmoids_.slopes + self.sigmoids_.offsets
        return class_probabilities(log_odds, self.solution_.sides, len(self.classes_))

    def to_state(self) -> dict[str, Any]:
        return {**super().to_state(), "sigmoids": self.sigmoids_ and self.sigmoids_.to_state()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        self = super().from_state(state)
        self.sigmoids_ = state["sigmoids"] and Sigmoids.from_state(state["sigmoids"])
        return self


def _doubt(notices: list[Notice], reason: str) -> None:
    detail = f"The probabilities may be unreliable. {reason}"
    notices.append(Notice(code="unreliable_probabilities", detail=detail))


class MonitorPart(Monitor):
    """Watches one of several fits, which the whole monitor counts as its machines."""

    def __init__(self, whole: Monitor, number: int) -> None:
        super().__init__()
        self.stop_flag, self.deadline = whole.stop_flag, whole.deadline
        self._whole, self._number = whole, number
        self._next_report = 0.0

    def cancel(self) -> None:
        self._whole.cancel()

    def resume(self) -> None:
        self._whole.resume()

    def report(
        self, machine: int, fraction: float, iterations: int, kkt_violation: float | None
    ) -> None:
        super().report(machine, fraction, iterations, kkt_violation)
        # Summing over thousands of machines at every report would cost more than fitting them.
        if len(self._fractions) < 100 or time.monotonic() >= self._next_report:
            self._next_report = time.monotonic() + SECONDS_BETWEEN_REPORTS
            self._whole.report(self._number, *self.progress[1:])
