"""Decision functions on few vectors that imitate a kernel model's: its reduced set.

The vectors are support vectors that span the others well, or else the centres of their clusters,
which serve better for noisy rows such as images. Their coefficients come from least squares on the
model's own decision values, each machine on the rows of its classes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.fitted.decision import KernelFunctions
from maxmargin.fitted.multiclass import ClassPair
from maxmargin.kernels.families import Kernel
from maxmargin.kernels.grid import find_grid
from maxmargin.kernels.landmarks import KernelValues
from maxmargin.linalg.centred import gram_of_blocks
from maxmargin.monitor import Monitor
from maxmargin.runtime.blas import serial_blas
from maxmargin.runtime.chunks import chunks, row_chunks
from maxmargin.runtime.threads import map_chunks

CLUSTER_ROUNDS = 4
TASK_ROWS = 240
RIDGE = 0.01  # on a function's squared norm
OTHER_CLASSES = 0.02  # the weight of their rows, which keeps a machine tame there
MAX_GRAM_CELLS = 1 << 27  # for all the classes


class Lesson(NamedTuple):
    """Rows, and the model's answers to them. Without one-vs-one machines there is one group."""

    x: Matrix
    values: Floats
    groups: Indices


class Reduced(NamedTuple):
    functions: KernelFunctions
    intercepts: Floats


def cluster_centres(
    seeds: Matrix, groups: Indices, x: Matrix, of_x: Indices, monitor: Monitor
) -> Matrix:
    """Lloyd's iterations from these seeds, within each group."""
    centres = seeds.copy()
    for group in np.unique(groups):
        own, rows = np.flatnonzero(groups == group), x[of_x == group]
        origin = centres[own].mean(axis=0)
        for _ in range(CLUSTER_ROUNDS if len(rows) else 0):
            shifted, nearest = centres[own] - origin, []
            for part in row_chunks(len(rows), cells=len(own), cost=shifted.size):
                monitor.raise_if_cancelled()
                with serial_blas():
                    products = (rows[part] - origin) @ shifted.T
                nearest.append((np.square(shifted).sum(axis=1) - 2 * products).argmin(axis=1))
            places = (np.concatenate(nearest), np.arange(len(rows)))
            members = sparse.csr_array((np.ones(len(rows)), places), (len(own), len(rows)))
            counts = members.sum(axis=1)
            centres[own[counts > 0]] = (members @ rows)[counts > 0] / counts[counts > 0, None]
    grid = find_grid(x)  # on which their products are faster
    return grid.snapped(centres).astype(x.dtype) if grid else centres


