"""Counts the votes of one-against-one machines."""

import numpy as np

from libc.math cimport fabs


def count_votes(const double[:, :] values, class_pairs, Py_ssize_t n_classes):
    """Votes, plus the summed decision values squeezed into ±⅓, so that they only break ties."""
    cdef Py_ssize_t row, machine, number, positive, negative
    if len(class_pairs) != values.shape[1]:
        raise ValueError("Each machine needs one column of values.")
    cdef Py_ssize_t[:, ::1] pairs = np.empty((len(class_pairs), 2), np.intp)
    for machine, pair in enumerate(class_pairs):
        positive, negative = pair[0], pair[1]
        if not (0 <= positive < n_classes and 0 <= negative < n_classes):
            raise ValueError("A machine names a class that does not exist.")
        pairs[machine, 0], pairs[machine, 1] = positive, negative

    scores = np.zeros((values.shape[0], n_classes))
    cdef double[:, ::1] votes = scores
    cdef double[::1] sums = np.zeros(n_classes)
    cdef double value
    with nogil:
        for row in range(values.shape[0]):
            for machine in range(values.shape[1]):
                value = values[row, machine]
                votes[row, pairs[machine, value <= 0]] += 1
                sums[pairs[machine, 0]] += value
                sums[pairs[machine, 1]] -= value
            for number in range(n_classes):
                votes[row, number] += sums[number] / (3 * (fabs(sums[number]) + 1))
                sums[number] = 0
    return scores
