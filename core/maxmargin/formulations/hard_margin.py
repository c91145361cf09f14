"""Watches a solver on a hard margin, to tell when there is none."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.errors import NotSeparableError
from maxmargin.kernels.families import Kernel
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.dual.problem import Variables
from maxmargin.solvers.dual.separability import conflicting_duplicates, hulls_intersect

NARROWEST_MARGIN = 1e-6  # of the data's radius; float64 cannot resolve a narrower one


class Solver(Protocol):
    @property
    def variables(self) -> Variables: ...

    @property
    def quadratic(self) -> float: ...

    def rescale(self, factor: float) -> None: ...


@dataclass
class HardMargin:
    """With no bound on α, data that cannot be separated would keep the solver going for ever."""

    name: str  # of the subproblem, for messages
    x: Matrix
    rows: Indices
    signs: Floats
    kernel: Kernel
    largest_norm: float  # squared, among the rows as the solver sees them
    context: SolverContext
    solver: Solver
    separable: bool = False  # once that is certain

    def review(self) -> None:
        """Raise if the classes cannot be separated; else speed α on its way."""
        solver, signs = self.solver, self.signs
        values = solver.variables.gradient + signs
        self.separable = self.separable or values[signs > 0].min() > values[signs < 0].max() + 0.1
        total, squared_norm = float(np.abs(solver.variables.beta).sum()), max(0.0, solver.quadratic)
        # 2w/Σα joins a point of each class's hull, so no margin can be wider.
        widest = 2 * squared_norm**0.5 / total if total else np.inf
        too_narrow = widest <= NARROWEST_MARGIN * self._radius()
        if not self.separable:
            self._decide(too_narrow)
        if not too_narrow and total > 2 * squared_norm:
            solver.rescale(total / squared_norm)  # the best multiple of α

    def _decide(self, too_narrow: bool) -> None:
        if self.kernel.separates_distinct_rows:
            if conflicting_duplicates(self.x[self.rows], self.signs):
                raise self._refusal("the same row appears in both classes")
            self.separable = True
        elif self.kernel.is_linear:
            if hulls_intersect(self.x[self.rows], self.signs, self.context):
                raise self._refusal("their convex hulls overlap")
            self.separable = True
        elif too_narrow:
            raise self._refusal(f"any margin is below {NARROWEST_MARGIN:g} of the data's radius")

    def _radius(self) -> float:
        return float(self.kernel.largest_value(self.largest_norm) ** 0.5)

    def _refusal(self, reason: str) -> NotSeparableError:
        return NotSeparableError(
            f"The {self.kernel.name} kernel cannot separate {self.name}: {reason}. "
            "Use a soft margin (a finite C), or a richer kernel."
        )
