"""The two-class support vector machine, with a soft or a hard margin.

    minimise  ½‖w‖² + Σ costᵢ · max(0, 1 − yᵢ f(xᵢ))

In the terms of `DualProblem`, βᵢ = αᵢyᵢ lies between 0 and yᵢ·costᵢ, the linear term is −yᵢ,
and Σβ = 0. So gradientᵢ = w·φ(xᵢ) − yᵢ, and the intercept is minus the free variables' gradient.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.fitted.machine import Machine
from maxmargin.fitted.multiclass import ClassPair
from maxmargin.formulations.hard_margin import HardMargin, Solver
from maxmargin.formulations.subproblem_passes import balanced_start, dual_terms
from maxmargin.kernels.families import Kernel
from maxmargin.kernels.space import KernelSpace
from maxmargin.solvers.certificate import certify
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.dual.base import DualSolver
from maxmargin.solvers.dual.margins import hinge_margins, hinge_primal, support_columns
from maxmargin.solvers.dual.problem import DualProblem
from maxmargin.solvers.dual.smo import Smo


@dataclass(frozen=True)
class HingeProblem:
    pair: ClassPair
    name: str  # for messages
    rows: Indices
    signs: Floats
    costs: Floats  # all infinite for a hard margin

    def dual(self) -> DualProblem:
        return DualProblem(self.rows, *dual_terms(self.signs, self.costs))

    def feasible_start(self, earlier: Machine) -> Floats:
        if earlier.coefficients is None:
            return np.zeros(len(self.rows))
        return balanced_start(self.rows, self.signs, self.costs, earlier.rows, earlier.coefficients)

    def review(
        self,
        x: Matrix,
        kernel: Kernel,
        get_norms: Callable[[], Floats],
        context: SolverContext,
        solver: Solver,
    ) -> Callable[[], None] | None:
        """The check to run after each outer iteration. The norms are the problem's rows'."""
        if math.isfinite(self.costs[0]):
            return None
        largest = float(get_norms().max())
        return HardMargin(
            self.name, x, self.rows, self.signs, kernel, largest, context, solver
        ).review


def fit_hinge(
    problem: HingeProblem,
    x: Matrix,
    space: KernelSpace,
    context: SolverContext,
    start: Machine | None = None,
    iterations: int = 0,
    kind: type[DualSolver] = Smo,
) -> Machine:
    if problem.signs.min() == problem.signs.max():  # a label that every row has, or none
        context.report(1, 0, None)
        nothing = np.zeros(0)
        return Machine(
            pair=problem.pair,
            intercept=float(problem.signs[0]),
            **support_columns(problem.rows[:0], nothing, nothing, context.tol),
            optimality=certify("exact", 0, 0, 0, 0),
        )
    beta = None if start is None else problem.feasible_start(start)
    solver = kind(problem.dual(), space, context, beta, iterations)
    norms = space.rows.norms
    review = problem.review(x, space.kernel, lambda: norms[problem.rows], context, solver)
    stop_reason = solver.solve(review)

    variables = solver.variables
    intercept = -variables.levels()[0]
    margins = hinge_margins(problem.signs, variables.gradient, intercept)
    squared_norm = dual = primal = None
    if space.kernel.conditionally_positive_definite:
        squared_norm = max(0.0, solver.quadratic)
        dual = -solver.objective
        primal = hinge_primal(squared_norm, margins, problem.costs)
    return Machine(
        pair=problem.pair,
        intercept=intercept + 0.0,  # never -0.0
        squared_norm=squared_norm,
        **support_columns(problem.rows, variables.beta, margins, context.tol),
        optimality=certify(stop_reason, solver.iterations, variables.violation(), dual, primal),
    )
