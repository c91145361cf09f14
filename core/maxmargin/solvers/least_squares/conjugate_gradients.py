"""Least squares by conjugate gradients (CGLS), for problems whose Gram matrix is too large.

From a start at 0 the iterates stay in the span of the rows, so they tend to the solution of least
norm. Each column of targets has its own step sizes, and all share the passes over the data.
"""

import math

import numpy as np

from maxmargin.data.matrices import Floats
from maxmargin.linalg.centred import Design
from maxmargin.solvers.context import SolverContext, StopReason

MIN_PASSES = 2  # even when the time is up
MAX_PASSES = 50_000


def violations(design: Design, targets: Floats, ridge: float, slopes: Floats) -> Floats:
    """For each target, its residual's largest cosine with a column, against the target's length."""
    cosines = np.abs(slopes) / np.sqrt(design.squared_norms + ridge)[:, None]
    return np.asarray(cosines.max(axis=0, initial=0) / (np.linalg.norm(targets, axis=0) + 1e-300))


def descend(
    design: Design, targets: Floats, ridge: float, context: SolverContext
) -> tuple[Floats, StopReason, int]:
    """The weights, why it stopped, and the number of passes."""
    # Scaling the columns would change which solution has the least norm, if there is a choice.
    scaling = 1 / (design.squared_norms[:, None] + ridge) if ridge else 1.0
    weights, direction = np.zeros((2, design.shape[1], targets.shape[1]))
    residuals, last_size = targets.copy(), np.ones(targets.shape[1])
    for n_passes in range(MAX_PASSES):
        slopes = design.back(residuals) - ridge * weights
        left = violations(design, targets, ridge, slopes)
        if (worst := float(left.max())) <= context.tol:
            return weights, "tolerance", n_passes
        context.report(max(0.0, math.log(worst) / math.log(context.tol)), n_passes, worst)
        if context.seconds_left <= 0 and n_passes >= MIN_PASSES:
            return weights, "time_limit", n_passes
        moving, scaled = left > context.tol, scaling * slopes
        size = np.where(moving, np.einsum("jk,jk->k", slopes, scaled), 1)
        direction = (scaled + size / last_size * direction) * moving
        change = design.times(direction)
        curvature = np.square(change).sum(axis=0) + ridge * np.square(direction).sum(axis=0)
        step = size / np.where(curvature > 0, curvature, np.inf)
        weights += step * direction
        residuals -= step * change
        last_size = size
    return weights, "stalled", MAX_PASSES
