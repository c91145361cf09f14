"""A data set laid out for one kernel: dense or sparse, centred, with its costs and its limits."""

import functools
import sys
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import Floats, Indices, Matrix, column_moments, is_sparse, to_dense
from maxmargin.errors import KernelOverflowError
from maxmargin.kernels.families import Kernel
from maxmargin.kernels.grid import Grid, find_grid
from maxmargin.kernels.sources.fused import FusedSource
from maxmargin.kernels.sources.gram import Gram, gram_bytes
from maxmargin.kernels.sources.recomputed import KernelSource, LinearSource
from maxmargin.kernels.sources.row_cache import CachedSource
from maxmargin.kernels.tiles import DOT_PRODUCT_KINDS, KernelOps, Rows, level_gain
from maxmargin.linalg.centred import far_means, sample_mean, sample_rows, subtract_from_sparse
from maxmargin.runtime.pool import ThreadPool
from maxmargin.runtime.thread_memory import ThreadMemory
from maxmargin.runtime.threads import IN_CALLER

SPARSE_BELOW_DENSITY = 0.25
LEVELS_FROM_DENSITY = 0.12
SPARSE_FROM_FEATURES = 32
# Costs are in dense multiply-adds for each kernel value.
FINISH_COST = 12
SPARSE_ENTRY_COST = 2
CACHE_FROM_COST = 100
LINEAR_ROWS_PER_COST = 4  # with more, updates through w beat stored values
MAX_KERNEL_VALUE = 1e100  # leaves room to square a gradient
MAX_FLOAT32_VALUE = 1e12
EXACT_DISTANCES_FROM = 1e6  # as γ·‖x‖²: from here, the expanded distance loses 1e-10 of a value
MAX_AT_ONCE = 64  # problems; further threads assist
COPY_SHARE = 0.5  # of the memory that a Gram leaves, for a packed copy of long rows
MAX_HELD_ROWS = 1500
SET_UP_COST = 1.5e6  # of a problem in the general solver
MIN_ROOM_BYTES = 8 << 20  # for a packed copy of short rows


