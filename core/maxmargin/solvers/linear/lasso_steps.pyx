"""Coordinate descent on a weighted least-squares model with an L1 penalty and a free bias."""

import numpy as np

from libc.math cimport copysign, fabs, fmax
from libc.stdint cimport int32_t, int64_t, uint64_t

from maxmargin.runtime.pool cimport ThreadPool
from maxmargin.solvers.passes cimport now, shuffle


def descend(
    columns, const double[::1] curvatures, double total, double[::1] slopes, double[::1] weights,
    double accuracy, int max_passes, double seconds, ThreadPool pool not None,
):
    """Minimise ‖w‖₁ + Σ slope·d + ½ Σ curvature·d², where d is the change in the rows' values.

    `columns` is CSC. The slopes add up to 0 and keep doing so, since the bias follows each step as
    if the column were centred. Updates `weights`, until no step is off by more than `accuracy`.
    `total` is the bias's curvature, which is infinite if there is none.
    """
    cdef const int64_t[::1] starts = np.ascontiguousarray(columns.indptr, np.int64)
    cdef const int32_t[::1] rows = np.ascontiguousarray(columns.indices, np.int32)
    cdef const double[::1] values = np.ascontiguousarray(columns.data, np.float64)
    cdef Py_ssize_t n_columns = weights.shape[0], place, j, kept, count = n_columns
    cdef int32_t[::1] order = np.arange(n_columns, dtype=np.int32)
    cdef double[::1] sums = np.zeros(n_columns), squares = np.zeros(n_columns)
    cdef double deadline = now() + seconds
    cdef double bias = 0, gradient, wanted, step, worst
    cdef uint64_t state = 1
    cdef int64_t at
    with nogil:
        for j in range(n_columns):
            for at in range(starts[j], starts[j + 1]):
                sums[j] += curvatures[rows[at]] * values[at]
                squares[j] += curvatures[rows[at]] * values[at] * values[at]
            squares[j] = fmax(squares[j] - sums[j] * sums[j] / total, 1e-12 * squares[j] + 1e-300)
        while max_passes and not pool.cancelled() and now() < deadline:
            max_passes -= 1
            shuffle(&order[0], count, &state)
            worst, kept = 0, 0
            for place in range(count):
                j = order[place]
                gradient = bias * sums[j]
                for at in range(starts[j], starts[j + 1]):
                    gradient += slopes[rows[at]] * values[at]
                wanted = weights[j] * squares[j] - gradient
                step = copysign(fmax(fabs(wanted) - 1, 0), wanted) / squares[j] - weights[j]
                if step:
                    worst = fmax(worst, fabs(step) * squares[j])
                    weights[j] += step
                    bias -= step * sums[j] / total
                    for at in range(starts[j], starts[j + 1]):
                        slopes[rows[at]] += step * curvatures[rows[at]] * values[at]
                if weights[j]:  # the others wait until these have settled
                    order[place], order[kept] = order[kept], j
                    kept += 1
            if worst <= accuracy and count == n_columns:
                break
            count = n_columns if worst <= accuracy else kept
