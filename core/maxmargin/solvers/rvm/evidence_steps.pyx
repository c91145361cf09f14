"""Tipping and Faul's steps on a working set of bases, each one rank-one update of a tableau.

Let H be the bases' Gram matrix under the noise precisions, bordered by their products with the
targets. The tableau is H + diag(α), swept on the bases that are in the model. So for one of those
the diagonal holds −Σ and the border the mean weight, and for any other they hold S and Q. Only
the lower triangle is kept; the border is the last row. α is infinite outside the model.
"""

import numpy as np

from libc.math cimport INFINITY, log, log1p

# Of two nearly collinear bases, re-weighting the one in the model goes before adding the other.
cdef double ADDITION_PRIORITY = 0.5

cdef struct Step:
    double precision
    double gain


cdef inline Step best_step(double s, double q, double precision, double floor) noexcept nogil:
    """The α that maximises the log evidence, given s and q of the model without this basis."""
    cdef double ratio, now = 0
    if precision < INFINITY:
        now = (q * q / (precision + s) - log1p(s / precision)) / 2
    if s <= floor or q * q <= s:
        return Step(INFINITY, -now)
    ratio = q * q / s
    return Step(s / (ratio - 1), (ratio - 1 - log(ratio)) / 2 - now)


def addition_gains(const double[::1] sparsity, const double[::1] quality, const double[::1] floors):
    """What each basis outside the model would add to the log evidence."""
    cdef double[::1] gains = np.empty(len(sparsity))
    cdef Py_ssize_t basis
    with nogil:
        for basis in range(gains.shape[0]):
            gains[basis] = best_step(sparsity[basis], quality[basis], INFINITY, floors[basis]).gain
    return np.asarray(gains)


def take_steps(
    double[:, ::1] tableau, double[::1] precisions, const double[::1] floors,
    double tol, int max_steps,
):
    """Take the best step until none gains `tol`. Returns the count, and the best gain at the start.

    A basis whose S is under its floor is in the model's span but for rounding, and stays out. One
    whose floor is infinite is left as it is.
    """
    cdef double[::1] column = np.empty(len(tableau))
    cdef Py_ssize_t chosen
    cdef int n_steps = 0
    cdef double precision, largest, first
    with nogil:
        chosen = choose(tableau, precisions, floors, tol, &precision, &first)
        while chosen >= 0 and n_steps < max_steps:
            move(tableau, chosen, precisions[chosen], precision, &column[0])
            precisions[chosen] = precision
            n_steps += 1
            chosen = choose(tableau, precisions, floors, tol, &precision, &largest)
    return n_steps, first


cdef Py_ssize_t choose(
    const double[:, ::1] tableau, const double[::1] precisions, const double[::1] floors,
    double tol, double* precision, double* largest_gain,
) noexcept nogil:
    cdef Py_ssize_t basis, chosen = -1, n = precisions.shape[0]
    cdef double diagonal, border, priority, highest = 0
    cdef Step step
    largest_gain[0] = 0
    for basis in range(n):
        if floors[basis] == INFINITY:
            continue
        diagonal, border = tableau[basis, basis], tableau[n, basis]
        if precisions[basis] == INFINITY:
            step = best_step(diagonal, border, INFINITY, floors[basis])
            priority = ADDITION_PRIORITY * step.gain if step.gain > tol else 0
        elif diagonal < 0:
            step = best_step(
                -1 / diagonal - precisions[basis], -border / diagonal, precisions[basis], 0
            )
            priority = step.gain if step.gain > tol else 0
            if step.precision == INFINITY:  # a deletion is worth having, however little it gains
                priority = max(priority, tol)
        else:
            continue  # rounding has spoilt this variance, until the tableau is rebuilt
        largest_gain[0] = max(largest_gain[0], step.gain)
        if priority > highest:
            highest, chosen = priority, basis
            precision[0] = step.precision
    return chosen


cdef void move(
    double[:, ::1] tableau, Py_ssize_t basis, double old, double new, double* column
) noexcept nogil:
    """Change one α: tableau −= factor · column · columnᵀ, and the basis's own line is rescaled."""
    cdef Py_ssize_t row, n = tableau.shape[0]
    cdef double factor, rescale, corner, diagonal = tableau[basis, basis]
    if old == INFINITY:
        factor = rescale = 1 / (diagonal + new)
        corner = -factor
    elif new == INFINITY:
        factor = 1 / diagonal
        rescale, corner = -factor, -factor - old
    else:
        rescale = 1 / (1 - (new - old) * diagonal)
        factor, corner = (old - new) * rescale, diagonal * rescale
    for row in range(n):
        column[row] = tableau[max(row, basis), min(row, basis)]
    for row in range(n):
        subtract(&tableau[row, 0], column, factor * column[row], row + 1)
    for row in range(n):
        tableau[max(row, basis), min(row, basis)] = rescale * column[row]
    tableau[basis, basis] = corner


cdef inline void subtract(
    double* out, const double* values, double factor, Py_ssize_t n
) noexcept nogil:
    cdef Py_ssize_t at
    cdef double a, b, c, d  # loaded before any store, so that the compiler may use vectors
    for at in range(0, n - 3, 4):
        a, b = out[at] - factor * values[at], out[at + 1] - factor * values[at + 1]
        c, d = out[at + 2] - factor * values[at + 2], out[at + 3] - factor * values[at + 3]
        out[at], out[at + 1], out[at + 2], out[at + 3] = a, b, c, d
    for at in range(n - n % 4, n):
        out[at] -= factor * values[at]
