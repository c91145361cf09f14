"""Rows less a centre, so that an offset such as a timestamp's costs no precision.

Dense rows are centred a chunk at a time. Sparse rows must stay sparse, so only their columns far
from 0 are centred outright: those are nearly full already.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import (
    Floats,
    Indices,
    Matrix,
    column_moments,
    column_ranges,
    is_sparse,
    to_dense,
)
from maxmargin.errors import InvalidInputError
from maxmargin.monitor import Monitor
from maxmargin.runtime.chunks import chunk_length, chunks, row_chunks
from maxmargin.runtime.threads import map_chunks

SPARSE_BELOW_DENSITY = 0.08  # above it, BLAS on the zeros too is faster
STRIPE = 256  # rows of a Gram matrix in one task
SAMPLE_ROWS = 1024
PASS_OVERHEAD, ENTRY_COST = 2e6, 60  # in multiply-adds of a factorisation

# A report is told the share of the work that is done, and may raise to stop it.
Report = Callable[[float], None]


def sample_rows(x: Matrix) -> Matrix:
    return x[:: 1 + x.shape[0] // SAMPLE_ROWS]


@np.errstate(over="ignore", invalid="ignore")
def sample_mean(x: Matrix, rows: Indices | None = None) -> Floats:
    """A point amid the rows, or amid those given. Any such point serves as a centre."""
    sample = sample_rows(np.arange(x.shape[0]) if rows is None else rows)
    parts = row_chunks(len(sample), cells=1 if is_sparse(x) else x.shape[1], in_cache=True)
    return np.asarray(
        sum(x[sample[at]].sum(axis=0, dtype=np.float64) for at in parts) / len(sample)
    )


def far_means(means: Floats, variances: Floats) -> Floats:
    """The means that are ten standard deviations from 0 or more, and 0 for the other columns."""
    return np.where(means**2 > 100 * variances, means, 0.0)


def subtract_from_sparse(x: Matrix, centre: Floats) -> Matrix:
    """Fills the columns in which the centre is not 0."""
    return x - sparse.csr_array(np.ones((x.shape[0], 1))) @ sparse.csr_array(centre[None])


class CentredMatrix(ABC):
    """A = √weights · (x − means), the matrix of a least-squares problem with a free bias.

    It is never formed whole, and has no constant columns.
    """

    pass_cost = math.inf  # of a product with A and one with Aᵀ, if that is far below a Gram matrix

    def __init__(self, x: Matrix, weights: Floats, threads: int, monitor: Monitor) -> None:
        self.threads, self._monitor = threads, monitor

        def statistics(part: slice) -> Floats:
            monitor.raise_if_cancelled()
            with np.errstate(over="ignore", invalid="ignore"):
                return np.array([*column_ranges(x[:, part]), *column_moments(x[:, part], weights)])

        parts = chunks(x.shape[1], x.shape[1] if is_sparse(x) else STRIPE)
        low, high, means, variances = np.hstack(map_chunks(statistics, parts, threads))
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
    def of(x: Matrix, weights: Floats, threads: int, monitor: Monitor) -> "CentredMatrix":
        thin = is_sparse(x) and x.nnz < SPARSE_BELOW_DENSITY * x.shape[0] * x.shape[1]
        return (_Sparse if thin else _Dense)(x, weights, threads, monitor)

    @abstractmethod
    def _lay_out(self, x: Matrix) -> None: ...

    @abstractmethod
    def matmat(self, weights: Floats) -> Floats:
        """A · weights"""

    @abstractmethod
    def rmatmat(self, residuals: Floats) -> Floats:
        """Aᵀ · residuals"""

    @abstractmethod
    def gram(self, report: Report, *, of_rows: bool) -> Floats:
        """A · Aᵀ, or else Aᵀ · A."""


class _Dense(CentredMatrix):
    def _lay_out(self, x: Matrix) -> None:
        self._x = x
        self._parts = row_chunks(x.shape[0], cells=x.shape[1], in_cache=True)

    def _block(self, rows: slice = slice(None), part: slice = slice(None)) -> Floats:
        self._monitor.raise_if_cancelled()
        columns = part if len(self.columns) == len(self.means) else self.columns[part]
        block: Floats = to_dense(self._x[rows, columns]) - self.means[columns]
        block *= self.roots[rows, None]
        return block

    def matmat(self, weights: Floats) -> Floats:
        parts = map_chunks(lambda rows: self._block(rows) @ weights, self._parts, self.threads)
        return np.concatenate(parts)

    def rmatmat(self, residuals: Floats) -> Floats:
        def total(group: slice) -> Floats:
            sums = np.zeros((self.shape[1], residuals.shape[1]))
            for rows in self._parts[group]:
                sums += self._block(rows).T @ residuals[rows]
            return sums

        groups = chunks(len(self._parts), 1 + len(self._parts) // 16)
        return np.asarray(sum(map_chunks(total, groups, self.threads)))

    def gram(self, report: Report, *, of_rows: bool) -> Floats:
        size, depth = self.shape if of_rows else self.shape[::-1]
        parts = chunks(depth, max(STRIPE, chunk_length(cells=size)))
        blocks = (self._block(part=part).T if of_rows else self._block(part) for part in parts)
        return gram_of_blocks(blocks, len(parts), size, self.threads, report)


class _Sparse(CentredMatrix):
    """The means that are not far from 0 stay apart from the rows, as a rank-one correction."""

    def _lay_out(self, x: Matrix) -> None:
        means = self.means[self.columns]
        far = far_means(means, self.squared_norms / (self.roots @ self.roots))
        x, self._shift = subtract_from_sparse(x[:, self.columns], far), means - far
        self._rows = sparse.csr_array(sparse.diags_array(self.roots) @ x)
        self._transposed = self._rows.T.tocsr()
        self.pass_cost = PASS_OVERHEAD + ENTRY_COST * (x.nnz + 4 * sum(self.shape))

    def matmat(self, weights: Floats) -> Floats:
        return np.asarray(self._rows @ weights - np.outer(self.roots, self._shift @ weights))

    def rmatmat(self, residuals: Floats) -> Floats:
        correction = np.outer(self._shift, self.roots @ residuals)
        return np.asarray(self._transposed @ residuals - correction)

    def gram(self, report: Report, *, of_rows: bool) -> Floats:
        sides = [(self._rows, self.roots), (self._transposed, self._shift)]
        (left, left_term), (right, right_term) = sides if of_rows else sides[::-1]
        gram = np.empty((len(left_term), len(left_term)))
        cross = left @ right_term - (right_term @ right_term) / 2 * left_term
        before, after = np.column_stack([cross, left_term]), np.vstack([left_term, cross])

        def fill(stripe: slice) -> None:
            report(stripe.start / len(left_term))
            gram[stripe] = (left[stripe] @ right).toarray() - before[stripe] @ after

        map_chunks(fill, chunks(len(left_term), STRIPE // 4), self.threads)
        return gram


def gram_of_blocks(
    blocks: Iterable[Floats], n_blocks: int, size: int, threads: int, report: Report
) -> Floats:
    """Σ blockᵀ · block, for blocks of `size` columns."""
    gram, stripes = np.zeros((size, size)), chunks(size, STRIPE)

    def add(block: Floats, done: float, stripe: slice) -> None:
        report(done)
        gram[stripe, stripe.start :] += block[:, stripe].T @ block[:, stripe.start :]

    for number, block in enumerate(blocks):
        map_chunks(partial(add, block, number / n_blocks), stripes, threads)
    for stripe in stripes:
        report(1.0)
        gram[stripe.stop :, stripe] = gram[stripe, stripe.stop :].T
    return gram
