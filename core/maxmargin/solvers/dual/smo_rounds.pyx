"""The hot loop of block SMO; `smo.py` decides what to run it on.

A round picks a working set, solves it by second-order SMO (Fan, Chen and Lin 2005) on its own
kernel tile, and then brings every gradient up to date in one pass over the variables that moved.
"""

import numpy as np

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

from maxmargin.kernels.sources.recomputed cimport KernelSource
from maxmargin.kernels.tiles cimport (
    Buffer, current_ops, mm_ops, mm_partner, offset, padded, read, write,
)
from maxmargin.solvers.dual.extremes cimport Gradients
from maxmargin.solvers.dual.working_set cimport MIN_SET, Variables, WorkingSet
from maxmargin.solvers.passes cimport now

# Shares of the global gap at which a working set counts as solved. The first holds for as many
# steps as it has members: an easy set is worth finishing, and a hard one only worth improving.
cdef double EARLY_REDUCTION = 0.02
cdef double LATE_REDUCTION = 0.15
cdef int STEPS_PER_MEMBER = 20
# Rounding can make a singular tile indefinite, and without bounds β would then grow geometrically.
cdef double STEEPEST_UNBOUNDED = 1e6


cdef struct Block:
    const mm_ops* ops
    int width
    int n_groups
    void* tile
    void* diagonal
    void* gradient
    void* rise_barrier[2]  # for each group: 0 where a member may rise, else infinity
    void* fall_barrier[2]
    double* beta
    double* lower
    double* upper
    int32_t* group
    # With a `matrix` of all values, a row of the tile is copied from it when first needed.
    const double* matrix
    Py_ssize_t matrix_width
    const int32_t* rows
    const double* ridges
    int32_t* is_copied
    int count


cdef inline void* tile_row(Block* block, int i) noexcept nogil:
    cdef void* row = offset(block.ops, block.tile, i * block.width)
    cdef const double* values
    cdef int j
    if block.matrix and not block.is_copied[i]:
        values, block.is_copied[i] = block.matrix + block.rows[i] * block.matrix_width, True
        for j in range(block.width):
            (<double*>row)[j] = values[block.rows[j]] if j < block.count else 0
        (<double*>row)[i] += block.ridges[i] if block.ridges else 0
    return row


cdef inline void lay_out(Block* block, void* memory, int width) noexcept nogil:
    """The memory holds six vectors of this width, and then the tile."""
    cdef int group
    block.diagonal = memory
    block.gradient = offset(block.ops, memory, width)
    for group in range(2):
        block.rise_barrier[group] = offset(block.ops, memory, (2 + group) * width)
        block.fall_barrier[group] = offset(block.ops, memory, (4 + group) * width)
    block.tile = offset(block.ops, memory, 6 * width)


cdef inline void clear(Block* block, int size, int n_groups) noexcept nogil:
    """Bars every place, so that the padding is never chosen."""
    cdef int at, group
    block.width, block.n_groups = padded(block.ops, size), n_groups
    for at in range(block.width):
        write(block.ops, block.gradient, at, 0)
        write(block.ops, block.diagonal, at, 0)
        for group in range(n_groups):
            write(block.ops, block.rise_barrier[group], at, INFINITY)
            write(block.ops, block.fall_barrier[group], at, INFINITY)


cdef inline void set_barriers(Block* block, int i) noexcept nogil:
    cdef int group = block.group[i]
    cdef double beta = block.beta[i]
    write(block.ops, block.rise_barrier[group], i, 0 if beta < block.upper[i] else INFINITY)
    write(block.ops, block.fall_barrier[group], i, 0 if beta > block.lower[i] else INFINITY)


cdef int64_t solve_block(
    Block* block, double global_gap, double min_gap, int64_t max_steps
) noexcept nogil:
    """Raise β_i and lower β_j by the same amount, pair after pair. Returns the steps taken."""
    cdef const mm_ops* ops = block.ops
    cdef mm_partner partner, best = mm_partner(-1, 0, 0, 0, 0)
    cdef int group, candidate, i = 0, j
    cdef double gap, reduction, size, room_i, room_j, slack
    cdef int64_t n_steps
    for n_steps in range(max_steps):
        gap = best.gain = 0
        for group in range(block.n_groups):
            candidate = ops.lowest(block.gradient, block.rise_barrier[group], block.width)
            if candidate < 0:
                continue
            partner = ops.partner(
                block.gradient, block.fall_barrier[group], block.diagonal,
                tile_row(block, candidate), candidate, block.width,
            )
            gap = max(gap, partner.largest_slope)
            if partner.gain > best.gain:
                i = candidate
                best = partner
        reduction = EARLY_REDUCTION if n_steps < block.width else LATE_REDUCTION
        if best.gain == 0 or (n_steps and gap <= max(reduction * global_gap, min_gap)):
            return n_steps

        j = best.index
        room_i = block.upper[i] - block.beta[i]
        room_j = block.beta[j] - block.lower[j]
        if room_i == room_j == INFINITY:
            best.slope = min(best.slope, STEEPEST_UNBOUNDED)
        size = min(best.slope / best.curvature, room_i, room_j)
        # Land exactly on a bound that only rounding would miss.
        slack = 1e-14 * (fabs(block.beta[i]) + fabs(block.beta[j]) + size)
        block.beta[i] = block.upper[i] if room_i - size <= slack else block.beta[i] + size
        block.beta[j] = block.lower[j] if room_j - size <= slack else block.beta[j] - size
        set_barriers(block, i)
        set_barriers(block, j)
        ops.step(block.gradient, tile_row(block, i), tile_row(block, j), size, block.width)
    return max_steps


