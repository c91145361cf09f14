"""The base of all kernel sources. It recomputes each value when that is needed, which beats any
cache for short or sparse rows. Rows are named by their place in the data set."""

import numpy as np

from libc.stdint cimport int64_t

from maxmargin.kernels.tiles cimport (
    MM_MAX_LANES, mm_kernel, mm_ops, mm_panel, mm_rows, offset, padded, read, write,
)

cdef enum:
    MAX_MOVED = 1024  # rows in one panel, which bounds its memory
    COLUMNS_PER_TASK = 2048  # of stored rows that are combined
    ROW_UNIT = 12  # a multiple of every instruction set's tile height
    TALL_BLOCK = 384  # several blocks of long rows, so that each can fetch the next

cdef struct Sweep:
    const mm_ops* ops
    const mm_kernel* kernel
    const mm_panel* panel
    const mm_rows* rows
    const int32_t* targets
    mm_sink sink


cdef int sweep_part(void* context, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    cdef Sweep* job = <Sweep*>context
    cdef mm_sink sink = job.sink
    sink.first = first
    if sink.sums:
        sink.sums += first
    if sink.matrix:
        sink.matrix = offset(job.ops, sink.matrix, first * sink.stride)
    return job.ops.sweep(job.kernel, job.panel, job.rows, job.targets + first, count, &sink)


cdef struct Combination:
    const mm_ops* ops
    void** rows
    const double* weights
    int n_rows
    double* sums


cdef int combine_part(void* context, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    cdef Combination* job = <Combination*>context
    job.ops.combine(job.rows, job.weights, job.n_rows, first, first + count, job.sums)
    return 0


cdef class KernelSource:
    def __init__(self, KernelOps kernel_ops not None, ThreadPool pool not None):
        self.kernel_ops, self.pool = kernel_ops, pool
        self.rows, self.value_cost = kernel_ops.rows, kernel_ops.value_cost
        self.panel = Panel(kernel_ops)
        self.weights = Buffer()
        self.corner = Buffer()

    @property
    def gains_from_shrinking(self):
        return True

    def add(self, moved, steps, targets, double[::1] gradient):
        """gradient[t] += Σ_m steps[m] · k(moved[m], targets[t])"""
        cdef const int32_t[::1] moved_rows = np.ascontiguousarray(moved, np.int32)
        cdef const int32_t[::1] target_rows = np.array(targets, np.int32)  # a copy, for `focus`
        cdef const double[::1] sizes = np.ascontiguousarray(steps, np.float64)
        cdef Py_ssize_t first = 0
        if len(moved_rows) != len(sizes) or len(target_rows) != len(gradient):
            raise ValueError("Each row needs one step, and each target one gradient.")
        if not len(gradient):
            return
        self.focus(target_rows)
        with nogil:
            while first < sizes.shape[0]:
                self.update(
                    &moved_rows[first], &sizes[first], min(MAX_MOVED, sizes.shape[0] - first),
                    &target_rows[0], target_rows.shape[0], &gradient[0],
                )
                first += MAX_MOVED

    def matrix(self, members):
        """The kernel matrix of these rows, in float64 whatever precision computed it."""
        cdef const mm_ops* ops = self.kernel_ops.ops
        cdef const int32_t[::1] rows = np.ascontiguousarray(members, np.int32)
        cdef int count = len(rows), width = padded(ops, count)
        values = np.empty((count, width), f"f{ops.item_size}")
        cdef unsigned char[:, ::1] memory = values.view(np.uint8)
        if count:
            with nogil:
                self.tile(&rows[0], count, &memory[0, 0], width)
        return np.ascontiguousarray(values[:, :count], np.float64)

    def diagonal(self, members):
        """k(row, row) for each of these rows, rounded as `matrix` rounds it."""
        cdef const mm_ops* ops = self.kernel_ops.ops
        cdef const int32_t[::1] rows = np.ascontiguousarray(members, np.int32)
        cdef double[::1] values = np.empty(len(rows))
        cdef double[MM_MAX_LANES] tile
        cdef Py_ssize_t at
        with nogil:
            for at in range(rows.shape[0]):
                self.tile(&rows[at], 1, tile, ops.lanes)
                values[at] = read(ops, tile, 0)
        return np.asarray(values)

    cdef int focus(self, const int32_t[::1] targets) except -1:
        """Announces the targets of the updates that follow. They must not change meanwhile."""
        return 0

    cdef int tile(self, const int32_t* members, int count, void* out, int stride) except -1 nogil:
        """The members' kernel matrix. Padding, up to whole vectors, gets finite values."""
        self.panel.pack(self.rows, members, count)
        return self.sweep(members, count, mm_sink(out, stride, NULL, 0, NULL, NULL, NULL))

    cdef int update(
        self, const int32_t* moved, const double* steps, int n_moved,
        const int32_t* targets, Py_ssize_t n_targets, double* gradient,
    ) except -1 nogil:
        """As `add`, for at most MAX_MOVED rows."""
        cdef const mm_ops* ops = self.kernel_ops.ops
        cdef int lane, width = padded(ops, n_moved)
        cdef void* weights = self.weights.reserve(width * ops.item_size)
        for lane in range(width):
            write(ops, weights, lane, steps[lane] if lane < n_moved else 0)
        self.panel.pack(self.rows, moved, n_moved)
        return self.sweep(targets, n_targets, mm_sink(NULL, 0, NULL, 0, NULL, gradient, weights))

    cdef int sweep(
        self, const int32_t* targets, Py_ssize_t n_targets, mm_sink sink
    ) except -1 nogil:
        """Stream the targets past the packed panel."""
        cdef Py_ssize_t unit = TALL_BLOCK if self.rows.view.n_features > 64 else ROW_UNIT
        if n_targets < 8 * unit:
            unit = min(unit, 48)
        cdef double unit_cost = unit * self.value_cost * self.panel.packed.width
        cdef Sweep job = Sweep(
            self.kernel_ops.ops, &self.kernel_ops.kernel, &self.panel.packed, &self.rows.view,
            targets, sink,
        )
        return self.pool.run(
            sweep_part, &job, n_targets, unit * (1 + <Py_ssize_t>(TASK_COST / unit_cost))
        )

    # The two methods below are for sources that store rows of values.

    cdef int fill_corner(
        self, const int32_t* places, const int32_t* members, int count, void* out, int stride
    ) except -1 nogil:
        """Compute the values among these members, for their rows and columns in a tile."""
        cdef const mm_ops* ops = self.kernel_ops.ops
        cdef int i, j, width = padded(ops, count)
        if not count:
            return 0
        cdef void* values = self.corner.reserve(count * width * ops.item_size)
        KernelSource.tile(self, members, count, values, width)
        for i in range(count):
            for j in range(count):
                write(ops, out, places[i] * stride + places[j], read(ops, values, i * width + j))
        return 0

    cdef int combine(
        self, void** rows, const double* steps, int count, Py_ssize_t n_columns, double* sums
    ) except -1 nogil:
        """sums[c] = Σ_r steps[r] · rows[r][c]"""
        cdef Combination job = Combination(self.kernel_ops.ops, rows, steps, count, sums)
        return self.pool.run(combine_part, &job, n_columns, COLUMNS_PER_TASK)


cdef struct Projection:
    const mm_ops* ops
    const mm_rows* rows
    const int32_t* targets
    const double* direction
    double* gradient


cdef int project_part(void* context, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    cdef Projection* job = <Projection*>context
    job.ops.project(job.rows, job.targets + first, count, job.direction, job.gradient + first)
    return 0


cdef class LinearSource(KernelSource):
    """A linear kernel's update goes through the change in w: one dot product for each target."""

    cdef double[::1] direction  # all zeros between updates

    def __init__(self, KernelOps kernel_ops, ThreadPool pool):
        super().__init__(kernel_ops, pool)
        self.direction = np.zeros(self.rows.view.n_features)

    cdef int update(
        self, const int32_t* moved, const double* steps, int n_moved,
        const int32_t* targets, Py_ssize_t n_targets, double* gradient,
    ) except -1 nogil:
        cdef const mm_rows* rows = &self.rows.view
        cdef Projection job = Projection(self.rows.ops, rows, targets, &self.direction[0], gradient)
        cdef Py_ssize_t chunk = 1 + <Py_ssize_t>(TASK_COST / 16 / self.value_cost)
        cdef int m
        cdef int64_t at
        for m in range(n_moved):
            add_row(self.rows.ops, rows, moved[m], steps[m], &self.direction[0])
        self.pool.run(project_part, &job, n_targets, chunk)
        if rows.row_starts:
            for m in range(n_moved):
                for at in range(rows.row_starts[moved[m]], rows.row_starts[moved[m] + 1]):
                    self.direction[rows.columns[at]] = 0
        else:
            self.direction[:] = 0
        return 0


cdef void add_row(
    const mm_ops* ops, const mm_rows* rows, int64_t row, double factor, double* out
) noexcept nogil:
    cdef int64_t at, n = rows.n_features
    if rows.row_starts:
        for at in range(rows.row_starts[row], rows.row_starts[row + 1]):
            out[rows.columns[at]] += factor * (<const double*>rows.values)[at]
    else:
        ops.row_add(offset(ops, rows.values, row * n), rows.wide_centre, out, n, factor)
