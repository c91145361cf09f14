"""The steps of dual coordinate ascent, on the augmented Lagrangian.

No coordinate can move alone under Σβ = 0. So the constraint becomes b·Σβ + ½·penalty·(Σβ)², which
makes the bias in force b + penalty·Σβ, and after each pass b takes that value. Without a bias
there is no constraint, and the penalty is 0.
"""

import numpy as np

from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.stdlib cimport qsort

from maxmargin.solvers.linear.design cimport Design, View, add, dot
from maxmargin.solvers.passes cimport interrupted, now, shuffle
from maxmargin.runtime.pool cimport ThreadPool

# A variable is set aside when this many typical violations hold it against its bound.
cdef double SHRINK_BEYOND = 0.75
cdef int MAX_SETBACKS = 3  # after which none is set aside
cdef double MIN_DAMPING = 0.125  # of the multipliers' update
cdef double SECONDS_BETWEEN_CALLS = 0.25


cdef class Steps:
    """Passes over the active rows. A subclass says what a visit to one row does."""

    cdef Design design
    cdef const double[::1] norms
    cdef double[:, ::1] vectors
    cdef double[::1] biases
    cdef double[::1] sums
    cdef double penalty
    cdef uint64_t random_state
    cdef double dual
    cdef double mass  # Σ|α|
    cdef readonly double reach  # the gradient beyond which a variable is set aside
    cdef int setbacks
    # A dense row's step that w is still to get, in one pass with the next row's product.
    cdef Py_ssize_t last_row
    cdef double last_step
    # Totals of the current pass.
    cdef double gap
    cdef double squared_violations
    cdef Py_ssize_t n_violations

    def __init__(self, setup):
        self.design, self.vectors, self.biases, self.penalty, self.random_state = setup
        self.design.check(self.vectors)
        self.norms = self.design.norms
        self.sums = np.zeros(len(self.biases))
        self.reach = INFINITY

    def back_off(self):
        """Step more warily, after an outer iteration that lost ground. The biases can run off while
        the variables that would hold them are set aside, or swing faster than those can follow."""
        self.setbacks += 1
        self.reach = INFINITY

    def run(
        self, int32_t[::1] active, double dual, double mass, double target,
        long long max_visits, ThreadPool pool not None, double seconds, on_pass,
    ):
        """Step from a feasible point worth `dual`, until the active rows' relative gap and the
        constraints' relative miss both seem to be below `target`. Returns the number of visits.

        `on_pass` is called with the visits so far, after a pass now and then.
        """
        cdef Py_ssize_t count = active.shape[0], at, kept, k, ahead = self.design.view.lookahead
        cdef long long visits = 0
        cdef double deadline = now() + seconds, next_call = now() + SECONDS_BETWEEN_CALLS, miss
        cdef double damping = max(1.0 / (1 + self.setbacks), MIN_DAMPING)
        cdef bint stopped = False, may_shrink = self.setbacks < MAX_SETBACKS
        self.dual, self.mass = dual, mass
        self.sums[:] = 0
        with nogil:
            while count and not stopped:
                shuffle(&active[0], count, &self.random_state)
                self.gap = self.squared_violations = self.n_violations = kept = 0
                for at in range(count):
                    if self.visit(active[at], active[min(at + ahead, count - 1)]):
                        active[kept] = active[at]
                        kept += 1
                    visits += 1
                    if visits >= max_visits or interrupted(pool, deadline, visits):
                        stopped = True
                        break
                count = kept
                if self.last_step:
                    add(&self.design.view, self.last_row, &self.vectors[0, 0], self.last_step)
                    self.last_step = 0
                if self.n_violations and may_shrink:
                    self.reach = SHRINK_BEYOND * sqrt(self.squared_violations / self.n_violations)
                miss = 0
                for k in range(self.biases.shape[0] * self.design.has_bias):
                    miss += fabs(self.sums[k])
                if self.gap <= target * self.dual and miss <= target * self.mass:
                    break
                for k in range(self.biases.shape[0]):
                    self.biases[k] += damping * self.penalty * self.sums[k]
                if now() > next_call:
                    with gil:
                        on_pass(visits)
                    next_call = now() + SECONDS_BETWEEN_CALLS
        return visits

    cdef bint visit(self, Py_ssize_t row, Py_ssize_t next_row) noexcept nogil:
        """Step on one row, and say whether it stays active."""
        return False

    cdef inline void tally(self, double gradient, double room) noexcept nogil:
        """Count a variable that could descend by `room`."""
        self.gap += fabs(gradient) * min(room, self.mass)  # the room may be infinite
        self.squared_violations += gradient * gradient
        self.n_violations += 1

    cdef inline void move(self, Py_ssize_t row, Py_ssize_t k, double step) noexcept nogil:
        if self.vectors.shape[0] == 1 and not self.design.view.columns:
            self.last_row, self.last_step = row, step
        else:
            add(&self.design.view, row, &self.vectors[k, 0], step)
        self.sums[k] += step
        self.biases[k] += self.penalty * step

    cdef inline double product(self, Py_ssize_t row, Py_ssize_t next_row) noexcept nogil:
        """The row's product with w, in a problem that has only one w."""
        cdef const View* view = &self.design.view
        cdef double step = self.last_step
        if not step:
            return dot(view, row, &self.vectors[0, 0], next_row)
        self.last_step = 0
        return view.ops.row_add_dot(
            view.values + view.starts[self.last_row], step, view.values + view.starts[row],
            view.centre, &self.vectors[0, 0], view.n_features, view.values + view.starts[next_row],
        )


