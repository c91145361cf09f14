"""Chooses the variables that a round of SMO works on."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdlib cimport free, malloc


cdef class WorkingSet:
    def __cinit__(self, int capacity, Py_ssize_t n_variables):
        self.members = np.zeros(capacity + 1, np.intc)
        self.newest_first = np.zeros(capacity, np.intc)
        self.kept = np.zeros(capacity, np.intc)
        self.taken = np.zeros(n_variables, np.uint8)
        self.heaps = <Candidate*>malloc(capacity * sizeof(Candidate))
        if not self.heaps:
            raise MemoryError()

    def __dealloc__(self):
        free(self.heaps)

    def clear(self):
        """Forget the members, whose numbers shrinking has changed."""
        self.size = 0

    cdef double renew(self, const Variables* variables, int wanted) noexcept nogil:
        """Keep the newest free members, up to half the set, and add the worst violators on either
        side. Returns the gap of the maximal violating pair."""
        cdef int i, at, n_kept = 0
        for at in range(self.size):
            i = self.newest_first[at]
            if n_kept < wanted // 2:
                if variables.lower[i] < variables.beta[i] < variables.upper[i]:
                    self.kept[n_kept] = i
                    self.taken[i] = True
                    n_kept += 1

        cdef bint all_fit = variables.count <= wanted
        cdef bint two_groups = 0 < variables.boundary < variables.count
        cdef int quota = (wanted - n_kept) // (4 if two_groups else 2)
        cdef Py_ssize_t[3] edges = [0, variables.boundary, variables.count]
        cdef Candidate* rising = self.heaps
        cdef Candidate* falling = self.heaps + quota
        cdef int group, n_rising, n_falling
        cdef double lowest, highest, up, down, up_bar, down_bar, gap = 0
        self.size = 0
        for group in range(2):
            n_rising = n_falling = 0
            lowest, highest = INFINITY, -INFINITY
            up_bar = down_bar = -INFINITY
            for i in range(edges[group], edges[group + 1]):
                up = -variables.gradient[i] + BARRIER[variables.beta[i] < variables.upper[i]]
                down = variables.gradient[i] + BARRIER[variables.beta[i] > variables.lower[i]]
                if up > up_bar:
                    lowest = min(lowest, -up)
                    if not (all_fit or self.taken[i]):
                        up_bar = offer(rising, &n_rising, quota, Candidate(up, i))
                if down > down_bar:
                    highest = max(highest, down)
                    if not (all_fit or self.taken[i]):
                        down_bar = offer(falling, &n_falling, quota, Candidate(down, i))
            gap = max(gap, highest - lowest)
            self.admit(rising, n_rising)
            self.admit(falling, n_falling)

        for at in range(n_kept):
            self.newest_first[self.size + at] = self.kept[at]
        self.size = 0
        for i in range(variables.count):
            self.members[self.size] = i
            self.size += all_fit | self.taken[i]
            self.taken[i] = False
        if all_fit:
            self.newest_first[:self.size] = self.members[:self.size]
        return gap

    cdef void admit(self, const Candidate* heap, int count) noexcept nogil:
        cdef int at
        for at in range(count):
            if not self.taken[heap[at].index]:
                self.taken[heap[at].index] = True
                self.newest_first[self.size] = heap[at].index
                self.size += 1


# Indexed by whether a variable may move. A look-up, since that branch cannot be predicted.
cdef double[2] BARRIER = [-INFINITY, 0]


cdef inline double offer(Candidate* heap, int* size, int quota, Candidate new) noexcept nogil:
    """Put `new` in a heap of the most urgent candidates. Returns what the next must exceed."""
    cdef int at, child
    if size[0] < quota:
        at = size[0]
        size[0] += 1
        while at and heap[(at - 1) // 2].urgency > new.urgency:
            heap[at] = heap[(at - 1) // 2]
            at = (at - 1) // 2
    else:
        at = 0
        while 2 * at + 1 < quota:
            child = 2 * at + 1
            child += child + 1 < quota and heap[child + 1].urgency < heap[child].urgency
            if heap[child].urgency >= new.urgency:
                break
            heap[at] = heap[child]
            at = child
    heap[at] = new
    return heap[0].urgency if size[0] == quota else -INFINITY
