"""The columns' weighted quantiles, and the map from a value to its rank. NaN is left out."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple, Self

import numpy as np

from maxmargin.data.matrices import Floats, Matrix, is_sparse, to_dense
from maxmargin.states.arrays import Array

MAX_KNOTS = 128


def column_quantiles(x: Matrix, weights: Floats, shares: Floats) -> Floats:
    """Returns a row for each share. Where one falls between two values, it is their middle."""
    quantiles = np.empty((len(shares), x.shape[1]))
    for at, (values, masses) in enumerate(_distributions(x, weights)):
        ends = masses.cumsum()
        below, above = (values[ends.searchsorted(shares + side)] for side in (-1e-12, 1e-12))
        quantiles[:, at] = below / 2 + above / 2
    return quantiles


class Ranks(NamedTuple):
    """For each column, a line through knots that rises from 0 to 1, and is level beyond them.

    A rank is the mean of a value's share among the rows and among the distinct values. By rows
    alone, a column of mostly zeros would have all its other values squeezed together.
    """

    values: Annotated[Floats, Array("real", "numbers", "knots")]  # padded with the last knot
    ranks: Annotated[Floats, Array("real", "numbers", "knots")]

    @classmethod
    def fit(cls, x: Matrix, weights: Floats) -> Self:
        lines = []
        for values, masses in _distributions(x, weights):
            ranks = masses.cumsum() - masses / 2 + np.arange(len(values)) / len(values)
            ranks = (ranks - ranks[0]) / (np.ptp(ranks) or 1)
            knots = np.arange(len(values))
            if len(values) > MAX_KNOTS:
                knots = np.unique(ranks.searchsorted(np.linspace(0, 1, MAX_KNOTS)))
            lines.append(np.array([values[knots], ranks[knots]]))
        width = max((line.shape[1] for line in lines), default=1)
        padded = [line.take(np.arange(width), axis=1, mode="clip") for line in lines]
        return cls(*np.reshape(padded, (-1, 2, width)).transpose(1, 0, 2).copy())

    def __call__(self, x: Matrix) -> Floats:
        ranks = np.array(to_dense(x), dtype=np.float64)
        for column, values, levels in zip(ranks.T, self.values, self.ranks, strict=True):
            column[:] = np.interp(column, values, levels)
        return ranks


def _distributions(x: Matrix, weights: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Yields each column's distinct values, and their shares of the weight."""
    by_column = x.tocsc() if is_sparse(x) else x
    for at in range(x.shape[1]):
        column = to_dense(by_column[:, [at]])[:, 0].astype(np.float64)
        if not (present := ~np.isnan(column)).any():
            yield np.zeros(1), np.ones(1)
            continue
        values, codes = np.unique(column[present], return_inverse=True)
        yield values, np.bincount(codes, weights[present]) / weights[present].sum()
