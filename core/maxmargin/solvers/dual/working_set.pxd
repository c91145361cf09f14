cdef struct Variables:
    Py_ssize_t count
    Py_ssize_t boundary  # variables before it and from it on keep separate sums
    double* beta
    double* gradient
    const double* lower
    const double* upper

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

    cdef double renew(self, const Variables* variables, int wanted) noexcept nogil
    cdef void set_thresholds(
        self, const Variables* variables, Py_ssize_t first, Py_ssize_t end,
        Shortlist* rising, Shortlist* falling,
    ) noexcept nogil
    cdef void admit(self, const Candidate* chosen, int count) noexcept nogil
