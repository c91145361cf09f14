"""Cuts a matrix's features into the bins whose rises `curve_learning` learns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from maxmargin.data.matrices import Floats, Indices
from maxmargin.fitted.curves import Curves

MAX_BINS = 32
ROUNDING = 1e-11


@dataclass(frozen=True)
class Bins:
    """A column is a numeric feature, or a run of 0/1 features of which a row has at most one.

    The numeric columns come first. A category is one bin, whose rise is its weight.
    """

    edges: list[Floats]  # of each numeric column's bins
    features: Indices  # the numeric ones, and then those of the categories
    columns: Indices  # of each bin
    starts: Floats  # each bin's first rise, which gives a column a standard deviation near 1
    places: Indices  # columns by rows: the bin that a cell is in
    shares: Floats  # likewise: how far into that bin it lies, or 0 if a row has no category

    @classmethod
    def of(cls, x: Floats) -> Self:
        """Every feature of `x` must vary."""
        is_flag = ((x == 0) | (x == 1)).all(axis=0)
        numeric, runs = np.flatnonzero(~is_flag), _exclusive_runs(x, np.flatnonzero(is_flag))
        edges, starts, places, shares = [], [], [], []
        for cells in x.T[numeric]:
            edges.append(knots := _apart(_edges(ordered := np.sort(cells))))
            starts.append(_first_rises(ordered, knots))
            places.append(at := (knots.searchsorted(cells, "right") - 1).clip(0, len(knots) - 2))
            shares.append((cells - knots[at]) / np.diff(knots)[at])
        for run in runs:
            # Two rows of different categories are as far apart as those with and without a flag.
            starts.append(np.full(len(run), 1.0 if len(run) > 1 else 2.0))
            places.append(x[:, run].argmax(axis=1))
            shares.append(x[:, run].max(axis=1))
        counts = np.array(list(map(len, starts)))
        return cls(
            edges,
            np.concatenate([numeric, *runs]),
            np.arange(len(counts)).repeat(counts),
            np.concatenate(starts),
            np.array(places) + (counts.cumsum() - counts)[:, None],
            np.array(shares),
        )

    @cached_property
    def _n_numeric_bins(self) -> int:
        return int(self.columns.searchsorted(len(self.edges)))

    @cached_property
    def _bounds(self) -> tuple[Indices, Indices]:
        """The first and the last bin of each numeric bin's column. A category is its own."""
        own, is_numeric = np.arange(len(self.columns)), self.columns < len(self.edges)
        first, end = (self.columns.searchsorted(self.columns, side) for side in ("left", "right"))
        return np.where(is_numeric, first, own), np.where(is_numeric, end - 1, own)

    @property
    def category_sizes(self) -> Floats:
        """Returns each bin's rows, or infinity if it is a numeric column's."""
        sizes = np.bincount(self.places.ravel(), self.shares.ravel(), len(self.columns))
        return np.where(self.columns < len(self.edges), np.inf, sizes)

    def values(self, rises: Floats, rows: Indices) -> Floats:
        """Returns the height of each cell on its curve, as columns by rows."""
        below, places = rises.cumsum() - rises, self.places[:, rows]
        starts: Floats = (below - below[self._bounds[0]])[places]
        return starts + self.shares[:, rows] * rises[places]

    def distances_from_first(self, rows: Indices, columns: Indices) -> Floats:
        """Returns each row's distance from the first in these columns, on the starting curves."""
        some = replace(self, places=self.places[columns], shares=self.shares[columns])
        values, codes = some.values(self.starts, rows), some.codes(rows)
        apart = (codes != codes[:, :1]) * (values + values[:, :1])
        is_numeric = columns[:, None] < len(self.edges)
        return np.asarray(np.where(is_numeric, abs(values - values[:, :1]), apart).sum(axis=0))

    def to_rises(self, gradient: Floats, rows: Indices) -> Floats:
        """Takes a gradient in those values back to the rises."""
        places, n_bins = self.places[:, rows].ravel(), len(self.columns)
        within = np.bincount(places, (gradient * self.shares[:, rows]).ravel(), n_bins)
        upto = np.bincount(places, gradient.ravel(), n_bins).cumsum()
        return np.asarray(within + upto[self._bounds[1]] - upto)

    def codes(self, rows: Indices) -> Indices:
        return np.where(self.shares[:, rows] > 0, self.places[:, rows], -1)

    def feature_places(self, rows: Indices) -> Indices:
        """Returns the place among `features` that each cell's value belongs to."""
        n_numeric = len(self.edges)
        places = self.places[:, rows] - self._n_numeric_bins + n_numeric
        places[:n_numeric] = np.arange(n_numeric)[:, None]
        return places

    def curves(self, rises: Floats) -> Curves:
        """Returns a curve for each of `features`, in their order."""
        n_categories = len(self.features) - len(self.edges)
        edges = [*self.edges, *[np.array([0.0, 1.0])] * n_categories]
        ends = np.cumsum([len(knots) - 1 for knots in edges])
        return Curves.through(edges, np.split(rises, ends[:-1]))


def _exclusive_runs(x: Floats, flags: Indices) -> list[Indices]:
    runs: list[list[int]] = []
    taken = np.ones(len(x), dtype=bool)
    for feature in flags.tolist():
        is_set = x[:, feature] == 1
        if (taken & is_set).any():
            runs.append([])
            taken[:] = False
        runs[-1].append(feature)
        taken |= is_set
    return list(map(np.array, runs))


def _edges(ordered: Floats) -> Floats:
    """Half are at quantiles of the rows, and half at those of the distinct values."""
    if len(distinct := np.unique(ordered)) <= MAX_BINS + 1:
        return distinct
    levels = np.linspace(0, 1, MAX_BINS + 1)
    by_rows = ordered[np.rint(levels[::2] * (len(ordered) - 1)).astype(int)]
    return np.union1d(by_rows, distinct[np.rint(levels[1::2] * (len(distinct) - 1)).astype(int)])


def _apart(knots: Floats) -> Floats:
    """A rise between 0.3 and 0.1 + 0.2 would make an answer depend on a cell's last digit."""
    is_apart = np.diff(knots) > ROUNDING * (abs(knots[1:]) + np.median(abs(knots)))
    return knots[np.append(True, is_apart)] if is_apart.any() else knots


def _first_rises(ordered: Floats, knots: Floats) -> Floats:
    """A bin starts with the mean of its shares of the ranks and of the range."""
    ranks = ordered.searchsorted(knots) + ordered.searchsorted(knots, "right")
    rises: Floats = np.diff(ranks) / np.ptp(ranks) + np.diff(knots) / np.ptp(knots)
    if len(knots) == 2:  # whose spread would make a rare value count for far too much
        return rises
    return np.asarray(rises / np.interp(ordered, knots, np.append(0, rises.cumsum())).std())
