"""What every solver of the problem in `problem.py` holds, and how it is called."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from maxmargin.data.matrices import Floats
from maxmargin.journal import State
from maxmargin.kernels.sources.recomputed import KernelSource
from maxmargin.kernels.sources.ridged import RidgedSource
from maxmargin.kernels.space import KernelSpace
from maxmargin.runtime.chunks import chunks
from maxmargin.solvers.context import SlowStartError, SolverContext, StopReason
from maxmargin.solvers.dual.audit import Audit
from maxmargin.solvers.dual.extremes import Gradients
from maxmargin.solvers.dual.problem import DualProblem, Variables
from maxmargin.solvers.dual.progress import FROM_VARIABLES, RunProgress

START_CHUNK = 1024  # support vectors whose terms join the first gradient at a time
START_SHARE = 0.2  # of the time left, from which the first gradient's pace can be trusted
START_PROGRESS = 0.6  # about the first gradient's share of a large fit from a start
NEGLIGIBLE_SECONDS = 0.05
ROUNDING = 2e-15  # that float64 adds to a gradient, as a share of its terms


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
        self._start = np.zeros(count) if start is None else start
        self.variables = problem.at(self._start.copy(), problem.linear.copy())
        self._problem = problem
        self._space = space
        self._context = context
        self._progress = RunProgress(is_from_zero=count >= FROM_VARIABLES and not self._start.any())
        self._source = self._exact = self._new_source(in_double=True)
        self._audit = Audit(problem.linear, self._exact, space.value_cost)
        self._prepare()
        if saved := context.entry.resume():
            self._resume(saved)
        if saved and "n_added" in saved:
            self._add_start_terms(saved["n_added"])
        elif not saved and start is not None:
            self._add_start_terms(0)

    def _new_source(self, *, in_double: bool, memory_bytes: int = 0) -> KernelSource:
        pool, rows, ridges = self._context.pool, self._problem.rows, self._problem.ridges
        source = self._space.source(pool, rows, in_double=in_double, memory_bytes=memory_bytes)
        return source if ridges is None else RidgedSource(source, rows, ridges)

    def _add_start_terms(self, n_added: int) -> None:
        """Bring the gradient up to the starting β, which for a ν problem is much of the work."""
        context, variables, began = self._context, self.variables, time.monotonic()
        support = np.flatnonzero(variables.beta)
        rows, steps = variables.rows[support], variables.beta[support]
        if len(variables) > len(self._space.rows.norms):  # a row's two variables may cancel
            sums = np.bincount(rows, steps).astype(np.float64)
            rows, steps = np.flatnonzero(sums).astype(np.int32), sums[sums != 0]
        for part in chunks(len(rows), START_CHUNK, n_added):
            self._source.add(rows[part], steps[part], variables.rows, variables.gradient)
            context.entry.offer(partial(self._state, n_added=part.stop))
            if len(rows) > START_CHUNK:
                self._progress.start = START_PROGRESS
                context.report(START_PROGRESS * part.stop / len(rows), self.iterations, None)
            spent, left = time.monotonic() - began, max(0.0, context.seconds_left)
            needed = spent * (len(rows) - part.stop) / (part.stop - n_added)
            is_too_slow = needed > max(left, NEGLIGIBLE_SECONDS) and spent > START_SHARE * left
            if context.may_give_up and is_too_slow:
                raise SlowStartError(spent + needed)

    def _state(self, **more: Any) -> State:
        """The state for a checkpoint. It has the gradient, which is costly to compute again."""
        beta, gradient = self.variables.beta, self.variables.gradient
        return {"beta": beta, "gradient": gradient, "iterations": self.iterations, **more}

    def _resume(self, saved: State) -> None:
        self.variables.beta[:], self.variables.gradient[:] = saved["beta"], saved["gradient"]
        self.iterations = saved["iterations"]

    def _prepare(self) -> None:  # noqa: B027
        """Refuse a problem that this solver cannot take, or get ready for it."""

    @abstractmethod
    def solve(self, callback: Callable[[], None] | None = None) -> StopReason:
        """Optimise. `variables` end feasible, with a violation that float64 confirms.

        `callback` sees each unfinished result, and may rescale it or raise.
        """

    @property
    def quadratic(self) -> float:
        """βᵀKβ, the squared norm of w, plus any Σ ridge·β²."""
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

    def _report(self, gap: float, active: Variables | None = None) -> None:
        fraction = self._progress.fraction(active or self.variables, gap, self._context.tol)
        self._context.report(fraction, self.iterations, gap)

    def _has_diverged(self) -> bool:
        """Whether β has run off along a direction in which only rounding lowers the objective."""
        quadratic, _, size = Gradients(self.variables).sums(self._problem.linear)
        is_negative = (
            self._space.kernel.conditionally_positive_definite and quadratic < -0.01 * size
        )
        return is_negative and self._noise() > 0.01

    def _noise(self) -> float:
        """About the most that float64 rounding adds to a typical row's gradient."""
        return ROUNDING * self._typical_value() * float(np.abs(self.variables.beta).sum())

    def _typical_value(self) -> float:
        kernel, norm = self._space.kernel, np.median(self._space.rows.norms[self._problem.rows])
        return kernel.largest_value(float(norm))
