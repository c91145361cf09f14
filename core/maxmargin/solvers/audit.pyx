"""Checks a solver's running gradient against float64 before anything is claimed from it.

The gradient is a sum of thousands of updates, mostly from float32 kernel values. Recomputing all
of it can cost more than the fit. So a sample measures the drift, and then every variable that
could, within that drift, belong to the maximal violating pair is recomputed. The violation that
follows is float64's; the other gradients keep a drift well below the tolerance.
"""

import numpy as np

from libc.math cimport fabs
from libc.stdint cimport int32_t, uint8_t

from maxmargin.solvers.extremes cimport Extremes, Gradients

cdef Py_ssize_t SAMPLE = 16  # from the support vectors, and again from all variables
cdef double SAFETY = 2  # times the largest drift seen so far
cdef double SMALL_COST = 4e6  # multiply-adds, below which sampling is not worth its overhead


cdef class Audit:
    cdef const double[::1] linear
    cdef object exact
    cdef double value_cost
    # Gradients that an earlier audit corrected have drifted only since then: they are a kind apart.
    cdef uint8_t[::1] corrected

    def __init__(self, linear, exact, double value_cost):
        self.linear, self.exact, self.value_cost = linear, exact, value_cost
        self.corrected = np.zeros(len(linear), np.uint8)

    def correct(self, variables, double tol):
        """Correct the gradient where it matters. Says whether its drift was harmless."""
        cdef Gradients gradients = Gradients(variables)
        cdef Py_ssize_t at, count = len(self.linear)
        if count * self.value_cost * np.count_nonzero(variables.beta) < SMALL_COST:
            return bool(self.recompute(variables, np.arange(count)).max() <= tol / 2)

        cdef const uint8_t[::1] kinds = self.corrected.copy()
        cdef uint8_t[::1] is_exact = np.zeros(count, np.uint8)
        cdef double[2] drift = [0, 0]
        cdef const double[::1] changes
        cdef Py_ssize_t[::1] index = np.empty(count, np.intp)
        cdef Py_ssize_t n_chosen = choose_sample(gradients, kinds, index)
        while n_chosen:
            changes = self.recompute(variables, index[:n_chosen])
            for at in range(n_chosen):
                is_exact[index[at]] = True
                drift[kinds[index[at]]] = max(drift[kinds[index[at]]], changes[at])
            if max(drift[0], drift[1]) > tol / 2:
                self.recompute(variables, np.flatnonzero(np.asarray(is_exact) == 0))
                return False
            n_chosen = choose_near_extremes(gradients, kinds, drift, is_exact, index)
        return True

    def recompute(self, variables, index):
        """Replace these gradients by exact ones. Returns how much each changed."""
        cdef const Py_ssize_t[::1] chosen = np.asarray(index, np.intp)
        cdef const int32_t[::1] rows = variables.rows
        cdef double[::1] gradient = variables.gradient
        cdef Py_ssize_t at
        values, targets = np.empty(len(chosen)), np.empty(len(chosen), np.int32)
        cdef double[::1] exact = values
        cdef int32_t[::1] target_rows = targets
        for at in range(len(chosen)):
            exact[at], target_rows[at] = self.linear[chosen[at]], rows[chosen[at]]
        support = (variables.beta != 0).nonzero()
        self.exact.add(variables.rows[support], variables.beta[support], targets, values)
        for at in range(len(chosen)):
            gradient[chosen[at]], exact[at] = exact[at], fabs(exact[at] - gradient[chosen[at]])
            self.corrected[chosen[at]] = True
        return values


cdef Py_ssize_t choose_sample(
    Gradients gradients, const uint8_t[::1] kinds, Py_ssize_t[::1] index
) noexcept:
    """Evenly spaced variables of four pools: all of each kind, and its support vectors."""
    cdef Py_ssize_t[4] sizes = [0, 0, 0, 0]
    cdef Py_ssize_t[4] waits = [0, 0, 0, 0]
    cdef Py_ssize_t i, pool, n_chosen = 0
    cdef bint is_chosen
    for i in range(len(kinds)):
        sizes[2 * kinds[i]] += 1
        sizes[2 * kinds[i] + 1] += gradients.beta[i] != 0
    for i in range(len(kinds)):
        is_chosen = False
        for pool in range(2 * kinds[i], 2 * kinds[i] + 1 + (gradients.beta[i] != 0)):
            is_chosen |= waits[pool] == 0
            waits[pool] = waits[pool] - 1 if waits[pool] else sizes[pool] // SAMPLE
        index[n_chosen] = i
        n_chosen += is_chosen
    return n_chosen


cdef Py_ssize_t choose_near_extremes(
    Gradients gradients, const uint8_t[::1] kinds, const double* drift,
    const uint8_t[::1] is_exact, Py_ssize_t[::1] index,
) noexcept:
    cdef Py_ssize_t i, n_chosen = 0
    cdef Extremes own
    cdef double value, beta, reach
    for group in range(2):
        own = gradients.extremes(group)
        for i in range(gradients.edges[group], gradients.edges[group + 1]):
            value, beta, reach = gradients.values[i], gradients.beta[i], SAFETY * drift[kinds[i]]
            index[n_chosen] = i
            n_chosen += (not is_exact[i]) & (
                (beta < gradients.upper[i]) & (value - reach <= own.lowest)
                | (beta > gradients.lower[i]) & (value + reach >= own.highest)
            )
    return n_chosen
