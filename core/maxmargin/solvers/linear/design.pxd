from libc.stdint cimport int32_t, int64_t

from maxmargin.kernels.tiles cimport mm_ops


cdef extern from * nogil:
    """
    #define fetch_line(address) __builtin_prefetch(address, 0, 2)
    """
    void fetch_line(const void*)


cdef struct View:
    const char* values
    const int64_t* starts  # of each row among the values: bytes if dense, entries if sparse
    const int32_t* lengths  # this and the next two are NULL if dense
    const int32_t* columns
    const double* along_centre  # row · centre
    const double* centre
    double centre_norm
    int64_t n_features
    int lookahead  # how many rows ahead to fetch
    const mm_ops* ops  # in the type of dense rows


cdef class Design:
    cdef View view
    cdef object arrays
    cdef object implicit_centre
    cdef readonly object centre
    cdef readonly bint has_bias
    cdef readonly object matrix  # of short rows that are used as they are, for BLAS; or None
    cdef readonly object norms
    cdef readonly Py_ssize_t width
    cdef readonly double row_cost


# A sparse row's centre is never added to a vector. The two cells after its features hold how many
# centres it is owed, and the features' product with the centre.

cdef inline double dot(
    const View* view, Py_ssize_t row, const double* vector, Py_ssize_t next_row
) noexcept nogil:
    """(row − centre) · vector, while `next_row` is fetched from memory."""
    if not view.columns:
        return view.ops.row_dot(
            view.values + view.starts[row], view.centre, vector, view.n_features,
            view.values + view.starts[next_row],
        )
    cdef const double* values = <const double*>view.values + view.starts[next_row]
    cdef const int32_t* columns = view.columns + view.starts[next_row]
    cdef int at, length = min(view.lengths[next_row], 128)
    cdef double first = 0, second = 0, third = 0, fourth = 0
    for at in range(0, length + 8, 16):
        fetch_line(values + at)
        fetch_line(values + at + 8)
        fetch_line(columns + at)
    values = <const double*>view.values + view.starts[row]
    columns = view.columns + view.starts[row]
    length = view.lengths[row]
    for at in range(0, length - 3, 4):
        first += values[at] * vector[columns[at]]
        second += values[at + 1] * vector[columns[at + 1]]
        third += values[at + 2] * vector[columns[at + 2]]
        fourth += values[at + 3] * vector[columns[at + 3]]
    for at in range(length - length % 4, length):
        first += values[at] * vector[columns[at]]
    first = (first + second) + (third + fourth)
    vector += view.n_features
    return first - vector[0] * (view.along_centre[row] - view.centre_norm) - vector[1]


cdef inline void add(
    const View* view, Py_ssize_t row, double* vector, double factor
) noexcept nogil:
    """vector += factor · (row − centre)"""
    if not view.columns:
        view.ops.row_add(
            view.values + view.starts[row], view.centre, vector, view.n_features, factor
        )
        return
    cdef const double* values = <const double*>view.values + view.starts[row]
    cdef const int32_t* columns = view.columns + view.starts[row]
    cdef int at
    for at in range(view.lengths[row]):
        vector[columns[at]] += factor * values[at]
    vector[view.n_features] += factor
    vector[view.n_features + 1] += factor * view.along_centre[row]
