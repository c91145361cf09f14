"""Rescues coordinate ascent from an ill-conditioned problem with few features.

A step moves α by about 1/‖x‖², so with unscaled data or a large C it takes countless passes to
reach its bound. The interior-point method does not mind that, but pays for the features squared.
"""

import numpy as np

from maxmargin.data.matrices import Floats
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.dual.fallback import SAFE_TERM
from maxmargin.solvers.dual.interior import interior_point, max_factor_cells
from maxmargin.solvers.dual.problem import Variables
from maxmargin.solvers.linear.design import Design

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


def centred_rows(design: Design, context: SolverContext) -> Floats:
    return design.products(design.vectors(np.eye(len(design.centre))), context.pool)


def largest_bound(design: Design) -> float:
    """The β beyond which float64 cannot hold the optimum."""
    return SAFE_TERM / (float(design.norms.max()) or 1.0)


def optimum(
    factor: Floats, linear: Floats, lower: Floats, upper: Floats, context: SolverContext
) -> Floats | None:
    """The β of least ½‖βᵀ·factor‖² + β·linear in the box, with Σβ = 0. None if it fails."""
    count = len(linear)
    rows = np.arange(count, dtype=np.int32)
    variables = Variables(rows, lower, upper, count, np.zeros(count), linear)
    return variables.beta if interior_point(factor, linear, variables, context) else None
