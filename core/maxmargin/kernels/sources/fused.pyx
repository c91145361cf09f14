"""A kernel source that recomputes its sums in one pass, as `simd/fused_sums.h` explains."""

import numpy as np

from libc.stdint cimport int32_t

from maxmargin.kernels.sources.recomputed cimport TASK_COST, KernelSource
from maxmargin.kernels.tiles cimport (
    MM_rbf, Panel, KernelOps, Terms, mm_kernel, mm_ops, mm_panel, mm_rows, mm_terms,
)
from maxmargin.runtime.pool cimport ThreadPool

cdef enum:
    MAX_ROW = 96  # beyond it the blocked product is faster, unless the targets are few
    FEW_TARGETS = 256
    TERM_BYTES = 256 << 10  # of dense terms at a time, which then stay in cache
    MAX_SPARSE_FEATURES = 1024  # each takes a strip of memory in every task
    TARGET_UNIT = 128  # a multiple of every instruction set's lanes, and of its binary targets
    MAX_BINARY_ENTRIES = 255
    MAX_BINARY_EXPONENT = 20  # γ times a row's entries, so that its powers stay within float32
    SPARSE_UNITS = 8  # in a task, to repay clearing the strips

cdef struct Summation:
    const mm_ops* ops
    const mm_kernel* kernel
    const mm_terms* terms
    const mm_panel* panel  # of dense or binary targets
    const mm_rows* rows
    const int32_t* targets
    double* sums
    bint is_binary


