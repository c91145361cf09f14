"""Weighted sums of kernel values for many machines at once."""

import numpy as np

from cython cimport floating
from libc.stdint cimport int32_t, int64_t

from maxmargin.kernels.tiles cimport (
    Buffer, Panel, Routines, Rows, mm_ops, mm_sink,
)

cdef enum:
    TALLEST_BLOCK = 96
    BLOCK_BYTES = 8 << 20


cdef class Mixer:
    """Packs `vectors` once. `coefficients` is a CSR array of machines by vectors."""

    cdef Rows vectors
    cdef Panel panel
    cdef const int64_t[::1] starts
    cdef const int32_t[::1] columns
    cdef const double[::1] coefficients

    def __init__(self, Rows vectors not None, Routines routines not None, coefficients):
        cdef const int32_t[::1] index = np.arange(len(vectors.norms), dtype=np.int32)
        self.vectors = vectors
        self.panel = Panel(routines)
        self.panel.pack(vectors, &index[0], len(index))
        self.starts = np.ascontiguousarray(coefficients.indptr, np.int64)
        self.columns = np.ascontiguousarray(coefficients.indices, np.int32)
        self.coefficients = np.ascontiguousarray(coefficients.data, np.float64)

    def mix(self, Routines routines not None, Rows queries not None, double[:, ::1] out):
        """Write each query's sum for each machine. Several threads may call this at once."""
        cdef const mm_ops* ops = self.panel.ops
        cdef Py_ssize_t width = self.panel.packed.width, n_queries = len(queries.norms)
        cdef Py_ssize_t r, n_rows, top = 0
        cdef int32_t[TALLEST_BLOCK] index
        cdef Py_ssize_t height = 12 * min(
            TALLEST_BLOCK // 12, 1 + BLOCK_BYTES // (12 * width * ops.item_size)
        )
        cdef Buffer scratch = Buffer()
        cdef void* values = scratch.reserve(min(height, n_queries) * width * ops.item_size)
        cdef mm_sink sink = mm_sink(values, width, NULL, 0, NULL, NULL, NULL)
        with nogil:
            while top < n_queries:
                n_rows = min(height, n_queries - top)
                for r in range(n_rows):
                    index[r] = top + r
                if ops.sweep(
                    &routines.kernel, &self.panel.packed, &queries.view, index, n_rows, &sink
                ):
                    raise MemoryError()
                if ops.item_size == 8:
                    mix_block(self, <const double*>values, width, n_rows, &out[top, 0])
                else:
                    mix_block(self, <const float*>values, width, n_rows, &out[top, 0])
                top += n_rows


cdef void mix_block(
    Mixer mixer, const floating* values, Py_ssize_t width, Py_ssize_t n_rows, double* out
) noexcept nogil:
    cdef Py_ssize_t n_machines = mixer.starts.shape[0] - 1, top, machine, at, r
    cdef const floating* rows[4]  # four rows share each fetch of a coefficient
    cdef double[4] sums
    for top in range(0, n_rows, 4):
        for r in range(4):
            rows[r] = values + min(top + r, n_rows - 1) * width
        for machine in range(n_machines):
            sums[:] = [0, 0, 0, 0]
            for at in range(mixer.starts[machine], mixer.starts[machine + 1]):
                for r in range(4):
                    sums[r] += mixer.coefficients[at] * rows[r][mixer.columns[at]]
            for r in range(min(4, n_rows - top)):
                out[(top + r) * n_machines + machine] = sums[r]
