"""A kernel source on blocks of the Gram matrix that several problems fill in and share.

A dense kernel value has the same bits however it is reached. So it does not matter which thread
computes one, or whether it is copied from its mirror image across the diagonal. The first thread to
claim a row fills it. Others that need it fill their own claims, and then help it.
"""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from maxmargin.kernels.sources.packed_columns cimport PackedColumns
from maxmargin.kernels.sources.recomputed cimport KernelSource
from maxmargin.kernels.tiles cimport (
    Buffer, KernelOps, mm_ops, mm_place, mm_sink, offset, padded, read, write,
)
from maxmargin.runtime.atomics cimport compare_and_swap, fetch_and_add, load
from maxmargin.runtime.pool cimport ThreadPool


cdef extern from "<sched.h>" nogil:
    int sched_yield()

cdef enum RowState:
    EMPTY, CLAIMED, FILLED

cdef enum:
    COPIED_AT_ONCE = 16  # columns: few enough for the caches to follow their mirror rows
    COPIED_PER_TASK = 256
    COPY_COST = 200  # of a value from its mirror image, in multiply-adds: it misses the caches
    SCATTER_COST = 100  # likewise, of a value that is transposed into its row
    STREAMING_VALUES = 12  # that take as long as to read a column
    APART_FROM_ROWS = 96  # of each group, which then repay a separate pass over the columns

cdef struct GramBlock:
    const int32_t* columns  # as rows of the data set
    Py_ssize_t n_columns
    char** rows  # by place in the group; NULL until it has room
    uint8_t* states  # each row's `RowState`
    void* owner
    void* packed  # the `PackedColumns`, or NULL

ctypedef mm_place Member

cdef struct Mirroring:
    const mm_ops* ops
    const GramBlock* mirrors[2]  # by group of the row
    const Member* members
    void** rows
    int count
    const int32_t* columns


@cython.final
cdef class Block:
    """One group's values against another's. Rows take up `memory` in the order of their need."""

    cdef GramBlock view
    cdef const int32_t[::1] columns
    cdef uint8_t[::1] memory, states
    cdef size_t[::1] addresses
    cdef PackedColumns packed
    cdef Py_ssize_t row_bytes, used_bytes

    def __init__(self, Py_ssize_t n_rows, columns, memory, PackedColumns packed):
        self.columns, self.memory, self.packed = columns, memory, packed
        self.row_bytes = len(memory) // n_rows
        self.states = np.zeros(n_rows, np.uint8)
        self.addresses = np.zeros(n_rows, np.uintp)
        self.view = GramBlock(
            &self.columns[0], len(columns), <char**>&self.addresses[0], &self.states[0],
            <void*>self, NULL,
        )
        if packed is not None:
            self.view.packed = <void*>packed

    cdef char* make_room(self, int32_t place) noexcept nogil:
        if not self.view.rows[place]:
            self.view.rows[place] = <char*>&self.memory[
                fetch_and_add(&self.used_bytes, self.row_bytes)
            ]
        return self.view.rows[place]


