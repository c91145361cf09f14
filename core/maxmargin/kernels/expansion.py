"""Evaluates Σ_j coefficient[machine, j] · k(vector_j, x) for new rows x."""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np

from maxmargin.kernels.functions import Kernel
from maxmargin.kernels.mixing import Mixer
from maxmargin.kernels.space import KernelSpace
from maxmargin.matrices import Floats, Matrix, is_sparse, to_dense

FLOAT32_FROM_COST = 2e5  # multiply-adds a row; smaller models always answer in float64
FLOAT32_ERROR = 1e-4  # in a decision value
PART_COST = 2e8
PART_CELLS = 1 << 22


class KernelExpansion:
    """The machines share one packed copy of the vectors, and each kernel value."""

    def __init__(self, kernel: Kernel, vectors: Matrix, coefficients: Matrix) -> None:
        self._space = KernelSpace(vectors, kernel)
        self._coefficients = coefficients
        self._amplification = float(np.sqrt(coefficients.power(2).sum(axis=1).max()))
        self.row_cost = float(vectors.shape[0] * self._space.value_cost + 4 * coefficients.nnz)

    @cached_property
    def _in_float(self) -> Mixer:
        return Mixer(self._space.rows, self._space.routines(in_double=False), self._coefficients)

    @cached_property
    def _in_double(self) -> Mixer:
        return Mixer(self._space.rows, self._space.routines(in_double=True), self._coefficients)

    def __call__(self, x: Matrix, threads: int) -> Floats:
        n_rows = x.shape[0]
        sums = np.empty((n_rows, self._coefficients.shape[0]))
        height = 96 * (1 + int(PART_COST / self.row_cost) // 96)
        if not self._space.sparse:
            height = max(1, min(height, PART_CELLS // x.shape[1]))
        if n_rows <= height:
            self._evaluate(x, sums)
            return sums
        parts = [slice(top, top + height) for top in range(0, n_rows, height)]
        with ThreadPoolExecutor(min(threads, len(parts))) as pool:
            list(pool.map(lambda part: self._evaluate(x[part], sums[part]), parts))
        return sums

    def _evaluate(self, x: Matrix, out: Floats) -> None:
        space = self._space
        queries = space.embed(x)
        space.check_range(queries)
        in_double = (
            self.row_cost < FLOAT32_FROM_COST
            or max(space.float32_error(), space.float32_error(queries)) * self._amplification
            > FLOAT32_ERROR
        )
        mixer = self._in_double if in_double else self._in_float
        mixer.mix(space.routines(in_double=in_double, queries=queries), queries, out)


class LinearExpansion:
    """With a linear kernel the sum collapses to one weight vector for each machine."""

    def __init__(self, weights: Matrix) -> None:
        self._weights = weights.T.tocsr() if is_sparse(weights) else np.ascontiguousarray(weights.T)
        self.row_cost = float(weights.size)

    def __call__(self, x: Matrix, threads: int) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            return to_dense(x @ self._weights)
