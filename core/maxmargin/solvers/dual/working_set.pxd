from maxmargin.runtime.pool cimport ThreadPool


cdef enum:
    MIN_SET = 128

cdef struct Variables:
    Py_ssize_t count
    Py_ssize_t boundary  # variables before it and from it on keep separate sums
    double* beta
    double* gradient
    const double* lower
    const double* upper

# Some of a group's variables, among them its worst violator on either side.
cdef struct Selection:
    const int* listed  # NULL for all those from `first`
    Py_ssize_t first
    Py_ssize_t count

cdef struct Candidate:
    double violation
    int index

cdef struct Shortlist:
    Candidate* entries
    int size
    int quota
    double threshold  # what a candidate must exceed


cdef class WorkingSet:
    cdef int[::1] members  # ascending
    cdef int[::1] newest_first
    cdef int size
    cdef int[::1] kept
    cdef unsigned char[::1] taken
    cdef Candidate* candidates
    cdef int[::1] listed, n_passed

    cdef double renew(self, const Variables* variables, int wanted, ThreadPool pool) except -1 nogil
    cdef int screen(
        self, const Variables* variables, Selection* group, int quota, ThreadPool pool
    ) except -1 nogil
    cdef double choose(
        self, const Variables* variables, int wanted, const Selection* groups
    ) noexcept nogil
    cdef int keep_all_free(self, const Variables* variables) noexcept nogil
    cdef int keep_newest_free(self, const Variables* variables, int most) noexcept nogil
    cdef void set_thresholds(
        self, const Variables* variables, const Selection* group, int n_sampled,
        Shortlist* rising, Shortlist* falling,
    ) noexcept nogil
    cdef void list_members(self, Py_ssize_t n_variables, bint all_fit) noexcept nogil
    cdef void admit(self, const Candidate* chosen, int count) noexcept nogil
