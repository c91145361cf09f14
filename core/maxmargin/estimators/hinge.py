"""The two-class support vector machine, with a soft or a hard margin.

    minimise  ½‖w‖² + Σ costᵢ · max(0, 1 − yᵢ f(xᵢ))

In the terms of `solvers/dual.py`, βᵢ = αᵢyᵢ lies between 0 and yᵢ·costᵢ, the linear term is −yᵢ,
and Σβ = 0. So gradientᵢ = w·φ(xᵢ) − yᵢ, and the intercept is minus the free variables' gradient.
"""

from dataclasses import dataclass

import numpy as np

from maxmargin.errors import NotSeparableError
from maxmargin.estimators.machine import Machine, margin_kinds
from maxmargin.estimators.multiclass import Sides
from maxmargin.kernels.space import KernelSpace
from maxmargin.matrices import Floats, Indices, Matrix
from maxmargin.solvers.certificate import certify, hinge_primal
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.dual import DualProblem
from maxmargin.solvers.separability import conflicting_duplicates, hulls_intersect
from maxmargin.solvers.smo import Smo

NARROWEST_MARGIN = 1e-6  # of the data's radius; float64 cannot resolve a narrower one


@dataclass(frozen=True)
class HingeProblem:
    sides: Sides
    name: str  # for messages
    rows: Indices
    signs: Floats
    costs: Floats  # all infinite for a hard margin

    def dual(self) -> DualProblem:
        bound = self.signs * self.costs
        return DualProblem(self.rows, -self.signs, np.minimum(bound, 0), np.maximum(bound, 0))

    def feasible_start(self, earlier: Machine) -> Floats:
        """An earlier solution, clipped to this problem's box with its two sides in balance."""
        alpha = np.clip(earlier.coefficients_at(self.rows) * self.signs, 0, self.costs)
        sides = (self.signs > 0, self.signs < 0)
        lighter = min(alpha[side].sum() for side in sides)
        for side in sides:
            if alpha[side].sum() > lighter * (1 + 1e-12):
                alpha[side] *= lighter / alpha[side].sum()
        return alpha * self.signs


def fit_hinge(
    problem: HingeProblem,
    x: Matrix,
    space: KernelSpace,
    context: SolverContext,
    start: Machine | None = None,
    iterations: int = 0,
) -> Machine:
    beta = None if start is None else problem.feasible_start(start)
    smo = Smo(problem.dual(), space, context, beta, iterations)
    hard = HardMargin(problem, x, space, context, smo) if np.isinf(problem.costs[0]) else None
    stop_reason = smo.solve(hard.review if hard else None)

    variables = smo.variables
    intercept = -variables.levels()[0]
    margins = problem.signs * (variables.gradient + intercept) + 1
    squared_norm = dual = primal = None
    if space.kernel.positive_definite:
        squared_norm = max(0.0, smo.quadratic)
        dual = -smo.objective
        primal = hinge_primal(squared_norm, margins, problem.costs)
    support = np.flatnonzero(variables.beta)
    return Machine(
        sides=problem.sides,
        intercept=intercept + 0.0,  # never -0.0
        squared_norm=squared_norm,
        rows=problem.rows[support],
        coefficients=variables.beta[support],
        alphas=np.abs(variables.beta[support]),
        margins=margins[support],
        slacks=np.maximum(0, 1 - margins[support]),
        kinds=margin_kinds(margins[support], problem.signs[support], context.tol),
        optimality=certify(stop_reason, smo.iterations, variables.violation(), dual, primal),
    )


@dataclass
class HardMargin:
    """With no bound on α, data that cannot be separated would keep the solver climbing for ever."""

    problem: HingeProblem
    x: Matrix
    space: KernelSpace
    context: SolverContext
    smo: Smo
    separable: bool = False  # once that is certain

    def review(self) -> None:
        """Raise if the classes cannot be separated; else speed α on its way."""
        smo, signs = self.smo, self.problem.signs
        values = smo.variables.gradient + signs
        self.separable = self.separable or values[signs > 0].min() > values[signs < 0].max() + 0.1
        total, squared_norm = float(np.abs(smo.variables.beta).sum()), max(0.0, smo.quadratic)
        # 2w/Σα joins a point of each class's hull, so no margin can be wider.
        widest = 2 * squared_norm**0.5 / total if total else np.inf
        too_narrow = widest < NARROWEST_MARGIN * self._radius()
        if not self.separable:
            self._decide(too_narrow)
        if not too_narrow and total > 2 * squared_norm:
            smo.rescale(total / squared_norm)  # the best multiple of α

    def _decide(self, too_narrow: bool) -> None:
        problem, kernel = self.problem, self.space.kernel.name
        if kernel == "rbf":
            if conflicting_duplicates(self.x[problem.rows], problem.signs):
                raise self._refusal("the same row appears in both classes")
            self.separable = True
        elif kernel == "linear":
            if hulls_intersect(self.x[problem.rows], problem.signs, self.context):
                raise self._refusal("their convex hulls overlap")
            self.separable = True
        elif too_narrow:
            raise self._refusal(f"any margin is below {NARROWEST_MARGIN:g} of the data's radius")

    def _radius(self) -> float:
        kernel = self.space.kernel
        norm = float(self.space.rows.norms[self.problem.rows].max())
        return float(kernel.family.largest_value(kernel, norm) ** 0.5)

    def _refusal(self, reason: str) -> NotSeparableError:
        return NotSeparableError(
            f"The {self.space.kernel.name} kernel cannot separate {self.problem.name}: {reason}. "
            "Use a soft margin (a finite C), or a richer kernel."
        )
