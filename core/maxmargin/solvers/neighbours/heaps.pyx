"""Exact lᵖ distances in float64, and for each query a heap of the nearest rows so far."""

import numpy as np

from cython cimport final, floating
from libc.math cimport INFINITY, fabs, pow, sqrt
from libc.stdint cimport int64_t


@final
cdef class NeighbourHeaps:
    """Rows are offered a tile at a time. Of two at the same distance the earlier is nearer.

    `bounds`, if given, is a tile of rows by queries: with `row_terms` and `query_terms` added, a
    lower bound on each squared distance in units of `unit`. A pair that it rules out is skipped.
    """

    cdef double[:, ::1] distances
    cdef int64_t[:, ::1] rows
    cdef double[::1] query_terms
    cdef double[::1] cutoffs  # the farthest kept, squared and in units, less the query's term
    cdef double p, unit

    def __init__(self, Py_ssize_t count, double p, query_terms, double unit):
        shape = (len(query_terms), count)
        self.distances = np.full(shape, np.inf)
        self.rows = np.full(shape, np.iinfo(np.int64).max)
        self.query_terms = query_terms
        self.cutoffs = np.full(len(query_terms), np.inf)
        self.p, self.unit = p, unit

    def nearest_first(self):
        distances, rows = np.asarray(self.distances), np.asarray(self.rows)
        order = np.lexsort((rows, distances))
        return np.take_along_axis(distances, order, 1), np.take_along_axis(rows, order, 1)

    def offer_dense(
        self, const double[:, ::1] queries, const floating[:, ::1] tile, int64_t first_row,
        const float[:, ::1] bounds, const double[::1] row_terms,
    ):
        cdef Py_ssize_t row, at, count = queries.shape[0], n = tile.shape[1]
        cdef double[::1] gaps = np.empty(n)
        cdef Py_ssize_t[::1] near = np.arange(count)
        with nogil:
            for row in range(tile.shape[0]):
                if bounds is not None:
                    count = screen(&bounds[row, 0], row_terms[row], self.cutoffs, &near[0])
                for at in range(count):
                    dense_gaps(&queries[near[at], 0], &tile[row, 0], n, &gaps[0])
                    self.consider(near[at], first_row + row, &gaps[0], n)

    def offer_sparse(
        self, queries, tile, int64_t first_row,
        const double[:, ::1] bounds, const double[::1] row_terms,
    ):
        cdef SparseRows asked = SparseRows(queries), offered = SparseRows(tile)
        cdef Py_ssize_t row, at, n, count = queries.shape[0]
        cdef double[::1] gaps = np.empty(asked.longest + offered.longest + 1)
        cdef Py_ssize_t[::1] near = np.arange(count)
        with nogil:
            for row in range(offered.starts.shape[0] - 1):
                if bounds is not None:
                    count = screen(&bounds[row, 0], row_terms[row], self.cutoffs, &near[0])
                for at in range(count):
                    n = sparse_gaps(asked, near[at], offered, row, &gaps[0])
                    self.consider(near[at], first_row + row, &gaps[0], n)

    cdef inline void consider(
        self, Py_ssize_t query, int64_t row, const double* gaps, Py_ssize_t n
    ) noexcept nogil:
        cdef double* distances = &self.distances[query, 0]
        cdef int64_t* rows = &self.rows[query, 0]
        cdef double distance = norm(gaps, n, self.p, distances[0])
        cdef Py_ssize_t at = 0, child = 1, count = self.rows.shape[1]
        if not farther(distances[0], rows[0], distance, row):
            return
        while child < count:
            if child + 1 < count:
                child += farther(
                    distances[child + 1], rows[child + 1], distances[child], rows[child]
                )
            if not farther(distances[child], rows[child], distance, row):
                break
            distances[at], rows[at] = distances[child], rows[child]
            at, child = child, 2 * child + 1
        distances[at], rows[at] = distance, row
        distance = distances[0] / self.unit
        self.cutoffs[query] = distance * distance - self.query_terms[query]


cdef class SparseRows:
    cdef const double[::1] values
    cdef const int64_t[::1] columns
    cdef const int64_t[::1] starts
    cdef Py_ssize_t longest

    def __init__(self, x):
        self.values = np.ascontiguousarray(x.data, np.float64)
        self.columns = np.ascontiguousarray(x.indices, np.int64)
        self.starts = np.ascontiguousarray(x.indptr, np.int64)
        self.longest = np.diff(x.indptr).max()


