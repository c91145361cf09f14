"""The passes over its rows that set up a two-class machine.

A model can have thousands of small machines. NumPy hands over the GIL in every call, and threads
that fit such machines in parallel would spend their time waking each other.
"""

import numpy as np

from libc.math cimport fabs

cdef double ROUNDING = 5e-13  # of the sum of all α


def interleave(const Py_ssize_t[::1] positive, const Py_ssize_t[::1] negative):
    """Two ascending lists of rows as one, and each row's sign."""
    cdef Py_ssize_t n_positive = len(positive), n_negative = len(negative)
    rows, signs = np.empty(n_positive + n_negative, np.intp), np.empty(n_positive + n_negative)
    cdef Py_ssize_t[::1] row_at = rows
    cdef double[::1] sign_at = signs
    cdef Py_ssize_t p = 0, n = 0
    cdef bint is_positive
    while p < n_positive and n < n_negative:
        is_positive = positive[p] < negative[n]
        row_at[p + n], sign_at[p + n] = min(positive[p], negative[n]), 2 * is_positive - 1
        p, n = p + is_positive, n + 1 - is_positive
    while p < n_positive:
        row_at[p + n], sign_at[p + n] = positive[p], 1
        p += 1
    while n < n_negative:
        row_at[p + n], sign_at[p + n] = negative[n], -1
        n += 1
    return rows, signs


def all_sides(const Py_ssize_t[::1] codes, pairs, Py_ssize_t count):
    """The `count` rows of all pairs' machines in turn, their signs, and the edges between them."""
    rows, signs = np.empty(count + 1, np.intp), np.empty(count + 1)
    cdef Py_ssize_t[::1] row_at = rows
    cdef double[::1] sign_at = signs
    cdef Py_ssize_t row, positive, negative, at = 0
    cdef bint belongs
    edges = [0]
    for first, second in pairs:
        positive, negative = first, -1 if second is None else second
        for row in range(len(codes)):
            row_at[at], sign_at[at] = row, 2 * (codes[row] == positive) - 1
            belongs = (codes[row] == positive) | (codes[row] == negative) | (negative < 0)
            at = min(count, at + belongs)
        edges.append(at)
    return rows[:count], signs[:count], np.array(edges, np.intp)


def dual_terms(const double[:] signs, const double[:] costs):
    """The linear term, lower bound and upper bound of each β."""
    terms = np.empty((3, len(signs)))
    cdef double[:, ::1] out = terms
    cdef Py_ssize_t i
    for i in range(len(signs)):
        out[0, i] = -signs[i]
        out[1, i], out[2, i] = min(0.0, signs[i] * costs[i]), max(0.0, signs[i] * costs[i])
    return terms[0], terms[1], terms[2]


def balanced_start(
    const Py_ssize_t[:] rows, const double[:] signs, const double[:] costs,
    const Py_ssize_t[:] earlier_rows, const double[:] earlier_beta,
):
    """An earlier β, clipped to these costs, with its heavier side scaled down to the other."""
    start = np.empty(len(rows))
    cdef double[::1] beta = start
    cdef double[2] totals = [0, 0]  # of the negative side's α, and of the positive side's
    cdef double alpha
    cdef Py_ssize_t i = 0, at
    beta[:] = 0
    for at in range(len(earlier_rows)):
        while i < len(rows) and rows[i] < earlier_rows[at]:
            i += 1
        if i < len(rows) and rows[i] == earlier_rows[at]:
            alpha = min(max(0.0, earlier_beta[at] * signs[i]), costs[i])
            beta[i] = alpha * signs[i]
            totals[signs[i] > 0] += alpha
    cdef bint heavier = totals[1] > totals[0]
    if fabs(totals[1] - totals[0]) > ROUNDING * (totals[0] + totals[1]):
        for i in range(len(rows)):
            if (signs[i] > 0) == heavier:
                beta[i] *= totals[not heavier] / totals[heavier]
    return start


def are_all_below(const double[:] alphas, const Py_ssize_t[:] rows, const double[:] bounds):
    """Whether each α is below the bound of its row. The rows ascend."""
    cdef Py_ssize_t at
    if len(rows) and rows[len(rows) - 1] >= len(bounds):
        return False
    for at in range(len(rows)):
        if alphas[at] >= bounds[rows[at]]:
            return False
    return True