class KernelSpace:
    def __init__(self, x: Matrix, kernel: Kernel) -> None:
        self.kernel = kernel
        grid = _grid_for(x, kernel)
        self.sparse = _suits_sparse_layout(x, grid)
        x = _as_csr(x) if self.sparse else to_dense(x)
        may_centre = kernel.of_distance or kernel.is_linear  # only the intercept then notices
        with np.errstate(over="ignore", invalid="ignore"):
            self.centre = _centre(x) if may_centre else np.zeros(x.shape[1])
        self._grid = None if self.sparse else grid
        if self._grid and may_centre:
            self.centre = self._grid.snapped(self.centre).astype(x.dtype).astype(np.float64)
        self._centre_levels = self._grid and self._grid.nearest(self.centre)
        self._is_centred = bool(self.centre.any())
        with np.errstate(over="ignore"):
            self._centre_fits_float32 = bool((self.centre.astype(np.float32) == self.centre).all())
        self.rows = self.embed(x)
        self._levelled = functools.cache(
            functools.partial(_levelled, self._grid, self._centre_levels, self.rows)
        )
        self.largest_norm = self.rows.largest_norm
        self.largest_value = self.check_range(self.rows)
        entries = SPARSE_ENTRY_COST * x.nnz / x.shape[0] if self.sparse else x.shape[1]
        self.value_cost = float(entries + FINISH_COST)
        self.gram: Gram | None = None
        self.matrix: Floats | None = None  # of all kernel values, if the rows are few
        self.at_once: int | None = None  # the most problems at a time
        self._problem_bytes = sys.maxsize  # for each of them
        self._memory = ThreadMemory()

    def embed(self, x: Matrix) -> Rows:
        """Rows in this space's layout, relative to its centre."""
        absolute = self.kernel.name not in DOT_PRODUCT_KINDS
        if not self.sparse:
            x = to_dense(x) if self._centre_fits_float32 else np.asarray(to_dense(x), np.float64)
            return Rows(x, self.centre, absolute)
        if not self._is_centred:
            return Rows(x.tocsr() if is_sparse(x) else _compressed(x), None, absolute)
        return Rows(self.centred(x), None, absolute)

    def with_levels(self, queries: Rows) -> Rows | None:
        """The queries with their levels. None unless they and the space's rows are on its grid."""
        return self._levelled() and _levelled(self._grid, self._centre_levels, queries)

    def part(self, x: Matrix, rows: slice) -> Rows:
        """Some of the rows `x` that the space was made of."""
        return self.embed(x[rows])

    def centred(self, x: Matrix) -> Matrix:
        if not self.sparse:
            return to_dense(x) - self.centre
        x = _as_csr(x)
        if self._is_centred:
            x = subtract_from_sparse(x, self.centre)
            x.sort_indices()
        return x

    def check_range(self, rows: Rows) -> float:
        """A bound on the kernel's values for these rows. Raises if they could overflow."""
        norm = rows.largest_norm
        largest = self.kernel.largest_value(norm)
        if not (largest < MAX_KERNEL_VALUE and norm * max(1, self.kernel.gamma) < 1e300):
            raise KernelOverflowError(
                f"The {self.kernel.name} kernel overflows on a row of length {norm**0.5:.3g}: "
                "scale the data, or lower gamma or the degree."
            )
        return largest

    def float32_error(self, rows: Rows | None = None) -> float:
        """About how far float32 would miss a kernel value of a typical row."""
        rows = rows or self.rows
        kernel, norm = self.kernel, max(self.largest_norm, rows.largest_norm)
        extremes = (norm, kernel.largest_value(norm), kernel.gamma)
        if kernel.is_linear or max(extremes) > MAX_FLOAT32_VALUE:
            return np.inf
        is_too_short = min(self.rows.smallest_norm, rows.smallest_norm) < kernel.min_float32_norm
        if is_too_short or self.needs_exact_distances(rows):
            return np.inf
        return 6e-8 * kernel.rounding(rows.mean_norm)

    def kernel_ops(
        self, *, in_double: bool, queries: Rows | None = None, in_levels: bool = True
    ) -> KernelOps:
        """With `in_levels`, float32 values come from the rows' levels if they have any."""
        if in_levels and not in_double and (rows := self._levelled()):
            cost = FINISH_COST + (self.value_cost - FINISH_COST) / level_gain()
            return KernelOps(self.kernel, rows, cost, False, False)
        exact = in_double and self.needs_exact_distances(queries)
        return KernelOps(self.kernel, self.rows, self.value_cost, in_double, exact)

    def needs_double(self, largest_step: float, tol: float) -> bool:
        """Whether float32 would blur a gradient that must be known to within `tol`."""
        return not self.float32_error() * max(1, largest_step) < tol / 10

    def hold_all_values(self, n_problems: int, pool: ThreadPool) -> bool:
        """Computes the `matrix`, if that takes less than the problems' set-up otherwise would."""
        n_rows = len(self.rows.norms)
        if n_rows > MAX_HELD_ROWS or n_rows**2 * self.value_cost > SET_UP_COST * (4 + n_problems):
            return False
        matrix = self.source(pool, np.arange(n_rows), in_double=True).matrix(np.arange(n_rows))
        # Float32 has 0 for these, so a tie between far classes stays one, as it does in LIBSVM.
        matrix[abs(matrix) < np.finfo(np.float32).tiny * matrix.diagonal().max()] = 0
        self.matrix, self.at_once = matrix, IN_CALLER
        return True

    def share_values(
        self, groups: Indices, memory_bytes: int, *, in_double: bool, keep_all: bool = False
    ) -> None:
        """Let the problems to come share a `Gram`, if that pays and the memory holds it."""
        if self.sparse or self.value_cost < CACHE_FROM_COST:
            return
        n_rows = np.sort(np.bincount(groups))[-2:].sum()  # in the largest problem
        if self.kernel.is_linear and n_rows > LINEAR_ROWS_PER_COST * self.value_cost:
            return
        kernel_ops = self.kernel_ops(in_double=in_double)
        spare = memory_bytes - gram_bytes(groups, kernel_ops.item_size, None if keep_all else 1)
        copy_bytes = int(len(groups) * kernel_ops.item_size * kernel_ops.value_cost)
        if spare >= 0:
            copy_bytes *= copy_bytes <= COPY_SHARE * spare
            self.gram = Gram(kernel_ops, groups, None if keep_all else self._memory, copy_bytes)

    def share_memory(
        self, n_problems: int, n_rows: int, memory_bytes: int, *, in_double: bool
    ) -> None:
        """Decide how many problems, of up to `n_rows`, the memory holds at once.

        The threads have no say, since the size of a cache shows in the last digits of a result.
        """
        if self.gram:
            memory_bytes, needed = memory_bytes - self.gram.kept_bytes, self.gram.pair_bytes
        elif self.kernel.is_linear or self.value_cost < CACHE_FROM_COST:
            needed = int(8 * n_rows * self.value_cost)  # for a packed copy of the rows
        else:
            needed = n_rows**2 * (8 if in_double else 4)
        self.at_once = max(1, min(n_problems, MAX_AT_ONCE, memory_bytes // max(1, needed)))
        self._problem_bytes = memory_bytes // self.at_once

    def source(
        self, pool: ThreadPool, members: Indices, *, in_double: bool, memory_bytes: int = 0
    ) -> KernelSource:
        """The fastest source for a problem on these rows. A thread has one cache at a time."""
        kernel_ops = self.kernel_ops(in_double=in_double)
        if memory_bytes and self.gram and self.gram.item_size >= kernel_ops.item_size:
            return self.gram.source(pool, members)
        if self.kernel.is_linear:
            return LinearSource(kernel_ops, pool)
        room = min(memory_bytes, self._problem_bytes)
        if self.value_cost < CACHE_FROM_COST or not memory_bytes:
            return FusedSource(kernel_ops, pool, max(room, MIN_ROOM_BYTES))
        members = np.unique(members)
        size = max(1, min(room, len(members) ** 2 * kernel_ops.item_size))
        return CachedSource(kernel_ops, pool, members, self._memory.take(size))

    def needs_exact_distances(self, queries: Rows | None = None) -> bool:
        norm = max(self.largest_norm, 0.0 if queries is None else queries.largest_norm)
        return self.kernel.exponent(norm) > EXACT_DISTANCES_FROM


class _Compressed(NamedTuple):
    """The parts of a CSR array, whose own constructor takes longer than a small prediction."""

    data: Floats
    indices: Indices
    indptr: Indices
    shape: tuple[int, int]


def _compressed(x: Matrix) -> _Compressed:
    cells = (x != 0).ravel().nonzero()[0]
    starts = cells.searchsorted(np.arange(0, x.size + 1, x.shape[1]))
    return _Compressed(x.take(cells), cells % x.shape[1], starts, x.shape)


def _as_csr(x: Matrix) -> Matrix:
    return sparse.csr_array(x if is_sparse(x) else _compressed(x)[:3], x.shape, np.float64)


def has_costly_values(x: Matrix) -> bool:
    entries = SPARSE_ENTRY_COST * x.nnz / x.shape[0] if is_sparse(x) else x.shape[1]
    return bool(entries + FINISH_COST >= CACHE_FROM_COST)


def _grid_for(x: Matrix, kernel: Kernel) -> Grid | None:
    if kernel.is_linear or kernel.name not in DOT_PRODUCT_KINDS or not (grid := find_grid(x)):
        return None
    has_centre = kernel.of_distance or grid.holds(np.zeros(1))  # the centre must be on the grid
    return grid if has_centre else None


def _levelled(grid: Grid | None, centre: Any, rows: Rows) -> Rows | None:
    return grid and rows.on_grid(*grid, centre)


def _suits_sparse_layout(x: Matrix, grid: Grid | None) -> bool:
    if x.shape[1] < SPARSE_FROM_FEATURES:
        return False
    sample = x if is_sparse(x) else sample_rows(x)
    n_entries = (x.nnz if is_sparse(x) else np.count_nonzero(sample)) / sample.shape[0]
    gains_from_levels = grid and SPARSE_ENTRY_COST * n_entries + FINISH_COST >= CACHE_FROM_COST
    density = LEVELS_FROM_DENSITY if gains_from_levels else SPARSE_BELOW_DENSITY
    return bool(n_entries < x.shape[1] * density)


def _centre(x: Matrix) -> Floats:
    if is_sparse(x):
        return far_means(*column_moments(x, np.ones(x.shape[0])))
    return sample_mean(x).astype(x.dtype).astype(np.float64)
