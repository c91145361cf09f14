"""The matrix of a least-squares problem with a free bias: A = √weights · (x − means).

It is never formed whole. Dense rows are centred in float64 a block at a time, and sparse rows
stay sparse, with the means as a rank-one correction. Constant columns are left out.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import (
    Floats,
    Matrix,
    column_moments,
    column_ranges,
    is_sparse,
    to_dense,
)
from maxmargin.errors import InvalidInputError
from maxmargin.monitor import Monitor
from maxmargin.runtime.chunks import chunks
from maxmargin.runtime.threads import map_chunks

SPARSE_BELOW_DENSITY = 0.08  # above it, BLAS on the zeros too is faster
BLOCK_CELLS = 1 << 22
CACHED_CELLS = 1 << 18
STRIPE = 256  # rows of a Gram matrix in one task

# Is told the share of the work that is done, and may raise to stop it.
Watch = Callable[[float], None]


class Design(ABC):
    def __init__(self, x: Matrix, weights: Floats, threads: int, monitor: Monitor) -> None:
        self.threads, self._monitor = threads, monitor

        def survey(part: slice) -> Floats:
            monitor.raise_if_cancelled()
            with np.errstate(over="ignore", invalid="ignore"):
                return np.array([*column_ranges(x[:, part]), *column_moments(x[:, part], weights)])

        parts = chunks(x.shape[1], x.shape[1] if is_sparse(x) else STRIPE)
        low, high, means, variances = np.hstack(map_chunks(survey, parts, threads))
        with np.errstate(over="ignore", invalid="ignore"):
            squared_norms = variances * weights.sum()
            too_large = ~(squared_norms + means**2 < 1e280)
        if too_large.any():
            raise InvalidInputError(
                f"Column {too_large.argmax()} is too large to square: scale the data.",
                code="overflow",
            )
        self.columns = np.flatnonzero((low < high) & (squared_norms > 1e-280))
        self.means = np.where(low < high, means, low)  # of all columns
        self.squared_norms = squared_norms[self.columns]
        self.roots = np.sqrt(weights)
        self.shape = (x.shape[0], len(self.columns))
        self._lay_out(x)

    @staticmethod
    def of(x: Matrix, weights: Floats, threads: int, monitor: Monitor) -> "Design":
        thin = is_sparse(x) and x.nnz < SPARSE_BELOW_DENSITY * x.shape[0] * x.shape[1]
        return (_SparseDesign if thin else _DenseDesign)(x, weights, threads, monitor)

    @abstractmethod
    def _lay_out(self, x: Matrix) -> None: ...

    @abstractmethod
    def times(self, weights: Floats) -> Floats:
        """A · weights"""

    @abstractmethod
    def back(self, residuals: Floats) -> Floats:
        """Aᵀ · residuals"""

    @abstractmethod
    def gram(self, watch: Watch, *, of_rows: bool) -> Floats:
        """A · Aᵀ, or else Aᵀ · A."""


class _DenseDesign(Design):
    def _lay_out(self, x: Matrix) -> None:
        self._x = x
        self._parts = chunks(x.shape[0], CACHED_CELLS // x.shape[1])

    def _block(self, rows: slice = slice(None), part: slice = slice(None)) -> Floats:
        self._monitor.raise_if_cancelled()
        columns = part if len(self.columns) == len(self.means) else self.columns[part]
        block: Floats = to_dense(self._x[rows, columns]) - self.means[columns]
        block *= self.roots[rows, None]
        return block

    def times(self, weights: Floats) -> Floats:
        parts = map_chunks(lambda rows: self._block(rows) @ weights, self._parts, self.threads)
        return np.concatenate(parts)

    def back(self, residuals: Floats) -> Floats:
        def total(group: slice) -> Floats:
            sums = np.zeros((self.shape[1], residuals.shape[1]))
            for rows in self._parts[group]:
                sums += self._block(rows).T @ residuals[rows]
            return sums

        groups = chunks(len(self._parts), 1 + len(self._parts) // 16)
        return np.asarray(sum(map_chunks(total, groups, self.threads)))

    def gram(self, watch: Watch, *, of_rows: bool) -> Floats:
        size, depth = self.shape if of_rows else self.shape[::-1]
        parts = chunks(depth, max(STRIPE, BLOCK_CELLS // size))
        blocks = (self._block(part=part).T if of_rows else self._block(part) for part in parts)
        return gram_of_blocks(blocks, len(parts), size, self.threads, watch)


class _SparseDesign(Design):
    def _lay_out(self, x: Matrix) -> None:
        x, means = x[:, self.columns], self.means[self.columns]
        # Columns far from 0 are nearly full already, and correcting for their means would cancel.
        far = means**2 * (self.roots @ self.roots) > 100 * self.squared_norms
        ones = sparse.csr_array(np.ones((x.shape[0], 1)))
        x = x - ones @ sparse.csr_array(np.where(far, means, 0)[None])
        self._shift = np.where(far, 0, means)
        self._rows = sparse.csr_array(sparse.diags_array(self.roots) @ x)
        self._transposed = self._rows.T.tocsr()

    def times(self, weights: Floats) -> Floats:
        return np.asarray(self._rows @ weights - np.outer(self.roots, self._shift @ weights))

    def back(self, residuals: Floats) -> Floats:
        correction = np.outer(self._shift, self.roots @ residuals)
        return np.asarray(self._transposed @ residuals - correction)

    def gram(self, watch: Watch, *, of_rows: bool) -> Floats:
        sides = [(self._rows, self.roots), (self._transposed, self._shift)]
        (left, own), (right, other) = sides if of_rows else sides[::-1]
        gram = np.empty((len(own), len(own)))
        cross = left @ other - (other @ other) / 2 * own
        before, after = np.column_stack([cross, own]), np.vstack([own, cross])

        def fill(stripe: slice) -> None:
            watch(stripe.start / len(own))
            gram[stripe] = (left[stripe] @ right).toarray() - before[stripe] @ after

        map_chunks(fill, chunks(len(own), STRIPE // 4), self.threads)
        return gram


def gram_of_blocks(
    blocks: Iterable[Floats], n_blocks: int, size: int, threads: int, watch: Watch
) -> Floats:
    """Σ blockᵀ · block, for blocks of `size` columns."""
    gram, stripes = np.zeros((size, size)), chunks(size, STRIPE)

    def add(block: Floats, done: float, stripe: slice) -> None:
        watch(done)
        gram[stripe, stripe.start :] += block[:, stripe].T @ block[:, stripe.start :]

    for number, block in enumerate(blocks):
        map_chunks(partial(add, block, number / n_blocks), stripes, threads)
    for stripe in stripes:
        watch(1.0)
        gram[stripe.stop :, stripe] = gram[stripe, stripe.stop :].T
    return gram
