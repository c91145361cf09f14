"""Products with some rows' Nyström features, which are computed anew each time and never held."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.kernels.expansion import KernelExpansion
from maxmargin.kernels.nystrom import NystromMap
from maxmargin.linalg.centred import gram_of_blocks
from maxmargin.monitor import Monitor
from maxmargin.runtime.blas import serial_blas
from maxmargin.runtime.chunks import chunk_length, chunks, row_chunks


@dataclass(frozen=True)
class StreamedFeatures:
    """Φ has a row for each of `rows`, which are places in `x`."""

    nystrom: NystromMap
    x: Matrix
    rows: Indices
    threads: int
    monitor: Monitor

    def take(self, places: Indices) -> Self:
        return replace(self, rows=self.rows[places])

    def _chunks(self, n_rows: int) -> list[slice]:
        cost = self.nystrom.landmarks.shape[0] * self.nystrom.space.value_cost
        return row_chunks(n_rows, cells=self.x.size / self.x.shape[0], cost=cost)

    def _sums(self, terms: Matrix, weights: Floats) -> Callable[[Matrix], Floats]:
        expansion = KernelExpansion(
            self.nystrom.kernel, terms, sparse.csr_array(weights[None]), max_error=0
        )

        def at(x: Matrix) -> Floats:
            self.monitor.raise_if_cancelled()
            return expansion(x, self.threads)[:, 0]

        return at

    def matvec(self, weights: Floats) -> Floats:
        """Φ · weights"""
        at = self._sums(self.nystrom.landmarks, self.nystrom.fold(weights))
        return np.concatenate(
            [at(self.x[self.rows[part]]) for part in self._chunks(len(self.rows))]
        )

    def rmatvec(self, factors: Floats) -> Floats:
        """Φᵀ · factors, at the cost of the rows whose factor is not 0."""
        landmarks, places = self.nystrom.landmarks, np.flatnonzero(factors)
        sums = np.zeros(landmarks.shape[0])
        for part in self._chunks(len(places)):
            sums += self._sums(self.x[self.rows[places[part]]], factors[places[part]])(landmarks)
        with serial_blas():
            return sums @ self.nystrom.whitener

    def gram(self, weights: Floats) -> Floats:
        """Σ weight · φφᵀ over the rows, where φ is a row's features and then a 1."""
        size = self.nystrom.n_components + 1
        parts = chunks(len(self.rows), chunk_length(cells=size))

        def block(part: slice) -> Floats:
            x = self.x[self.rows[part]]
            features = self.nystrom.features(x, self.threads, self.monitor)
            roots = np.sqrt(weights[part, None])
            return np.column_stack([features, np.ones(len(features))]) * roots

        def check(_: float) -> None:
            self.monitor.raise_if_cancelled()

        return gram_of_blocks(map(block, parts), len(parts), size, self.threads, check)
