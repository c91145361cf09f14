from libc.stdint cimport int32_t

from maxmargin.kernels.sources.recomputed cimport KernelSource
from maxmargin.kernels.tiles cimport Buffer, mm_ops
from maxmargin.solvers.dual.working_set cimport Variables, WorkingSet


cdef struct Block:
    const mm_ops* ops
    int width
    int n_groups
    void* tile
    void* diagonal
    void* gradient
    void* rise_barrier[2]  # for each group: 0 where a member may rise, else infinity
    void* fall_barrier[2]
    double* beta
    double* lower
    double* upper
    int32_t* group


cdef class Rounds:
    cdef KernelSource source
    cdef readonly WorkingSet working_set
    cdef Block block
    cdef int capacity, wanted
    cdef Buffer typed
    cdef double[:, ::1] values
    cdef int32_t[:, ::1] numbers

    cdef void resize(self, int n_moved, Py_ssize_t n_variables) noexcept nogil
    cdef int load(self, const Variables* variables, const int32_t* rows) except -1 nogil
    cdef int write_back(self, Variables* variables, const int32_t* rows) except -1 nogil

    # What depends on where the gradient is kept.
    cdef int begin(self, const int32_t[::1] rows) except -1
    cdef double select(self, Variables* variables) except -1 nogil
    cdef int fetch_tile(self, const int32_t* member_rows) except -1 nogil
    cdef int update(
        self, Variables* variables, const int32_t* rows, const int32_t* moved, const double* steps,
        int n_moved,
    ) except -1 nogil
