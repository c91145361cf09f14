"""The least-squares classifier."""

from typing import Any

import numpy as np

from maxmargin.data.classes import ClassTargets
from maxmargin.estimators.classifier import Classifier
from maxmargin.estimators.parameters import DECLARED, with_parameters
from maxmargin.fitted.decision import LinearFunctions
from maxmargin.fitted.machine import Machine
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.fit import Fit
from maxmargin.runtime.pool import ThreadPool
from maxmargin.solvers.certificate import combine
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.least_squares import solve_least_squares

ITERATIVE_TOLERANCE = 1e-10


@with_parameters
class LeastSquares(Classifier):
    """Fits a linear score to each class's 0-or-1 indicator; the largest score wins.

    With two classes there is one machine, the positive class's score less the other's.
    With no ridge, and dependent columns or too few rows, the answer is the pseudo-inverse's. If
    `memory_mb` does not hold a Gram matrix, the solver iterates.
    """

    type_name = "least_squares"

    ridge: float = DECLARED
    positive_class: Any = DECLARED
    threads: int | None = DECLARED
    memory_mb: float = DECLARED

    def _fit(self, fit: Fit[ClassTargets]) -> Solution:
        x, targets, monitor = fit.x, fit.targets, fit.monitor
        pairs = self._class_pairs(targets.classes)
        is_positive = targets.codes[:, None] == [pair.positive for pair in pairs]
        indicators = np.where(is_positive, 1.0, -1.0 if len(pairs) == 1 else 0.0)
        monitor.begin_fit(1)
        context = SolverContext(
            ThreadPool(monitor.stop_flag),
            monitor,
            machine=0,
            tol=ITERATIVE_TOLERANCE,
            deadline=monitor.deadline,
            memory_bytes=int(self.memory_mb * 2**20),
        )
        weights, intercepts, certificates = solve_least_squares(
            x, indicators, targets.row_weights, float(self.ridge), context, self._threads
        )
        context.report(1.0, certificates[0]["iterations"], None)
        machines = [
            Machine(pair=pair, intercept=intercept, optimality=optimality)
            for pair, intercept, optimality in zip(
                pairs, intercepts.tolist(), certificates, strict=True
            )
        ]
        joint = combine(certificates)
        joint["iterations"] = certificates[0]["iterations"]  # the machines shared their passes
        return Solution.of(LinearFunctions(weights), machines, x, joint)
