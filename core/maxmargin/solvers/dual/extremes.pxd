cdef struct Extremes:
    double lowest  # gradient among the variables that may rise
    double highest  # among those that may fall


cdef class Gradients:
    cdef const double[::1] beta, lower, upper
    cdef double[::1] values
    cdef Py_ssize_t[3] edges  # of the two groups, either of which may be empty

    cdef Extremes extremes(self, int group) noexcept nogil