cdef class BoxSteps(Steps):
    """Steps on one β at a time, in the problem of `dual/problem.py`."""

    cdef double[::1] beta
    cdef const double[::1] linear
    cdef const double[::1] lower
    cdef const double[::1] upper

    def __init__(self, problem, beta, setup):
        super().__init__(setup)
        if len(beta) != len(self.design):
            raise ValueError("The design needs one row for each variable.")
        self.beta = beta
        self.linear, self.lower, self.upper = problem.linear, problem.lower, problem.upper

    cdef bint visit(self, Py_ssize_t row, Py_ssize_t next_row) noexcept nogil:
        cdef double beta = self.beta[row], curvature = self.norms[row] + self.penalty
        cdef double gradient = self.linear[row] + self.biases[0] + self.product(row, next_row)
        cdef double bound = self.lower[row] if gradient > 0 else self.upper[row]
        cdef double room = fabs(bound - beta), step
        if room == 0:
            return fabs(gradient) <= self.reach
        self.tally(gradient, room)
        self.beta[row] = bound if fabs(gradient) >= room * curvature else (
            beta - gradient / curvature
        )
        step = self.beta[row] - beta
        self.dual -= step * (gradient + step * curvature / 2)
        self.mass += fabs(self.beta[row]) - fabs(beta)
        self.move(row, 0, step)
        return True


cdef class SquaredHingeSteps(Steps):
    """Steps on one β = α·y at a time. α has no upper bound, but costs α² / (4·cost)."""

    cdef double[::1] beta
    cdef const double[::1] signs
    cdef const double[::1] ridges

    def __init__(self, loss, beta, setup):
        super().__init__(setup)
        if not len(beta) == len(loss.signs) == len(self.design):
            raise ValueError("The design needs one row for each variable.")
        self.beta, self.signs, self.ridges = beta, loss.signs, 0.5 / loss.costs

    cdef bint visit(self, Py_ssize_t row, Py_ssize_t next_row) noexcept nogil:
        cdef double sign = self.signs[row], alpha = sign * self.beta[row], ridge = self.ridges[row]
        cdef double value = self.product(row, next_row)
        cdef double gradient = sign * (value + self.biases[0]) - 1 + ridge * alpha
        if alpha == 0 and gradient >= 0:
            return gradient <= self.reach
        cdef double curvature = self.norms[row] + self.penalty + ridge
        cdef double step = max(-alpha, -gradient / curvature)
        self.tally(gradient, fabs(gradient) / (2 * ridge))
        self.beta[row] = sign * (alpha + step)
        self.dual -= step * (gradient + step * curvature / 2)
        self.mass += step
        self.move(row, 0, sign * step)
        return True


