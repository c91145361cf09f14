from libc.stdint cimport int32_t

from maxmargin.kernels.tiles cimport KernelOps, Panel
from maxmargin.runtime.pool cimport ThreadPool


cdef class PackedColumns:
    cdef KernelOps kernel_ops
    cdef const int32_t[::1] columns
    cdef Panel panel
    cdef int state
    cdef Py_ssize_t forgone

    cdef int is_better(self, int count, double rival_cost) except -1 nogil
    cdef int fill(
        self, ThreadPool pool, const int32_t* members, int count, void** out
    ) except -1 nogil
