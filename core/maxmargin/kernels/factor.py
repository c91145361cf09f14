"""A kernel matrix as F·Fᵀ, exact to rounding, where few columns are enough for that."""

import numpy as np

from maxmargin.data.matrices import Floats, Indices
from maxmargin.kernels.sources.recomputed import KernelSource

# Shares of a row's own kernel value, which the factor may leave out or overshoot.
NEGLIGIBLE = 1e-14
INDEFINITE = 1e-6


def kernel_factor(source: KernelSource, rows: Indices, most_columns: int) -> Floats | None:
    """F by Cholesky's method with pivoting, from a float64 source.

    None if it needs more columns, or if the matrix turns out to be indefinite.
    """
    diagonal = source.diagonal(rows)
    left, scale = diagonal.copy(), np.where(diagonal > 0, diagonal, 1)
    columns = np.empty((most_columns, len(rows)))
    for rank in range(most_columns + 1):
        if (left < -INDEFINITE * scale).any():
            return None
        pivot = int((left / scale).argmax())
        if left[pivot] <= NEGLIGIBLE * scale[pivot]:
            return columns[:rank].T
        if rank < most_columns:
            column = -(columns[:rank, pivot] @ columns[:rank])
            source.add(rows[pivot : pivot + 1], np.ones(1), rows, column)
            columns[rank] = column / np.sqrt(left[pivot])
            left -= columns[rank] ** 2
            left[pivot] = 0
    return None
