"""The two-class support vector machine, with a soft or a hard margin.

    minimise  ½‖w‖² + Σ costᵢ · max(0, 1 − yᵢ f(xᵢ))

In the terms of `DualProblem`, βᵢ = αᵢyᵢ lies between 0 and yᵢ·costᵢ, the linear term is −yᵢ,
and Σβ = 0. So gradientᵢ = w·φ(xᵢ) − yᵢ, and the intercept is minus the free variables' gradient.

The squared hinge squares each max(…). In its dual the cost does not bound αᵢ, but adds the ridge
1/(2·costᵢ) to the kernel's diagonal, and αᵢ is 2·costᵢ times the row's slack.
"""

import math

import numpy as np

from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.errors import InvalidInputError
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

MAX_MULTIPLE_STEPS = 8


def hinge_dual(
    rows: Indices, signs: Floats, costs: Floats, *, squared: bool = False
) -> DualProblem:
    if not squared:
        return DualProblem(rows, *dual_terms(signs, costs))
    # At the optimum α²/(4·cost) is at most Σ cost, the objective at w = 0. Bounds twice as far out
    # hold nothing back, but they stop an indefinite kernel, and give the fallback its box.
    bounds = 4 * np.sqrt(costs) * np.sqrt(costs.sum())
    return DualProblem(rows, *dual_terms(signs, bounds), ridges=0.5 / costs)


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
    *,
    squared: bool,
) -> Machine:
    """`costs` has an entry for each of the problem's rows. All are infinite for a hard margin."""
    _, rows, signs = problem
    if abs(signs.sum()) == len(signs):  # a label that every row has, or a region that lacks a class
        context.report(1, 0, None)
        nothing = np.zeros(0)
        return Machine(
            pair=pair,
            intercept=float(np.sign(signs.sum())),
            **support_columns(rows[:0], nothing, nothing, context.tol),
            optimality=certify("exact", 0, 0, 0, 0),
        )
    dual_problem, beta, review = hinge_dual(rows, signs, costs, squared=squared), None, None
    bounds = dual_problem.upper - dual_problem.lower if squared else costs
    if start is not None and start.coefficients is not None:
        beta = balanced_start(rows, signs, bounds, start.rows, start.coefficients)
    solver = kind(dual_problem, space, context, beta, iterations)
    if math.isinf(costs[0]):
        largest_norm = float(space.rows.norms[rows].max())
        review = HardMargin(problem, x, space.kernel, largest_norm, context, solver).review
    stop_reason = solver.solve(review)

    variables = solver.variables
    intercept = -variables.levels()[0]
    gradient, quadratic = variables.gradient, solver.quadratic
    if dual_problem.ridges is not None:
        shifts = dual_problem.ridges * variables.beta
        gradient, quadratic = gradient - shifts, quadratic - float((shifts * variables.beta).sum())
    margins = hinge_margins(signs, gradient, intercept)
    squared_norm = dual = primal = None
    if space.kernel.conditionally_positive_definite:
        squared_norm = max(0.0, quadratic)
        dual = -solver.objective
        primal = (_squared_primal if squared else hinge_primal)(squared_norm, margins, costs)
    elif squared and (np.abs(variables.beta) >= bounds).any():
        raise InvalidInputError(
            f"The squared hinge has no optimum for {problem.name}, since the {space.kernel.name} "
            'kernel is not positive definite. Lower C, or use the loss "hinge".',
            code="invalid_parameter",
        )
    return Machine(
        pair=pair,
        intercept=intercept + 0.0,  # never -0.0
        squared_norm=squared_norm,
        **support_columns(rows, variables.beta, margins, context.tol),
        optimality=certify(stop_reason, solver.iterations, variables.violation(), dual, primal),
    )


def _squared_primal(squared_norm: float, margins: Floats, costs: Floats) -> float:
    """As `hinge_primal`, the objective at the best multiple t of (w, b), by Newton's method."""
    t, least = 1.0, math.inf
    for _ in range(MAX_MULTIPLE_STEPS):
        slacks = np.maximum(0, 1 - t * margins)
        objective = t * t * squared_norm / 2 + float((costs * slacks**2).sum())
        if not objective < least:
            break
        least, pulls = objective, 2 * costs * margins * (slacks > 0)
        t = float(pulls.sum() / (squared_norm + (pulls * margins).sum() or 1))
    return least
