"""The two-class support vector machine, with a soft or a hard margin.

    minimise  ½‖w‖² + Σ costᵢ · max(0, 1 − yᵢ f(xᵢ))

In the terms of `DualProblem`, βᵢ = αᵢyᵢ lies between 0 and yᵢ·costᵢ, the linear term is −yᵢ,
and Σβ = 0. So gradientᵢ = w·φ(xᵢ) − yᵢ, and the intercept is minus the free variables' gradient.
"""

import math

import numpy as np

from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.fitted.machine import Machine
from maxmargin.fitted.multiclass import ClassPair
from maxmargin.formulations.hard_margin import HardMargin
from maxmargin.formulations.subproblem import Subproblem
from maxmargin.formulations.subproblem_passes import balanced_start, dual_terms
from maxmargin.kernels.space import KernelSpace
from maxmargin.solvers.certificate import certify
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.dual.base import DualSolver
from maxmargin.solvers.dual.margins import hinge_margins, hinge_primal, support_columns
from maxmargin.solvers.dual.problem import DualProblem


def hinge_dual(rows: Indices, signs: Floats, costs: Floats) -> DualProblem:
    return DualProblem(rows, *dual_terms(signs, costs))


def fit_hinge(
    pair: ClassPair,
    problem: Subproblem,
    costs: Floats,
    x: Matrix,
    space: KernelSpace,
    context: SolverContext,
    start: Machine | None,
    iterations: int,
    kind: type[DualSolver],
) -> Machine:
    """`costs` has an entry for each of the problem's rows. All are infinite for a hard margin."""
    _, rows, signs = problem
    if signs.min() == signs.max():  # a label that every row has, or none
        context.report(1, 0, None)
        nothing = np.zeros(0)
        return Machine(
            pair=pair,
            intercept=float(signs[0]),
            **support_columns(rows[:0], nothing, nothing, context.tol),
            optimality=certify("exact", 0, 0, 0, 0),
        )
    beta = review = None
    if start is not None and start.coefficients is not None:
        beta = balanced_start(rows, signs, costs, start.rows, start.coefficients)
    solver = kind(hinge_dual(rows, signs, costs), space, context, beta, iterations)
    if math.isinf(costs[0]):
        largest_norm = float(space.rows.norms[rows].max())
        review = HardMargin(problem, x, space.kernel, largest_norm, context, solver).review
    stop_reason = solver.solve(review)

    variables = solver.variables
    intercept = -variables.levels()[0]
    margins = hinge_margins(signs, variables.gradient, intercept)
    squared_norm = dual = primal = None
    if space.kernel.conditionally_positive_definite:
        squared_norm = max(0.0, solver.quadratic)
        dual = -solver.objective
        primal = hinge_primal(squared_norm, margins, costs)
    return Machine(
        pair=pair,
        intercept=intercept + 0.0,  # never -0.0
        squared_norm=squared_norm,
        **support_columns(rows, variables.beta, margins, context.tol),
        optimality=certify(stop_reason, solver.iterations, variables.violation(), dual, primal),
    )
