"""The inner loops of learned curves: following them, and the passes over a batch's pairs."""

import numpy as np
from scipy.linalg import cython_lapack

from cpython.pycapsule cimport PyCapsule_GetName, PyCapsule_GetPointer
from libc.stdint cimport int64_t

from maxmargin.kernels.tiles cimport current_ops, mm_batch, mm_ops

cdef enum:
    PADDING = 64  # the most floats that a vector path takes of a row at once

ctypedef void (*routine)(char*, int*, float*, int*, int*) noexcept nogil


cdef routine lapack(str name) except NULL:
    """SciPy's wrappers for Python hold the GIL, and folds are learned side by side."""
    capsule = cython_lapack.__pyx_capi__[name]
    return <routine>PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule))


cdef routine potrf = lapack("spotrf"), potri = lapack("spotri")


def along_curves(
    const double[::1] values,
    const int64_t[::1] columns,
    const double[:, ::1] knots,
    const double[:, ::1] heights,
):
    """Interpolates each value on its column's curve. Without `columns`, they take turns."""
    cdef Py_ssize_t at, knot, low, column = -1, last = knots.shape[1] - 1
    cdef double value, run
    cdef bint take_turns = columns is None
    result = np.empty(values.shape[0])
    cdef double[::1] out = result
    with nogil:
        for at in range(values.shape[0]):
            if take_turns:
                column = column + 1 if column + 1 < knots.shape[0] else 0
            else:
                column = columns[at]
            value, low = min(max(values[at], knots[column, 0]), knots[column, last]), 0
            for knot in range(1, last):
                low += knots[column, knot] < value
            out[at], run = heights[column, low], knots[column, low + 1] - knots[column, low]
            if run > 0:
                out[at] += (heights[column, low + 1] - out[at]) * (value - knots[column, low]) / run
    return result


cdef class Pairs:
    """The Laplacian kernel among a batch's rows, and its gradient.

    `values` and `codes` have a row for each column of the table, the numeric ones first. A
    category's value is its weight.
    """

    cdef const mm_ops* ops
    cdef mm_batch batch
    cdef float[:, :, ::1] cells
    cdef float[:, ::1] padded

    def __init__(self, values, codes, int n_numeric):
        n_columns, n_rows = values.shape
        width = (n_rows + PADDING - 1) // PADDING * PADDING
        cells = np.zeros((2, n_columns, width), np.float32)
        cells[0, :, :n_rows], cells[1, :, :n_rows] = values, codes
        self.cells, self.padded = cells, np.empty((n_rows, width), np.float32)
        self.batch = mm_batch(
            &self.cells[0, 0, 0], &self.cells[1, 0, 0], n_rows, width, n_numeric, n_columns
        )
        self.ops = current_ops(False)
        with nogil:
            self.ops.pair_values(&self.batch, &self.padded[0, 0])

    @property
    def kernel(self):
        return np.asarray(self.padded)[:, : self.batch.n_rows]

    def gradient(self, const float[:, ::1] factors):
        """Returns the gradient of ½ Σ factors · kernel in each value. `factors` is symmetric.

        The kernel's values are used up.
        """
        cdef Py_ssize_t row, at, n_rows = self.batch.n_rows
        if factors.shape[0] != n_rows or factors.shape[1] != n_rows:
            raise ValueError("There must be a factor for each pair of rows.")
        result = np.empty((self.batch.n_columns, n_rows))
        cdef double[:, ::1] out = result
        with nogil:
            for row in range(n_rows):
                for at in range(n_rows):
                    self.padded[row, at] *= -factors[row, at]
                for at in range(n_rows, self.batch.width):
                    self.padded[row, at] = 0
            self.ops.pair_slopes(&self.batch, &self.padded[0, 0], &out[0, 0])
        return result


def cholesky(const float[:, :] kernel, float signal, float constant, const double[::1] noises):
    """Factors signal · kernel + constant + diag(noises) in the upper half. None if that fails."""
    cdef int row, at, failure, n_rows = len(noises)
    if kernel.shape[0] != n_rows or kernel.shape[1] != n_rows:
        raise ValueError("There must be a noise for each row.")
    result = np.empty((n_rows, n_rows), np.float32)
    cdef float[:, ::1] out = result
    with nogil:
        for row in range(n_rows):
            for at in range(row, n_rows):
                out[row, at] = signal * kernel[row, at] + constant
            out[row, row] += noises[row]
        potrf(b"L", &n_rows, &out[0, 0], &n_rows, &failure)
    return None if failure else result


def invert(float[:, ::1] factor):
    """Turns the result of `cholesky` into the upper half of the inverse, in place."""
    cdef int failure, n_rows = min(factor.shape[0], factor.shape[1])
    with nogil:
        potri(b"L", &n_rows, &factor[0, 0], &n_rows, &failure)
    return factor.base


def minus_inverse(const float[:, ::1] inverse, const float[:, ::1] products, float count):
    """Returns products − count · inverse, where only the upper half of `inverse` is filled."""
    cdef Py_ssize_t row, at, top, n_rows = inverse.shape[0]
    result = np.empty((n_rows, n_rows), np.float32)
    cdef float[:, ::1] out = result
    with nogil:
        for row in range(n_rows):
            for at in range(row, n_rows):
                out[row, at] = products[row, at] - count * inverse[row, at]
        for top in range(0, n_rows, 16):  # in bands, so that the columns read stay in the cache
            for row in range(top, n_rows):
                for at in range(top, min(top + 16, row)):
                    out[row, at] = out[at, row]
    return result