cdef int sum_part(void* context, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    cdef Summation* job = <Summation*>context
    if job.is_binary:
        job.ops.sum_over_binary(job.kernel, job.terms, job.panel, first, count, job.sums)
        return 0
    if not job.rows.row_starts:
        job.ops.sum_over_panel(job.kernel, job.terms, job.panel, first, count, job.sums)
        return 0
    return job.ops.sum_over_sparse(
        job.kernel, job.terms, job.rows, job.targets + first, count, job.sums + first
    )


cdef struct Square:
    const mm_ops* ops
    const mm_kernel* kernel
    const mm_panel* panel
    void* out
    int stride


cdef int square_part(void* context, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    cdef Square* job = <Square*>context
    job.ops.square_band(job.kernel, job.panel, first, job.out, job.stride)
    return 0


cdef class FusedSource(KernelSource):
    """A plain `KernelSource` where the rows do not suit the pass, or `room` bytes are too few.

    A row that is a target twice, as in regression, is computed once.
    """

    cdef Terms terms
    cdef Panel lanes
    cdef Py_ssize_t room
    cdef const int32_t[::1] focused  # held, so that no other targets can take their address
    cdef const int32_t[::1] distinct
    cdef const Py_ssize_t[::1] places  # of the targets among the distinct ones, if they repeat
    cdef double[::1] sums
    cdef bint is_binary  # whether the focused targets are packed as such

    def __init__(self, KernelOps kernel_ops, ThreadPool pool, Py_ssize_t room):
        super().__init__(kernel_ops, pool)
        self.terms = Terms()
        self.lanes = Panel(kernel_ops)
        self.room = room
        self.focused = None

    cdef int focus(self, const int32_t[::1] targets) except -1:
        cdef Py_ssize_t t, count = targets.shape[0]
        if is_focused(self, &targets[0], count):
            return 0
        self.focused = self.places = None
        if not suits(self, count):
            return 0
        self.distinct = targets
        for t in range(1, count):
            if targets[t] <= targets[t - 1]:
                self.distinct, self.places = np.unique(targets, return_inverse=True)
                self.sums = np.empty(len(self.distinct))
                break
        self.is_binary = suits_binary(self, count)
        with nogil:
            if not self.rows.view.row_starts:
                self.lanes.pack(self.rows, &self.distinct[0], self.distinct.shape[0])
            elif self.is_binary and self.kernel_ops.ops.pack_binary(
                &self.lanes.packed, &self.rows.view, &self.distinct[0], self.distinct.shape[0]
            ):
                raise MemoryError()
        self.focused = targets
        return 0

    cdef int tile(self, const int32_t* members, int count, void* out, int stride) except -1 nogil:
        cdef const mm_ops* ops = self.kernel_ops.ops
        cdef const mm_rows* rows = &self.rows.view
        cdef bint is_short = rows.row_starts == NULL and rows.n_features <= MAX_ROW
        if not is_short or self.kernel_ops.kernel.exact_distances:
            return KernelSource.tile(self, members, count, out, stride)
        self.panel.pack(self.rows, members, count)
        cdef Square job = Square(ops, &self.kernel_ops.kernel, &self.panel.packed, out, stride)
        return self.pool.run(square_part, &job, self.panel.packed.width, ops.lanes)

    cdef int update(
        self, const int32_t* moved, const double* steps, int n_moved,
        const int32_t* targets, Py_ssize_t n_targets, double* gradient,
    ) except -1 nogil:
        cdef const mm_rows* rows = &self.rows.view
        cdef const mm_ops* ops = self.kernel_ops.ops
        if not is_focused(self, targets, n_targets):
            return KernelSource.update(self, moved, steps, n_moved, targets, n_targets, gradient)
        cdef Py_ssize_t t, first = 0, count
        cdef Py_ssize_t at_once = n_moved if rows.row_starts else max(
            32, TERM_BYTES // (rows.n_features * ops.item_size)
        )
        cdef Py_ssize_t n_units = <Py_ssize_t>(TASK_COST / TARGET_UNIT / self.value_cost / n_moved)
        cdef Py_ssize_t chunk = TARGET_UNIT * (n_units + (SPARSE_UNITS if rows.row_starts else 1))
        cdef Summation job = Summation(
            ops, &self.kernel_ops.kernel, &self.terms.listed, &self.lanes.packed, rows,
            &self.distinct[0], gradient, self.is_binary,
        )
        if self.places is not None:
            self.sums[:] = 0
            job.sums = &self.sums[0]
        while first < n_moved:
            count = min(at_once, n_moved - first)
            if (ops.list_binary_terms if self.is_binary else ops.list_terms)(
                &self.terms.listed, job.kernel, rows, moved + first, steps + first, count
            ):
                raise MemoryError()
            self.pool.run(sum_part, &job, self.distinct.shape[0], chunk)
            first += count
        if self.places is not None:
            for t in range(n_targets):
                gradient[t] += self.sums[self.places[t]]
        return 0


cdef bint suits(FusedSource source, Py_ssize_t n_targets) noexcept:
    cdef Py_ssize_t n_features = source.rows.view.n_features
    cdef int item_size = source.kernel_ops.ops.item_size
    if source.kernel_ops.kernel.exact_distances or not source.kernel_ops.of_dot_products:
        return False
    if source.rows.view.row_starts:
        return n_features <= MAX_SPARSE_FEATURES
    return n_targets * n_features * item_size <= source.room and (
        n_features <= MAX_ROW or (item_size == 8 and n_targets <= FEW_TARGETS)
    )


cdef bint suits_binary(FusedSource source, Py_ssize_t n_targets) except -1:
    cdef double n_entries = source.rows.largest_norm
    return (
        source.rows.are_binary
        and source.kernel_ops.ops.pack_binary != NULL
        and source.kernel_ops.kernel.kind == MM_rbf
        and n_entries <= MAX_BINARY_ENTRIES
        and n_entries * source.kernel_ops.kernel.gamma <= MAX_BINARY_EXPONENT
        and n_targets * source.rows.view.n_features <= source.room
    )


cdef inline bint is_focused(
    FusedSource source, const int32_t* targets, Py_ssize_t count
) noexcept nogil:
    return (
        source.focused is not None
        and &source.focused[0] == targets
        and source.focused.shape[0] == count
    )
