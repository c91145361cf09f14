"""One problem's rows, less a centre, as the linear solvers read them.

The bias is free, so centring changes only the intercept. It takes away the direction that all
rows share, which would otherwise set every step's size.
"""

import numpy as np
from scipy import sparse

from maxmargin.errors import KernelOverflowError
from maxmargin.linalg.centred import sample_mean, subtract_from_sparse

from maxmargin.kernels.tiles cimport address, current_ops
from maxmargin.runtime.pool cimport ThreadPool

MAX_NORM = 1e100
FAR_OFFSET = 1e3  # an implicit centre this far out would cost six digits
SHORT_ROW = 64
ROW_OVERHEAD = 20  # a visit's fixed cost, in multiply-adds
cdef double TASK_COST = 2e5


cdef class Design:
    """`rows` picks from `x`, and may repeat. `centre` is by default the mean of a sample.
    Without `has_bias` the solvers fit no intercept, and the rows are not centred.

    A *vector* is a weight vector in the form that the steps update: `width` numbers, on which any
    linear operation means what it would on the weights.
    """

    def __init__(self, x, rows, centre=None, has_bias=True):
        rows, self.has_bias = np.asarray(rows, dtype=np.int64), has_bias
        if centre is None:
            centre = sample_mean(x, rows) if has_bias else np.zeros(x.shape[1])
        self.centre = centre
        self.norms = np.empty(len(rows))
        self.view.n_features = x.shape[1]
        self.width = (x.shape[1] + 2 + 7) // 8 * 8
        if sparse.issparse(x):
            self._read_sparse(x, rows)
        else:
            self._read_dense(np.ascontiguousarray(x), rows)
        self.view.lookahead = 1 + int(256 / self.row_cost)
        if not self.norms.max() < MAX_NORM:
            raise KernelOverflowError(
                "The linear kernel overflows on a row longer than 1e50: scale the data."
            )

    def _read_dense(self, x, rows):
        cdef View* view = &self.view
        cdef double[::1] norms = self.norms
        cdef Py_ssize_t row
        starts, centre = rows * (x.shape[1] * x.itemsize), self.zeros(1)[0]
        centre[: x.shape[1]] = self.centre
        self.arrays = (x, starts, centre)
        if x.shape[1] <= SHORT_ROW and x.itemsize == 8 and not self.has_bias:
            self.matrix = x if np.array_equal(rows, np.arange(len(x))) else None
        self.row_cost = x.shape[1] + ROW_OVERHEAD
        view.values = <const char*>address(x)
        view.starts = <const int64_t*>address(starts)
        view.centre = <const double*>address(centre)
        view.ops = current_ops(x.itemsize == 8)
        with nogil:
            for row in range(norms.shape[0]):
                norms[row] = view.ops.row_norm(
                    view.values + view.starts[row], view.centre, view.n_features
                )

    def _read_sparse(self, x, rows):
        # By size, not as `far_means` has it: a column of ones must not cost each machine a copy.
        far = np.where(np.abs(self.centre) > FAR_OFFSET, self.centre, 0.0)
        if far.any():
            x, rows = subtract_from_sparse(x[rows], far), np.arange(len(rows))
        self.implicit_centre = self.centre - far
        cdef View* view = &self.view
        cdef const double[::1] centre = self.implicit_centre
        cdef double[::1] norms = self.norms, along = np.zeros(len(rows))
        cdef const double* entries
        cdef Py_ssize_t row, at
        cdef double square
        values = np.ascontiguousarray(x.data, np.float64)
        columns = np.ascontiguousarray(x.indices, np.int32)
        starts = x.indptr[rows].astype(np.int64)
        lengths = (x.indptr[rows + 1] - starts).astype(np.int32)
        self.arrays = (values, columns, starts, lengths, along)
        self.row_cost = 4 * lengths.mean() + ROW_OVERHEAD
        entries = <const double*>address(values)
        view.values = <const char*>entries
        view.columns = <const int32_t*>address(columns)
        view.starts = <const int64_t*>address(starts)
        view.lengths = <const int32_t*>address(lengths)
        view.along_centre = &along[0]
        view.centre_norm = np.square(self.implicit_centre).sum()
        with nogil:
            for row in range(norms.shape[0]):
                square = 0
                for at in range(view.starts[row], view.starts[row] + view.lengths[row]):
                    square += entries[at] * entries[at]
                    along[row] += entries[at] * centre[view.columns[at]]
                norms[row] = max(square - 2 * along[row] + view.centre_norm, 0)

    @property
    def is_dense(self):
        return self.view.columns == NULL

    def __len__(self):
        return len(self.norms)

    def zeros(self, count):
        """`count` vectors of zeros, each at the start of a cache line."""
        memory = np.zeros(count * self.width + 8)
        skip = -<Py_ssize_t>address(memory) & 63
        return memory[skip // 8 :][: count * self.width].reshape(count, self.width)

    def vectors(self, weights):
        vectors, n = self.zeros(len(weights)), self.view.n_features
        vectors[:, :n] = weights
        if self.view.columns:
            vectors[:, n + 1] = (weights * self.implicit_centre).sum(axis=1)
        return vectors

    def weights(self, vectors):
        n = self.view.n_features
        if self.view.columns:
            return vectors[:, :n] - vectors[:, n, None] * self.implicit_centre
        return vectors[:, :n].copy()

    def add_rows(
        self, const double[:, ::1] factors, double[:, ::1] vectors, ThreadPool pool not None
    ):
        """vectors[k] += Σ factors[row, k] · (row − centre)"""
        cdef Py_ssize_t row, k
        self.check(vectors)
        if factors.shape[0] != len(self) or factors.shape[1] != vectors.shape[0]:
            raise ValueError("Each row needs one factor for each vector.")
        with nogil:
            for row in range(factors.shape[0]):
                if pool.cancelled():
                    break
                for k in range(factors.shape[1]):
                    if factors[row, k]:
                        add(&self.view, row, &vectors[k, 0], factors[row, k])

    def products(self, const double[:, ::1] vectors, ThreadPool pool not None):
        """(row − centre) · vector, with a column for each vector."""
        self.check(vectors)
        products = np.empty((len(self), vectors.shape[0]))
        cdef double[:, ::1] out = products
        cdef Products job = Products(
            &self.view, &vectors[0, 0], vectors.shape[0], self.width, out.shape[0], &out[0, 0]
        )
        cdef Py_ssize_t chunk = 1 + <Py_ssize_t>(TASK_COST / self.row_cost / vectors.shape[0])
        with nogil:
            pool.run(multiply_part, &job, job.n_rows, chunk)
        return products

    def scaled_rows(self, const Py_ssize_t[::1] places, const double[::1] factors):
        """factor · (row − centre) for each of these dense rows."""
        cdef Py_ssize_t at, n = self.view.n_features
        if self.view.columns or len(places) != len(factors):
            raise ValueError("It takes dense rows, and a factor for each.")
        rows = np.zeros((len(places), n))
        cdef double[:, ::1] out = rows
        with nogil:
            for at in range(places.shape[0]):
                add(&self.view, places[at], &out[at, 0], factors[at])
        return rows

    def check(self, const double[:, ::1] vectors):
        if vectors.shape[1] != self.width:
            raise ValueError("These vectors belong to another design.")


cdef struct Products:
    const View* view
    const double* vectors
    Py_ssize_t n_vectors
    Py_ssize_t width
    Py_ssize_t n_rows
    double* out


cdef int multiply_part(void* context, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    cdef Products* job = <Products*>context
    cdef Py_ssize_t row, k
    for row in range(first, first + count):
        for k in range(job.n_vectors):
            job.out[row * job.n_vectors + k] = dot(
                job.view, row, job.vectors + k * job.width,
                min(row + job.view.lookahead, job.n_rows - 1),
            )
    return 0
