"""The sums that the kernel families' gradients are made of. `factors` are rows by vectors."""

from collections.abc import Callable

import numpy as np

from maxmargin.data.matrices import Floats, Matrix, is_sparse, to_dense
from maxmargin.runtime.chunks import CACHED_CELLS, chunks

TINY = 1e-300


def sum_of_differences(x: Floats, vectors: Matrix, factors: Floats) -> Floats:
    """Σⱼ factors[i, j] · (xᵢ − vectorⱼ)"""
    return np.asarray(x * factors.sum(axis=1, keepdims=True) - factors @ vectors)


def sum_by_column(
    x: Floats,
    vectors: Matrix,
    factors: Floats,
    slope: Callable[[Floats, Floats], Floats],
) -> Floats:
    """Σⱼ factors[i, j] · slope(x[i, column], vectorⱼ[column]), for each column."""
    by_column, sums = vectors.tocsc() if is_sparse(vectors) else vectors, np.empty(x.shape)
    for part in chunks(x.shape[1], CACHED_CELLS // factors.size):
        slopes = slope(x[:, part, None], to_dense(by_column[:, part]).T)
        sums[:, part] = np.einsum("icj,ij->ic", slopes, factors)
    return sums


def squared_norms(x: Matrix) -> Floats:
    return np.asarray((x * x).sum(axis=1), dtype=np.float64)
