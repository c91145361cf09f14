"""The least-squares classifier."""

import numpy as np

from maxmargin.data.classes import ClassTargets
from maxmargin.data.matrices import Matrix
from maxmargin.errors import Notice
from maxmargin.estimators.classifier import Classifier
from maxmargin.estimators.parameters import DEFAULT_MEMORY_MB, require_not_negative
from maxmargin.fitted.decision import LinearFunctions
from maxmargin.fitted.machine import Machine
from maxmargin.fitted.solution import Solution
from maxmargin.monitor import Monitor
from maxmargin.runtime.pool import ThreadPool
from maxmargin.solvers.certificate import combine
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.least_squares import solve_least_squares

ITERATIVE_TOLERANCE = 1e-10


class LeastSquares(Classifier):
    """Fits a linear score to each class's 0-or-1 indicator; the largest score wins.

    With two classes there is one machine, the later class's score less the earlier one's.

    Parameters
    ----------
    ridge : The penalty on the squared weights, never on the bias. With 0, and dependent columns
        or too few rows, the answer is the pseudo-inverse's.
    threads : By default, all the CPUs that the process may use.
    memory_mb : Working memory for a Gram matrix. If that does not fit, the solver iterates.
    """

    type_name = "least_squares"

    def __init__(
        self,
        *,
        ridge: float = 0.0,
        threads: int | None = None,
        memory_mb: float = DEFAULT_MEMORY_MB,
    ) -> None:
        self.ridge = ridge
        self.threads = threads
        self.memory_mb = memory_mb

    def _check_parameters(self) -> None:
        super()._check_parameters()
        require_not_negative("ridge", self.ridge)

    def _fit(
        self, x: Matrix, counted: ClassTargets, monitor: Monitor, notices: list[Notice]
    ) -> Solution:
        sides = self._plan_sides(counted.classes)
        is_positive = counted.codes[:, None] == [own.positive for own in sides]
        targets = np.where(is_positive, 1.0, -1.0 if len(sides) == 1 else 0.0)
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
            x, targets, counted.row_weights, float(self.ridge), context, self._threads
        )
        context.report(1.0, certificates[0]["iterations"], None)
        machines = [
            Machine(sides=own, intercept=intercept, optimality=optimality)
            for own, intercept, optimality in zip(
                sides, intercepts.tolist(), certificates, strict=True
            )
        ]
        joint = combine(certificates)
        joint["iterations"] = certificates[0]["iterations"]  # the machines shared their passes
        return Solution.of(LinearFunctions(weights), machines, x, joint)
