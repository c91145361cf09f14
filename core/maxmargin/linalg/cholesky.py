"""Solves with a Gram matrix that may be singular, by a pivoted Cholesky factorisation.

LAPACK's own would be one call that can take a minute, so this one goes a panel at a time.
"""

import numpy as np
from scipy import linalg

from maxmargin.data.matrices import Floats, Indices
from maxmargin.linalg.centred import Watch, gram_of_blocks
from maxmargin.runtime.chunks import chunks
from maxmargin.runtime.threads import map_chunks

PANEL = 256
STRETCH = 1024
DEPENDENT_BELOW = 1e-11  # the share of a squared norm that the pivots leave unexplained
WEAKEST_PIVOT = 0.01  # as a share of the best on offer, which bounds the growth of errors


class Cholesky:
    """Overwrites `gram`. `sizes` holds the squared norms against which dependence is judged."""

    def __init__(self, gram: Floats, sizes: Floats, threads: int, watch: Watch) -> None:
        self._scales, self._threads = np.sqrt(sizes), threads
        n = len(gram)
        for stripe in chunks(n, PANEL):
            watch(0.0)
            gram[stripe] *= np.outer(1 / self._scales[stripe], 1 / self._scales)
        self._upper, self._order, self.rank = gram, np.arange(n), 0
        unexplained = gram.diagonal().copy()
        while self.rank < n and unexplained[self.rank :].max() > DEPENDENT_BELOW:
            self._add_panel(unexplained, watch)
        gram[self.rank :] = 0  # an identity below the rank makes the triangle invertible
        np.fill_diagonal(gram[self.rank :, self.rank :], 1)

    def _add_panel(self, unexplained: Floats, watch: Watch) -> None:
        upper, top = self._upper, self.rank
        watch(top / len(upper))
        offered = top + np.argsort(-unexplained[top:], kind="stable")[:PANEL]
        above = upper[:top, offered]
        corner = upper[np.ix_(offered, offered)] - above.T @ above
        least = max(DEPENDENT_BELOW, WEAKEST_PIVOT * unexplained[offered[0]])
        unexplained[offered] = corner.diagonal()
        if corner.diagonal().max() <= least:
            return
        corner, pivots, count, _ = linalg.lapack.dpstrf(corner, tol=least)
        taken, end = pivots[:count] - 1, top + count
        self._bring_forward(offered[taken], unexplained)
        corner = upper[top:end, top:end] = np.triu(corner[:count, :count])
        above = np.ascontiguousarray(above[:, taken].T)

        def eliminate(part: slice) -> None:
            watch(top / len(upper))
            rest = upper[top:end, part] - above @ upper[:top, part]
            rows = linalg.solve_triangular(corner, rest, trans="T", check_finite=False)
            upper[top:end, part] = rows
            unexplained[part] -= np.square(rows).sum(axis=0)

        map_chunks(eliminate, chunks(len(upper), STRETCH, start=end), self._threads)
        self.rank = end

    def _bring_forward(self, chosen: Indices, unexplained: Floats) -> None:
        front = np.arange(self.rank, self.rank + len(chosen))
        to = np.concatenate([front, np.setdiff1d(chosen, front)])
        source = np.concatenate([chosen, np.setdiff1d(front, chosen)])
        for array in (self._upper, self._upper.T, self._order, unexplained):
            array[to] = array[source]

    def solve(self, right: Floats) -> Floats:
        """One solution, for a right-hand side in the matrix's range."""
        scaled = (right / self._scales[:, None])[self._order]
        half = linalg.solve_triangular(self._upper, scaled, trans="T", check_finite=False)
        half[self.rank :] = 0
        return self._substitute_back(half)

    def null_vectors(self, watch: Watch) -> Floats:
        n = len(self._upper)

        def some(part: slice) -> Floats:
            watch(1.0)
            return self._substitute_back(np.eye(n, part.stop - part.start, -part.start))

        parts = map_chunks(some, chunks(n, PANEL // 8, start=self.rank), self._threads)
        return np.hstack([np.empty((n, 0)), *parts])

    def _substitute_back(self, half: Floats) -> Floats:
        solution = np.empty_like(half)
        solution[self._order] = linalg.solve_triangular(self._upper, half, check_finite=False)
        return solution / self._scales[:, None]


class PseudoInverse:
    """Takes what `Cholesky` takes."""

    def __init__(self, gram: Floats, sizes: Floats, threads: int, watch: Watch) -> None:
        self._factor = Cholesky(gram, sizes, threads, watch)
        null = self._null = self._factor.null_vectors(watch)
        self._null_factor = None
        if null.size:

            def finishing(_: float) -> None:
                watch(1.0)

            blocks = [null[rows] for rows in chunks(len(null), STRETCH)]
            overlaps = gram_of_blocks(blocks, len(blocks), null.shape[1], threads, finishing)
            self._null_factor = Cholesky(overlaps, overlaps.diagonal(), threads, finishing)

    def in_range(self, vectors: Floats) -> Floats:
        """The vectors, less their parts in the null space."""
        if self._null_factor is not None:
            for _ in range(2):  # the second pass removes what rounding left of the first
                vectors = vectors - self._null @ self._null_factor.solve(self._null.T @ vectors)
        return vectors

    def __call__(self, right: Floats) -> Floats:
        return self.in_range(self._factor.solve(self.in_range(right)))