def solve_wholes(
    const double[:, ::1] matrix, problem, variables, const Py_ssize_t[::1] edges, double tol,
    int64_t steps_per_variable, int64_t spare_steps,
):
    """Solves the variables between each two `edges` as a problem of their own, and as one block.

    Returns for each its steps, violation, level, βᵀKβ, Σ linear·β and Σ|β|; or None, as soon as
    one of them runs out of steps. Only a single problem may have a boundary.
    """
    cdef const int32_t[::1] rows = variables.rows
    cdef const double[::1] linear = problem.linear, ridges = problem.ridges
    cdef Gradients gradients = Gradients(variables)
    cdef Py_ssize_t number, first, widest = 0, boundary = variables.boundary
    cdef int64_t n_steps
    cdef Block block
    block.ops, block.matrix, block.matrix_width = current_ops(True), &matrix[0, 0], matrix.shape[1]
    for number in range(len(edges) - 1):
        widest = max(widest, padded(block.ops, edges[number + 1] - edges[number]))
    cdef Buffer memory = Buffer()
    cdef double* zeros = <double*>memory.reserve(8 * (8 + widest) * widest)
    memset(zeros, 0, 8 * widest)
    block.group, block.is_copied = <int32_t*>(zeros + widest), <int32_t*>(zeros + widest) + widest
    lay_out(&block, zeros + 2 * widest, widest)
    results = []
    for number in range(len(edges) - 1):
        first, block.count = edges[number], edges[number + 1] - edges[number]
        block.rows, block.ridges = &rows[first], NULL
        if ridges is not None:
            block.ridges = &ridges[first]
        block.beta = <double*>&gradients.beta[first]
        block.lower = <double*>&gradients.lower[first]
        block.upper = <double*>&gradients.upper[first]
        gradients.edges[0], gradients.edges[2] = first, first + block.count
        gradients.edges[1] = min(boundary, first + block.count)
        with nogil:
            load_whole(&block, boundary - first)
            refresh(&block, &linear[first], zeros, &gradients.values[first])
        n_steps = 0
        if gradients.violation() > tol:
            with nogil:
                n_steps = solve_block(
                    &block, 0, 0.9 * tol, steps_per_variable * block.count + spare_steps
                )
                refresh(&block, &linear[first], zeros, &gradients.values[first])
        violation = gradients.violation()
        if not violation <= tol:
            return None
        results.append((n_steps, violation, gradients.level(0), *gradients.sums(problem.linear)))
    return results


cdef void load_whole(Block* block, Py_ssize_t boundary) noexcept nogil:
    cdef double* diagonal = <double*>block.diagonal
    cdef int i
    clear(block, block.count, 1 + (boundary < block.count))
    for i in range(block.count):
        block.group[i], block.is_copied[i] = i >= boundary, False
        set_barriers(block, i)
        diagonal[i] = block.matrix[block.rows[i] * (block.matrix_width + 1)]
        diagonal[i] += block.ridges[i] if block.ridges else 0


cdef void refresh(
    Block* block, const double* linear, const double* zeros, double* gradient
) noexcept nogil:
    """Computes the gradient from β, without the steps' rounding."""
    cdef int i
    memcpy(block.gradient, linear, 8 * block.count)
    for i in range(block.count):
        if block.beta[i]:
            block.ops.step(block.gradient, tile_row(block, i), zeros, block.beta[i], block.width)
    memcpy(gradient, block.gradient, 8 * block.count)


