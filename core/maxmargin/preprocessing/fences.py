"""Finds cells so far from the rest of their column that they would flatten it.

A typo or a placeholder such as −999 lies beyond a gap that is wider than all the other values
together. A long tail has wide gaps too, so the longer the tail, the wider the gap must be. A fence
stands in that gap, and whatever is beyond it counts as missing.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from maxmargin.data.matrices import Floats, is_sparse, to_dense
from maxmargin.data.tables import Column, Data, Dates, Table
from maxmargin.runtime.chunks import row_chunks

MIN_ROWS = 12  # within the fences
MIN_VARYING = 0.05  # of those rows, that lack their commonest value; else nothing can be flattened
MIN_INFLATION = 1.25  # of the column's variance by the extreme cells
RARE_SHARE, MAX_SHARE = 0.05, 0.15  # of the rows; only a few placeholders may fill more
MAX_PLACEHOLDERS = 3
FEW_VALUES = 10  # such as doses or pack sizes, which often grow by steps of ten
# These gaps are in spans of the other values.
MIN_GAP, FREQUENT_GAP, MAX_GAP, NEGATIVE_NINES_GAP = 2, 10, 20, 0.5
BELL_SPAN = 3.5  # in interquartile ranges
MIN_GAP_SHARE = 0.2  # of a column's whole range, which the least of those gaps exceeds
NINES = re.compile(r"-?99+(\.9+|\.0)")


class Fence(NamedTuple):
    column: int
    limit: float
    is_upper: bool

    def excludes(self, values: Floats) -> NDArray[np.bool_]:
        return values > self.limit if self.is_upper else values < self.limit


def find_fences(data: Data) -> list[Fence]:
    with np.errstate(all="ignore"):
        return [fence for at, values in _gapped_columns(data) for fence in fences_of(values, at)]


@np.errstate(all="ignore")
def fences_of(values: Floats, column: int = 0) -> list[Fence]:
    distinct, counts = np.unique(values[~np.isnan(values)].astype(float), return_counts=True)
    upper, lower = _limit(distinct, counts, 1), _limit(-distinct[::-1], counts[::-1], -1)
    fences = [] if lower is None else [Fence(column, -lower, is_upper=False)]
    fences += [] if upper is None else [Fence(column, upper, is_upper=True)]
    if not fences:
        return []
    usual = ~np.any([fence.excludes(distinct) for fence in fences], axis=0)
    whole, rest = (np.cov(distinct[at], fweights=counts[at]) for at in (slice(None), usual))
    return [] if whole < MIN_INFLATION * rest else fences


def _limit(values: Floats, counts: NDArray[np.intp], sign: int) -> float | None:
    """Looks for the innermost gap that parts the highest of these distinct values from the rest."""
    if (n_values := len(values)) < 3:
        return None
    shares = counts[::-1].cumsum()[::-1] / counts.sum()  # of the rows from each value on
    first = min(n_values - max(1, n_values // 4), int((shares > MAX_SHARE).sum()))
    start = values[first // 8]  # since the other end may have extreme cells too
    gaps, spans = np.diff(values, prepend=np.nan), np.append(np.nan, values[:-1]) - start
    for at in (first + np.flatnonzero((gaps >= NEGATIVE_NINES_GAP * spans)[first:])).tolist():
        n_usual, gap, span = counts[:at].sum(), gaps[at], spans[at]
        if n_usual < MIN_ROWS or counts[:at].max() > (1 - MIN_VARYING) * n_usual:
            continue
        if are_placeholders(extreme := sign * values[at:]):
            least = NEGATIVE_NINES_GAP if extreme[0] < 0 else MIN_GAP
        else:
            # The zeros of a column that has little else say nothing of its tail.
            weights = np.minimum(counts[:at], np.sort(counts[:at])[-2])
            share = 1 / (1 + weights.sum() / counts[at:].sum())
            least = max(
                _gap_for_share(share, at, len(extreme)), _gap_for_tail(values[:at], weights, span)
            )
        if gap >= least * span:
            limit = values[at - 1] + min(gap / 2, np.sqrt(gap) * np.sqrt(span))
            return float(limit) if np.isfinite(limit) else None
    return None


def _gap_for_share(share: float, n_usual: int, n_extreme: int) -> float:
    """The more rows lie beyond a gap, the likelier they are a real kind of their own."""
    if share > MAX_SHARE and (n_extreme > MAX_PLACEHOLDERS or n_usual < FEW_VALUES):
        return np.inf
    if n_usual < FEW_VALUES:
        return MAX_GAP
    return FREQUENT_GAP if share > RARE_SHARE else MIN_GAP


def _gap_for_tail(values: Floats, weights: NDArray[np.intp], span: float) -> float:
    """A bell curve spans under four interquartile ranges, and a long tail many more."""
    low, high = np.interp([0.25, 0.75], (weights.cumsum() - weights / 2) / weights.sum(), values)
    return float(min(MIN_GAP * (span / (high - low) / BELL_SPAN) ** 1.5, MAX_GAP))


def are_placeholders(values: Floats) -> bool:
    """Tells whether all are written with nines alone, as −999 and 99.9 are."""
    return all(NINES.fullmatch(str(value)) for value in np.unique(values).tolist())


def _gapped_columns(data: Data) -> Iterator[tuple[int, Floats]]:
    """Passes over the columns that have no wide gap, many at a time."""
    if (n_rows := data.shape[0]) <= MIN_ROWS or not (columns := number_columns(data)):
        return
    places = list(columns)
    for part in row_chunks(len(places), cells=n_rows):
        ordered = np.sort(np.array([columns[at] for at in places[part]], float))
        gaps = np.nan_to_num(np.diff(ordered))
        are_gapped = gaps.max(axis=1) > MIN_GAP_SHARE * gaps.sum(axis=1)
        for number in np.flatnonzero(are_gapped & ((gaps > 0).sum(axis=1) > 1)).tolist():
            yield places[part.start + number], ordered[number]


def number_columns(data: Data) -> dict[int, Floats]:
    """Returns by their places the columns that may have fences, with dates as days.

    Sparse data and images have none: most of their columns are a constant with exceptions.
    """
    if not isinstance(data, Table):
        return {} if is_sparse(data) or data.dtype.itemsize == 1 else dict(enumerate(data.T))
    columns = enumerate(map(_numbers, data.columns.values()))
    return {at: values for at, values in columns if isinstance(values, np.ndarray)}


def _numbers(column: Column) -> Column:
    return column.days if type(column) is Dates else column  # a time of day is never far out


def blanked(data: Data, fences: Sequence[Fence], names: Sequence[str] | None = None) -> Data:
    """Makes the cells beyond the fences missing. `names` give a table's columns their places."""
    if not fences:
        return data
    if not isinstance(data, Table):
        x = np.array(to_dense(data), np.result_type(data.dtype, np.float32))
        for fence in fences:
            x[fence.excludes(x[:, fence.column]), fence.column] = np.nan
        return x
    columns, names = dict(data.columns), names or list(data.columns)
    for fence in fences:
        column = columns[name := names[fence.column]]
        values = np.where(fence.excludes(values := _numbers(column)), np.nan, values)
        columns[name] = replace(column, days=values) if isinstance(column, Dates) else values
    return replace(data, columns=columns)
