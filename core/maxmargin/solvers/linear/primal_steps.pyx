"""Subgradient steps on a hinge loss, with a running average of the iterates.

A step touches only its rows' entries. The weights are kept as scale · vectors, so that the
regulariser's shrinkage is one multiplication, and the iterates' weighted sum as
sum_of_scales · vectors − lags, so that it needs no update of its own.
"""

import numpy as np

from libc.math cimport pow
from libc.stdint cimport int32_t, uint64_t

from maxmargin.solvers.linear.design cimport Design, View, add, dot
from maxmargin.solvers.passes cimport interrupted, now, shuffle
from maxmargin.runtime.pool cimport ThreadPool

cdef double MIN_SCALE = 1e-4  # below which the sum's two terms would cancel
cdef double VIOLATIONS_PER_RATE = 32  # rates change slowly, and `pow` costs more than a short row

cdef struct Rates:  # as in `rates.py`
    double learning_rate
    double norm
    double bias_step
    double shared
    double decay
    double timescale
    double min_batches
    double power
    bint favours_recent


cdef class PrimalSteps:
    """Advances an `Iterates` in place. A pass visits `order`, shuffled, in batches; a row's loss
    is multiplied by its weight."""

    cdef Design design
    cdef const int32_t[::1] codes
    cdef const double[::1] row_weights
    cdef int32_t[::1] order
    cdef double margin
    cdef Py_ssize_t batch_size
    cdef uint64_t random_state
    cdef double[:, ::1] descents  # minus the loss's subgradient, by row of the batch and output
    cdef double[:, ::1] vectors
    cdef double[:, ::1] lags
    cdef double[::1] biases
    cdef double[::1] bias_sums
    cdef double scale
    cdef double sum_of_scales
    cdef readonly double loss  # Σ weight · slack in the last pass, each as its row was visited
    cdef double violations

    def __init__(
        self, Design design not None, loss, row_weights, order, Py_ssize_t batch_size,
        uint64_t random_state,
    ):
        if not len(design) == len(loss.codes) == len(row_weights):
            raise ValueError("Each row needs one class and one weight.")
        self.design, self.codes, self.margin = design, loss.codes, loss.margin
        self.row_weights, self.order = row_weights, order.astype(np.int32)
        self.batch_size = min(batch_size, len(order))
        self.random_state = random_state
        self.descents = np.empty((self.batch_size, loss.n_outputs))

    def state(self, iterates):
        """All that `resume` needs to take the very steps that would come next."""
        return [dict(vars(iterates)), np.asarray(self.order), self.random_state]

    def resume(self, iterates, state):
        fields, self.order, self.random_state = state
        vars(iterates).update(fields)

    def run(self, iterates, rates, Py_ssize_t n_passes, ThreadPool pool not None, double seconds):
        """Make the passes. Returns how many were finished, which is fewer if interrupted."""
        cdef Py_ssize_t done = 0, first = 0, size, k, count = self.order.shape[0]
        cdef double deadline = now() + seconds, t = iterates.visits, mass = iterates.mass
        cdef double annealing = 1, next_annealing = 0, timescale, n_active, rate, weight
        cdef Rates schedule = rates._asdict()
        cdef long long visits = 0
        self.violations = iterates.violations
        self.design.check(iterates.vectors)
        self.vectors, self.biases = iterates.vectors, iterates.biases
        self.lags, self.bias_sums = iterates.lags, iterates.bias_sums
        self.scale, self.sum_of_scales = 1, 0
        with nogil:
            while done < n_passes:
                if first == 0:
                    self.loss = 0
                    if self.batch_size < count:
                        shuffle(&self.order[0], count, &self.random_state)
                size = min(self.batch_size, count - first)
                if not self.differentiate(first, size, pool, deadline, &visits):
                    break
                t += size
                n_active = 1 + (self.batch_size - 1) * self.violations / t
                if self.violations >= next_annealing:
                    timescale = max(schedule.timescale, schedule.min_batches * n_active)
                    annealing = pow(1 + self.violations / timescale, schedule.power)
                    annealing /= schedule.learning_rate
                    next_annealing = self.violations + VIOLATIONS_PER_RATE
                rate = 1 / (
                    annealing * (schedule.norm + (n_active - 1) * schedule.shared)
                    + schedule.decay * t / 2
                )
                self.descend(first, size, rate, min(schedule.bias_step, 1 / n_active) / annealing)
                self.scale /= 1 + rate * size * schedule.decay  # implicit: it never overshoots 0
                weight = size * (t * t if schedule.favours_recent else 1)
                mass += weight
                self.sum_of_scales += weight * self.scale
                for k in range(self.biases.shape[0]):
                    self.bias_sums[k] += weight * self.biases[k]
                if self.scale < MIN_SCALE:
                    self.reset_scale()
                first += size
                if first == count:
                    first = 0
                    done += 1
            self.reset_scale()
        iterates.visits, iterates.mass, iterates.violations = t, mass, self.violations
        return done

    cdef bint differentiate(
        self, Py_ssize_t first, Py_ssize_t size, ThreadPool pool, double deadline, long long* visits
    ) noexcept nogil:
        """Fill `descents` for one batch. False if interrupted."""
        cdef const View* view = &self.design.view
        cdef Py_ssize_t at, k, row, next_row, label, n_outputs = self.descents.shape[1]
        cdef double* descents
        cdef double sign, score, weight
        for at in range(size):
            row = self.order[first + at]
            next_row = self.order[min(first + at + view.lookahead, self.order.shape[0] - 1)]
            descents, label, weight = &self.descents[at, 0], self.codes[row], self.row_weights[row]
            for k in range(n_outputs):
                descents[k] = self.biases[k] + self.scale * dot(
                    view, row, &self.vectors[k, 0], row if k else next_row
                )
            if n_outputs == 1:
                sign = 2 * label - 1
                descents[0] = sign * self.hinge_slope(sign * descents[0], weight)
            else:
                score, descents[label] = descents[label], 0
                for k in range(n_outputs):
                    if k != label:
                        descents[k] = -self.hinge_slope(score - descents[k], weight)
                        descents[label] -= descents[k]
            self.violations += descents[label if n_outputs > 1 else 0] != 0
            visits[0] += 1
            if interrupted(pool, deadline, visits[0]):
                return False
        return True

    cdef inline double hinge_slope(self, double margin, double weight) noexcept nogil:
        if margin > self.margin:
            return 0
        self.loss += weight * (self.margin - margin)
        return weight

    cdef void descend(
        self, Py_ssize_t first, Py_ssize_t size, double rate, double bias_rate
    ) noexcept nogil:
        cdef const View* view = &self.design.view
        cdef Py_ssize_t at, k, row
        cdef double factor
        for at in range(size):
            row = self.order[first + at]
            for k in range(self.descents.shape[1]):
                if self.descents[at, k]:
                    factor = rate * self.descents[at, k] / self.scale
                    add(view, row, &self.vectors[k, 0], factor)
                    if self.sum_of_scales:
                        add(view, row, &self.lags[k, 0], factor * self.sum_of_scales)
                    self.biases[k] += bias_rate * self.descents[at, k]

    cdef void reset_scale(self) noexcept nogil:
        """Return to a scale of 1, where the iterates' sum is −lags."""
        cdef Py_ssize_t k, at
        for k in range(self.vectors.shape[0]):
            for at in range(self.vectors.shape[1]):
                self.lags[k, at] -= self.sum_of_scales * self.vectors[k, at]
                self.vectors[k, at] *= self.scale
        self.scale, self.sum_of_scales = 1, 0
