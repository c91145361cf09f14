"""A rising curve for each feature, which feature learning puts before a kernel."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import Floats, Indices, Matrix, is_sparse
from maxmargin.kernels.curve_passes import along_curves
from maxmargin.states.arrays import Array
from maxmargin.states.shapes import POSITIVE, Where

KNOTS = Where(
    Array("real", "mapped", "curve knots"),
    lambda knots: knots.shape[1] > 1 and (knots[:, 1:] >= knots[:, :-1]).all(),
    "two or more for each feature, in ascending order",
)


@dataclass(frozen=True)
class Curves:
    """Each is linear between its knots and level beyond them. It maps 0 to 0, so that sparse rows
    stay sparse."""

    knots: Annotated[Floats, KNOTS]  # a row for each feature, padded with its last knot
    heights: Annotated[Floats, Array("real", "mapped", "curve knots")]
    ridge: Annotated[float, POSITIVE] = 1.0  # that suits the noise: 1/(2C) for a squared loss

    @classmethod
    def through(cls, edges: list[Floats], rises: list[Floats]) -> Self:
        """Beyond its outermost edges, a curve goes on for the width of one bin."""
        width, lines = max(map(len, edges)) + 2, []
        for inner, steps in zip(edges, rises, strict=True):
            knots = np.concatenate([[2 * inner[0] - inner[1]], inner, [2 * inner[-1] - inner[-2]]])
            heights = np.concatenate([[0, steps[0]], steps, steps[-1:]]).cumsum()
            line = np.array([knots, heights - np.interp(0, knots, heights)])
            lines.append(line.take(np.arange(width), axis=1, mode="clip"))
        return cls(*np.stack(lines, axis=1))

    def __call__(self, x: Matrix) -> Matrix:
        lines = np.ascontiguousarray(self.knots), np.ascontiguousarray(self.heights)
        if is_sparse(x):
            values, columns = x.data.astype(np.float64), x.indices.astype(np.int64)
            mapped = along_curves(values, columns, *lines)
            return sparse.csr_array((mapped, x.indices, x.indptr), shape=x.shape)
        values = np.ascontiguousarray(x, dtype=np.float64).ravel()
        return along_curves(values, None, *lines).reshape(x.shape)

    def take(self, features: Indices) -> Self:
        return replace(self, knots=self.knots[features], heights=self.heights[features])

    def largest_rises(self, steps: Floats) -> Floats:
        """Returns a bound on how far each curve can rise over a step of this length."""
        steepest = (np.diff(self.heights) / np.diff(self.knots).clip(1e-300)).max(axis=1)
        return np.asarray(np.minimum(steps * steepest, np.ptp(self.heights, axis=1)))

    @property
    def slopes(self) -> Floats:
        """Returns each curve's mean rise over a step of 1."""
        return np.asarray(np.ptp(self.heights, axis=1) / np.ptp(self.knots, axis=1).clip(1e-300))
