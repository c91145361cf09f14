"""The regions of local machines: a row is answered by the vectors of its own region alone."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.kernels.expansion import KernelExpansion, LinearExpansion
from maxmargin.states.arrays import Array
from maxmargin.states.shapes import Stored, Where


@dataclass(frozen=True)
class Regions(Stored):
    """They are the leaves of a full binary tree, whose split n has the children 2n + 1 and 2n + 2.

    A row takes the second child if its product with the direction is above the threshold.
    """

    directions: Annotated[Floats, Array("real", "splits", "kernel features")]
    thresholds: Annotated[Floats, Array("real", "splits")]
    intercepts: Annotated[Floats, Array("real", "regions", "functions")]
    of_basis: Annotated[Indices, Array("whole", "basis rows", low=0, below="regions")]

    @classmethod
    def state_shape(cls, state: Any) -> Any:
        def is_full(it: Any) -> bool:
            n_splits = len(it["thresholds"])
            return len(it["intercepts"]) == n_splits + 1 == 2 ** n_splits.bit_length()

        return Where(cls.stored_fields(), is_full, "the leaves of a full binary tree")

    @property
    def depth(self) -> int:
        return len(self.thresholds).bit_length()

    def __call__(self, x: Matrix) -> Indices:
        """Returns each row's region."""
        is_above, rows = x @ self.directions.T > self.thresholds, np.arange(x.shape[0])
        nodes = np.zeros_like(rows)
        for _ in range(self.depth):
            nodes = 2 * nodes + 1 + is_above[rows, nodes]
        return nodes - len(self.thresholds)


@dataclass(frozen=True)
class LocalExpansion:
    regions: Regions
    parts: list[KernelExpansion | LinearExpansion]  # one for each region

    @property
    def row_cost(self) -> float:
        return self.regions.directions.size + max(part.row_cost for part in self.parts)

    def __call__(self, x: Matrix, threads: int) -> Floats:
        numbers = self.regions(x)
        values = self.regions.intercepts[numbers]
        for number in np.unique(numbers).tolist():
            rows = np.flatnonzero(numbers == number)
            values[rows] += self.parts[number](x[rows], threads)
        return values
