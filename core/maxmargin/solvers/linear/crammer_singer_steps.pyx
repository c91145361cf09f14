"""The steps of `crammer_singer.py`: each solves for all of one row's β at once."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t

from maxmargin.runtime.pool cimport ThreadPool
from maxmargin.solvers.linear.design cimport Design, add, dot
from maxmargin.solvers.passes cimport shuffle


def run_passes(
    Design design not None, const int32_t[::1] codes, const double[::1] costs, double[:, ::1] beta,
    double[:, ::1] vectors, int32_t[::1] active, int n_passes, uint64_t random_state,
    ThreadPool pool not None,
):
    cdef const double[::1] norms = design.norms
    cdef double[::1] room = np.empty(beta.shape[1])
    cdef Py_ssize_t at, row, k, label, n_classes = beta.shape[1]
    cdef double gradient, level, best
    design.check(vectors)
    with nogil:
        for _ in range(n_passes if active.shape[0] else 0):
            shuffle(&active[0], active.shape[0], &random_state)
            for at in range(active.shape[0]):
                row, label = active[at], codes[active[at]]
                if pool.cancelled():
                    break
                # How far below its cap each β would go, were there no constraint.
                for k in range(n_classes):
                    gradient = dot(&design.view, row, &vectors[k, 0], row) + (k != label)
                    room[k] = (k == label) * costs[row] - beta[row, k] + gradient / norms[row]
                level = simplex_level(&room[0], n_classes, costs[row])
                for k in range(n_classes):
                    best = (k == label) * costs[row] - max(room[k] - level, 0)
                    if best != beta[row, k]:
                        add(&design.view, row, &vectors[k, 0], best - beta[row, k])
                        beta[row, k] = best


cdef double simplex_level(const double* values, Py_ssize_t count, double total) noexcept nogil:
    """The level with Σ max(value − level, 0) = total, by Michelot's (1986) iteration."""
    cdef double level = -INFINITY, above
    cdef Py_ssize_t k, n_above, n_before = count + 1
    while True:
        above, n_above = 0, 0
        for k in range(count):
            if values[k] > level:
                above += values[k]
                n_above += 1
        if not 0 < n_above < n_before:
            return level
        level, n_before = (above - total) / n_above, n_above
