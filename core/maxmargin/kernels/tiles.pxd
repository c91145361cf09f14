from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t


cdef extern from "tiles.h" nogil:
    ctypedef struct mm_kernel:
        int kind
        double gamma
        double coef0
        int degree
        int exact_distances
        const void* table
        int64_t table_width
        int table_is_double

    ctypedef struct mm_levels:
        const uint8_t* values
        const uint8_t* centre
        const uint32_t* sums
        int64_t stride
        uint32_t centre_norm
        double origin
        double step

    ctypedef struct mm_rows:
        const void* values
        const void* centre
        const double* wide_centre
        const int64_t* row_starts
        const int32_t* columns
        const double* norms
        int64_t n_features
        int is_double
        mm_levels levels

    ctypedef struct mm_buffer:
        void* data

    ctypedef struct mm_panel:
        int32_t count
        int32_t width

    ctypedef struct mm_terms:
        int32_t count

    ctypedef struct mm_sink:
        void* matrix
        int64_t stride
        void** lane_rows
        int64_t first
        const int32_t* places
        double* sums
        const void* weights

    ctypedef struct mm_place:
        int32_t group
        int32_t place

    ctypedef struct mm_expansion:
        int64_t n_machines
        const int64_t* starts
        const int32_t* columns
        const double* coefficients

    ctypedef struct mm_partner:
        int index
        double gain
        double slope
        double curvature
        double largest_slope

    ctypedef struct mm_batch:
        const void* values
        const void* codes
        int64_t n_rows, width, n_numeric, n_columns

    ctypedef struct mm_ops:
        int item_size
        int lanes
        int (*pack)(mm_panel*, const mm_rows*, const int32_t*, int32_t) noexcept nogil
        int (*sweep)(
            const mm_kernel*, const mm_panel*, const mm_rows*, const int32_t*, int64_t,
            const mm_sink*,
        ) noexcept nogil
        int (*fill_rows)(
            const mm_kernel*, const mm_panel*, int, int, const mm_rows*, const int32_t*, int, void**
        ) noexcept nogil
        int (*list_terms)(
            mm_terms*, const mm_kernel*, const mm_rows*, const int32_t*, const double*, int32_t
        ) noexcept nogil
        void (*sum_over_panel)(
            const mm_kernel*, const mm_terms*, const mm_panel*, int64_t, int64_t, double*
        ) noexcept nogil
        int (*sum_over_sparse)(
            const mm_kernel*, const mm_terms*, const mm_rows*, const int32_t*, int64_t, double*
        ) noexcept nogil
        int (*pack_binary)(mm_panel*, const mm_rows*, const int32_t*, int32_t) noexcept nogil
        int (*list_binary_terms)(
            mm_terms*, const mm_kernel*, const mm_rows*, const int32_t*, const double*, int32_t
        ) noexcept nogil
        void (*sum_over_binary)(
            const mm_kernel*, const mm_terms*, const mm_panel*, int64_t, int64_t, double*
        ) noexcept nogil
        int (*sum_over_lanes)(
            const mm_kernel*, const mm_panel*, const void*, const mm_rows*, double*, int64_t, int
        ) noexcept nogil
        void (*square_band)(const mm_kernel*, const mm_panel*, int, void*, int64_t) noexcept nogil
        void (*gather)(void**, void**, const mm_place*, int, void*) noexcept nogil
        void (*reflect)(void*, int, int64_t) noexcept nogil
        void (*combine)(void**, const double*, int, int64_t, int64_t, double*) noexcept nogil
        int (*expand)(const mm_expansion*, const void*, int64_t, int, double*) noexcept nogil
        void (*project)(
            const mm_rows*, const int32_t*, int64_t, const double*, double*
        ) noexcept nogil
        double (*row_dot)(
            const void*, const double*, const double*, int64_t, const void*
        ) noexcept nogil
        void (*row_add)(const void*, const double*, double*, int64_t, double) noexcept nogil
        double (*row_add_dot)(
            const void*, double, const void*, const double*, double*, int64_t, const void*
        ) noexcept nogil
        double (*row_norm)(const void*, const double*, int64_t) noexcept nogil
        int (*to_levels)(
            const mm_levels*, const void*, int64_t, double, uint8_t*, uint32_t*
        ) noexcept nogil
        int (*lowest)(const void*, const void*, int) noexcept nogil
        mm_partner (*partner)(
            const void*, const void*, const void*, const void*, int, int
        ) noexcept nogil
        void (*step)(void*, const void*, const void*, double, int) noexcept nogil
        void (*pair_values)(const mm_batch*, void*) noexcept nogil
        void (*pair_slopes)(const mm_batch*, const void*, double*) noexcept nogil

    enum:
        MM_MAX_LANES
        MM_rbf


cdef const mm_ops* current_ops(bint in_double) noexcept
cdef const void* address(array) except? NULL


cdef class Rows:
    cdef mm_rows view
    cdef const mm_ops* ops  # in the type of the values
    cdef object arrays
    cdef readonly object norms
    cdef readonly double largest_norm, mean_norm
    cdef readonly double smallest_norm  # among the rows that are not all zeros
    cdef readonly bint are_binary  # sparse, and every entry is 1


cdef class KernelOps:
    cdef const mm_ops* ops
    cdef mm_kernel kernel
    cdef Rows rows
    cdef readonly double value_cost
    cdef bint of_dot_products
    cdef object table


cdef class Panel:
    cdef mm_panel packed
    cdef const mm_ops* ops

    cdef int pack(self, Rows rows, const int32_t* index, int32_t count) except -1 nogil


cdef class Terms:
    cdef mm_terms listed


cdef class Buffer:
    cdef mm_buffer memory

    cdef void* reserve(self, size_t n_bytes) except NULL nogil


cdef inline double read(const mm_ops* ops, const void* array, Py_ssize_t at) noexcept nogil:
    return (<const double*>array)[at] if ops.item_size == 8 else (<const float*>array)[at]


cdef inline void write(const mm_ops* ops, void* array, Py_ssize_t at, double value) noexcept nogil:
    if ops.item_size == 8:
        (<double*>array)[at] = value
    else:
        (<float*>array)[at] = <float>value


cdef inline void* offset(const mm_ops* ops, const void* array, Py_ssize_t n_items) noexcept nogil:
    return <char*>array + n_items * ops.item_size


cdef inline int padded(const mm_ops* ops, int count) noexcept nogil:
    return (count + ops.lanes - 1) // ops.lanes * ops.lanes
