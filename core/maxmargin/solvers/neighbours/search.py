"""Exact nearest neighbours under an lᵖ distance, by a pass over all rows in tiles.

For p = 2 a matrix product screens each tile. It gives only a lower bound on each distance, with
its rounding allowed for, and every pair that the bound cannot rule out is measured from its true
differences in float64. So the screen's precision decides the speed, and never the answer.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from maxmargin.data.matrices import Floats, Indices, Matrix, is_sparse, row_blocks, to_dense
from maxmargin.linalg.centred import sample_mean
from maxmargin.runtime.blas import serial_blas
from maxmargin.runtime.chunks import chunk_length, chunks
from maxmargin.solvers.neighbours.heaps import NeighbourHeaps

SPARSE_BELOW_DENSITY = 0.1
TILE_ROWS = 1024
TILE_QUERIES = 256
# Costs are times, in float64 multiply-adds of a matrix product. An entry's goes by sparsity and p.
PAIR_COST = 30
ENTRY_COSTS: dict[bool, dict[float, float]] = {False: {1: 12, 2: 0.4}, True: {1: 60, 2: 6}}
POWER_COST = 100


class NeighbourSearch:
    def __init__(self, x: Matrix, p: float) -> None:
        self._p = p
        self._sparse = is_sparse(x) and x.nnz < SPARSE_BELOW_DENSITY * x.shape[0] * x.shape[1]
        x = x if self._sparse else np.ascontiguousarray(to_dense(x))
        self._tiles = [(part, x[part]) for part in chunks(x.shape[0], TILE_ROWS)]
        self._screen = _Screen(x) if p == 2 else None
        self._entries = 2 * x.nnz / x.shape[0] if self._sparse else x.shape[1]
        entry_cost = ENTRY_COSTS[self._sparse].get(p, POWER_COST)
        self.row_cost = float(x.shape[0] * (PAIR_COST + entry_cost * self._entries))

    def batch_size(self, count: int) -> int:
        """How many queries `nearest` should be given at a time."""
        # Without a screen all the queries meet each row in turn, so they must stay in cache.
        in_memory = chunk_length(cells=self._entries, in_cache=not self._screen)
        return min(TILE_QUERIES, in_memory, chunk_length(cells=count))

    def nearest(self, queries: Matrix, count: int) -> tuple[Floats, Indices]:
        """The distances and numbers of each query's `count` nearest rows, in order."""
        if self._sparse:
            queries = sparse.csr_array(queries, dtype=np.float64)
        else:
            queries = np.ascontiguousarray(to_dense(queries), dtype=np.float64)
        screen, terms, unit = self._screen, np.zeros(queries.shape[0]), 1.0
        if screen:
            scaled, terms = screen.embed(queries)
            across, unit = (-2 * scaled).T, screen.unit
            across = across.tocsr() if self._sparse else across
        heaps = NeighbourHeaps(count, self._p, terms, unit)
        offer = heaps.offer_sparse if self._sparse else heaps.offer_dense
        with serial_blas():
            for part, tile in self._tiles:
                bounds = to_dense(screen.rows[part] @ across) if screen else None
                offer(queries, tile, part.start, bounds, screen.terms[part] if screen else None)
        return heaps.nearest_first()


class _Screen:
    """Rows in units of their largest entry; dense ones also centred, and in float32."""

    def __init__(self, x: Matrix) -> None:
        self._sparse = is_sparse(x)
        if self._sparse:
            largest, precision = np.abs(x.data).max(initial=0), 2.0**-52
        else:
            self._centre = sample_mean(x)
            with np.errstate(over="ignore"):
                largest = np.maximum(x.max(axis=0) - self._centre, self._centre - x.min(axis=0))
            largest, precision = largest.max(), 2.0**-23
        self.unit = math.ldexp(1, math.frexp(min(max(largest, 1e-300), 1e300))[1])
        # A dot product of n terms errs by at most n·ε/2 of ‖a‖·‖b‖, in any order of summing.
        self._trusted = 1 - (x.shape[1] + 8) * precision
        if self._sparse:
            self.rows, self.terms = self.embed(x)
            return
        self.rows, self.terms = np.empty(x.shape, np.float32), np.empty(len(x))
        for part in row_blocks(x):
            self.rows[part], self.terms[part] = self.embed(x[part])

    def embed(self, x: Matrix) -> tuple[Matrix, Floats]:
        """The rows, and their terms: ‖a − b‖² ≥ term(a) + term(b) − 2·a·b, as that is rounded."""
        with np.errstate(over="ignore", invalid="ignore"):
            scaled = (x if self._sparse else x - self._centre) * (1 / self.unit)
            norms: NDArray[Any] = (scaled * scaled).sum(axis=1)
        # A row too far out to screen gets a term that rules nothing out.
        usable = norms < 1e30
        terms = np.where(usable, norms * self._trusted - 1e-30, -np.inf)
        if self._sparse:
            scaled.data[~np.repeat(usable, np.diff(scaled.indptr))] = 0
            return scaled, terms
        scaled[~usable] = 0
        return scaled.astype(np.float32), terms
