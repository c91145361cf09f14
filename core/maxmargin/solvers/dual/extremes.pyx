"""What the optimality conditions of `problem.py` read from the gradient, each in one pass."""

import numpy as np

from libc.math cimport INFINITY, fabs, isfinite

# Indexed by whether a variable may move. A look-up, since that branch cannot be predicted.
cdef double[2] BARRIER = [INFINITY, 0]


cdef class Gradients:
    """A view of `Variables`."""

    def __init__(self, variables):
        self.beta, self.lower, self.upper = variables.beta, variables.lower, variables.upper
        self.values = variables.gradient
        self.edges[1], self.edges[2] = variables.boundary, len(variables.rows)

    cdef Extremes extremes(self, int group) noexcept nogil:
        cdef Extremes found = Extremes(INFINITY, -INFINITY)
        cdef Py_ssize_t i
        cdef double rising, falling
        for i in range(self.edges[group], self.edges[group + 1]):
            rising = self.values[i] + BARRIER[self.beta[i] < self.upper[i]]
            falling = self.values[i] - BARRIER[self.beta[i] > self.lower[i]]
            found.lowest = min(found.lowest, rising)
            found.highest = max(found.highest, falling)
        return found

    def violation(self):
        cdef Extremes first = self.extremes(0), second = self.extremes(1)
        return max(0.0, first.highest - first.lowest, second.highest - second.lowest)

    def level(self, int group):
        """The mean gradient of the free variables, or else the middle of what the others allow."""
        cdef Py_ssize_t i, n_free = 0
        cdef double first = 0, deviations = 0
        cdef bint is_free
        for i in range(self.edges[group], self.edges[group + 1]):
            is_free = (self.lower[i] < self.beta[i]) & (self.beta[i] < self.upper[i])
            first = first if n_free else self.values[i]
            deviations += is_free * (self.values[i] - first)
            n_free += is_free
        if n_free:
            return first + deviations / n_free
        cdef Extremes bounds = self.extremes(group)
        limits = [limit for limit in (bounds.lowest, bounds.highest) if isfinite(limit)]
        return sum(limits) / max(1, len(limits))

    def sums(self, const double[::1] linear):
        """βᵀKβ, Σ linear·β and Σ|β|."""
        cdef double quadratic = 0, along_linear = 0, size = 0
        cdef Py_ssize_t i
        for i in range(self.edges[0], self.edges[2]):
            quadratic += self.beta[i] * (self.values[i] - linear[i])
            along_linear += self.beta[i] * linear[i]
            size += fabs(self.beta[i])
        return quadratic, along_linear, size

    def support_share(self):
        """The support vectors' share of themselves and of the variables at 0 that would join."""
        cdef Py_ssize_t i, n_support = 0, n_waiting = 0
        cdef double level
        cdef int group
        for group in range(2):
            level = self.level(group)
            for i in range(self.edges[group], self.edges[group + 1]):
                n_support += self.beta[i] != 0
                n_waiting += (self.beta[i] == 0) & (
                    (self.upper[i] > 0) & (self.values[i] < level)
                    | (self.lower[i] < 0) & (self.values[i] > level)
                )
        return n_support / <double>max(1, n_support + n_waiting)

    def widest_range(self):
        """The most that one β can move."""
        cdef double widest = 0
        cdef Py_ssize_t i
        for i in range(self.edges[2]):
            widest = max(widest, self.upper[i] - self.lower[i])
        return widest

    def in_violating_pairs(self):
        """Whether each variable is in a violating pair."""
        found = np.empty(self.edges[2], np.bool_)
        cdef unsigned char[::1] flags = found.view(np.uint8)
        cdef Extremes bounds
        cdef Py_ssize_t i
        cdef int group
        with nogil:
            for group in range(2):
                bounds = self.extremes(group)
                for i in range(self.edges[group], self.edges[group + 1]):
                    flags[i] = (
                        (self.beta[i] < self.upper[i]) & (self.values[i] <= bounds.highest)
                        | (self.beta[i] > self.lower[i]) & (self.values[i] >= bounds.lowest)
                    )
        return found
