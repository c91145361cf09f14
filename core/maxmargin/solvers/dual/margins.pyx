"""What follows from the margins y·f(x) of a two-class solution. A model can have thousands of
small machines, and in NumPy these passes would take as long as their fits."""

import numpy as np

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int8_t

cdef enum:  # as in `machine.KINDS`
    ON_MARGIN, INSIDE_MARGIN, MISCLASSIFIED

cdef struct Hinge:
    double margin
    double pull  # cost · margin

cdef double MIN_MARGIN = 1e-100  # that a finite multiple brings to 1


def hinge_margins(const double[:] signs, const double[:] gradient, double intercept):
    """The margins, from the gradient of the dual, which is w·φ(x) − y."""
    margins = np.empty(len(signs))
    cdef double[::1] out = margins
    cdef Py_ssize_t i
    for i in range(len(signs)):
        out[i] = signs[i] * (gradient[i] + intercept) + 1
    return margins


def hinge_primal(double squared_norm, const double[:] margins, const double[:] costs):
    """The least of ½t²‖w‖² + Σ cost·max(0, 1 − t·margin) over t ≥ 0; None if all are infinite.

    At a large cost the raw objective is dominated by slacks no larger than the tolerance, which a
    multiple t a little above 1 removes.
    """
    cdef double[:, ::1] room = np.empty((len(margins), 2))
    cdef Hinge* hinges = <Hinge*>&room[0, 0]
    cdef Py_ssize_t i, count = 0
    cdef double min_margin = INFINITY, max_cost = 0, steady_pull = 0, loss = 0
    for i in range(len(margins)):
        min_margin, max_cost = min(min_margin, margins[i]), max(max_cost, costs[i])
        hinges[count] = Hinge(margins[i], costs[i] * margins[i])
        if margins[i] > MIN_MARGIN:
            count += 1
        else:
            steady_pull += hinges[count].pull
    if max_cost == INFINITY:
        return squared_norm / 2 / (min_margin * min_margin) if min_margin > 0 else None
    cdef double t = best_multiple(squared_norm, steady_pull, hinges, count)
    for i in range(len(margins)):
        loss += costs[i] * max(0.0, 1 - t * margins[i])
    return t * t * squared_norm / 2 + loss


cdef double best_multiple(
    double squared_norm, double pull, Hinge* hinges, Py_ssize_t count
) noexcept:
    """The slope in t is t·‖w‖² − pull, and a hinge stops pulling at its kink, t = 1 / margin.
    Each pass tries one kink, and keeps the hinges on the side where the slope changes sign."""
    cdef double pivot, margin, beyond, here, low = 0, high = INFINITY
    cdef Py_ssize_t i, n_kept
    cdef bint descends
    while count:
        pivot, beyond, here = hinges[count // 2].margin, 0, 0
        for i in range(count):
            beyond += hinges[i].pull * (hinges[i].margin < pivot)
            here += hinges[i].pull * (hinges[i].margin == pivot)
        descends = squared_norm / pivot < pull + beyond
        if descends:
            low = 1 / pivot
        else:
            high, pull = 1 / pivot, pull + beyond + here
        n_kept = 0
        for i in range(count):
            margin, hinges[n_kept] = hinges[i].margin, hinges[i]
            n_kept += (margin < pivot) if descends else (margin > pivot)
        count = n_kept
    if pull <= low * squared_norm:
        return low
    return high if pull >= high * squared_norm else min(high, pull / squared_norm)


def margin_kinds(const double[:] margins, const double[:] signs, double tol):
    """The places in `machine.KINDS` of rows with these margins."""
    kinds = np.empty(len(margins), np.int8)
    cdef int8_t[::1] out = kinds
    cdef Py_ssize_t i
    for i in range(len(margins)):
        out[i] = kind_of(margins[i], signs[i], tol)
    return kinds


def support_columns(
    const Py_ssize_t[:] rows, const double[:] beta, const double[:] margins, double tol
):
    """A `Machine`'s `rows` and columns, for the variables whose β is not zero."""
    cdef Py_ssize_t[::1] places = np.empty(len(beta) + 1, np.intp)
    cdef Py_ssize_t i, at, count = 0
    for i in range(len(beta)):
        places[count] = i
        count += beta[i] != 0
    support_rows, numbers = np.empty(count, np.intp), np.empty((4, count))
    kinds = np.empty(count, np.int8)
    cdef Py_ssize_t[::1] row_at = support_rows
    cdef double[:, ::1] number_at = numbers
    cdef int8_t[::1] kind_at = kinds
    for at in range(count):
        i = places[at]
        row_at[at], kind_at[at] = rows[i], kind_of(margins[i], beta[i], tol)
        number_at[0, at], number_at[1, at] = beta[i], fabs(beta[i])
        number_at[2, at], number_at[3, at] = margins[i], max(0.0, 1 - margins[i])
    named = zip(("coefficients", "alphas", "margins", "slacks"), numbers)
    return dict(named, rows=support_rows, kinds=kinds)


cdef inline int8_t kind_of(double margin, double sign, double tol) noexcept:
    # A decision value of exactly 0 goes to the negative class.
    if margin < 0 or (margin == 0 and sign > 0):
        return MISCLASSIFIED
    return INSIDE_MARGIN if 1 - margin > tol else ON_MARGIN
