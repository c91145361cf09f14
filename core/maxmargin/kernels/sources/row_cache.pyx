"""A kernel source for long rows, whose values cost far more to compute than to fetch."""

import numpy as np

from libc.stdint cimport int32_t, int64_t

from maxmargin.kernels.sources.recomputed cimport KernelSource
from maxmargin.kernels.tiles cimport Buffer, KernelOps, mm_ops, mm_sink, offset, padded, read, write
from maxmargin.runtime.pool cimport ThreadPool

cdef enum:
    FETCH_COST = 24  # of one cached value, in multiply-adds


cdef class CachedSource(KernelSource):
    """Keeps, for rows that moved, their kernel values against all the problem's `members`.

    Once `memory` is full, a clock hand evicts rows that have not moved since its last visit. On a
    shrunken problem a short row is cheaper than a whole one, so there misses are not kept.
    """

    cdef const int32_t[::1] members
    cdef int32_t[::1] column_of  # by row of the data set
    cdef int32_t[::1] slot_of  # by row of the data set; -1 if not cached
    cdef int32_t[::1] owner  # by slot
    cdef int64_t[::1] last_used  # by slot
    cdef double[::1] sums
    cdef unsigned char[::1] memory
    cdef Py_ssize_t n_slots, n_filled, hand
    cdef int64_t now
    cdef Buffer lists

    def __init__(self, KernelOps kernel_ops, ThreadPool pool, members, memory):
        super().__init__(kernel_ops, pool)
        self.members = np.ascontiguousarray(members, np.int32)
        self.memory = memory
        self.n_slots = min(len(members), len(memory) // (len(members) * kernel_ops.ops.item_size))
        columns = np.zeros(len(self.rows.norms), np.int32)
        columns[members] = np.arange(len(members))
        self.column_of = columns
        self.slot_of = np.full(len(self.rows.norms), -1, np.int32)
        self.owner = np.zeros(self.n_slots, np.int32)
        self.last_used = np.zeros(self.n_slots, np.int64)
        self.sums = np.zeros(len(members))
        self.lists = Buffer()

    @property
    def gains_from_shrinking(self):
        return self.n_filled == self.n_slots < len(self.members)

    cdef inline void* slot_values(self, Py_ssize_t slot) noexcept nogil:
        return offset(self.kernel_ops.ops, &self.memory[0], slot * self.members.shape[0])

    cdef int tile(self, const int32_t* members, int count, void* out, int stride) except -1 nogil:
        """Cached rows give their row and, by symmetry, their column; the rest is computed."""
        cdef const mm_ops* ops = self.kernel_ops.ops
        cdef int32_t* columns = <int32_t*>self.lists.reserve(3 * count * sizeof(int32_t))
        cdef int32_t* absent = columns + count
        cdef int32_t* absent_rows = absent + count
        cdef int i, j, n_absent = 0
        cdef void* values
        for i in range(count):
            columns[i] = self.column_of[members[i]]
            if self.slot_of[members[i]] < 0:
                absent[n_absent] = i
                absent_rows[n_absent] = members[i]
                n_absent += 1
        for i in range(count):
            for j in range(count, padded(ops, count)):
                write(ops, out, i * stride + j, 0)
            if self.slot_of[members[i]] >= 0:
                values = self.slot_values(self.slot_of[members[i]])
                for j in range(count):
                    write(ops, out, i * stride + j, read(ops, values, columns[j]))
                for j in range(n_absent):
                    write(ops, out, absent[j] * stride + i, read(ops, out, i * stride + absent[j]))
        return self.fill_corner(absent, absent_rows, n_absent, out, stride)

    cdef int update(
        self, const int32_t* moved, const double* steps, int n_moved,
        const int32_t* targets, Py_ssize_t n_targets, double* gradient,
    ) except -1 nogil:
        cdef Py_ssize_t t, slot, n_columns = self.members.shape[0]
        if n_targets * self.value_cost < n_columns * FETCH_COST:
            return KernelSource.update(self, moved, steps, n_moved, targets, n_targets, gradient)

        cdef void** kept = <void**>self.lists.reserve(n_moved * 40)
        cdef void** fresh = kept + n_moved
        cdef double* kept_steps = <double*>(fresh + n_moved)
        cdef double* passing_steps = kept_steps + n_moved
        cdef int32_t* fresh_rows = <int32_t*>(passing_steps + n_moved)
        cdef int32_t* passing_rows = fresh_rows + n_moved
        cdef int m, n_kept = 0, n_fresh = 0, n_passing = 0
        self.now += 1
        for m in range(n_moved):
            if self.slot_of[moved[m]] >= 0:
                self.last_used[self.slot_of[moved[m]]] = self.now
        for m in range(n_moved):
            slot = self.slot_of[moved[m]]
            if slot < 0:
                slot = self.claim_slot(moved[m], 2 * n_targets > n_columns)
                if slot >= 0:
                    fresh[n_fresh] = self.slot_values(slot)
                    fresh_rows[n_fresh] = moved[m]
                    n_fresh += 1
            if slot >= 0:
                kept[n_kept] = self.slot_values(slot)
                kept_steps[n_kept] = steps[m]
                n_kept += 1
            else:
                passing_rows[n_passing] = moved[m]
                passing_steps[n_passing] = steps[m]
                n_passing += 1

        if n_fresh:
            self.panel.pack(self.rows, fresh_rows, n_fresh)
            self.sweep(&self.members[0], n_columns, mm_sink(NULL, 0, fresh, 0, NULL, NULL, NULL))
        self.combine(kept, kept_steps, n_kept, n_columns, &self.sums[0])
        for t in range(n_targets):
            gradient[t] += self.sums[self.column_of[targets[t]]]
        if n_passing:
            KernelSource.update(
                self, passing_rows, passing_steps, n_passing, targets, n_targets, gradient
            )
        return 0

    cdef Py_ssize_t claim_slot(self, int32_t row, bint may_evict) noexcept nogil:
        """A slot for `row`, or -1. Rows of the update in hand are never evicted."""
        cdef Py_ssize_t slot = -1
        if self.n_filled < self.n_slots:
            slot = self.n_filled
            self.n_filled += 1
        elif may_evict:
            for _ in range(2 * self.n_slots):
                self.hand = (self.hand + 1) % self.n_slots
                if self.last_used[self.hand] == 0:
                    slot = self.hand
                    self.slot_of[self.owner[slot]] = -1
                    break
                if self.last_used[self.hand] != self.now:
                    self.last_used[self.hand] = 0
        if slot >= 0:
            self.slot_of[row] = slot
            self.owner[slot] = row
            self.last_used[slot] = self.now
        return slot
