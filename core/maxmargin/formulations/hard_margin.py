"""Watches a solver on a hard margin, to tell when there is none."""

from dataclasses import dataclass

import numpy as np

from maxmargin.data.matrices import Matrix
from maxmargin.errors import NotSeparableError
from maxmargin.formulations.subproblem import Subproblem
from maxmargin.kernels.families import Kernel
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.dual.base import DualSolver
from maxmargin.solvers.dual.separability import conflicting_duplicates, hulls_intersect
from maxmargin.solvers.linear.dual_cd import DualCd

NARROWEST_MARGIN = 1e-6  # of the data's radius; float64 cannot resolve a narrower one


@dataclass
class HardMargin:
    """With no bound on α, data that cannot be separated would keep the solver going for ever."""

    problem: Subproblem
    x: Matrix
    kernel: Kernel
    largest_norm: float  # squared, among the rows as the solver sees them
    context: SolverContext
    solver: DualSolver | DualCd
    separable: bool = False  # once that is certain

    def review(self) -> None:
        """Raise if the classes cannot be separated; else speed α on its way."""
        solver, signs = self.solver, self.problem.signs
        values = solver.variables.gradient + signs
        self.separable = self.separable or values[signs > 0].min() > values[signs < 0].max() + 0.1
        total, squared_norm = float(np.abs(solver.variables.beta).sum()), max(0.0, solver.quadratic)
        # 2w/Σα joins a point of each class's hull, so no margin can be wider.
        widest = 2 * squared_norm**0.5 / total if total else np.inf
        radius = self.kernel.largest_value(self.largest_norm) ** 0.5
        too_narrow = widest <= NARROWEST_MARGIN * radius
        if not self.separable:
            self._decide(too_narrow)
        if not too_narrow and total > 2 * squared_norm:
            solver.rescale(total / squared_norm)  # the best multiple of α

    def _decide(self, too_narrow: bool) -> None:
        _, rows, signs = self.problem
        if self.kernel.separates_distinct_rows:
            if conflicting_duplicates(self.x[rows], signs):
                raise self._refusal("the same row appears in both classes")
            self.separable = True
        elif self.kernel.is_linear:
            if hulls_intersect(self.x[rows], signs, self.context):
                raise self._refusal("their convex hulls overlap")
            self.separable = True
        elif too_narrow:
            raise self._refusal(f"any margin is below {NARROWEST_MARGIN:g} of the data's radius")

    def _refusal(self, reason: str) -> NotSeparableError:
        return NotSeparableError(
            f"The {self.kernel.name} kernel cannot separate {self.problem.name}: {reason}. "
            "Use a soft margin (a finite C), or a richer kernel."
        )
