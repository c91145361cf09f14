"""Coordinate descent on a least-squares model with an L1 penalty and a free bias.

With about as many weights as rows, plain passes crawl. So they keep one order, and each starts
ahead of the last by Nesterov's momentum, which is dropped whenever the objective rises.
"""

import numpy as np
from scipy import sparse

cimport cython
from libc.math cimport copysign, fabs
from libc.stdint cimport int32_t, int64_t, uint64_t

from maxmargin.kernels.tiles cimport address, current_ops, mm_ops
from maxmargin.runtime.pool cimport ThreadPool
from maxmargin.solvers.passes cimport now, shuffle


@cython.final
cdef class LassoModel:
    """‖w‖₁ + linear·d + ½‖A·d + b·bias_column‖², where w = start + d and b is at its best.

    `columns` is Aᵀ, dense or CSR. `bias_column` has length 1, or is 0 if there is no b.
    """

    cdef const int64_t[::1] starts
    cdef const int32_t[::1] rows
    cdef object cells
    cdef const double* values
    cdef const double[::1] linear, start, sums, squares, zeros
    cdef double[::1] point, last  # each is w, then A·d, then −b
    cdef Py_ssize_t n_rows, n_columns
    cdef const mm_ops* ops  # NULL if the columns are sparse

    def __init__(self, columns, bias_column, linear, start):
        self.n_columns, self.n_rows = columns.shape
        if sparse.issparse(columns):
            self.starts = np.ascontiguousarray(columns.indptr, np.int64)
            self.rows = np.ascontiguousarray(columns.indices, np.int32)
            self.cells = np.ascontiguousarray(columns.data, np.float64)
            owners = np.arange(self.n_columns).repeat(np.diff(columns.indptr))
            squares = np.bincount(owners, self.cells * self.cells, self.n_columns)
        else:
            self.cells = np.ascontiguousarray(columns, np.float64)
            self.ops, self.zeros = current_ops(True), np.zeros(self.n_rows + 1)
            squares = np.einsum("ji,ji->j", columns, columns)
        self.values = <const double*>address(self.cells)
        self.sums = sums = columns @ bias_column
        self.squares = np.maximum(squares - sums * sums, 1e-12 * squares + 1e-300)
        self.linear, self.start = linear, start
        self.point = point = np.append(start, np.zeros(self.n_rows + 1))
        self.last = point.copy()

    def descend(self, double accuracy, int max_passes, double seconds, ThreadPool pool not None):
        """Returns the weights, once no step is off by more than `accuracy`."""
        cdef int32_t[::1] order = np.arange(self.n_columns, dtype=np.int32)
        cdef Py_ssize_t count = self.n_columns, n_used, streak = 0
        cdef double deadline = now() + seconds, best = 0, reached, worst
        cdef uint64_t state = 1
        with nogil:
            while max_passes and not pool.cancelled() and now() < deadline:
                max_passes -= 1
                if not streak:
                    shuffle(&order[0], count, &state)
                worst = self.make_pass(&order[0], count, &n_used)
                reached = self.objective()
                if streak > 1 and reached > best:
                    self.point[:] = self.last
                    streak = 0
                    continue
                best, streak = reached, streak + 1
                self.advance((streak - 1.0) / (streak + 2))
                if worst <= accuracy and count == self.n_columns:
                    break
                count = self.n_columns if worst <= accuracy else n_used
        return np.array(self.last[: self.n_columns])

    cdef double make_pass(
        self, int32_t* order, Py_ssize_t count, Py_ssize_t* n_used
    ) noexcept nogil:
        """Returns the worst violation. Columns that are at rest at 0 go behind the `n_used`."""
        cdef double* weights = &self.point[0]
        cdef double* change = weights + self.n_columns
        cdef double wanted, step, worst = 0, shift = change[self.n_rows]
        cdef Py_ssize_t place, j, kept = 0
        for place in range(count):
            j = order[place]
            wanted = self.linear[j] + self.dot(j, change) - shift * self.sums[j]
            wanted = weights[j] * self.squares[j] - wanted
            step = copysign(max(fabs(wanted) - 1, 0), wanted) / self.squares[j] - weights[j]
            if step:
                worst = max(worst, fabs(step) * self.squares[j])
                weights[j] += step
                shift += step * self.sums[j]
                self.add(j, change, step)
            if weights[j] or self.last[j]:
                order[place], order[kept] = order[kept], j
                kept += 1
        change[self.n_rows], n_used[0] = shift, kept
        return worst

    cdef double objective(self) noexcept nogil:
        """It is counted from the start, term by term, so that rounding does not hide a gain."""
        cdef const double* weights = &self.point[0]
        cdef const double* change = weights + self.n_columns
        cdef double total = -change[self.n_rows] ** 2 / 2
        cdef Py_ssize_t at
        for at in range(self.n_columns):
            total += (
                fabs(weights[at]) - fabs(self.start[at])
                + self.linear[at] * (weights[at] - self.start[at])
            )
        for at in range(self.n_rows):
            total += change[at] * change[at] / 2
        return total

    cdef void advance(self, double momentum) noexcept nogil:
        cdef double* point = &self.point[0]
        cdef double* last = &self.last[0]
        cdef Py_ssize_t at
        for at in range(self.point.shape[0]):
            last[at], point[at] = point[at], point[at] + momentum * (point[at] - last[at])

    cdef inline double dot(self, Py_ssize_t j, const double* vector) noexcept nogil:
        cdef const double* column
        cdef double total = 0
        cdef int64_t at
        if self.ops:
            column = self.values + j * self.n_rows
            return self.ops.row_dot(column, &self.zeros[0], vector, self.n_rows, column)
        for at in range(self.starts[j], self.starts[j + 1]):
            total += vector[self.rows[at]] * self.values[at]
        return total

    cdef inline void add(self, Py_ssize_t j, double* vector, double factor) noexcept nogil:
        cdef int64_t at
        if self.ops:
            self.ops.row_add(
                self.values + j * self.n_rows, &self.zeros[0], vector, self.n_rows, factor
            )
        else:
            for at in range(self.starts[j], self.starts[j + 1]):
                vector[self.rows[at]] += factor * self.values[at]
