"""A group's rows in a lasting panel, as the columns of the Gram rows that are still to be filled.

To stream all the columns past a few packed rows costs as much in reading as in multiplying. The
other way round costs a copy of the group, which is made once it would have repaid itself. Costs are
in kernel values for each column.
"""

from maxmargin.kernels.tiles cimport mm_kernel, mm_ops, mm_panel, mm_rows
from maxmargin.runtime.atomics cimport compare_and_swap, fetch_and_add, load

cdef enum:
    UNPACKED, PACKING, PACKED

cdef enum:
    READING_COST = 10
    PACKING_COST = 80
    COLUMNS_PER_TASK = 256

cdef struct Filling:
    const mm_ops* ops
    const mm_kernel* kernel
    const mm_panel* panel
    const mm_rows* rows
    const int32_t* members
    int count
    void** out


cdef int fill_part(void* context, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    cdef Filling* job = <Filling*>context
    return job.ops.fill_rows(
        job.kernel, job.panel, first, count, job.rows, job.members, job.count, job.out
    )


cdef class PackedColumns:
    def __init__(self, KernelOps kernel_ops not None, columns):
        self.kernel_ops, self.columns, self.panel = kernel_ops, columns, Panel(kernel_ops)

    cdef int is_better(self, int count, double rival_cost) except -1 nogil:
        """Whether to `fill` so many rows. While one thread packs, the others are told no."""
        cdef Py_ssize_t gain = <Py_ssize_t>rival_cost - (count + READING_COST)
        if gain <= 0:
            return False
        if (
            fetch_and_add(&self.forgone, gain) + gain >= PACKING_COST
            and compare_and_swap(&self.state, UNPACKED, PACKING)
        ):
            self.panel.pack(self.kernel_ops.rows, &self.columns[0], self.columns.shape[0])
            compare_and_swap(&self.state, PACKING, PACKED)
        return load(&self.state) == PACKED

    cdef int fill(
        self, ThreadPool pool, const int32_t* members, int count, void** out
    ) except -1 nogil:
        cdef Filling job = Filling(
            self.kernel_ops.ops, &self.kernel_ops.kernel, &self.panel.packed,
            &self.kernel_ops.rows.view, members, count, out,
        )
        return pool.run(fill_part, &job, self.columns.shape[0], COLUMNS_PER_TASK)