@dataclass(frozen=True)
class ReducedSetFit:
    """`pairs` has each machine's two groups, or is None if there is one group."""

    kernel: Kernel
    lesson: Lesson
    pairs: list[ClassPair] | None
    threads: int
    monitor: Monitor

    def on(self, basis: Matrix, groups: Indices) -> Reduced:
        values, n_machines = KernelValues(self.kernel, basis), self.lesson.values.shape[1]
        size, n_groups = basis.shape[0], int(self.lesson.groups.max()) + 1
        # With many machines, a coefficient for each on every vector would cost more than it saves.
        is_shared = (
            n_machines <= values.space.value_cost / 4 and n_groups * size**2 <= MAX_GRAM_CELLS
        )
        if self.pairs is None or is_shared:
            solved = self._on_all(values, basis)
            coefficients: Matrix = np.ascontiguousarray(solved[:, :-1])
            return Reduced(KernelFunctions(self.kernel, basis, coefficients), solved[:, -1])
        self.monitor.begin_fit(n_machines)
        rows = map_chunks(partial(self._on_own, basis, groups), chunks(n_machines, 1), self.threads)
        joined = sparse.vstack(rows, format="csr")
        return Reduced(
            KernelFunctions(self.kernel, basis, joined[:, :-1]), joined[:, -1:].toarray()[:, 0]
        )

    def _on_all(self, values: KernelValues, basis: Matrix) -> Floats:
        """Each machine's coefficients, and then its intercept."""
        groups, pairs = self.lesson.groups, self.pairs
        n_groups = 1 if pairs is None else 1 + int(np.array(pairs).max())
        self.monitor.begin_fit(n_groups + 1)
        grams, sides = [], []
        for group in range(n_groups):
            rows = np.flatnonzero(groups == group)
            gram, side = self._equations(values, rows, slice(None), self.threads)
            grams.append(gram)
            sides.append(side)
            self.monitor.report(group, 1, 0, None)
        penalty = self._penalty(values, basis)
        if pairs is None:
            with serial_blas():
                return _solve(grams[0] + penalty, sides[0]).T
        penalty = penalty + OTHER_CLASSES * sum(grams)
        others = OTHER_CLASSES * np.sum(sides, axis=0)

        def solve(number: slice) -> Floats:
            self.monitor.raise_if_cancelled()
            first, second = pairs[number.start].positive, pairs[number.start].negative or 0
            side = sides[first][:, number] + sides[second][:, number] + others[:, number]
            return _solve(grams[first] + grams[second] + penalty, side)

        return np.hstack(map_chunks(solve, chunks(len(pairs), 1), self.threads)).T

    def _on_own(self, basis: Matrix, groups: Indices, number: slice) -> Matrix:
        """One machine's coefficients and intercept, on the vectors of its own classes alone."""
        assert self.pairs is not None
        pair, size = np.array(self.pairs[number.start]), basis.shape[0]
        own, rows = (np.flatnonzero(np.isin(some, pair)) for some in (groups, self.lesson.groups))
        if len(own):
            values = KernelValues(self.kernel, basis[own])
            gram, side = self._equations(values, rows, number, 1)
            solved = _solve(gram + self._penalty(values, basis[own]), side)[:, 0]
        else:
            solved = self.lesson.values[rows, number].sum(axis=0) / max(1, len(rows))
        self.monitor.report(number.start, 1, 0, None)
        return sparse.csr_array((solved, np.append(own, size), [0, len(solved)]), (1, size + 1))

    def _equations(
        self, values: KernelValues, rows: Indices, machines: slice, threads: int
    ) -> tuple[Floats, Floats]:
        """The normal equations' two sides."""
        size, wanted = len(values.space.rows.norms) + 1, self.lesson.values[rows, machines]
        parts, side = row_chunks(len(rows), cells=size), np.zeros((size, wanted.shape[1]))

        def values_at(x: Matrix, some: slice) -> Floats:
            return values(x[some])

        def blocks() -> Iterator[Floats]:
            for part in parts:
                x = self.lesson.x[rows[part]]
                found = map_chunks(partial(values_at, x), chunks(x.shape[0], TASK_ROWS), threads)
                block = np.column_stack([np.vstack(found), np.ones(x.shape[0])])
                with serial_blas():
                    side[:] += block.T @ wanted[part]
                yield block

        def check(_: float) -> None:
            self.monitor.raise_if_cancelled()

        return gram_of_blocks(blocks(), len(parts), size, threads, check), side

    def _penalty(self, values: KernelValues, basis: Matrix) -> Floats:
        if not self.kernel.positive_definite:
            return np.zeros((basis.shape[0] + 1,) * 2)
        gram = values(basis)
        return np.pad(RIDGE * gram.diagonal().mean() * gram, (0, 1))


def _solve(gram: Floats, sides: Floats) -> Floats:
    """Solve by Cholesky. This overwrites the matrix, and raises its diagonal above rounding."""
    gram[np.diag_indices_from(gram)] *= 1 + 1e-14 * len(gram)
    gram[np.diag_indices_from(gram)] += 1e-100
    factor = linalg.cho_factor(gram.T, overwrite_a=True, check_finite=False)
    return np.asarray(linalg.cho_solve(factor, sides, check_finite=False))
