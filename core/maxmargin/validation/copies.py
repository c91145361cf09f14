"""Finds rows that are copies of each other, since a fit that has seen one knows the rest by heart.

Columns of few values repeat rows by chance, and so will new data. Equal rows therefore count as
copies only if they are far more frequent than independent columns with those values explain.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from maxmargin.data.matrices import Floats, Indices, Matrix, distinct_rows, row_blocks, to_dense
from maxmargin.data.tables import Categorical, Column, Data, Dates, Table
from maxmargin.preprocessing.columns.text import Texts

TIMES_CHANCE = 10  # that a row must be repeated, to be a copy
MAX_SHARE = 0.2  # of the rows; a commoner row is one that new data has too, and fills a fold
N_BLOCKS = 8  # of adjacent columns, each taken as one, which bounds the work on wide data


def first_copies(data: Data) -> Indices:
    """Returns for each row the place of the first row that it is a copy of, or else its own."""
    x, places = data, np.arange(data.shape[0])
    if isinstance(data, Table):
        x = np.column_stack([part for column in data.columns.values() for part in _numbers(column)])
    first, kinds = distinct_rows(x)
    if len(first) == len(places):
        return places
    counts = np.bincount(kinds)
    are_copies = counts - 1 > TIMES_CHANCE * len(places) * _chances(x)[first]
    are_copies &= counts <= MAX_SHARE * len(places)
    return np.where(are_copies[kinds], first[kinds], places)


def joined_by_copies(groups: Indices, firsts: Indices) -> Indices:
    """Merges the groups that share a copy, unless that chains too many rows together."""
    groups = np.unique(groups, return_inverse=True)[1]
    links = (np.ones(len(groups)), (groups, groups[firsts]))
    graph = sparse.coo_array(links, shape=(groups.max() + 1,) * 2)
    joined: Indices = connected_components(graph, directed=False)[1][groups]
    most = max(MAX_SHARE * len(groups), np.bincount(groups).max())
    return joined if np.bincount(joined).max() <= most else groups


def _numbers(column: Column) -> list[Floats]:
    if isinstance(column, Texts):
        numbers: dict[str | None, int] = {}
        codes = np.array([numbers.setdefault(cell, len(numbers)) for cell in column.cells], float)
        return [codes, codes]  # a text has many words, so even alone it is not repeated by chance
    if isinstance(column, Categorical):
        return [column.codes.astype(float)]
    return [column.days if isinstance(column, Dates) else column]


def _chances(x: Matrix) -> Floats:
    """Returns each row's probability, if the blocks of columns were drawn independently."""
    columns, chances = np.arange(width := x.shape[1]), np.ones(x.shape[0])
    factors = np.random.default_rng(0).uniform(1, 2, width) / (2 * width)
    summing = sparse.csr_array((factors, (columns, columns * N_BLOCKS // width)))
    for sums in np.vstack([to_dense(x[rows] @ summing) for rows in row_blocks(x)]).T:
        _, values, counts = np.unique(sums, return_inverse=True, return_counts=True)
        chances *= counts[values] / len(sums)
    return chances
