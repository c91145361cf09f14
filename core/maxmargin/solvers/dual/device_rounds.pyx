"""Rounds of SMO whose gradient is on a device. The steps are serial, so the CPU still takes them.

During a run, the host's gradient is up to date only where the device has just listed it.
"""

import numpy as np

from libc.stdint cimport int32_t

from maxmargin.kernels.tiles cimport mm_ops, padded, write
from maxmargin.solvers.dual.smo_rounds cimport Rounds
from maxmargin.solvers.dual.working_set cimport Selection, Variables

from maxmargin.kernels.device.base import MAY_FALL, MAY_RISE, N_BUCKETS
from maxmargin.kernels.device.gradient import DeviceGradient


cdef class DeviceRounds(Rounds):
    cdef object gradient
    cdef object tile, members, moves  # on the host, for the device to write or read
    cdef int32_t[::1] member_at
    cdef int[::1] listed
    cdef unsigned char[::1] move_at
    cdef double[::1] last_beta  # of the members

    def __init__(self, source, int capacity, Py_ssize_t n_variables):
        super().__init__(source, capacity, n_variables)
        cdef int width = padded(self.block.ops, self.capacity)
        self.tile = source.device.host_array(self.capacity * width, source.dtype)
        cdef unsigned char[::1] memory = self.tile.view(np.uint8)
        self.block.tile = &memory[0]
        self.member_at = self.members = np.empty(2 * self.capacity, np.int32)
        self.moves = np.empty(2 * self.capacity, source.dtype)
        self.move_at = self.moves.view(np.uint8)
        self.last_beta = np.empty(self.capacity)
        self.listed = np.empty(4 * N_BUCKETS, np.intc)

    def run(self, active, *limits):
        with self.source.device.working():
            self.gradient = DeviceGradient(self.source, active, self.members_now())
            try:
                outcome = super().run(active, *limits)
                self.gradient.copy_to(active.gradient)
            finally:
                self.gradient = None
        return outcome

    def members_now(self):
        return np.array(self.working_set.members[:self.working_set.size], np.int32)

    cdef int begin(self, const int32_t[::1] rows) except -1:
        return 0

    cdef double select(self, Variables* variables) except -1 nogil:
        cdef Selection[2] groups
        with gil:
            read_shortlist(self, self.gradient.shortlist(), variables, groups)
        return self.working_set.choose(variables, self.wanted, groups)

    cdef int fetch_tile(self, const int32_t* member_rows) except -1 nogil:
        cdef int at, size = self.working_set.size
        for at in range(size):
            self.member_at[at] = self.working_set.members[at]
            self.member_at[size + at] = member_rows[at]
            self.last_beta[at] = self.block.beta[at]
        with gil:
            self.gradient.fetch_tile(
                self.members[:2 * size].reshape(2, size),
                self.tile[:size * self.block.width].reshape(size, self.block.width),
            )
        return 0

    cdef int update(
        self, Variables* variables, const int32_t* rows, const int32_t* moved, const double* steps,
        int n_moved,
    ) except -1 nogil:
        cdef const mm_ops* ops = self.block.ops
        cdef int at, may_rise, may_fall, size = self.working_set.size
        cdef double beta
        with gil:
            may_rise, may_fall = MAY_RISE, MAY_FALL
            for at in range(size):
                beta = self.block.beta[at]
                write(ops, &self.move_at[0], at, beta - self.last_beta[at])
                write(
                    ops, &self.move_at[0], size + at,
                    may_rise * (beta < self.block.upper[at])
                    + may_fall * (beta > self.block.lower[at]),
                )
            self.gradient.update(self.moves[:2 * size].reshape(2, size))
        return 0


cdef int read_shortlist(
    DeviceRounds rounds, const double[:, ::1] shortlist, Variables* variables, Selection* groups
) except -1:
    """Its layout is that of `Device.shortlist`."""
    cdef Py_ssize_t at, i, n_listed = 0, n_first = 0
    cdef Py_ssize_t n_from_buckets = shortlist.shape[0] - rounds.working_set.size
    for at in range(shortlist.shape[0]):
        i = <Py_ssize_t>shortlist[at, 0]
        variables.gradient[i] = shortlist[at, 1]
        if at < n_from_buckets and not (at % 2 and i == shortlist[at - 1, 0]):
            rounds.listed[n_listed] = i
            n_listed += 1
            n_first += i < variables.boundary
    groups[0] = Selection(&rounds.listed[0], 0, n_first)
    groups[1] = Selection(&rounds.listed[0] + n_first, 0, n_listed - n_first)
    return 0
