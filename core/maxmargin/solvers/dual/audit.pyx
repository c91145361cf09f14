"""Checks a solver's running gradient against float64 before anything is claimed from it.

The gradient is a sum of thousands of updates, mostly from float32 kernel values. Recomputing all
of it can cost more than the fit. So a sample measures the drift, and then every variable that
could, within that drift, belong to the maximal violating pair is recomputed. The violation that
follows is float64's; the other gradients keep their drift, which is too small to matter there.
"""

import numpy as np

from libc.math cimport fabs
from libc.stdint cimport int32_t, uint8_t

from maxmargin.solvers.dual.extremes cimport Extremes, Gradients

cdef Py_ssize_t SAMPLE = 16  # from the support vectors, and again from all variables
cdef double SAFETY = 2  # times the largest drift seen so far
cdef double LIKELY = 4  # about as many variables at either extreme go with the sample
# In units of the tolerance, the drift beyond which all gradients are recomputed. Sums of 100,000
# terms in float32 always pass the first, and recomputing them would double the fit.
cdef double HARMLESS_DRIFT = 0.5, HARMLESS_IF_LARGE = 10
cdef double LARGE_COST = 2e10
cdef double SMALL_COST = 4e6  # multiply-adds, below which sampling is not worth its overhead


cdef class Audit:
    cdef const double[::1] linear
    cdef object exact
    cdef double value_cost
    # Gradients that an earlier audit corrected have drifted only since then: they are a kind apart.
    cdef uint8_t[::1] corrected

    def __init__(self, linear, exact, double value_cost):
        self.linear, self.exact, self.value_cost = linear, exact, value_cost
        self.corrected = bytearray(len(linear))

    def correct(self, variables, double tol):
        """Correct the gradient where it matters. Says whether its drift was harmless."""
        cdef Gradients gradients = Gradients(variables)
        cdef Py_ssize_t at, count = len(self.linear)
        cdef Py_ssize_t n_support = 0
        for at in range(count):
            n_support += gradients.beta[at] != 0
        if count * self.value_cost * n_support < SMALL_COST:
            return bool(self.recompute(variables, np.arange(count)).max() <= tol / 2)

        cdef bint is_large = count * self.value_cost * n_support > LARGE_COST
        cdef double harmless = HARMLESS_IF_LARGE if is_large else HARMLESS_DRIFT
        cdef uint8_t[::1] kinds = bytearray(self.corrected)
        cdef uint8_t[::1] is_wanted = bytearray(count), is_exact = bytearray(count)
        cdef double[2] drift = [0, 0]
        cdef double[2] guess
        cdef const double[::1] changes
        cdef Py_ssize_t[::1] index = np.empty(count + 1, np.intp)
        cdef Py_ssize_t n_chosen
        want_sample(gradients, kinds, is_wanted)
        # Each pass reads all the support vectors, so the first takes the likeliest extremes too.
        guess[0] = guess[1] = LIKELY * min(tol, gradients.violation()) / (SAFETY * n_support)
        want_near_extremes(gradients, kinds, guess, is_wanted)
        while True:
            n_chosen = 0
            for at in range(count):
                index[n_chosen] = at
                n_chosen += is_wanted[at] & (not is_exact[at])
            if not n_chosen:
                return True
            changes = self.recompute(variables, np.asarray(index)[:n_chosen])
            for at in range(n_chosen):
                is_exact[index[at]] = True
                drift[kinds[index[at]]] = max(drift[kinds[index[at]]], changes[at])
            if max(drift[0], drift[1]) > tol * harmless:
                self.recompute(variables, np.flatnonzero(np.asarray(is_exact) == 0))
                return False
            want_near_extremes(gradients, kinds, drift, is_wanted)

    def recompute(self, variables, index):
        """Replace these gradients by exact ones. Returns how much each changed."""
        cdef const Py_ssize_t[::1] chosen = np.asarray(index, np.intp)
        cdef const int32_t[::1] rows = variables.rows
        cdef double[::1] gradient = variables.gradient
        cdef const double[::1] beta = variables.beta
        cdef Py_ssize_t at, n_support = 0
        values, targets = np.empty(len(chosen)), np.empty(len(chosen), np.int32)
        steps, support = np.empty(len(beta) + 1), np.empty(len(beta) + 1, np.int32)
        cdef double[::1] exact = values, step_at = steps
        cdef int32_t[::1] target_rows = targets, support_rows = support
        for at in range(len(chosen)):
            exact[at], target_rows[at] = self.linear[chosen[at]], rows[chosen[at]]
        for at in range(len(beta)):
            step_at[n_support], support_rows[n_support] = beta[at], rows[at]
            n_support += beta[at] != 0
        self.exact.add(support[:n_support], steps[:n_support], targets, values)
        for at in range(len(chosen)):
            gradient[chosen[at]], exact[at] = exact[at], fabs(exact[at] - gradient[chosen[at]])
            self.corrected[chosen[at]] = True
        return values


cdef void want_sample(
    Gradients gradients, const uint8_t[::1] kinds, uint8_t[::1] is_wanted
) noexcept:
    """Evenly spaced variables of four pools: all of each kind, and its support vectors."""
    cdef Py_ssize_t[4] sizes = [0, 0, 0, 0]
    cdef Py_ssize_t i, pool, wait
    cdef bint is_in
    for i in range(kinds.shape[0]):
        sizes[2 * kinds[i]] += 1
        sizes[2 * kinds[i] + 1] += gradients.beta[i] != 0
    for pool in range(4):
        wait = 0
        for i in range(kinds.shape[0] if sizes[pool] else 0):
            is_in = (kinds[i] == pool // 2) & ((gradients.beta[i] != 0) | (pool % 2 == 0))
            wait -= is_in
            if wait < 0:
                is_wanted[i], wait = True, sizes[pool] // SAMPLE


cdef void want_near_extremes(
    Gradients gradients, const uint8_t[::1] kinds, const double* drift, uint8_t[::1] is_wanted
) noexcept:
    cdef Py_ssize_t i
    cdef Extremes extremes
    cdef double value, beta, reach
    for group in range(2):
        extremes = gradients.extremes(group)
        for i in range(gradients.edges[group], gradients.edges[group + 1]):
            value, beta, reach = gradients.values[i], gradients.beta[i], SAFETY * drift[kinds[i]]
            is_wanted[i] |= (
                (beta < gradients.upper[i]) & (value - reach <= extremes.lowest)
                | (beta > gradients.lower[i]) & (value + reach >= extremes.highest)
            )
