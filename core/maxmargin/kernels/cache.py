"""Kernel values that outlast a fit, for fits on overlapping rows: folds, and values of C."""

import copy
from collections.abc import Callable

import numpy as np

from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.kernels.families import Kernel
from maxmargin.kernels.sources.gram import Gram, gram_bytes
from maxmargin.kernels.space import KernelSpace
from maxmargin.runtime.chunks import chunks
from maxmargin.runtime.pool import ThreadPool
from maxmargin.runtime.threads import map_chunks

SOURCE_ROWS = 512  # whose values are gathered at a time


class KernelCache:
    """Holds the Gram blocks for the latest kernel. `codes` are the classes of the rows, which
    `get_rows` makes only if they are needed."""

    def __init__(self, get_rows: Callable[[], Matrix], codes: Indices) -> None:
        self._get_rows, self._codes = get_rows, codes
        self._space: KernelSpace | None = None
        self._layout: tuple[bool, bool] | None = None
        self.kernel: Kernel | None = None  # the latest, whether or not the memory held its values

    def gram(
        self, kernel: Kernel, memory_bytes: int, largest_step: float, tol: float, *, in_pairs: bool
    ) -> Gram | None:
        """This kernel's Gram blocks. None if keeping them all does not pay or does not fit."""
        # Linear values depend on the centre, and each fit has its own.
        self.kernel = None if kernel.is_linear else kernel
        if kernel.is_linear or gram_bytes(self._codes, 4, None) > memory_bytes:
            self._space = None
            return None
        if self._space is None or self._space.kernel != kernel:
            self._space, self._layout = KernelSpace(self._get_rows(), kernel), None
        space, in_double = self._space, self._space.needs_double(largest_step, tol)
        if self._layout != (in_pairs, in_double):
            self._layout, space.gram = (in_pairs, in_double), None
            groups = self._codes if in_pairs else np.zeros_like(self._codes)
            space.share_values(groups, memory_bytes, in_double=in_double, keep_all=True)
        return space.gram

    def sums(
        self,
        kernel: Kernel,
        vectors: Indices,
        coefficients: Matrix,
        rows: Indices,
        pool: ThreadPool,
        threads: int,
    ) -> Floats | None:
        """Σⱼ coefficients[machine, j] · k(vectorsⱼ, row) for each row, if that kernel is held."""
        if not (self._space and self._space.kernel == kernel and (gram := self._space.gram)):
            return None
        by_vector = coefficients.T.tocsr()
        batches = []  # each names only the machines that its vectors are in
        for group in gram.by_group(vectors):
            for top in range(0, len(group), SOURCE_ROWS):
                part = by_vector[group[top : top + SOURCE_ROWS]]
                machines = np.unique(part.indices)
                factors = part.toarray()[:, machines].T.astype(f"f{gram.item_size}")
                batches.append((vectors[group[top : top + SOURCE_ROWS]], machines, factors))
        sums, targets = np.empty((len(rows), coefficients.shape[0])), gram.by_group(rows)

        def add_up(number: slice) -> None:
            places = targets[number.start]
            totals = np.zeros((coefficients.shape[0], len(places)))
            for sources, machines, factors in batches:
                source = gram.source(pool, np.array([sources[0], rows[places[0]]]))
                totals[machines] += factors @ source.values(sources, rows[places])
            sums[places] = totals.T

        map_chunks(add_up, chunks(len(targets), 1), threads)
        return sums


class CacheView:
    """A cache, and where in it the rows of the next fits are."""

    def __init__(self, store: KernelCache, rows: Indices) -> None:
        self.store, self.rows = store, rows
        self._x: Matrix | None = None
        self._space: KernelSpace | None = None

    def space(self, x: Matrix, kernel: Kernel) -> KernelSpace:
        """A new space, without reading the rows again if they and the kernel are the last fit's."""
        if self._space is None or self._x is not x or self._space.kernel != kernel:
            self._x, self._space = x, KernelSpace(x, kernel)
        return copy.copy(self._space)
