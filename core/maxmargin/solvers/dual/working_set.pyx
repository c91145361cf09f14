"""Chooses the variables that a round of SMO works on."""

import numpy as np

from libc.math cimport INFINITY, nextafter
from libc.stdlib cimport free, malloc
from libc.string cimport memchr, memmove

cdef enum:
    SPARE = 3  # a shortlist is cut back to its quota once it is this many times as long
    SAMPLE = 64
    SCREEN_FROM = 16384  # variables in a group, which threads then look through together
    SCREEN_CHUNK = 4096
    MAX_SAMPLE = 1024
    MAX_FREE = 800  # that are all kept
    MIN_NEW = 80  # beside them

cdef double MIN_FREE_SHARE = 0.6

cdef struct Screening:
    const Variables* variables
    Py_ssize_t first
    double rising, falling  # the thresholds
    int* listed
    int* n_passed  # by chunk


cdef int screen_part(void* context, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    cdef Screening job = (<Screening*>context)[0]
    cdef Variables variables = job.variables[0]
    cdef int* listed = job.listed + job.first + start
    cdef Py_ssize_t i, n_passed = 0
    for i in range(job.first + start, job.first + start + count):
        listed[n_passed] = i
        n_passed += (
            (variables.beta[i] < variables.upper[i]) & (-variables.gradient[i] > job.rising)
            | (variables.beta[i] > variables.lower[i]) & (variables.gradient[i] > job.falling)
        )
    job.n_passed[start // SCREEN_CHUNK] = n_passed
    return 0


cdef class WorkingSet:
    def __cinit__(self, int capacity, Py_ssize_t n_variables):
        self.members = np.empty(capacity + 1, np.intc)
        self.newest_first = np.empty(capacity, np.intc)
        self.kept = np.empty(capacity, np.intc)
        self.taken = bytearray(n_variables)  # np.zeros would hand over the GIL
        if n_variables >= SCREEN_FROM:
            self.listed = np.empty(n_variables, np.intc)
            self.n_passed = np.empty(n_variables // SCREEN_CHUNK + 1, np.intc)
        self.candidates = <Candidate*>malloc(SPARE * (capacity + 4) * sizeof(Candidate))
        if not self.candidates:
            raise MemoryError()

    def __dealloc__(self):
        free(self.candidates)

    def clear(self):
        """Forget the members, whose numbers shrinking has changed."""
        self.size = 0

    cdef double renew(
        self, const Variables* variables, int wanted, ThreadPool pool
    ) except -1 nogil:
        """As `choose`, among all the variables."""
        cdef Selection[2] groups
        cdef int group
        groups[0] = Selection(NULL, 0, variables.boundary)
        groups[1] = Selection(NULL, variables.boundary, variables.count - variables.boundary)
        for group in range(2):
            if groups[group].count >= SCREEN_FROM:
                self.screen(variables, &groups[group], wanted, pool)
        return self.choose(variables, wanted, groups)

    cdef int screen(
        self, const Variables* variables, Selection* group, int quota, ThreadPool pool
    ) except -1 nogil:
        """Narrow a whole group down to a few more than the quota on either side."""
        cdef Shortlist rising = Shortlist(NULL, 0, quota, 0), falling = rising
        cdef int* listed = &self.listed[group.first]
        cdef Py_ssize_t chunk, n_listed = 0
        self.set_thresholds(
            variables, group, min(MAX_SAMPLE, group.count // 128), &rising, &falling
        )
        cdef Screening job = Screening(
            variables, group.first, rising.threshold, falling.threshold, &self.listed[0],
            &self.n_passed[0],
        )
        pool.run(screen_part, &job, group.count, SCREEN_CHUNK)
        for chunk in range((group.count + SCREEN_CHUNK - 1) // SCREEN_CHUNK):
            memmove(
                listed + n_listed, listed + chunk * SCREEN_CHUNK, self.n_passed[chunk] * sizeof(int)
            )
            n_listed += self.n_passed[chunk]
        group.listed, group.count = listed, n_listed
        return 0

    cdef double choose(
        self, const Variables* variables, int wanted, const Selection* groups
    ) noexcept nogil:
        """Keep free variables, and add the worst violators on either side. Returns the gap of the
        maximal violating pair."""
        cdef int i, at, n_kept = self.keep_all_free(variables)
        if n_kept:
            wanted = min(self.kept.shape[0], max(MIN_SET, n_kept + n_kept // 7 + MIN_NEW))
        else:
            n_kept = self.keep_newest_free(variables, 2 * wanted // 5)
        for at in range(n_kept):
            self.taken[self.kept[at]] = True

        cdef bint all_fit = variables.count <= wanted
        cdef bint two_groups = 0 < variables.boundary < variables.count
        cdef int quota = max(1, (wanted - n_kept) // (4 if two_groups else 2))
        cdef Selection among
        cdef Shortlist rising = Shortlist(self.candidates, 0, quota, 0)
        cdef Shortlist falling = Shortlist(self.candidates + SPARE * quota, 0, quota, 0)
        cdef int group
        cdef double lowest, highest, up, down, gap = 0
        cdef bint is_eligible
        self.size = 0
        for group in range(2):
            rising.size = falling.size = 0
            among = groups[group]
            self.set_thresholds(variables, &among, SAMPLE, &rising, &falling)
            lowest, highest = INFINITY, -INFINITY
            for at in range(among.count):
                i = variable_at(&among, at)
                up, down = rising_violation(variables, i), falling_violation(variables, i)
                lowest, highest = min(lowest, -up), max(highest, down)
                is_eligible = not (all_fit | self.taken[i])
                offer(&rising, Candidate(up, i), is_eligible)
                offer(&falling, Candidate(down, i), is_eligible)
            gap = max(gap, highest - lowest)
            self.admit(rising.entries, cut(&rising))
            self.admit(falling.entries, cut(&falling))

        for at in range(n_kept):
            self.newest_first[self.size + at] = self.kept[at]
        self.list_members(variables.count, all_fit)
        return gap

    cdef int keep_all_free(self, const Variables* variables) noexcept nogil:
        """Keep all free variables, if they fit and are most of the support vectors: they pull at
        one another, so settling them in turns takes many more rounds. Returns how many, or 0."""
        cdef int i, n_free = 0, n_support = 0, most = min(MAX_FREE, self.kept.shape[0] - MIN_NEW)
        cdef double beta
        if variables.count >= SCREEN_FROM:
            return 0
        for i in range(variables.count):
            beta, self.kept[n_free] = variables.beta[i], i
            n_free += (variables.lower[i] < beta) & (beta < variables.upper[i])
            n_support += beta != 0
            if n_free > most:
                return 0
        return n_free if n_free > MIN_FREE_SHARE * n_support else 0

    cdef int keep_newest_free(self, const Variables* variables, int most) noexcept nogil:
        cdef int i, at, n_kept = 0
        for at in range(self.size):
            i = self.newest_first[at]
            if n_kept < most and variables.lower[i] < variables.beta[i] < variables.upper[i]:
                self.kept[n_kept] = i
                n_kept += 1
        return n_kept

    cdef void list_members(self, Py_ssize_t n_variables, bint all_fit) noexcept nogil:
        cdef unsigned char* taken = &self.taken[0]
        cdef unsigned char* found = taken
        cdef int i
        self.size = 0
        if n_variables < SCREEN_FROM:
            for i in range(n_variables):
                self.members[self.size] = i
                self.size += all_fit | taken[i]
                taken[i] = False
        else:
            while True:
                found = <unsigned char*>memchr(found, True, n_variables - (found - taken))
                if not found:
                    break
                self.members[self.size], found[0] = found - taken, False
                self.size += 1
        if all_fit:
            self.newest_first[:self.size] = self.members[:self.size]

    cdef void set_thresholds(
        self, const Variables* variables, const Selection* group, int n_sampled,
        Shortlist* rising, Shortlist* falling,
    ) noexcept nogil:
        """Set the thresholds from a sample, so that few more than the quota pass. Should fewer
        pass, the working set is smaller."""
        cdef Candidate[MAX_SAMPLE] ups, downs
        cdef Py_ssize_t at, i, rank = 3 + 4 * rising.quota * n_sampled // (3 * max(1, group.count))
        rising.threshold = falling.threshold = -INFINITY
        if rank >= n_sampled or group.count < 4 * n_sampled:
            return
        for at in range(n_sampled):
            i = variable_at(group, at * group.count // n_sampled)
            ups[at].violation = rising_violation(variables, i) + BARRIER[not self.taken[i]]
            downs[at].violation = falling_violation(variables, i) + BARRIER[not self.taken[i]]
        select(ups, n_sampled, rank)
        select(downs, n_sampled, rank)
        rising.threshold = nextafter(ups[rank].violation, -INFINITY)
        falling.threshold = nextafter(downs[rank].violation, -INFINITY)

    cdef void admit(self, const Candidate* chosen, int count) noexcept nogil:
        cdef int at
        for at in range(count):
            if not self.taken[chosen[at].index]:
                self.taken[chosen[at].index] = True
                self.newest_first[self.size] = chosen[at].index
                self.size += 1


cdef inline Py_ssize_t variable_at(const Selection* group, Py_ssize_t at) noexcept nogil:
    return group.listed[at] if group.listed else group.first + at


# Indexed by whether a variable may move. A look-up, since that branch cannot be predicted.
cdef double[2] BARRIER = [-INFINITY, 0]


cdef inline double rising_violation(const Variables* variables, Py_ssize_t i) noexcept nogil:
    return -variables.gradient[i] + BARRIER[variables.beta[i] < variables.upper[i]]


cdef inline double falling_violation(const Variables* variables, Py_ssize_t i) noexcept nogil:
    return variables.gradient[i] + BARRIER[variables.beta[i] > variables.lower[i]]


cdef inline void offer(Shortlist* shortlist, Candidate new, bint is_eligible) noexcept nogil:
    """The candidate is written in any case, so that there is no branch to mispredict."""
    shortlist.entries[shortlist.size] = new
    shortlist.size += is_eligible & (new.violation > shortlist.threshold)
    if shortlist.size == SPARE * shortlist.quota:
        shortlist.size = cut(shortlist)
        shortlist.threshold = shortlist.entries[shortlist.size - 1].violation


cdef inline int cut(const Shortlist* shortlist) noexcept nogil:
    """Brings the worst violators to the front, up to the quota, mildest last. Says how many."""
    if shortlist.size > shortlist.quota:
        select(shortlist.entries, shortlist.size, shortlist.quota - 1)
    return min(shortlist.size, shortlist.quota)


cdef void select(Candidate* entries, int count, int wanted) noexcept nogil:
    """Quickselect, in descending order."""
    cdef int low = 0, high = count, above, end
    cdef double pivot, first, middle, last
    while high - low > 1:
        first, last = entries[low].violation, entries[high - 1].violation
        middle = entries[(low + high) // 2].violation
        pivot = max(min(first, last), min(max(first, last), middle))
        above = partition(entries, low, high, pivot)
        if wanted < above:
            high = above
        elif above > low:
            low = above
        else:  # the pivot is the greatest, and all that tie with it go at once
            end = partition(entries, low, high, nextafter(pivot, -INFINITY))
            if wanted < end or end == low:
                return
            low = end


cdef inline int partition(Candidate* entries, int low, int high, double threshold) noexcept nogil:
    """Moves the entries above the threshold to the front. Returns where they end."""
    cdef Candidate entry
    cdef int at, end = low
    for at in range(low, high):
        entry = entries[at]
        entries[at] = entries[end]
        entries[end] = entry
        end += entry.violation > threshold
    return end
