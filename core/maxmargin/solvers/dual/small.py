"""SMO for a problem whose kernel values are all at hand in float64.

Such a problem is one working set, and needs no cache, shrinking or audit. Setting those up would
take several times as long as the steps do. `Smo` takes over whatever does not end at once.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from maxmargin.data.matrices import Floats, Indices
from maxmargin.kernels.space import KernelSpace
from maxmargin.solvers.context import SolverContext, StopReason
from maxmargin.solvers.dual.base import ROUNDING, DualSolver
from maxmargin.solvers.dual.outer_loop import STEPS_PER_VARIABLE
from maxmargin.solvers.dual.problem import DualProblem, Variables
from maxmargin.solvers.dual.smo import Smo
from maxmargin.solvers.dual.smo_rounds import solve_wholes


class End(NamedTuple):
    """Where one problem's steps ended."""

    steps: int
    violation: float
    level: float
    quadratic: float  # βᵀKβ
    along_linear: float  # Σ linear·β
    mass: float  # Σ|β|


def solve_small(
    space: KernelSpace, problem: DualProblem, variables: Variables, edges: Indices, tol: float
) -> list[End] | None:
    """Solves the problems between the `edges`. Returns None if any of them needs `Smo`."""
    assert space.matrix is not None
    budget = STEPS_PER_VARIABLE, Smo.spare_steps
    ends = list(
        map(End._make, solve_wholes(space.matrix, problem, variables, edges, tol, *budget) or ())
    )
    is_sure = ends and 10 * ROUNDING * space.largest_value * max(end.mass for end in ends) <= tol
    return ends if is_sure else None


class SmallSmo(DualSolver):
    def __init__(
        self,
        problem: DualProblem,
        space: KernelSpace,
        context: SolverContext,
        start: Floats | None = None,
        iterations: int = 0,
    ) -> None:
        self._problem, self._space, self._context = problem, space, context
        self.iterations, count = iterations, len(problem.rows)
        self.variables = problem.at(np.zeros(count) if start is None else start, np.empty(count))

    def tighten(self, tol: float) -> None:
        self._context = replace(self._context, tol=tol)

    def solve(self, callback: Callable[[], None] | None = None) -> StopReason:
        space, context, variables = self._space, self._context, self.variables
        start, variables.beta = variables.beta, variables.beta.copy()
        edges = np.array([0, len(start)])
        if context.seconds_left > 0 and (
            ends := solve_small(space, self._problem, variables, edges, context.tol)
        ):
            self.iterations += ends[0].steps
            context.report(1, self.iterations, ends[0].violation)
            return "tolerance"
        thorough = Smo(self._problem, space, context, start, self.iterations)
        stop_reason = thorough.solve(callback)
        self.variables, self.iterations = thorough.variables, thorough.iterations
        return stop_reason


def smo_in(space: KernelSpace) -> type[Smo | SmallSmo]:
    return Smo if space.matrix is None else SmallSmo