cdef inline Py_ssize_t screen(
    const floating* bounds, double term, const double[::1] cutoffs, Py_ssize_t* near
) noexcept nogil:
    """Lists the queries that a row may be near, with no branch to mispredict, and counts them."""
    cdef Py_ssize_t query, count = 0
    for query in range(cutoffs.shape[0]):
        near[count] = query
        count += not bounds[query] + term > cutoffs[query]
    return count


cdef inline bint farther(double a, int64_t row_a, double b, int64_t row_b) noexcept nogil:
    return a > b or (a == b and row_a > row_b)


cdef inline void dense_gaps(
    const double* query, const floating* row, Py_ssize_t n, double* gaps
) noexcept nogil:
    cdef Py_ssize_t at
    cdef double a, b  # loaded before either store, so that the compiler may use a vector
    for at in range(0, n - 1, 2):
        a, b = fabs(query[at] - row[at]), fabs(query[at + 1] - row[at + 1])
        gaps[at], gaps[at + 1] = a, b
    gaps[n - 1] = fabs(query[n - 1] - row[n - 1])


cdef Py_ssize_t sparse_gaps(
    SparseRows a, Py_ssize_t row_a, SparseRows b, Py_ssize_t row_b, double* gaps
) noexcept nogil:
    """Merge two rows by column. Returns the number of gaps."""
    cdef int64_t i = a.starts[row_a], i_end = a.starts[row_a + 1]
    cdef int64_t j = b.starts[row_b], j_end = b.starts[row_b + 1], at
    cdef Py_ssize_t n = 0
    cdef bint from_a, from_b
    while i < i_end and j < j_end:
        from_a, from_b = a.columns[i] <= b.columns[j], b.columns[j] <= a.columns[i]
        gaps[n] = fabs(from_a * a.values[i] - from_b * b.values[j])
        i, j, n = i + from_a, j + from_b, n + 1
    for at in range(i, i_end):
        gaps[n + at - i] = fabs(a.values[at])
    for at in range(j, j_end):
        gaps[n + at - j] = fabs(b.values[at])
    return n + (i_end - i) + (j_end - j)


cdef inline double norm(const double* gaps, Py_ssize_t n, double p, double limit) noexcept nogil:
    """The lᵖ norm, or infinity once it is plain that it exceeds `limit`."""
    cdef double squares
    if p == 1:
        return total(gaps, n, False)
    if p == 2:
        squares = total(gaps, n, True)
        if 1e-280 < squares < INFINITY:
            return sqrt(squares)
    return rescaled_norm(gaps, n, p, limit)


cdef inline double total(const double* gaps, Py_ssize_t n, bint squared) noexcept nogil:
    cdef double a = 0, b = 0, c = 0, d = 0  # independent sums, so that additions overlap
    cdef Py_ssize_t at
    for at in range(0, n - 3, 4):
        a += gaps[at] * gaps[at] if squared else gaps[at]
        b += gaps[at + 1] * gaps[at + 1] if squared else gaps[at + 1]
        c += gaps[at + 2] * gaps[at + 2] if squared else gaps[at + 2]
        d += gaps[at + 3] * gaps[at + 3] if squared else gaps[at + 3]
    for at in range(n - n % 4, n):
        a += gaps[at] * gaps[at] if squared else gaps[at]
    return (a + b) + (c + d)


cdef double rescaled_norm(const double* gaps, Py_ssize_t n, double p, double limit) noexcept nogil:
    """The norm, summed in units of the largest gap, so that no power overflows, nor all vanish."""
    cdef double largest = 0, powers = 0, max_powers
    cdef Py_ssize_t at
    cdef int whole = <int>p if p <= 64 and p == <int>p else 0
    for at in range(n):
        largest = max(largest, gaps[at])
    if largest > limit:
        return INFINITY
    if largest == 0 or largest == INFINITY:
        return largest
    max_powers = raised(limit / largest * (1 + 1e-12), p, whole)
    for at in range(n):
        if gaps[at]:
            powers += raised(gaps[at] / largest, p, whole)
            if powers > max_powers:
                return INFINITY
    return largest * pow(powers, 1 / p)


cdef inline double raised(double base, double p, int whole) noexcept nogil:
    cdef double power = 1
    if not whole:
        return pow(base, p)
    while whole:
        if whole & 1:
            power *= base
        base *= base
        whole >>= 1
    return power
