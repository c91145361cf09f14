"""The γ that "scale" stands for."""

import numpy as np

from maxmargin.data.matrices import Floats, Matrix, column_moments, float_type, is_sparse
from maxmargin.kernels.tiles import Rows


def scale_gamma(x: Matrix, weights: Floats) -> float:
    """1 / (features × the variance of all entries), or 1 where the entries are all the same."""
    with np.errstate(over="ignore", invalid="ignore"):
        mean, variance = _moments_of_all_entries(x, weights)
        only_rounding = not variance > 1e-28 * np.square(mean) + 1e-300
    return 1.0 if only_rounding else float(1 / (x.shape[1] * variance))


def _moments_of_all_entries(x: Matrix, weights: Floats) -> tuple[float, float]:
    if is_sparse(x):
        means, variances = column_moments(x, weights)
        return means.mean(), variances.mean() + means.var()
    x, shares = np.asarray(x, float_type(x.dtype)), weights / weights.sum()
    mean = (shares * np.einsum("ij->i", x, dtype=np.float64)).sum() / x.shape[1]
    near = x.dtype.type(mean)
    squares = (shares * Rows(x, np.full(x.shape[1], near)).norms).sum() / x.shape[1]
    return mean, squares - (mean - near) ** 2
