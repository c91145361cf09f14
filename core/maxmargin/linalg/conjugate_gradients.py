"""Least squares by conjugate gradients (CGLS), for problems whose Gram matrix is too large.

From a start at 0 the iterates stay in the span of the rows, so they tend to the solution of least
norm. Each column of targets has its own step sizes, and all share the passes over the data.
"""

from collections.abc import Iterator

import numpy as np

from maxmargin.data.matrices import Floats
from maxmargin.linalg.centred import CentredMatrix


def violations(matrix: CentredMatrix, targets: Floats, ridge: float, slopes: Floats) -> Floats:
    """For each target, its residual's largest cosine with a column, against the target's length."""
    cosines = np.abs(slopes) / np.sqrt(matrix.squared_norms + ridge)[:, None]
    return np.asarray(cosines.max(axis=0, initial=0) / (np.linalg.norm(targets, axis=0) + 1e-300))


def cgls(
    matrix: CentredMatrix, targets: Floats, ridge: float, tol: float
) -> Iterator[tuple[Floats, float]]:
    """The weights, updated in place, and their worst violation before each pass. It never ends."""
    # Scaling the columns would change which solution has the least norm, if there is a choice.
    scaling = 1 / (matrix.squared_norms[:, None] + ridge) if ridge else 1.0
    weights, direction = np.zeros((2, matrix.shape[1], targets.shape[1]))
    residuals, last_size = targets.copy(), np.ones(targets.shape[1])
    while True:
        slopes = matrix.rmatmat(residuals) - ridge * weights
        left = violations(matrix, targets, ridge, slopes)
        yield weights, float(left.max())
        moving, scaled = left > tol, scaling * slopes
        size = np.where(moving, np.einsum("jk,jk->k", slopes, scaled), 1)
        direction = (scaled + size / last_size * direction) * moving
        change = matrix.matmat(direction)
        curvature = np.square(change).sum(axis=0) + ridge * np.square(direction).sum(axis=0)
        step = size / np.where(curvature > 0, curvature, np.inf)
        weights += step * direction
        residuals -= step * change
        last_size = size
