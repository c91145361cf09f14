"""A kernel matrix as F·Fᵀ, exact to rounding, where few columns are enough for that."""

import numpy as np

from maxmargin.data.matrices import Floats, Indices
from maxmargin.kernels.sources.recomputed import KernelSource
from maxmargin.linalg.cholesky import PivotedCholesky

# Shares of a row's diagonal entry, which the factor may leave out or overshoot.
NEGLIGIBLE = 1e-14
INDEFINITE = 1e-6


def kernel_factor(source: KernelSource, rows: Indices, max_rank: int) -> Floats | None:
    """The factor F, from a float64 source. A pivot is the row with the largest share unexplained.

    None if it needs more columns, or if the matrix turns out to be indefinite.
    """
    diagonal = source.diagonal(rows)
    scale = np.where(diagonal > 0, diagonal, 1)
    factor = PivotedCholesky(diagonal, np.empty((max_rank, len(rows))))
    while (shares := factor.residual / scale).min() >= -INDEFINITE:
        pivot = int(shares.argmax())
        if shares[pivot] <= NEGLIGIBLE:
            return factor.upper[: factor.rank].T
        if factor.rank == max_rank:
            break
        row = np.zeros(len(rows))
        source.add(rows[pivot : pivot + 1], np.ones(1), rows, row)
        factor.add(pivot, row)
    return None
