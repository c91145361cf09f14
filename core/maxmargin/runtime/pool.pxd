from libc.stdint cimport int32_t


cdef extern from "<pthread.h>" nogil:
    ctypedef struct pthread_mutex_t:
        pass
    ctypedef struct pthread_cond_t:
        pass

# Works on `count` of a batch's items, from `first`. Returns -1 if memory ran out.
ctypedef int (*Task)(void* job, Py_ssize_t first, Py_ssize_t count) noexcept nogil

cdef struct Batch:
    Task task
    void* job
    Py_ssize_t n_items
    Py_ssize_t chunk
    Py_ssize_t n_taken  # this and the next two change without the lock
    int n_helpers
    int n_failures
    Batch* next


cdef class ThreadPool:
    cdef pthread_mutex_t lock
    cdef pthread_cond_t changed
    cdef Batch* batches
    cdef int n_changes
    cdef int dismissed
    cdef const int32_t[::1] stop_flag

    cdef bint cancelled(self) noexcept nogil
    cdef int run(self, Task task, void* job, Py_ssize_t n_items, Py_ssize_t chunk) except -1 nogil
    cdef bint help(self) noexcept nogil
    cdef void work_on(self, Batch* batch) noexcept nogil
    cdef void take_lock(self) noexcept nogil
    cdef void announce(self) noexcept nogil
    cdef void await_change(self, int seen) noexcept nogil
