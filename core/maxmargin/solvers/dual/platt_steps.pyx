"""Platt's heuristics for choosing a pair, and his closed-form step, in the terms of `problem.py`.

A variable's error is E = gradient + b. Gradients are cached for the unbounded variables alone. Any
other is its value at the last `synchronise`, plus the effect of the few β that have moved since.
"""

import numpy as np

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t, uint64_t

from maxmargin.kernels.sources.recomputed cimport KernelSource
from maxmargin.kernels.tiles cimport MM_MAX_LANES
from maxmargin.solvers.passes cimport random_below

cdef enum:
    MAX_PENDING = 32  # moved variables that a look-up makes up for
    MAX_AT_ONCE = 1024  # moved variables in one update
    CALL_COST = 2000  # of asking the source for anything, in multiply-adds

cdef double RUN_COST = 1e9  # some tens of milliseconds
cdef double MIN_SLOPE = 0.25  # of the tolerance; a flatter pair makes no progress


cdef class PlattSteps:
    """Improves `variables` in place, from a float64 source."""

    cdef readonly bint finished  # a pass over all variables changed nothing
    cdef KernelSource source
    cdef const int32_t[::1] rows
    cdef const double[::1] lower, upper
    cdef double[::1] beta, gradient
    cdef int count
    cdef double tol, threshold, cost
    cdef uint64_t random_state
    # The outer loop's place.
    cdef bint examine_all, changed
    cdef int position
    # The error cache. A variable's slot is -1 if it is at a bound.
    cdef int n_cached
    cdef int32_t[::1] cached, cached_rows, cache_slot
    cdef double[::1] cached_gradient
    # What `gradient` has not seen yet.
    cdef int n_pending
    cdef int32_t[::1] pending, pending_rows, pending_slot
    cdef double[::1] pending_steps

    def __init__(self, KernelSource source not None, variables, double tol, uint64_t seed):
        self.source, self.tol, self.random_state = source, tol, seed
        self.rows, self.lower, self.upper = variables.rows, variables.lower, variables.upper
        self.beta, self.gradient = variables.beta, variables.gradient
        self.count = len(variables)
        self.threshold = -variables.levels()[0]
        self.examine_all = True
        self.cached, self.cached_rows, self.pending, self.pending_rows = np.empty(
            (4, self.count), np.int32
        )
        self.cache_slot, self.pending_slot = np.full((2, self.count), -1, np.int32)
        self.cached_gradient, self.pending_steps = np.empty((2, self.count))
        cdef int i
        for i in range(self.count):
            self.update_cache(i, self.gradient[i])

    def run(self, int64_t max_steps):
        """Go on with the outer loop for a while. Returns the steps taken, all gradients current.

        One pass over all variables alternates with passes over the unbounded ones, which last
        until one changes nothing.
        """
        cdef int64_t n_steps = 0
        self.cost = 0
        with nogil:
            while n_steps < max_steps and self.cost < RUN_COST and not self.finished:
                if self.examine_all or self.cache_slot[self.position] >= 0:
                    if self.examine(self.position):
                        n_steps += 1
                        self.changed = True
                self.cost += 10
                self.position += 1
                if self.position == self.count:
                    self.finished = self.examine_all and not self.changed
                    self.examine_all = not (self.examine_all or self.changed)
                    self.position, self.changed = 0, False
            self.synchronise()
        return n_steps

    cdef int examine(self, int i) except -1 nogil:
        """If variable i breaks the KKT conditions, try partners until one makes progress."""
        cdef double gradient = self.gradient_of(i), error = gradient + self.threshold
        # Half the tolerance on either side of the threshold keeps every pair within all of it.
        if not (
            (error < -self.tol / 2 and self.beta[i] < self.upper[i])
            or (error > self.tol / 2 and self.beta[i] > self.lower[i])
        ):
            return False

        # The largest |E_i − E_j| promises the largest step.
        cdef int at, j, first, best = 0
        cdef double* cached = &self.cached_gradient[0]
        self.cost += 20 * self.n_cached
        if self.n_cached > 1:
            for at in range(self.n_cached):
                if fabs(cached[at] - gradient) > fabs(cached[best] - gradient):
                    best = at
            if self.step(i, gradient, self.cached[best], cached[best]):
                return True
        # Then each unbounded variable, and then each one, both from a random place.
        first = random_below(self.n_cached, &self.random_state)
        for j in range(self.n_cached):
            at = (first + j) % self.n_cached
            if self.step(i, gradient, self.cached[at], cached[at]):
                return True
        self.synchronise()
        first = random_below(self.count, &self.random_state)
        for at in range(self.count):
            j = (first + at) % self.count
            self.cost += 50
            if self.cache_slot[j] < 0 and self.step(i, gradient, j, self.gradient[j]):
                return True
        return False

    cdef int step(self, int i, double gradient_i, int j, double gradient_j) except -1 nogil:
        """Raise one β and lower the other by the same amount. Says whether they moved."""
        if gradient_i > gradient_j:
            i, j, gradient_i, gradient_j = j, i, gradient_j, gradient_i
        cdef double slope = gradient_j - gradient_i
        cdef double room = min(self.upper[i] - self.beta[i], self.beta[j] - self.lower[j])
        if i == j or room == 0 or slope <= MIN_SLOPE * self.tol:
            return False

        cdef int32_t[2] pair = [self.rows[i], self.rows[j]]
        cdef double[2 * MM_MAX_LANES] tile
        self.source.tile(pair, 2, tile, MM_MAX_LANES)
        cdef double k_ii = tile[0], k_ij = tile[1], k_jj = tile[MM_MAX_LANES + 1]
        cdef double curvature = k_ii + k_jj - 2 * k_ij, size, back
        cdef double noise = 1e-15 * (fabs(k_ii) + fabs(k_jj)) + 1e-100
        self.cost += CALL_COST + MM_MAX_LANES * self.source.value_cost
        if curvature > noise:
            size = min(slope / curvature, room)
        elif room == INFINITY:
            size = min(slope, 1) / noise  # no end to go to: far enough to show that
        else:
            # The end-point rule: without curvature, the least objective is at an end.
            back = -min(self.beta[i] - self.lower[i], self.upper[j] - self.beta[j])
            size = room
            if curvature < -noise and (
                back * (curvature * back / 2 - slope) < room * (curvature * room / 2 - slope)
            ):
                size = back

        cdef double[2] steps = [-self.beta[i], -self.beta[j]]
        cdef double slack = 1e-14 * (fabs(self.beta[i]) + fabs(self.beta[j]) + fabs(size))
        cdef double new_i = self.moved(i, size, slack), new_j = self.moved(j, -size, slack)
        steps[0] += new_i
        steps[1] += new_j
        if steps[0] == 0 and steps[1] == 0:
            return False
        self.beta[i], self.beta[j] = new_i, new_j
        self.add_pending(i, steps[0])
        self.add_pending(j, steps[1])
        if self.n_cached:
            self.update_gradients(pair, steps, 2, &self.cached_rows[0], self.n_cached,
                                  &self.cached_gradient[0])
        gradient_i += steps[0] * k_ii + steps[1] * k_ij
        gradient_j += steps[0] * k_ij + steps[1] * k_jj
        self.update_cache(i, gradient_i)
        self.update_cache(j, gradient_j)
        # An unbounded variable must have no error. If both are bounded, b goes half-way.
        if self.cache_slot[i] >= 0:
            self.threshold = -gradient_i
        elif self.cache_slot[j] >= 0:
            self.threshold = -gradient_j
        else:
            self.threshold = -(gradient_i + gradient_j) / 2
        return True

    cdef double moved(self, int i, double step, double slack) noexcept nogil:
        """β after the step, exactly on a bound that only rounding would miss."""
        cdef double beta = self.beta[i] + step
        if step > 0:
            return self.upper[i] if self.upper[i] - beta <= slack else beta
        return self.lower[i] if beta - self.lower[i] <= slack else beta

    cdef double gradient_of(self, int i) except? -1 nogil:
        if self.cache_slot[i] >= 0:
            return self.cached_gradient[self.cache_slot[i]]
        if self.n_pending > MAX_PENDING:
            self.synchronise()
        cdef double gradient = self.gradient[i]
        if self.n_pending:
            self.update_gradients(&self.pending_rows[0], &self.pending_steps[0], self.n_pending,
                                  &self.rows[i], 1, &gradient)
        return gradient

    cdef void update_cache(self, int i, double gradient) noexcept nogil:
        cdef int slot = self.cache_slot[i]
        if self.lower[i] < self.beta[i] < self.upper[i]:
            if slot < 0:
                slot = self.n_cached
                self.n_cached += 1
            self.put(slot, i, gradient)
        elif slot >= 0:
            self.n_cached -= 1
            self.put(slot, self.cached[self.n_cached], self.cached_gradient[self.n_cached])
            self.cache_slot[i] = -1

    cdef void put(self, int slot, int i, double gradient) noexcept nogil:
        self.cache_slot[i] = slot
        self.cached[slot], self.cached_rows[slot] = i, self.rows[i]
        self.cached_gradient[slot] = gradient

    cdef void add_pending(self, int i, double step) noexcept nogil:
        cdef int slot = self.pending_slot[i]
        if slot < 0:
            slot = self.pending_slot[i] = self.n_pending
            self.pending[slot], self.pending_rows[slot] = i, self.rows[i]
            self.pending_steps[slot] = 0
            self.n_pending += 1
        self.pending_steps[slot] += step

    cdef int synchronise(self) except -1 nogil:
        cdef int at = 0
        if not self.n_pending:
            return 0
        while at < self.n_pending:
            self.update_gradients(&self.pending_rows[at], &self.pending_steps[at],
                                  min(MAX_AT_ONCE, self.n_pending - at),
                                  &self.rows[0], self.count, &self.gradient[0])
            at += MAX_AT_ONCE
        for at in range(self.n_pending):
            self.pending_slot[self.pending[at]] = -1
        self.n_pending = 0
        for at in range(self.n_cached):
            self.cached_gradient[at] = self.gradient[self.cached[at]]
        return 0

    cdef int update_gradients(
        self, const int32_t* moved, const double* steps, int n_moved,
        const int32_t* targets, int n_targets, double* gradient,
    ) except -1 nogil:
        self.cost += CALL_COST + self.source.value_cost * (n_moved + 8) * (n_targets + 8.0)
        return self.source.update(moved, steps, n_moved, targets, n_targets, gradient)