cdef class JointSteps(Steps):
    """Steps on all of a row's α at once, in the Weston-Watkins dual. `is_active` flags each α."""

    cdef double[:, ::1] alpha
    cdef uint8_t[:, ::1] is_active
    cdef const int32_t[::1] codes
    cdef const double[::1] costs
    cdef int32_t[::1] rivals
    cdef double[::1] gradients
    cdef double[::1] unclipped
    cdef double[::1] ordered

    def __init__(self, loss, alpha, is_active, setup):
        super().__init__(setup)
        if not alpha.shape == is_active.shape == (len(self.design), len(self.vectors)):
            raise ValueError("Each row needs one α for each class.")
        self.alpha, self.is_active = alpha, is_active
        self.codes, self.costs = loss.codes, loss.costs
        self.rivals = np.empty(alpha.shape[1], dtype=np.int32)
        self.gradients, self.unclipped, self.ordered = np.empty((3, alpha.shape[1]))

    cdef bint visit(self, Py_ssize_t row, Py_ssize_t next_row) noexcept nogil:
        cdef const View* view = &self.design.view
        cdef double* alpha = &self.alpha[row, 0]
        cdef Py_ssize_t label = self.codes[row], k, at, count = 0
        cdef double cost = self.costs[row], curvature = self.norms[row] + self.penalty
        cdef double score = dot(view, row, &self.vectors[label, 0], next_row) + self.biases[label]
        cdef double gradient, room, total = 0, level, step, given = 0
        cdef bint violated = False
        for k in range(self.alpha.shape[1]):
            if not self.is_active[row, k]:
                continue
            gradient = score - dot(view, row, &self.vectors[k, 0], row) - self.biases[k] - 2
            room = alpha[k] if gradient > 0 else cost - alpha[k]
            if room > 0:
                self.tally(gradient, room)
                violated = True
            elif fabs(gradient) > self.reach:
                self.is_active[row, k] = False
                continue
            self.rivals[count], self.gradients[count] = k, gradient
            self.unclipped[count] = alpha[k] - gradient / curvature
            total += alpha[k]
            count += 1
        if not violated:
            return count > 0
        for at in range(count):
            self.ordered[at] = self.unclipped[at] + total
        level = block_total(&self.ordered[0], count, cost) - total
        for at in range(count):
            k = self.rivals[at]
            step = -alpha[k]
            alpha[k] = min(max(self.unclipped[at] - level, 0), cost)
            step += alpha[k]
            if step:
                self.dual -= step * (self.gradients[at] + step * curvature / 2)
                self.move(row, k, -step)
                given += step
        self.dual -= given * given * curvature / 2
        self.mass += given
        self.move(row, label, given)
        return True


cdef double block_total(double* unclipped, Py_ssize_t count, double cost) noexcept nogil:
    """The γ with γ = Σ clip(u − γ, 0, cost): the sum of a row's best α, where u is unclipped.

    As γ falls, each α leaves 0 at its u and reaches the cost at u − cost. Both events come
    in the order of u, so one sort serves, and between events the equation is linear.
    """
    cdef Py_ssize_t n_full = 0, n_started = 0
    cdef double total = 0, gamma, starts, fills
    qsort(unclipped, count, sizeof(double), descending)
    while True:
        gamma = total / (1 + n_started - n_full)
        starts = unclipped[n_started] if n_started < count else -INFINITY
        fills = unclipped[n_full] - cost if n_full < n_started else -INFINITY
        if not gamma < max(starts, fills):
            return gamma
        if starts > fills:
            total += starts
            n_started += 1
        else:
            total -= fills
            n_full += 1


cdef int descending(const void* first, const void* second) noexcept nogil:
    cdef double a = (<const double*>first)[0], b = (<const double*>second)[0]
    return (a < b) - (a > b)
