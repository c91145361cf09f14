"""Pivoted Cholesky factorisation of a Gram matrix that may be singular: K ≈ UᵀU."""

import math
import time
from collections.abc import Callable

import numpy as np
from scipy import linalg

from maxmargin.data.matrices import Floats, Indices
from maxmargin.linalg.centred import Report, gram_of_blocks
from maxmargin.runtime.chunks import chunks
from maxmargin.runtime.threads import map_chunks

PANEL = 256  # pivots in a block
TILE = 1024  # columns of a block in one task
DEPENDENT_BELOW = 1e-11  # the share of a squared norm that the pivots leave unexplained
WEAKEST_PIVOT = 0.01  # as a share of the best on offer, which bounds the growth of errors


class PivotedCholesky:
    """U grows by a row for each pivot that the caller adds, so K need never be whole.

    `upper` is the room for U, and `residual` is the diagonal of K − UᵀU.
    """

    def __init__(self, diagonal: Floats, upper: Floats) -> None:
        self.residual, self.upper, self.rank = diagonal.copy(), upper, 0

    def add(self, pivot: int, row: Floats) -> None:
        """`row` is the pivot's row of K."""
        above = self.upper[: self.rank]
        self.upper[self.rank] = (row - above[:, pivot] @ above) / np.sqrt(self.residual[pivot])
        self.residual -= self.upper[self.rank] ** 2
        self.residual[pivot] = 0
        self.rank += 1

    def select(self, offered: Indices, corner: Floats, floor: float) -> tuple[Indices, Floats]:
        """Greedy pivots with residuals above `floor`, and their triangle of U, for `add_block`.

        `corner` is K among the offered rows.
        """
        above = self.upper[: self.rank, offered]
        corner = corner - above.T @ above
        self.residual[offered] = corner.diagonal()
        if corner.diagonal().max() <= floor:  # LAPACK would take one all the same
            return offered[:0], corner[:0, :0]
        corner, order, count, _ = linalg.lapack.dpstrf(corner, tol=floor)
        return offered[order[:count] - 1], np.triu(corner[:count, :count])

    def add_block(
        self,
        pivots: Indices,
        triangle: Floats,
        entries: Callable[[slice], Floats],
        threads: int,
        start: int = 0,
    ) -> None:
        """`entries` gives the pivots' rows of K in a chunk of the columns from `start` on."""
        upper, top, end = self.upper, self.rank, self.rank + len(pivots)
        above = np.ascontiguousarray(upper[:top, pivots].T)
        inverse = np.linalg.inv(triangle).T  # a product is faster than a triangular solve

        def eliminate(part: slice) -> None:
            rows = upper[top:end, part] = inverse @ (entries(part) - above @ upper[:top, part])
            self.residual[part] -= np.square(rows).sum(axis=0)

        map_chunks(eliminate, chunks(upper.shape[1], TILE, start), threads)
        upper[top:end, pivots], self.residual[pivots], self.rank = triangle, 0, end


class DenseCholesky(PivotedCholesky):
    """Factors a whole `gram` in place, with its rows and columns moved into `order`.

    A row is dependent once its residual is below `floor` times its entry of `sizes`. Past the
    deadline the pivots found so far must do, and `cut_short` is true.
    """

    def __init__(
        self,
        gram: Floats,
        sizes: Floats,
        threads: int,
        report: Report,
        floor: float = DEPENDENT_BELOW,
        deadline: float = math.inf,
    ) -> None:
        self._scales, self._threads, n = np.sqrt(sizes), threads, len(gram)
        for stripe in chunks(n, PANEL):
            report(0.0)
            gram[stripe] *= np.outer(1 / self._scales[stripe], 1 / self._scales)
        super().__init__(gram.diagonal(), gram)
        self.order, self.cut_short = np.arange(n), False
        while self.residual.max() > floor:
            if self.rank and time.monotonic() > deadline:
                self.cut_short = True
                break
            self._add_panel(floor, report)
        gram[self.rank :] = 0  # an identity below the rank makes the triangle invertible
        np.fill_diagonal(gram[self.rank :, self.rank :], 1)

    def _add_panel(self, floor: float, report: Report) -> None:
        upper, top = self.upper, self.rank
        report(top / len(upper))
        offered = top + np.argsort(-self.residual[top:], kind="stable")[:PANEL]
        floor = max(floor, WEAKEST_PIVOT * self.residual[offered[0]])
        pivots, triangle = self.select(offered, upper[np.ix_(offered, offered)], floor)
        end = top + len(pivots)

        def entries(part: slice) -> Floats:
            report(top / len(upper))
            return upper[top:end, part]

        if len(pivots):
            self._bring_forward(pivots)
            self.add_block(np.arange(top, end), triangle, entries, self._threads, start=end)

    def _bring_forward(self, chosen: Indices) -> None:
        front = np.arange(self.rank, self.rank + len(chosen))
        to = np.concatenate([front, np.setdiff1d(chosen, front)])
        source = np.concatenate([chosen, np.setdiff1d(front, chosen)])
        for array in (self.upper, self.upper.T, self.order, self.residual):
            array[to] = array[source]

    def solve(self, right: Floats) -> Floats:
        """One solution, for a right-hand side in the matrix's range."""
        scaled = (right / self._scales[:, None])[self.order]
        half = linalg.solve_triangular(self.upper, scaled, trans="T", check_finite=False)
        half[self.rank :] = 0
        return self._substitute_back(half)

    def null_vectors(self, report: Report) -> Floats:
        n = len(self.upper)

        def null_chunk(part: slice) -> Floats:
            report(1.0)
            return self._substitute_back(np.eye(n, part.stop - part.start, -part.start))

        parts = map_chunks(null_chunk, chunks(n, PANEL // 8, start=self.rank), self._threads)
        return np.hstack([np.empty((n, 0)), *parts])

    def _substitute_back(self, half: Floats) -> Floats:
        solution = np.empty_like(half)
        solution[self.order] = linalg.solve_triangular(self.upper, half, check_finite=False)
        return solution / self._scales[:, None]


class PseudoInverse:
    """The least-norm solutions with a Gram matrix, which is overwritten by its `DenseCholesky`."""

    def __init__(self, gram: Floats, sizes: Floats, threads: int, report: Report) -> None:
        self._factor = DenseCholesky(gram, sizes, threads, report)
        null = self._null = self._factor.null_vectors(report)
        self._null_factor = None
        if null.size:

            def finishing(_: float) -> None:
                report(1.0)

            blocks = [null[rows] for rows in chunks(len(null), TILE)]
            overlaps = gram_of_blocks(blocks, len(blocks), null.shape[1], threads, finishing)
            self._null_factor = DenseCholesky(overlaps, overlaps.diagonal(), threads, finishing)

    def in_range(self, vectors: Floats) -> Floats:
        """The vectors, less their parts in the null space."""
        if self._null_factor is not None:
            for _ in range(2):  # the second pass removes what rounding left of the first
                vectors = vectors - self._null @ self._null_factor.solve(self._null.T @ vectors)
        return vectors

    def __call__(self, right: Floats) -> Floats:
        return self.in_range(self._factor.solve(self.in_range(right)))
