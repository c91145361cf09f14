"""Weighted sums of kernel values for many machines at once."""

import numpy as np

from libc.stdint cimport int32_t, int64_t

from maxmargin.kernels.tiles cimport (
    Buffer, Panel, KernelOps, Rows, mm_expansion, mm_ops, mm_rows, mm_sink,
)

cdef enum:
    TALLEST_BLOCK = 48  # a multiple of every tile's height and every vector's width
    BLOCK_BYTES = 16 << 20
    MAX_FUSED_ROW = 32


cdef class ExpansionEvaluator:
    """Packs `kernel_ops`' rows once. `coefficients` is a CSR array of machines by those rows.

    If values `may_be_short`, nine digits of them are enough.
    """

    cdef Rows vectors
    cdef Panel panel
    cdef bint may_be_short
    cdef const int64_t[::1] starts
    cdef const int32_t[::1] columns
    cdef const double[::1] coefficients
    cdef const double[::1] weights  # by lane, if one pass can give the only machine's sums

    def __init__(self, KernelOps kernel_ops not None, coefficients, bint may_be_short=False):
        self.may_be_short = may_be_short
        self.vectors = kernel_ops.rows
        cdef const int32_t[::1] index = np.arange(len(self.vectors.norms), dtype=np.int32)
        self.panel = Panel(kernel_ops)
        self.panel.pack(self.vectors, &index[0], len(index))
        self.starts = np.ascontiguousarray(coefficients.indptr, np.int64)
        self.columns = np.ascontiguousarray(coefficients.indices, np.int32)
        self.coefficients = np.ascontiguousarray(coefficients.data, np.float64)
        self.weights = None
        cdef const mm_rows* rows = &self.vectors.view
        if (
            coefficients.shape[0] == 1 and kernel_ops.of_dot_products and kernel_ops.item_size == 8
            and not rows.row_starts and rows.n_features <= MAX_FUSED_ROW
        ):
            weights = np.bincount(self.columns, self.coefficients, self.panel.packed.width)
            self.weights = weights.astype(np.float64)

    def evaluate(self, KernelOps kernel_ops not None, Rows queries not None, double[:, ::1] out):
        """Write each query's sum for each machine. Several threads may call this at once."""
        cdef const mm_ops* ops = self.panel.ops
        cdef Py_ssize_t width = self.panel.packed.width, n_queries = len(queries.norms)
        cdef Py_ssize_t r, n_rows, top = 0, n_machines = len(self.starts) - 1
        cdef int32_t[TALLEST_BLOCK] index
        if self.weights is not None and not kernel_ops.kernel.exact_distances:
            out[:] = 0
            with nogil:
                if ops.sum_over_lanes(
                    &kernel_ops.kernel, &self.panel.packed, &self.weights[0], &queries.view,
                    &out[0, 0], n_queries, self.may_be_short,
                ):
                    raise MemoryError()
            return
        cdef Py_ssize_t height = 12 * min(
            TALLEST_BLOCK // 12, 1 + BLOCK_BYTES // (12 * width * ops.item_size)
        )
        cdef Buffer scratch = Buffer()
        cdef void* values = scratch.reserve(min(height, n_queries) * width * ops.item_size)
        cdef mm_sink sink = mm_sink(values, width, NULL, 0, NULL, NULL, NULL)
        cdef mm_expansion expansion = mm_expansion(n_machines, &self.starts[0], NULL, NULL)
        if len(self.columns):  # a constant model has no terms
            expansion.columns, expansion.coefficients = &self.columns[0], &self.coefficients[0]
        with nogil:
            while top < n_queries:
                n_rows = min(height, n_queries - top)
                for r in range(n_rows):
                    index[r] = top + r
                if ops.sweep(
                    &kernel_ops.kernel, &self.panel.packed, &queries.view, index, n_rows, &sink
                ) or ops.expand(&expansion, values, width, n_rows, &out[top, 0]):
                    raise MemoryError()
                top += n_rows
