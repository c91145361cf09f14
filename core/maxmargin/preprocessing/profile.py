"""What each column was like in training, and which of a row's values are unlike that."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple, Self

import numpy as np

from maxmargin.data.matrices import Floats, Indices, Matrix, column_ranges, is_sparse, to_dense
from maxmargin.data.tables import Data, place_of
from maxmargin.errors import Notice, quoted
from maxmargin.preprocessing.preprocessor import Preprocessor
from maxmargin.runtime.chunks import row_chunks
from maxmargin.states.arrays import Array

MAX_COLUMNS = 5000
MIN_ROWS = 20  # that tell a column's range
SAMPLE_ROWS, MIN_SAMPLE_ROWS, SAMPLE_CELLS = 20_000, 500, 500_000
LEVELS = np.array([0.01, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99])  # of the bins' edges
N_BINS = len(LEVELS) + 2  # the last is of the missing cells
MIN_OF_A_CATEGORY = 10  # rows, for a bin of its own
SPANS, TAIL_LENGTHS = 2, 5  # beyond the training range, from which a value is far outside it
NO_CODE = -2
MAX_FLOAT = np.finfo(float).max
MAX_NAMED = 5  # columns in a prediction's warnings
MAX_FLAGS = 20  # of a row


class Unusual(NamedTuple):
    """Counts of cells."""

    missing: int = 0
    unseen: int = 0
    out_of_range: int = 0


@dataclass(frozen=True)
class Profile:
    # For each scaled number: its range, and the limits beyond which a value is far outside that.
    ranges: Annotated[Floats, Array("real", 2, "numbers")]
    limits: Annotated[Floats, Array("real", 2, "numbers")]
    # For each column: the upper edges of its bins, or the codes that have one; and their rows.
    edges: Annotated[Floats, Array("real", "columns", len(LEVELS))]
    counts: Annotated[Indices, Array("whole", "columns", N_BINS, low=0)]

    @classmethod
    def fit(cls, preprocessor: Preprocessor, data: Data) -> Self | None:
        """Returns the profile, or None for data that is too wide."""
        if preprocessor.n_features > MAX_COLUMNS:
            return None
        values = sample_values(preprocessor, data)
        edges = np.nan_to_num(quantiles(values, LEVELS))
        for at, encoder in preprocessor.encoders.items():
            if encoder.is_nominal:
                edges[at] = _commonest(values[:, at])
        ranges = np.array(column_ranges(preprocessor.scaled_numbers(data)))
        with np.errstate(over="ignore", invalid="ignore"):
            tails = np.abs(ranges - edges[preprocessor.scaled_columns][:, [0, -1]].T)
            spans, divisors = ranges[1] - ranges[0], preprocessor.numbers.divisor
            if preprocessor.names is None and (divisors == divisors[0]).all():
                spans = np.full(len(spans), spans.max())  # a model of pixels sees one unit in all
            # A long tail goes on, so that the next rows may well pass the largest so far.
            slack = np.fmax(SPANS * spans, TAIL_LENGTHS * tails)
            slack[:, (spans == 0) | (data.shape[0] < MIN_ROWS)] = np.inf
            limits = (ranges + slack * [[-1], [1]]).clip(-MAX_FLOAT, MAX_FLOAT)
        return cls(ranges, limits, edges, bin_counts(preprocessor, edges, values))

    def gaps(self, preprocessor: Preprocessor) -> dict[str, float]:
        """Returns each named column's share of missing cells, or 1 if it holds only one value."""
        n_rows = self.counts.sum(axis=1)
        # The last bin of values may hold many rare categories.
        is_constant = self.counts[:, : len(LEVELS)].max(axis=1) == n_rows
        shares = np.where(is_constant, 1, self.counts[:, -1] / n_rows).tolist()
        return {
            name: one for name, one in zip(preprocessor.names or (), shares, strict=False) if one
        }

    @cached_property
    def rounded_limits(self) -> Floats:
        """Returns the limits, moved outwards to a grid of 4 to 8 steps between them.

        Whoever may predict can find where the warning starts, and the exact limits would give away
        the least and the greatest training value. A step is over half of the distance of those.
        """
        low, high = self.limits
        exponent = np.frexp(high / 4 - low / 4)[1] - 1
        steps = np.floor(np.ldexp(low, -exponent)), np.ceil(np.ldexp(high, -exponent))
        with np.errstate(over="ignore"):
            return np.asarray(np.ldexp(steps, exponent).clip(-MAX_FLOAT, MAX_FLOAT))

    def unusual(self, preprocessor: Preprocessor, data: Data, notices: list[Notice]) -> Unusual:
        """Warns of values that are far outside the training range. Every prediction passes here."""
        numbers, missing, unseen = preprocessor.scaled_numbers(data), 0, 0
        if (gapped := preprocessor.unscaled_encoders) and (columns := preprocessor.columns(data)):
            for at, encoder in gapped:
                n_missing, n_unseen = encoder.count_gaps(columns[at])
                missing, unseen = missing + n_missing, unseen + n_unseen
        values, (low, high) = self._with_limits(numbers)
        if (n_odd := values.size - np.count_nonzero((values >= low) & (values <= high))) == 0:
            return Unusual(missing, unseen)
        counts = self.count_out_of_range(numbers)
        for place in np.flatnonzero(counts)[:MAX_NAMED].tolist():
            notices.append(self._out_of_range(preprocessor, data, numbers, place))
        return Unusual(missing + int(n_odd - counts.sum()), unseen, int(counts.sum()))

    def _with_limits(self, numbers: Matrix) -> tuple[Floats, Floats]:
        if is_sparse(numbers):
            return numbers.data, self.rounded_limits[:, numbers.indices]
        return numbers, self.rounded_limits

    def count_out_of_range(self, numbers: Matrix) -> Indices:
        """Counts the values far outside the training range, for each scaled number."""
        values, (low, high) = self._with_limits(numbers)
        is_far = (values < low) | (values > high)
        if is_sparse(numbers):
            return np.bincount(numbers.indices[is_far], minlength=numbers.shape[1])
        return np.asarray(is_far.sum(axis=0))

    def flags(self, preprocessor: Preprocessor, data: Data) -> list[str | None]:
        """Names each row's unseen and far values, as "unseen: plan; far: income"."""
        found: list[list[str]] = [[] for _ in range(data.shape[0])]
        columns = preprocessor.columns(data) if preprocessor.unscaled_encoders else []
        for at, encoder in preprocessor.unscaled_encoders:
            for row in encoder.unseen_rows(columns[at]).tolist():
                found[row].append(f"unseen: {preprocessor.name_of(at)}")
        values, (low, high) = self._with_limits(numbers := preprocessor.scaled_numbers(data))
        far = np.nonzero((values < low) | (values > high))
        if is_sparse(numbers):
            far = numbers.indptr.searchsorted(far[0], side="right") - 1, numbers.indices[far[0]]
        for row, at in zip(far[0], preprocessor.scaled_columns[far[1]].tolist(), strict=True):
            found[row].append(f"far: {preprocessor.name_of(at)}")
        return ["; ".join(some[:MAX_FLAGS]) or None for some in found]

    def _out_of_range(
        self, preprocessor: Preprocessor, data: Data, numbers: Matrix, place: int
    ) -> Notice:
        """The warning quotes no training value, since callers who may only predict read it."""
        at, values = int(preprocessor.scaled_columns[place]), to_dense(numbers[:, [place]])[:, 0]
        low, high = self.rounded_limits[:, place]
        rows = np.flatnonzero((values < low) | (values > high))
        first = preprocessor.encoder_of(at).number_text(values[rows[0]])
        detail = (
            f"Column {quoted(preprocessor.name_of(at))} has {len(rows)} value(s) far outside the "
            f"range of training, such as {first} in {place_of(data, rows[0])}. Check the unit: "
            "the answers for such rows mean little."
        )
        return Notice(code="out_of_range", detail=detail)


