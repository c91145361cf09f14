"""Support vector regression: errors within a tube of half-height ε around f are free.

    ε-SVR   minimise  ½‖w‖² + Σ costᵢ · max(0, |yᵢ − f(xᵢ)| − ε)
    ν-SVR   the same plus ν·ε·Σ costᵢ, over ε ≥ 0 too

In the terms of `DualProblem` each row has two variables: one from 0 to its cost, with the
linear term ε − yᵢ, and one from minus its cost to 0, with −ε − yᵢ. Their sum is its coefficient.
ν-SVR drops ε from those terms and fixes each kind's sum at ±½·ν·Σ cost; ε is then half the distance
between the two kinds' levels.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from maxmargin.data.matrices import Floats
from maxmargin.fitted.machine import KINDS, Machine
from maxmargin.formulations.linear_space import LinearSpace, Part
from maxmargin.formulations.starts import adapt, fill
from maxmargin.kernels.space import KernelSpace
from maxmargin.solvers.certificate import Optimality, certify
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.dual.problem import DualProblem
from maxmargin.solvers.dual.small import smo_in
from maxmargin.solvers.linear.dual_cd import DualCd
from maxmargin.solvers.linear.result import LinearFit

MIN_GAP = 1e-12


@dataclass(frozen=True)
class TubeProblem:
    targets: Floats
    costs: Floats
    epsilon: float = 0.0
    nu: float | None = None  # instead of epsilon

    @cached_property
    def offset(self) -> float:
        """What the dual takes from the targets, for precision. Only the intercept notices."""
        return float(np.median(self.targets))

    def dual(self) -> DualProblem:
        count, targets = len(self.targets), self.targets - self.offset
        zeros = np.zeros(count)
        return DualProblem(
            rows=np.tile(np.arange(count), 2),
            linear=np.concatenate([self.epsilon - targets, -self.epsilon - targets]),
            lower=np.concatenate([zeros, -self.costs]),
            upper=np.concatenate([self.costs, zeros]),
            boundary=None if self.nu is None else count,
        )

    def feasible_start(self, earlier: Machine | None) -> Floats:
        costs = self.costs
        known = earlier.coefficients_at(np.arange(len(costs))) if earlier else np.zeros(len(costs))
        most = np.inf if self.nu is None else self.nu * costs.sum() / 2
        total = min(most, *(np.clip(side, 0, costs).sum() for side in (known, -known)))
        above, below = adapt(known, costs, total), adapt(-known, costs, total)
        if self.nu is not None:  # equal parts of a row's two variables cancel
            both = fill(costs - above - below, most - total)
            above, below = np.minimum(above + both, costs), np.minimum(below + both, costs)
        return np.concatenate([above, -below])


def fit_tube(
    problem: TubeProblem, space: KernelSpace, context: SolverContext, earlier: Machine | None
) -> Machine:
    count, offset, dual_problem = len(problem.targets), problem.offset, problem.dual()
    smo = smo_in(space)(dual_problem, space, context, problem.feasible_start(earlier))
    stop_reason = smo.solve()

    variables, targets = smo.variables, problem.targets - offset
    levels = variables.levels()
    intercept = -sum(levels) / len(levels)
    epsilon = problem.epsilon if problem.nu is None else max(0.0, (levels[1] - levels[0]) / 2)
    coefficients = variables.beta[:count] + variables.beta[count:]
    # Of a row's two gradients, take the one that the solver's audit had reason to check.
    checked = np.arange(count) + count * (coefficients < 0)
    values = (variables.gradient - dual_problem.linear)[checked]
    errors = targets - values - intercept
    dual = primal = None
    if space.kernel.conditionally_positive_definite:
        half_norm = max(0.0, float(coefficients @ values)) / 2
        paid = problem.epsilon * np.abs(coefficients).sum()
        dual = float(coefficients @ targets - paid - half_norm)
        slack = problem.costs @ np.maximum(0, np.abs(errors) - epsilon)
        primal = float(half_norm + slack + (problem.nu or 0) * epsilon * problem.costs.sum())
    optimality = certify(stop_reason, smo.iterations, variables.violation(), dual, primal)
    return _machine(coefficients, errors, epsilon, intercept + offset, optimality, context.tol)


def fit_linear_tube(
    problem: TubeProblem,
    space: LinearSpace,
    context: SolverContext,
    earlier: Machine | None,
    seed: int,
) -> Part:
    """ε-SVR on explicit features, by dual coordinate ascent."""
    count, dual_problem = len(problem.targets), problem.dual()
    design, start = space.design(dual_problem.rows), problem.feasible_start(earlier)
    # The answers are f itself, whose error goes by the root of the gap. Under Nyström's own error
    # that would not show.
    aim = context.tol if space.nystrom else min(context.tol, max(context.tol**2 / 10, MIN_GAP))
    solver = DualCd(dual_problem, design, replace(context, tol=aim), start, seed=seed)
    stop_reason = solver.solve()
    near_enough = solver.primal - solver.dual <= context.tol * solver.primal
    fit = solver.result("tolerance" if near_enough else stop_reason)
    beta = solver.variables.beta
    return tube_part(problem, space, fit, beta[:count] + beta[count:], context.tol)


def tube_part(
    problem: TubeProblem, space: LinearSpace, fit: LinearFit, coefficients: Floats, tol: float
) -> Part:
    machine = _machine(
        coefficients=coefficients,
        errors=problem.targets - problem.offset - fit.values[: len(coefficients), 0],
        epsilon=problem.epsilon,
        intercept=float(fit.intercepts[0]) + problem.offset,
        optimality=fit.optimality,
        tol=tol,
    )
    return space.part([machine], fit.weights, fit.optimality)


def _machine(
    coefficients: Floats,
    errors: Floats,
    epsilon: float,
    intercept: float,
    optimality: Optimality,
    tol: float,
) -> Machine:
    """The machine, from every row's coefficient and its error y − f(x)."""
    support = np.flatnonzero(coefficients)
    slacks = np.maximum(0, np.abs(errors[support]) - epsilon)
    kinds = np.where(slacks > tol, KINDS.index("outside_tube"), KINDS.index("on_tube"))
    return Machine(
        intercept=intercept + 0.0,  # never -0.0
        optimality=optimality,
        epsilon=epsilon,
        rows=support,
        coefficients=coefficients[support],
        alphas=np.abs(coefficients[support]),
        slacks=slacks,
        kinds=kinds.astype(np.int8),
    )
