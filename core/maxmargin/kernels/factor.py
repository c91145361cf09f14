"""A kernel matrix as F·Fᵀ, exact to rounding, where few columns are enough for that."""

import numpy as np

from maxmargin.data.matrices import Floats, Indices
from maxmargin.kernels.sources.recomputed import KernelSource
from maxmargin.linalg.cholesky import PivotedCholesky

# Shares of a row's diagonal entry, which the factor may leave out or overshoot.
NEGLIGIBLE = 1e-14
INDEFINITE = 1e-6


class KernelFactor:
    """The source must be in float64. A pivot is the row with the largest share unexplained."""

    def __init__(self, source: KernelSource, rows: Indices) -> None:
        self._source, self._rows = source, rows
        diagonal = source.diagonal(rows)
        self._scale = np.where(diagonal > 0, diagonal, 1)
        self._cholesky = PivotedCholesky(diagonal, np.empty((0, len(rows))))

    def within(self, max_rank: int) -> Floats | None:
        """The factor F. None if the matrix turns out to be indefinite, or needs more columns; a
        later call with more goes on from these."""
        factor, rows = self._cholesky, self._rows
        found, factor.upper = factor.upper[: factor.rank], np.empty((max_rank, len(rows)))
        factor.upper[: factor.rank] = found
        del found
        while (shares := factor.residual / self._scale).min() >= -INDEFINITE:
            pivot = int(shares.argmax())
            if shares[pivot] <= NEGLIGIBLE:
                return factor.upper[: factor.rank].T
            if factor.rank == max_rank:
                break
            row = np.zeros(len(rows))
            self._source.add(rows[pivot : pivot + 1], np.ones(1), rows, row)
            factor.add(pivot, row)
        return None
