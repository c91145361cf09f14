"""The gradient of sums of L1 distances."""

import numpy as np


def sum_of_signs(
    const double[:, ::1] x, const double[:, ::1] vectors, const double[:, ::1] factors
):
    """Σⱼ factors[i, j] · sign(xᵢ − vectorⱼ)"""
    cdef Py_ssize_t row, vector, at, width = x.shape[1]
    cdef double factor
    if (vectors.shape[0], vectors.shape[1], x.shape[0]) != (factors.shape[1], width, len(factors)):
        raise ValueError("The factors must be rows by vectors, which must be equally wide.")
    result = np.zeros((x.shape[0], width))
    cdef double[:, ::1] sums = result
    with nogil:
        for row in range(x.shape[0]):
            for vector in range(vectors.shape[0]):
                factor = factors[row, vector]
                for at in range(width):
                    sums[row, at] += factor * (
                        <int>(x[row, at] > vectors[vector, at])
                        - <int>(x[row, at] < vectors[vector, at])
                    )
    return result
