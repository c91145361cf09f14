"""The vector routines as Cython objects, and the choice of instruction set."""

import os

import numpy as np

from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cython cimport floating
from libc.math cimport INFINITY, isnan


cdef extern from "tiles.h" nogil:
    ctypedef struct mm_path:
        const char* name
        const mm_ops* in_float
        const mm_ops* in_double

    enum:
        MM_MAX_PATHS
        MM_N_KERNELS

    const char* mm_kernel_names[]

    int mm_usable_paths(mm_path*)
    int mm_reserve(mm_buffer*, size_t)
    void mm_release(mm_buffer*)
    void mm_release_panel(mm_panel*)
    void mm_release_terms(mm_terms*)

KINDS = {mm_kernel_names[kind].decode(): kind for kind in range(MM_N_KERNELS)}

cdef mm_path paths[MM_MAX_PATHS]
cdef int n_paths = mm_usable_paths(paths)
cdef int chosen_path = 0


def usable_paths():
    """The instruction sets that this CPU can run, fastest first."""
    return [paths[number].name.decode() for number in range(n_paths)]


def current_path():
    return paths[chosen_path].name.decode()


def use_path(name):
    global chosen_path
    if name not in usable_paths():
        raise ValueError(f"This CPU has no vector path {name!r}; it has {usable_paths()}.")
    chosen_path = usable_paths().index(name)


use_path(os.environ.get("MAXMARGIN_VECTOR_PATH") or current_path())


cdef class KernelOps:
    """One kernel function on the current instruction set, in one precision."""

    def __init__(self, kernel, bint in_double, bint exact_distances):
        self.ops = paths[chosen_path].in_double if in_double else paths[chosen_path].in_float
        self.kernel = mm_kernel(
            KINDS[kernel.name], kernel.gamma, kernel.coef0, kernel.degree, exact_distances
        )

    @property
    def item_size(self):
        return self.ops.item_size


cdef class Rows:
    """A matrix as the vector code reads it. `centre` is subtracted from dense rows, None for CSR."""

    def __init__(self, x, centre):
        self.norms = np.zeros(x.shape[0])
        if centre is None:
            starts = np.ascontiguousarray(x.indptr, np.int64)
            columns = np.ascontiguousarray(x.indices, np.int32)
            values = np.ascontiguousarray(x.data, np.float64)
            self.arrays = (values, starts, columns)
            self.view.row_starts = <const int64_t*>address(starts)
            self.view.columns = <const int32_t*>address(columns)
            sparse_norms(values, starts, self.norms)
        else:
            values = np.ascontiguousarray(x)
            centre = np.ascontiguousarray(centre, values.dtype)
            self.arrays = (values, centre)
            self.view.centre = address(centre)
            if values.itemsize == 4:
                dense_norms[float](values, centre, self.norms)
            else:
                dense_norms[double](values, centre, self.norms)
        self.view.values = address(values)
        self.view.is_double = values.itemsize == 8
        self.view.n_features = x.shape[1]
        self.view.norms = <const double*>address(self.norms)
        cdef Py_ssize_t row, n_rows = len(self.norms)
        self.smallest_norm = INFINITY
        for row in range(n_rows):
            norm = self.view.norms[row]
            self.largest_norm = INFINITY if isnan(norm) else max(self.largest_norm, norm)
            self.smallest_norm = min(self.smallest_norm, norm if norm else INFINITY)
            self.mean_norm += norm / n_rows


cdef const void* address(array) except? NULL:
    cdef Py_buffer buffer
    PyObject_GetBuffer(array, &buffer, PyBUF_SIMPLE)
    cdef const void* start = buffer.buf
    PyBuffer_Release(&buffer)
    return start


cdef void dense_norms(
    const floating[:, ::1] x, const floating[::1] centre, double[::1] norms
) noexcept:
    cdef Py_ssize_t row, k, part, n = x.shape[1]
    cdef double[4] parts  # independent sums, so that additions overlap
    with nogil:
        for row in range(x.shape[0]):
            parts[:] = [0, 0, 0, 0]
            for k in range(0, n - 3, 4):
                for part in range(4):
                    parts[part] += square(<double>x[row, k + part] - centre[k + part])
            for k in range(n - n % 4, n):
                parts[0] += square(<double>x[row, k] - centre[k])
            norms[row] = parts[0] + parts[1] + parts[2] + parts[3]


cdef void sparse_norms(
    const double[::1] values, const int64_t[::1] starts, double[::1] norms
) noexcept:
    cdef Py_ssize_t row, at
    with nogil:
        for row in range(norms.shape[0]):
            for at in range(starts[row], starts[row + 1]):
                norms[row] += square(values[at])


cdef inline double square(double value) noexcept nogil:
    return value * value


cdef class Panel:
    """Rows packed into vector lanes. Their `Rows` must outlive the packing."""

    def __init__(self, KernelOps kernel_ops not None):
        self.ops = kernel_ops.ops

    def __dealloc__(self):
        mm_release_panel(&self.packed)

    cdef int pack(self, Rows rows, const int32_t* index, int32_t count) except -1 nogil:
        if self.ops.pack(&self.packed, &rows.view, index, count):
            raise MemoryError()
        return 0


cdef class Terms:
    """Owns the memory of listed terms."""

    def __dealloc__(self):
        mm_release_terms(&self.listed)


cdef class Buffer:
    """Aligned scratch memory. Its contents are lost when it grows."""

    def __dealloc__(self):
        mm_release(&self.memory)

    cdef void* reserve(self, size_t n_bytes) except NULL nogil:
        if mm_reserve(&self.memory, n_bytes):
            with gil:
                raise MemoryError()
        return self.memory.data
