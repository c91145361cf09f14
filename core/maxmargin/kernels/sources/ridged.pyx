"""A kernel source with a ridge on its diagonal, as the squared hinge needs.

The ridge is added on the way out, so stored values still serve every C and every machine.
"""

import numpy as np

from libc.stdint cimport int32_t

from maxmargin.kernels.sources.recomputed cimport KernelSource
from maxmargin.kernels.tiles cimport mm_ops, read, write


cdef class RidgedSource(KernelSource):
    """The values of `plain`, with `ridges` added to those of the distinct `rows` against
    themselves."""

    cdef readonly KernelSource plain
    cdef double[::1] ridges  # by row of the data set
    cdef double[::1] changes  # by row too; all zeros between updates

    def __init__(self, KernelSource plain not None, rows, ridges):
        super().__init__(plain.kernel_ops, plain.pool)
        by_row = np.zeros((2, len(self.rows.norms)))
        by_row[0, rows] = ridges
        self.plain, self.ridges, self.changes = plain, by_row[0], by_row[1]

    @property
    def gains_from_shrinking(self):
        return self.plain.gains_from_shrinking

    cdef int focus(self, const int32_t[::1] targets) except -1:
        return self.plain.focus(targets)

    cdef int tile(self, const int32_t* members, int count, void* out, int stride) except -1 nogil:
        cdef const mm_ops* ops = self.kernel_ops.ops
        cdef int i, cell
        self.plain.tile(members, count, out, stride)
        for i in range(count):
            cell = i * stride + i
            write(ops, out, cell, read(ops, out, cell) + self.ridges[members[i]])
        return 0

    cdef int update(
        self, const int32_t* moved, const double* steps, int n_moved,
        const int32_t* targets, Py_ssize_t n_targets, double* gradient,
    ) except -1 nogil:
        cdef double* changes = &self.changes[0]
        cdef Py_ssize_t at
        self.plain.update(moved, steps, n_moved, targets, n_targets, gradient)
        for at in range(n_moved):
            changes[moved[at]] += self.ridges[moved[at]] * steps[at]
        for at in range(n_targets):
            gradient[at] += changes[targets[at]]
        for at in range(n_moved):
            changes[moved[at]] = 0
        return 0
