"""The γ that "scale" stands for."""

import math
from collections.abc import Callable

import numpy as np

from maxmargin.data.matrices import (
    Floats,
    Matrix,
    column_means,
    column_moments,
    column_ranges,
    float_type,
    is_sparse,
    row_blocks,
)
from maxmargin.kernels.tiles import Rows


def scale_gamma(x: Matrix, weights: Floats) -> float:
    """1 / (features × the variance of all entries), or 1 where the entries are all the same."""
    with np.errstate(over="ignore", invalid="ignore"):
        mean, variance = _moments_of_all_entries(x, weights)
        only_rounding = not variance > 1e-28 * np.square(mean) + 1e-300
    return 1.0 if only_rounding else float(1 / (x.shape[1] * variance))


def distance_from_centre(
    x: Matrix, weights: Floats, term: Callable[[Floats, Floats], Floats]
) -> float:
    """The rows' mean distance from their mean, for a distance that sums `term` over the columns."""
    shares = weights / weights.sum()
    with np.errstate(over="ignore", invalid="ignore"):
        mean = np.clip(column_means(x, weights), *column_ranges(x))  # exact for a constant column
        if not is_sparse(x):
            return float(
                sum(shares[rows] @ term(x[rows], mean).sum(axis=1) for rows in row_blocks(x))
            )
        of_zeros, entry_shares = term(np.zeros_like(mean), mean), shares.repeat(np.diff(x.indptr))
        have_zeros = np.bincount(x.indices, minlength=len(mean)) < x.shape[0]
        zero_shares = have_zeros * (1 - np.bincount(x.indices, entry_shares, len(mean)))
        return float(entry_shares @ term(x.data, mean[x.indices]) + zero_shares @ of_zeros)


def reciprocal(distance: float) -> float:
    return 1 / distance if 1e-300 < distance < math.inf else 1.0


def _moments_of_all_entries(x: Matrix, weights: Floats) -> tuple[float, float]:
    if is_sparse(x):
        means, variances = column_moments(x, weights)
        return means.mean(), variances.mean() + means.var()
    x, shares = np.asarray(x, float_type(x.dtype)), weights / weights.sum()
    mean = (shares * np.einsum("ij->i", x, dtype=np.float64)).sum() / x.shape[1]
    near = x.dtype.type(mean)
    squares = (shares * Rows(x, np.full(x.shape[1], near)).norms).sum() / x.shape[1]
    return mean, squares - (mean - near) ** 2
