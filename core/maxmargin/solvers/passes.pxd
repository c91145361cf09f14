# What every pass over the rows needs: a random order, and a way to be interrupted.

from libc.stdint cimport int32_t, uint64_t
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

from maxmargin.runtime.pool cimport ThreadPool


cdef inline Py_ssize_t random_below(uint64_t limit, uint64_t* state) noexcept nogil:
    """A random number, from the high bits of a linear congruential generator."""
    state[0] = state[0] * 6364136223846793005ULL + 1442695040888963407ULL
    return ((state[0] >> 32) * limit) >> 32


cdef inline void shuffle(int32_t* items, Py_ssize_t count, uint64_t* state) noexcept nogil:
    cdef Py_ssize_t last, other
    cdef uint64_t bits = state[0]
    for last in range(count - 1, 0, -1):
        other = random_below(last + 1, &bits)
        items[last], items[other] = items[other], items[last]
    state[0] = bits


cdef inline double now() noexcept nogil:
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return time.tv_sec + 1e-9 * time.tv_nsec


cdef inline bint interrupted(ThreadPool pool, double deadline, long long visits) noexcept nogil:
    """Whether to stop. It looks once in 256 visits, and never before the first 255 are made."""
    return visits & 255 == 255 and (pool.cancelled() or now() > deadline)