cdef int mirror_part(void* context, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    cdef Mirroring* job = <Mirroring*>context
    cdef Py_ssize_t c, end = first + count
    cdef const mm_ops* ops = job.ops
    cdef char** mirror
    cdef int m
    while first < end:
        for m in range(job.count):
            mirror = job.mirrors[job.members[m].group].rows
            for c in range(first, min(first + COPIED_AT_ONCE, end)):
                write(
                    ops, job.rows[m], job.columns[c],
                    read(ops, mirror[job.columns[c]], job.members[m].place),
                )
        first += COPIED_AT_ONCE
    return 0


cdef class GramSource(KernelSource):
    """A source for one or two groups of rows. `blocks[g][h]` holds g's rows against h's.

    `group_of` and `place_of` lead from the problem's row numbers into the blocks, and `second` is
    the number that the second group has in `group_of`.
    """

    cdef object blocks
    cdef GramBlock* views[2][2]
    cdef int n_groups
    cdef int32_t second
    cdef const int32_t[::1] group_of, place_of
    cdef Py_ssize_t[3] edges  # of the groups' columns in `sums`
    cdef double[::1] sums
    cdef int64_t[::1] absent_in  # by column: the last tile that it was absent in
    cdef int64_t n_tiles
    cdef int n_absent
    cdef double share_moved  # of the last tile's absent members
    cdef Buffer member_lists, row_lists, column_lists

    def __init__(self, KernelOps kernel_ops, ThreadPool pool, blocks, group_of, place_of, second):
        super().__init__(kernel_ops, pool)
        self.blocks, self.n_groups = blocks, len(blocks)
        self.group_of, self.place_of, self.second = group_of, place_of, second
        for g in range(self.n_groups):
            for h in range(self.n_groups):
                self.views[g][h] = &(<Block?>blocks[g][h]).view
            self.edges[g + 1] = self.edges[g] + self.views[g][g].n_columns
        self.sums = np.empty(self.edges[self.n_groups])
        self.absent_in = np.zeros(len(self.sums), np.int64)
        self.member_lists, self.row_lists, self.column_lists = Buffer(), Buffer(), Buffer()

    @property
    def gains_from_shrinking(self):
        return False

    def values(self, sources, targets):
        """The stored values of these rows, which get whole ones, against the targets."""
        cdef const mm_ops* ops = self.kernel_ops.ops
        cdef const int32_t[::1] rows = np.ascontiguousarray(sources, np.int32)
        cdef const int32_t[::1] columns = np.ascontiguousarray(targets, np.int32)
        cdef int i, count = len(rows), width = len(columns)
        values = np.empty((count, width), f"f{ops.item_size}")
        cdef unsigned char[:, ::1] out = values.view(np.uint8)
        cdef Buffer places_memory = Buffer()
        cdef Member* members
        cdef Member* places = <Member*>places_memory.reserve(width * sizeof(Member))
        cdef void* segments[2]
        cdef void* following[2]
        with nogil:
            for i in range(width):
                places[i] = member_of(self, columns[i])
            members = locate(self, &rows[0], count, 0)
            complete(self, members, count)
            for i in range(count):
                find_segments(self, members[i], segments)
                find_segments(self, members[min(i + 1, count - 1)], following)
                ops.gather(segments, following, places, width, &out[i, 0])
        return values

    cdef int tile(self, const int32_t* rows, int count, void* out, int stride) except -1 nogil:
        cdef const mm_ops* ops = self.kernel_ops.ops
        cdef Member* members = locate(self, rows, count, 2 * sizeof(int32_t))
        cdef int32_t* absent = <int32_t*>(members + 2 * count)
        cdef int32_t* absent_rows = absent + count
        cdef int i, j, n_absent = 0
        self.n_tiles += 1
        for i in range(count):
            if not is_whole(self, members[i]):
                self.absent_in[column(self, members[i])] = self.n_tiles
                absent[n_absent] = i
                absent_rows[n_absent] = data_row(self, members[i])
                n_absent += 1
        self.n_absent = n_absent
        # Where nearly all will move, and so need whole rows, their corner would be computed twice.
        if (1 - self.share_moved) * self.sums.shape[0] < 2 * n_absent:
            complete(self, members, count)
            n_absent = 0

        cdef int n_passed = 0
        cdef Member member
        cdef double value
        cdef void* row
        cdef void* segments[2]
        cdef void* following[2]
        for i in range(count):
            row = offset(ops, out, i * stride)
            for j in range(count, padded(ops, count)):
                write(ops, row, j, 0)
            if n_passed < n_absent and absent[n_passed] == i:
                n_passed += 1
                continue
            find_segments(self, members[i], segments)
            j = i + 1
            while j < count and not is_whole(self, members[j]):
                j += 1
            find_segments(self, members[j if j < count else i], following)
            ops.gather(segments, following, members + i, count - i, offset(ops, row, i))
            for j in range(n_passed):  # earlier rows that could not fetch their own value
                member = members[absent[j]]
                value = read(ops, segments[member.group], member.place)
                write(ops, out, absent[j] * stride + i, value)
        self.fill_corner(absent, absent_rows, n_absent, out, stride)
        ops.reflect(out, count, stride)
        return 0

    cdef int update(
        self, const int32_t* moved, const double* steps, int n_moved,
        const int32_t* targets, Py_ssize_t n_targets, double* gradient,
    ) except -1 nogil:
        cdef Member* members = locate(self, moved, n_moved, sizeof(void*))
        cdef void** rows = <void**>(members + 2 * n_moved)
        cdef int m, h, n_first_moves = 0
        cdef Py_ssize_t t
        for m in range(n_moved):
            n_first_moves += self.absent_in[column(self, members[m])] == self.n_tiles
        if self.n_absent:
            self.share_moved = n_first_moves / <double>self.n_absent
        complete(self, members, n_moved)
        for h in range(self.n_groups):
            for m in range(n_moved):
                rows[m] = self.views[members[m].group][h].rows[members[m].place]
            self.combine(
                rows, steps, n_moved, self.edges[h + 1] - self.edges[h], &self.sums[self.edges[h]]
            )
        for t in range(n_targets):
            gradient[t] += self.sums[column(self, member_of(self, targets[t]))]
        return 0


cdef inline Member member_of(GramSource source, int32_t row) noexcept nogil:
    return Member(source.group_of[row] == source.second, source.place_of[row])


cdef inline Py_ssize_t column(GramSource source, Member member) noexcept nogil:
    return source.edges[member.group] + member.place


cdef inline int32_t data_row(GramSource source, Member member) noexcept nogil:
    return source.views[0][member.group].columns[member.place]


cdef inline uint8_t* state(GramSource source, Member member, int against) noexcept nogil:
    return &source.views[member.group][against].states[member.place]


cdef inline bint has_row(GramSource source, Member member, int against) noexcept nogil:
    return load(state(source, member, against)) == FILLED


cdef inline bint is_whole(GramSource source, Member member) noexcept nogil:
    return has_row(source, member, 0) and has_row(source, member, source.n_groups - 1)


cdef inline void find_segments(GramSource source, Member member, void** segments) noexcept nogil:
    cdef int h
    for h in range(source.n_groups):
        segments[h] = source.views[member.group][h].rows[member.place]


cdef Member* locate(
    GramSource source, const int32_t* rows, int count, size_t spare_bytes
) except NULL nogil:
    """The rows as members. Room for as many again follows, then the spare bytes for each."""
    cdef Member* members = <Member*>source.member_lists.reserve(
        count * (2 * sizeof(Member) + spare_bytes)
    )
    cdef int m
    for m in range(count):
        members[m] = member_of(source, rows[m])
    return members


cdef int complete(GramSource source, Member* members, int count) except -1 nogil:
    """Give these members, which `locate` listed, whole rows."""
    cdef int h, m = 0
    while True:
        while m < count and is_whole(source, members[m]):
            m += 1
        if m == count:
            return 0
        for h in range(source.n_groups):
            fill_unclaimed(source, members, count, h)
        if not (is_whole(source, members[m]) or source.pool.help()):
            sched_yield()


cdef int fill_unclaimed(GramSource source, Member* members, int count, int h) except -1 nogil:
    cdef Member* claims = members + count
    cdef int g, m, n_first = 0, n_claims = 0
    for g in range(source.n_groups):
        n_first = n_claims
        for m in range(count):
            if members[m].group == g and load(state(source, members[m], h)) == EMPTY:
                claims[n_claims] = members[m]
                n_claims += compare_and_swap(state(source, members[m], h), EMPTY, CLAIMED)
    try:
        if min(n_first, n_claims - n_first) >= APART_FROM_ROWS:
            fill(source, claims, n_first, h)
            fill(source, claims + n_first, n_claims - n_first, h)
        elif n_claims:
            fill(source, claims, n_claims, h)
    finally:  # after a cancel or an error, nobody must wait for these rows
        for m in range(n_claims):
            compare_and_swap(state(source, claims[m], h), CLAIMED, EMPTY)
    return 0


cdef int fill(GramSource source, const Member* members, int count, int h) except -1 nogil:
    """The rows of these members, in order of group, against group h."""
    cdef const GramBlock* diagonal = source.views[h][h]
    cdef Py_ssize_t n_columns = diagonal.n_columns, n_known = 0, n_unknown = 0
    cdef void** rows = <void**>source.row_lists.reserve(count * (sizeof(void*) + sizeof(int32_t)))
    cdef int32_t* data_rows = <int32_t*>(rows + count)
    cdef int32_t* known = <int32_t*>source.column_lists.reserve(3 * n_columns * sizeof(int32_t))
    cdef int32_t* unknown = known + n_columns
    cdef int32_t* unknown_rows = unknown + n_columns
    cdef int32_t place
    cdef int m
    for m in range(count):
        rows[m] = (<Block>source.views[members[m].group][h].owner).make_room(members[m].place)
        data_rows[m] = data_row(source, members[m])
    for place in range(n_columns):
        if (
            source.value_cost > COPY_COST
            and has_row(source, Member(h, place), members[0].group)
            and has_row(source, Member(h, place), members[count - 1].group)
        ):
            known[n_known] = place
            n_known += 1
        else:
            unknown[n_unknown] = place
            unknown_rows[n_unknown] = diagonal.columns[place]
            n_unknown += 1

    cdef Mirroring job
    job.ops, job.members, job.rows, job.count = source.kernel_ops.ops, members, rows, count
    job.columns = known
    cdef double cost = (  # in kernel values
        n_unknown * (STREAMING_VALUES + padded(job.ops, count))
        + count * (n_unknown * SCATTER_COST + n_known * COPY_COST) / source.value_cost
    )
    if diagonal.packed and (<PackedColumns>diagonal.packed).is_better(count, cost / n_columns):
        (<PackedColumns>diagonal.packed).fill(source.pool, data_rows, count, rows)
    else:
        if n_unknown:
            source.panel.pack(source.rows, data_rows, count)
            source.sweep(unknown_rows, n_unknown, mm_sink(NULL, 0, rows, 0, unknown, NULL, NULL))
        for m in range(source.n_groups):
            job.mirrors[m] = source.views[h][m]
        source.pool.run(mirror_part, &job, n_known, COPIED_PER_TASK)
    for m in range(count):
        compare_and_swap(state(source, members[m], h), CLAIMED, FILLED)
    return 0
