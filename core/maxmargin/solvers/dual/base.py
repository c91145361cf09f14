"""What every solver of the problem in `problem.py` holds, and how it is called."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from maxmargin.data.matrices import Floats
from maxmargin.kernels.space import KernelSpace
from maxmargin.solvers.context import SolverContext, StopReason
from maxmargin.solvers.dual.audit import Audit
from maxmargin.solvers.dual.extremes import Gradients
from maxmargin.solvers.dual.problem import DualProblem, Variables


class DualSolver(ABC):
    """`start` is a feasible β, zero by default; its sums are the ones that stay fixed."""

    def __init__(
        self,
        problem: DualProblem,
        space: KernelSpace,
        context: SolverContext,
        start: Floats | None = None,
        iterations: int = 0,
    ) -> None:
        count = len(problem.rows)
        self.iterations = iterations
        self.variables = Variables(
            rows=problem.rows.astype(np.int32),
            lower=problem.lower,
            upper=problem.upper,
            boundary=problem.boundary or count,
            beta=np.zeros(count) if start is None else start.copy(),
            gradient=problem.linear.copy(),
        )
        self._problem = problem
        self._space = space
        self._context = context
        self._first_gap = 0.0
        self._source = self._exact = space.source(context.pool, problem.rows, in_double=True)
        self._audit = Audit(problem.linear, self._exact, space.value_cost)
        self._prepare()
        if start is not None:
            rows, support = self.variables.rows, np.flatnonzero(start)
            self._source.add(rows[support], start[support], rows, self.variables.gradient)

    @abstractmethod
    def _prepare(self) -> None:
        """Refuse a problem that this solver cannot take, or get ready for it."""

    @abstractmethod
    def solve(self, callback: Callable[[], None] | None = None) -> StopReason:
        """Leaves `variables` feasible, with a violation that float64 confirms.

        `callback` sees each unfinished result, and may rescale it or raise.
        """

    @property
    def quadratic(self) -> float:
        """βᵀKβ, the squared norm of w."""
        return Gradients(self.variables).sums(self._problem.linear)[0]

    @property
    def objective(self) -> float:
        return self.variables.objective(self._problem.linear)

    def rescale(self, factor: float) -> None:
        """Multiply β, which must stay feasible."""
        self.variables.beta *= factor
        self._audit.recompute(self.variables, np.arange(len(self.variables)))

    def _reason_to_stop(self) -> StopReason | None:
        context, violation = self._context, self.variables.violation()
        self._report(violation)
        if violation <= context.tol and not self._has_diverged():
            return "tolerance"
        if context.max_iter is not None and self.iterations >= context.max_iter:
            return "max_iter"
        return "time_limit" if context.seconds_left <= 0 else None

    def _report(self, gap: float) -> None:
        """The gap falls about geometrically, so progress goes by its logarithm."""
        tol = self._context.tol
        self._first_gap = max(self._first_gap, gap)
        left = math.log(gap / tol) / math.log(self._first_gap / tol) if gap > tol else 0.0
        self._context.report(1 - left, self.iterations, gap)

    def _has_diverged(self) -> bool:
        """Whether β has run off along a direction in which only rounding lowers the objective."""
        quadratic, _, size = Gradients(self.variables).sums(self._problem.linear)
        is_negative = (
            self._space.kernel.conditionally_positive_definite and quadratic < -0.01 * size
        )
        return is_negative and self._noise() > 0.01

    def _noise(self) -> float:
        """About the most that float64 rounding adds to a typical row's gradient."""
        return 2e-15 * self._typical_value() * float(np.abs(self.variables.beta).sum())

    def _typical_value(self) -> float:
        kernel, norm = self._space.kernel, np.median(self._space.rows.norms[self._problem.rows])
        return kernel.largest_value(float(norm))
