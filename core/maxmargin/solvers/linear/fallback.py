"""Rescues coordinate ascent from an ill-conditioned problem.

A step moves α by about 1/‖x‖², so with unscaled data or a large C it takes countless passes to
reach its bound. The interior-point method does not mind that, but pays for the features squared.
With about as many features as rows or more, SMO on the rows' Gram matrix takes its place.
"""

from dataclasses import replace

import numpy as np

from maxmargin.data.matrices import Floats, Matrix, is_sparse
from maxmargin.journal import NO_ENTRY
from maxmargin.kernels.families.linear import Linear
from maxmargin.kernels.space import LINEAR_ROWS_PER_COST, KernelSpace
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.dual.fallback import SAFE_TERM
from maxmargin.solvers.dual.interior import interior_point, max_factor_cells
from maxmargin.solvers.dual.problem import DualProblem
from maxmargin.solvers.dual.smo import Smo
from maxmargin.solvers.linear.design import Design

GRAM_GAIN = 16
VISIT_OVERHEAD = 50  # multiply-adds
FALLBACK_OVERHEAD = 90  # as if there were so many more features


def is_affordable(
    n_variables: int, rank: int, visits: int, visit_cost: float, context: SolverContext
) -> bool:
    """Whether the fallback fits in memory, and costs no more than the visits already made."""
    size = max(n_variables, rank)
    cost = 2 * size * (rank + FALLBACK_OVERHEAD) ** 2
    spent = visits * (visit_cost + VISIT_OVERHEAD)
    return size * rank <= max_factor_cells(context) and cost <= spent


def gram_is_affordable(x: Matrix, n_rows: int, visits: int, context: SolverContext) -> bool:
    """Whether `optimum_by_gram` pays. Its matrix product is several times as fast as a visit."""
    is_wide = not is_sparse(x) and n_rows <= LINEAR_ROWS_PER_COST * x.shape[1]
    return is_wide and 8 * n_rows**2 <= context.memory_bytes and n_rows**2 <= GRAM_GAIN * visits


def optimum_by_gram(
    x: Matrix, problem: DualProblem, start: Floats, context: SolverContext
) -> Floats:
    count = len(problem.rows)
    space = KernelSpace(x[problem.rows], Linear())
    space.share_values(np.zeros(count, np.intp), context.memory_bytes, in_double=True)
    own = replace(context, max_iter=None, entry=NO_ENTRY, may_give_up=False)
    smo = Smo(replace(problem, rows=np.arange(count)), space, own, start)
    smo.solve()
    return smo.variables.beta


def centred_rows(design: Design, context: SolverContext) -> Floats:
    return design.products(design.vectors(np.eye(len(design.centre))), context.pool)


def largest_bound(design: Design) -> float:
    """The β beyond which float64 cannot hold the optimum."""
    return SAFE_TERM / (float(design.norms.max()) or 1.0)


def optimum(
    factor: Floats, linear: Floats, lower: Floats, upper: Floats, context: SolverContext
) -> Floats | None:
    """The β of least ½‖βᵀ·factor‖² + β·linear in the box, with Σβ = 0. None if it fails."""
    problem = DualProblem(np.arange(len(linear)), linear, lower, upper)
    variables = problem.at(np.zeros(len(linear)), linear)
    return variables.beta if interior_point(factor, problem, variables, context) else None


def unconstrained_optimum(
    factor: Floats, linear: Floats, lower: Floats, upper: Floats, context: SolverContext
) -> Floats | None:
    """Drops Σβ = 0 from `optimum`, by one more variable that costs nothing and takes up the sum."""
    reach, blank = float((upper - lower).sum()), np.zeros((1, factor.shape[1]))
    terms = np.append(linear, 0), np.append(lower, -reach), np.append(upper, reach)
    beta = optimum(np.vstack([factor, blank]), *terms, context)
    return None if beta is None else beta[:-1]