cdef class Rounds:
    cdef KernelSource source
    cdef readonly WorkingSet working_set
    cdef Block block
    cdef int capacity, wanted
    cdef Buffer typed
    cdef double[:, ::1] values
    cdef int32_t[:, ::1] numbers

    def __init__(self, KernelSource source not None, int capacity, Py_ssize_t n_variables):
        cdef const mm_ops* ops = source.kernel_ops.ops
        cdef int width = padded(ops, capacity)
        self.source = source
        self.capacity = capacity
        self.wanted = min(capacity, MIN_SET)
        self.working_set = WorkingSet(capacity, n_variables)
        self.values = np.empty((4, capacity))
        self.numbers = np.empty((2, capacity), np.int32)
        self.typed = Buffer()
        self.block.ops = ops
        lay_out(&self.block, self.typed.reserve((6 + capacity) * width * ops.item_size), width)
        self.block.beta = &self.values[0, 0]
        self.block.lower = &self.values[1, 0]
        self.block.upper = &self.values[2, 0]
        self.block.group = &self.numbers[0, 0]

    def run(self, active, double tol, int max_rounds, int64_t max_steps, double seconds):
        """Improve `active` in place until a limit is met, but for one round at least if need be.

        Returns the steps taken, the gap left, and whether rounding swallowed the last round.
        """
        cdef const int32_t[::1] rows = active.rows
        cdef const double[::1] lower = active.lower, upper = active.upper
        cdef double[::1] beta = active.beta, gradient = active.gradient
        cdef Variables variables = Variables(
            len(rows), active.boundary, &beta[0], &gradient[0], &lower[0], &upper[0]
        )
        cdef int64_t n_steps = 0
        cdef int n_moved, n_rounds = 0
        cdef bint stuck = False
        cdef double gap, deadline = now() + seconds
        self.source.focus(rows)
        with nogil:
            while True:
                gap = self.working_set.renew(&variables, self.wanted, self.source.pool)
                if gap <= tol or stuck or n_rounds == max_rounds or n_steps >= max_steps:
                    break
                if n_rounds and now() > deadline:
                    break
                self.load(&variables, &rows[0])
                n_steps += solve_block(
                    &self.block, gap if self.working_set.size < variables.count else 0, 0.9 * tol,
                    min(max_steps - n_steps, STEPS_PER_MEMBER * max(self.working_set.size, 256)),
                )
                n_moved = self.write_back(&variables, &rows[0])
                self.resize(n_moved, variables.count)
                stuck = n_moved == 0
                n_rounds += 1
        return n_steps, gap, stuck

    cdef void resize(self, int n_moved, Py_ssize_t n_variables) noexcept nogil:
        """A large set takes fewer rounds, but its tile is wasted on members that stay put."""
        if n_moved > 0.4 * self.working_set.size:
            self.wanted += self.wanted // 2
        elif n_moved < 0.2 * self.working_set.size:
            self.wanted -= self.wanted // 4
        self.wanted = min(self.capacity, max(MIN_SET, min(self.wanted, n_variables // 3)))

    cdef int load(self, const Variables* variables, const int32_t* rows) except -1 nogil:
        cdef Block* block = &self.block
        cdef const mm_ops* ops = block.ops
        cdef int32_t* member_rows = &self.numbers[1, 0]
        cdef int at, i, size = self.working_set.size
        cdef double[2] origin = [0, 0]
        clear(block, size, 1 + (variables.boundary < variables.count))
        for at in range(size):
            i = self.working_set.members[at]
            member_rows[at] = rows[i]
            block.beta[at] = variables.beta[i]
            block.lower[at] = variables.lower[i]
            block.upper[at] = variables.upper[i]
            block.group[at] = i >= variables.boundary
            set_barriers(block, at)
            if block.lower[at] < block.beta[at] < block.upper[at]:
                origin[block.group[at]] = variables.gradient[i]
        self.source.tile(member_rows, size, block.tile, block.width)
        for at in range(size):
            # Only differences count, and float32 holds small ones best near zero.
            i = self.working_set.members[at]
            write(ops, block.gradient, at, variables.gradient[i] - origin[block.group[at]])
            # Taken from the tile, so that the curvature between duplicates is exactly zero.
            write(ops, block.diagonal, at, read(ops, block.tile, at * block.width + at))
        return 0

    cdef int write_back(self, Variables* variables, const int32_t* rows) except -1 nogil:
        """Write the block's solution back, and update all gradients. Returns how many moved."""
        cdef int32_t* moved = &self.numbers[1, 0]
        cdef double* steps = &self.values[3, 0]
        cdef int at, i, n_moved = 0
        for at in range(self.working_set.size):
            i = self.working_set.members[at]
            if self.block.beta[at] != variables.beta[i]:
                moved[n_moved] = rows[i]
                steps[n_moved] = self.block.beta[at] - variables.beta[i]
                variables.beta[i] = self.block.beta[at]
                n_moved += 1
        if n_moved:
            self.source.update(moved, steps, n_moved, rows, variables.count, variables.gradient)
        return n_moved
