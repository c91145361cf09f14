"""The Gram matrix of dense rows, group by group, filled in as the problems on it need its rows.

With classes as the groups, a class's own block serves every pair that the class is in. The two
blocks between a pair's classes last as long as its fit, unless all blocks are kept for later fits.
"""

import copy
from typing import Self

import numpy as np

from maxmargin.data.matrices import Indices
from maxmargin.kernels.sources.gram_source import Block, GramSource
from maxmargin.kernels.sources.packed_columns import PackedColumns
from maxmargin.kernels.tiles import KernelOps
from maxmargin.runtime.pool import ThreadPool
from maxmargin.runtime.thread_memory import ThreadMemory


def gram_bytes(groups: Indices, item_size: int, n_pairs: int | None) -> int:
    """A `Gram`'s most memory with so many pairs being fitted at once, or None for all blocks."""
    sizes = np.sort(np.bincount(groups)).tolist()
    if n_pairs is None or len(sizes) == 1:
        return len(groups) ** 2 * item_size
    return int(sum(size**2 for size in sizes) + 2 * n_pairs * sizes[-1] * sizes[-2]) * item_size


class Gram:
    """`groups` numbers each row's group from 0. The blocks between two groups are in the `passing`
    memory, or else kept like the others. `copy_bytes` allow it a packed copy of the rows."""

    def __init__(
        self,
        kernel_ops: KernelOps,
        groups: Indices,
        passing: ThreadMemory | None,
        copy_bytes: int = 0,
    ) -> None:
        self.item_size = kernel_ops.item_size
        self.kept_bytes = gram_bytes(groups, self.item_size, 0 if passing else None)
        self.pair_bytes = (
            gram_bytes(groups, self.item_size, 1 if passing else None) - self.kept_bytes
        )
        self.kept_bytes += copy_bytes
        self._kernel_ops, self._passing = kernel_ops, passing
        order, edges = np.argsort(groups, kind="stable"), np.cumsum([0, *np.bincount(groups)])
        self._members = np.split(order.astype(np.int32), edges[1:-1])
        self._packed = [
            PackedColumns(kernel_ops, rows) if copy_bytes else None for rows in self._members
        ]
        self._group_of = groups.astype(np.int32)
        self._place_of = np.empty(len(groups), np.int32)
        self._place_of[order] = np.arange(len(groups)) - edges[groups[order]]
        self._kept: dict[tuple[int, int], Block] = {}

    def renumbered(self, rows: Indices) -> Self:
        """The same blocks, for problems that number these rows from 0."""
        other = copy.copy(self)
        other._group_of, other._place_of = self._group_of[rows], self._place_of[rows]
        return other

    def by_group(self, rows: Indices) -> list[Indices]:
        """The places among these rows of each group that has any."""
        groups = self._group_of[rows]
        return [np.flatnonzero(groups == group) for group in np.unique(groups)]

    def source(self, pool: ThreadPool, members: Indices) -> GramSource:
        """A source for a problem on these rows, which must be of one group or two."""
        groups = np.flatnonzero(np.bincount(self._group_of[members])).tolist()
        if len(groups) > 2:
            raise ValueError("A problem on Gram blocks takes rows of two groups at most.")
        blocks = [[self._block(group, against) for against in groups] for group in groups]
        second = groups[1] if len(groups) == 2 else -1
        return GramSource(self._kernel_ops, pool, blocks, self._group_of, self._place_of, second)

    def _block(self, group: int, against: int) -> Block:
        if block := self._kept.get((group, against)):
            return block
        n_rows, columns = len(self._members[group]), self._members[against]
        size = n_rows * len(columns) * self.item_size
        if not self._passing or group == against:
            block = Block(n_rows, columns, np.empty(size, np.uint8), self._packed[against])
            return self._kept.setdefault((group, against), block)  # another thread may be first
        halves = self._passing.take(self.pair_bytes).reshape(2, -1)
        return Block(n_rows, columns, halves[int(group < against), :size], self._packed[against])
