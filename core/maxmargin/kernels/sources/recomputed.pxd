from libc.stdint cimport int32_t

from maxmargin.kernels.tiles cimport Buffer, Panel, KernelOps, Rows, mm_sink
from maxmargin.runtime.pool cimport ThreadPool

# Multiply-adds in a task: tens of microseconds, to repay the hand-over and notice a cancel.
cdef enum:
    TASK_COST = 2_000_000


cdef class KernelSource:
    cdef Rows rows
    cdef KernelOps kernel_ops
    cdef ThreadPool pool
    cdef Panel panel
    cdef Buffer weights, corner
    cdef double value_cost

    cdef int focus(self, const int32_t[::1] targets) except -1
    cdef int tile(self, const int32_t* members, int count, void* out, int stride) except -1 nogil
    cdef int update(
        self, const int32_t* moved, const double* steps, int n_moved,
        const int32_t* targets, Py_ssize_t n_targets, double* gradient,
    ) except -1 nogil
    cdef int sweep(self, const int32_t* targets, Py_ssize_t n_targets, mm_sink sink) except -1 nogil
    cdef int fill_corner(
        self, const int32_t* places, const int32_t* members, int count, void* out, int stride
    ) except -1 nogil
    cdef int combine(
        self, void** rows, const double* steps, int count, Py_ssize_t n_columns, double* sums
    ) except -1 nogil