def sample_values(preprocessor: Preprocessor, data: Data) -> Floats:
    """Returns each column's `profiled` numbers, for enough rows to tell its distribution."""
    size = int(np.clip(SAMPLE_CELLS // data.shape[1], MIN_SAMPLE_ROWS, SAMPLE_ROWS))
    if data.shape[0] > size:
        data = data[np.sort(np.random.default_rng(0).choice(data.shape[0], size, replace=False))]
    columns = enumerate(preprocessor.columns(data))
    return np.array([preprocessor.encoder_of(at).profiled(cells) for at, cells in columns], float).T


def quantiles(values: Floats, levels: Floats) -> Floats:
    """Returns a row for each column, which is NaN if it has no value."""
    ordered, n_present = np.sort(values.T), np.count_nonzero(~np.isnan(values), axis=0)
    return np.take_along_axis(ordered, (n_present[:, None] * levels).astype(np.intp), axis=1)


def _commonest(codes: Floats) -> Floats:
    found, counts = np.unique(codes[~np.isnan(codes)], return_counts=True)
    order = np.argsort(-counts, kind="stable")[: len(LEVELS)]
    kept = found[order[counts[order] >= MIN_OF_A_CATEGORY]]
    return np.pad(kept, (0, len(LEVELS) - len(kept)), constant_values=NO_CODE)


def bin_counts(preprocessor: Preprocessor, edges: Floats, values: Floats) -> Indices:
    """Counts rows by column and bin. Rarer categories share a bin with the unseen ones."""
    bins = np.empty(values.shape, np.intp)
    for rows in row_chunks(len(values), cells=edges.size):
        bins[rows] = sum(values[rows] > edge for edge in edges.T)
    for at, encoder in preprocessor.encoders.items():
        if encoder.is_nominal:
            is_it = values[:, at, None] == edges[at]
            bins[:, at] = np.where(is_it.any(axis=1), is_it.argmax(axis=1), len(LEVELS))
    bins[np.isnan(values)] = N_BINS - 1
    places = bins + N_BINS * np.arange(len(edges))
    return np.bincount(places.ravel(), minlength=N_BINS * len(edges)).reshape(-1, N_BINS)
