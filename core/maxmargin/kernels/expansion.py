"""Evaluates Σ_j coefficient[machine, j] · k(vector_j, x) for new rows x."""

import math
from functools import cached_property

import numpy as np

from maxmargin.data.matrices import Floats, Matrix, is_sparse, to_dense
from maxmargin.kernels.evaluator import ExpansionEvaluator
from maxmargin.kernels.families import Kernel
from maxmargin.kernels.space import KernelSpace
from maxmargin.kernels.tiles import Rows
from maxmargin.runtime.chunks import chunk_length, chunks
from maxmargin.runtime.threads import map_chunks

FLOAT32_FROM_COST = 2e5  # multiply-adds a row; smaller models always answer in float64
FLOAT32_ERROR = 1e-4  # in a decision value
SHORT_ERROR = 3e-9  # of an RBF value in float64, by a shorter polynomial
DENSE_FROM_SHARE = 0.25  # of a linear model's weights that are not 0
BLOCK_ROWS = 48  # which share a pass over the vectors
TASK_COST = 2e8  # multiply-adds: enough to repay a thread


class KernelExpansion:
    """The machines share one packed copy of the vectors, and each kernel value."""

    def __init__(
        self,
        kernel: Kernel,
        vectors: Matrix,
        coefficients: Matrix,
        max_error: float = FLOAT32_ERROR,
    ) -> None:
        self._max_error = max_error
        self._space = KernelSpace(vectors, kernel)
        self._coefficients = coefficients
        self._amplification = float(np.sqrt(coefficients.power(2).sum(axis=1).max()))
        self.row_cost = float(vectors.shape[0] * self._space.value_cost + 4 * coefficients.nnz)
        self._is_large = self.row_cost >= FLOAT32_FROM_COST

    @cached_property
    def _in_float(self) -> ExpansionEvaluator:
        kernel_ops = self._space.kernel_ops(in_double=False, in_levels=False)
        return ExpansionEvaluator(kernel_ops, self._coefficients)

    @cached_property
    def _in_levels(self) -> ExpansionEvaluator:
        return ExpansionEvaluator(self._space.kernel_ops(in_double=False), self._coefficients)

    @cached_property
    def _in_double(self) -> ExpansionEvaluator:
        kernel_ops = self._space.kernel_ops(in_double=True)
        may_be_short = self._is_large and self._tolerates(SHORT_ERROR)
        return ExpansionEvaluator(kernel_ops, self._coefficients, may_be_short)

    def __call__(self, x: Matrix, threads: int) -> Floats:
        n_rows = x.shape[0]
        sums = np.empty((n_rows, self._coefficients.shape[0]))
        height = BLOCK_ROWS * (1 + int(TASK_COST / self.row_cost) // BLOCK_ROWS)
        if not self._space.sparse:
            height = min(height, chunk_length(cells=x.shape[1]))
        if n_rows <= height:
            self._evaluate(x, sums)
            return sums
        parts = chunks(n_rows, height)
        map_chunks(lambda part: self._evaluate(x[part], sums[part]), parts, threads)
        return sums

    def _evaluate(self, x: Matrix, out: Floats) -> None:
        space = self._space
        queries = space.embed(x)
        space.check_range(queries)
        in_double = not (self._is_large and self._tolerates(self._float32_error(queries)))
        kernel_ops = space.kernel_ops(in_double=in_double, queries=queries)
        if not in_double and (levelled := space.with_levels(queries)):
            self._in_levels.evaluate(kernel_ops, levelled, out)
        else:
            (self._in_double if in_double else self._in_float).evaluate(kernel_ops, queries, out)

    def _float32_error(self, queries: Rows) -> float:
        return max(self._space.float32_error(), self._space.float32_error(queries))

    def _tolerates(self, error: float) -> bool:
        """Whether so large an error in each kernel value leaves the sums exact enough."""
        return error * self._amplification <= self._max_error


class LinearExpansion:
    """With a linear kernel the sum collapses to one weight vector for each machine."""

    def __init__(self, weights: Matrix) -> None:
        if is_sparse(weights) and weights.nnz < DENSE_FROM_SHARE * math.prod(weights.shape):
            self._weights = weights.T.tocsr()
            # SciPy would widen them again for each query with wide indices.
            self._weights.indices = self._weights.indices.astype(np.int64)
            self._weights.indptr = self._weights.indptr.astype(np.int64)
        else:
            self._weights = np.ascontiguousarray(to_dense(weights).T)
        self.row_cost = float(weights.size)

    def __call__(self, x: Matrix, threads: int) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            return to_dense(x @ self._weights)
