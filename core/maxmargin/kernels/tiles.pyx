"""The vector operations as Cython objects, and the choice of instruction set."""

import os

import numpy as np

from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport INFINITY, fabs, isnan


cdef extern from "tiles.h" nogil:
    ctypedef struct mm_path:
        const char* name
        const mm_ops* in_float
        const mm_ops* in_double
        int level_gain

    enum:
        MM_MAX_PATHS
        MM_N_KERNELS
        MM_DOT

    const char* mm_kernel_names[]

    int mm_product_of(int)
    int mm_usable_paths(mm_path*)
    int mm_reserve(mm_buffer*, size_t)
    void mm_release(mm_buffer*)
    void mm_release_panel(mm_panel*)
    void mm_release_terms(mm_terms*)

KINDS = {mm_kernel_names[kind].decode(): kind for kind in range(MM_N_KERNELS)}
DOT_PRODUCT_KINDS = {name for name, kind in KINDS.items() if mm_product_of(kind) == MM_DOT}

cdef mm_path paths[MM_MAX_PATHS]
cdef int n_paths = mm_usable_paths(paths)
cdef int chosen_path = 0


def usable_paths():
    """The instruction sets that this CPU can run, fastest first."""
    return [paths[number].name.decode() for number in range(n_paths)]


def current_path():
    return paths[chosen_path].name.decode()


def level_gain():
    """How many levels this path multiplies in the time of one float."""
    return paths[chosen_path].level_gain


def use_path(name):
    global chosen_path
    if name not in usable_paths():
        raise ValueError(f"This CPU has no vector path {name!r}; it has {usable_paths()}.")
    chosen_path = usable_paths().index(name)


use_path(os.environ.get("MAXMARGIN_VECTOR_PATH") or current_path())


cdef const mm_ops* current_ops(bint in_double) noexcept:
    return paths[chosen_path].in_double if in_double else paths[chosen_path].in_float


cdef class KernelOps:
    """One kernel function on some rows, in one precision. A value's cost is in multiply-adds."""

    def __init__(self, kernel, Rows rows not None, value_cost, in_double, bint exact_distances):
        self.ops, self.rows, self.value_cost = current_ops(in_double), rows, value_cost
        self.kernel = mm_kernel(
            KINDS[kernel.name], kernel.gamma, kernel.coef0, kernel.degree, exact_distances,
            NULL, 0, 0,
        )
        self.of_dot_products = kernel.name in DOT_PRODUCT_KINDS

    def look_up(self, table):
        """Take values from this C-ordered matrix. A row is then its row and its column there."""
        self.table, self.of_dot_products = table, False
        self.kernel.table, self.kernel.table_width = address(table), table.shape[1]
        self.kernel.table_is_double = table.itemsize == 8
        return self

    @property
    def item_size(self):
        return self.ops.item_size


cdef class Rows:
    """A matrix for the vector code. `centre` is subtracted from dense rows, and None for CSR.

    A norm is the sum of a row's squares or, for the other products, of its `absolute` values.
    """

    def __init__(self, x, centre, bint absolute=False):
        self.norms = np.zeros(x.shape[0])
        if centre is None:
            starts = np.ascontiguousarray(x.indptr, np.int64)
            columns = np.ascontiguousarray(x.indices, np.int32)
            values = np.ascontiguousarray(x.data, np.float64)
            self.arrays = (values, starts, columns)
            self.view.row_starts = <const int64_t*>address(starts)
            self.view.columns = <const int32_t*>address(columns)
            self.are_binary = (values == 1).all()
        else:
            values = np.ascontiguousarray(x, np.float32 if x.dtype == np.float32 else np.float64)
            narrow = np.ascontiguousarray(centre, values.dtype)
            wide = np.asarray(narrow, np.float64)
            self.arrays = (values, narrow, wide)
            self.view.centre, self.view.wide_centre = address(narrow), <const double*>address(wide)
        self.view.values = address(values)
        self.view.is_double = values.itemsize == 8
        self.view.n_features = x.shape[1]
        self.view.norms = <const double*>address(self.norms)
        self.ops = current_ops(self.view.is_double)
        cdef double[::1] norms = self.norms
        cdef Py_ssize_t row
        self.smallest_norm = INFINITY
        with nogil:
            for row in range(norms.shape[0]):
                norm = norms[row] = (
                    absolute_sum(self.ops, &self.view, row) if absolute
                    else squared_norm(self.ops, &self.view, row)
                )
                self.largest_norm = INFINITY if isnan(norm) else max(self.largest_norm, norm)
                self.smallest_norm = min(self.smallest_norm, norm if norm else INFINITY)
                self.mean_norm += norm / norms.shape[0]

    def on_grid(self, double origin, double step, double slack, const uint8_t[::1] centre):
        """These dense rows with their levels, or None if a value is over `slack` from any."""
        cdef Py_ssize_t row, n = self.view.n_features, count = len(self.norms)
        cdef uint8_t[:, ::1] levels = np.empty((count, (n + 3) // 4 * 4), np.uint8)
        cdef uint32_t[:, ::1] sums = np.empty((count, 2), np.uint32)
        cdef mm_levels grid = mm_levels(
            &levels[0, 0], &centre[0], &sums[0, 0], levels.shape[1], 0, origin, step
        )
        with nogil:
            for row in range(n):
                grid.centre_norm += centre[row] * centre[row]
            for row in range(count):
                if not self.ops.to_levels(
                    &grid, offset(self.ops, self.view.values, row * n), n, slack, &levels[row, 0],
                    &sums[row, 0],
                ):
                    grid.values = NULL
                    break
        if not grid.values:
            return None
        cdef Rows rows = Rows.__new__(Rows)
        rows.view, rows.ops, rows.norms = self.view, self.ops, self.norms
        rows.view.levels, rows.arrays = grid, (self, levels, centre, sums)
        return rows


cdef const void* address(array) except? NULL:
    cdef Py_buffer buffer
    PyObject_GetBuffer(array, &buffer, PyBUF_SIMPLE)
    cdef const void* start = buffer.buf
    PyBuffer_Release(&buffer)
    return start


cdef double squared_norm(const mm_ops* ops, const mm_rows* rows, int64_t row) noexcept nogil:
    cdef const double* values = <const double*>rows.values
    cdef int64_t at, n = rows.n_features
    cdef double total = 0
    if not rows.row_starts:
        return ops.row_norm(offset(ops, rows.values, row * n), rows.wide_centre, n)
    for at in range(rows.row_starts[row], rows.row_starts[row + 1]):
        total += values[at] * values[at]
    return total


cdef double absolute_sum(const mm_ops* ops, const mm_rows* rows, int64_t row) noexcept nogil:
    cdef int64_t at, n = rows.n_features
    cdef double total = 0
    if rows.row_starts:
        for at in range(rows.row_starts[row], rows.row_starts[row + 1]):
            total += fabs((<const double*>rows.values)[at])
    else:
        for at in range(n):
            total += fabs(read(ops, rows.values, row * n + at) - rows.wide_centre[at])
    return total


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
