from libc.stdint cimport int32_t


cdef extern from "<pthread.h>" nogil:
    ctypedef struct pthread_mutex_t:
        pass
    ctypedef struct pthread_cond_t:
        pass

# Runs task `number` of a batch. Returns -1 if memory ran out.
ctypedef int (*Task)(void* context, Py_ssize_t number) noexcept nogil

cdef struct Batch:
    Task task
    void* context
    Py_ssize_t n_tasks
    Py_ssize_t n_started
    int n_running
    bint out_of_memory
    Batch* next


cdef class ThreadPool:
    cdef pthread_mutex_t lock
    cdef pthread_cond_t changed
    cdef Batch* batches
    cdef int n_changes
    cdef bint dismissed
    cdef const int32_t[::1] stop_flag

    cdef bint cancelled(self) noexcept nogil
    cdef int run(self, Task task, void* context, Py_ssize_t n_tasks) except -1 nogil
    cdef void work_on(self, Batch* batch) noexcept nogil
    cdef void announce(self) noexcept nogil
    cdef void await_change(self) noexcept nogil
