"""The space of a kernel whose values are given, and the sums over it that make a prediction."""

from dataclasses import replace
from typing import Self

import numpy as np
from scipy import linalg

from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.kernels.families import make_kernel
from maxmargin.kernels.families.precomputed import places_of
from maxmargin.kernels.families.tabulated import Tabulated, check_symmetry
from maxmargin.kernels.sources.recomputed import KernelSource
from maxmargin.kernels.space import KernelSpace
from maxmargin.kernels.tiles import KernelOps, Rows
from maxmargin.runtime.blas import serial_blas
from maxmargin.runtime.chunks import row_chunks
from maxmargin.runtime.pool import ThreadPool

TESTED_ROWS = 2000  # for being positive definite, which costs their cube
ROUNDING = 1e-6  # of a value, as a share of the largest
LOOK_UP_COST = 30


class TableSpace(KernelSpace):
    """`places` has each row's row and column in the dense `table`."""

    def __init__(self, table: Matrix, places: Floats, kernel: Tabulated) -> None:
        super().__init__(places, make_kernel("poly", degree=1))  # which leaves them uncentred
        rows, columns = places.astype(np.intp).T
        sample = slice(None, None, -(-len(rows) // TESTED_ROWS))
        tested = table[np.ix_(rows[sample], columns[sample])].astype(np.float64)
        self._table, self._places = np.ascontiguousarray(table), places
        self.rows.norms[:] = table[rows, columns]
        self.largest_norm = float(np.abs(self.rows.norms).max())
        self.largest_value = max(self.largest_norm, float(np.abs(tested).max()))
        self.value_cost = LOOK_UP_COST
        self.kernel = replace(kernel, is_definite=_is_definite(tested))

    @classmethod
    def computed(cls, x: Matrix, kernel: Tabulated) -> Self:
        table, numbers = kernel.values(x, x), np.arange(x.shape[0])
        check_symmetry(table, numbers)
        return cls(table, places_of(numbers, numbers), kernel)

    def part(self, x: Matrix, rows: slice) -> Rows:
        return self.embed(self._places[rows])

    def float32_error(self, rows: Rows | None = None) -> float:
        return np.inf

    def kernel_ops(
        self, *, in_double: bool, queries: Rows | None = None, in_levels: bool = True
    ) -> KernelOps:
        as_they_are = KernelOps(make_kernel("linear"), self.rows, self.value_cost, in_double, False)
        return as_they_are.look_up(self._table)

    def source(
        self, pool: ThreadPool, members: Indices, *, in_double: bool, memory_bytes: int = 0
    ) -> KernelSource:
        return KernelSource(self.kernel_ops(in_double=in_double), pool)


def _is_definite(values: Floats) -> bool:
    """Whether the matrix is positive definite to within rounding. This overwrites it."""
    noise = ROUNDING * np.abs(values).max() * len(values) ** 0.5
    values[np.diag_indices_from(values)] += noise or 1.0
    try:
        with serial_blas():
            linalg.cholesky(values.T, overwrite_a=True, check_finite=False)
    except linalg.LinAlgError:
        return False
    return True


class TableExpansion:
    def __init__(self, kernel: Tabulated, vectors: Matrix, coefficients: Matrix) -> None:
        self._kernel, self._vectors, self._coefficients = kernel, vectors, coefficients
        self.row_cost = float(LOOK_UP_COST * vectors.shape[0] + 4 * coefficients.nnz)

    def __call__(self, x: Matrix, threads: int) -> Floats:
        sums = np.empty((x.shape[0], self._coefficients.shape[0]))
        for rows in row_chunks(len(sums), cells=max(1, self._vectors.shape[0])):
            sums[rows] = (self._coefficients @ self._kernel.values(x[rows], self._vectors).T).T
        return sums
