"""Imputation, encoding and scaling, as fitted on the training rows and stored with the model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import Entries, Floats, Indices, Matrix, is_sparse, to_dense
from maxmargin.data.notation import TableNotation
from maxmargin.data.tables import Column, Data, Markers, Table
from maxmargin.data.targets import Targets
from maxmargin.errors import Notice
from maxmargin.monitor import Monitor
from maxmargin.preprocessing.columns import ENCODERS, encoder_classes
from maxmargin.preprocessing.columns.base import Block, ColumnEncoder, FitContext, Scaling
from maxmargin.preprocessing.columns.numeric import NumericEncoder
from maxmargin.preprocessing.fences import Fence, blanked
from maxmargin.preprocessing.numbers import NumberEncoder
from maxmargin.preprocessing.quantiles import Ranks
from maxmargin.preprocessing.scaling import SCALERS, Scale, unit_rows
from maxmargin.runtime.chunks import row_chunks
from maxmargin.states.shapes import (
    DISTINCT_TEXTS,
    POSITIVE,
    Converted,
    Depending,
    Nullable,
    Since,
    Stored,
    Tagged,
    one_of,
)

SPARSE_FROM_WIDTH = 8  # encoded features for each column of a table
PLAIN = NumericEncoder()
SCALE = Depending(lambda it: {"divide": POSITIVE} if isinstance(it, dict) else one_of(SCALERS))
BY_COLUMN = Converted(
    [
        Tagged(
            "type",
            {name: {"column": int, "state": kind} for name, kind in ENCODERS.items()},
            lambda entry: entry["state"].type_name,
        )
    ],
    lambda encoders: [{"column": at, "state": encoder} for at, encoder in encoders.items()],
    lambda entries: {entry["column"]: entry["state"] for entry in entries},
)


class Layout(NamedTuple):
    """Where the columns' features are. Each column has its scaled number first, then its block."""

    starts: Indices  # of each column, and then the width
    scaled_columns: Indices
    scaled_places: Indices
    blocks: dict[int, int]  # for each column that has a block, where that starts


@dataclass(frozen=True)
class Preprocessor(Stored):
    scale: Annotated[Scale, SCALE]
    # A table's columns have names. Those of a matrix are called x0, x1, ...
    names: Annotated[list[str] | None, Nullable(DISTINCT_TEXTS)]
    numbers: NumberEncoder  # of the columns' scaled numbers, in their order
    # A column that is not listed has the encoder PLAIN.
    encoders: Annotated[dict[int, ColumnEncoder[Any]], BY_COLUMN] = field(default_factory=dict)
    missing: Markers = None
    # A matrix has none, and earlier formats did not store it. Then text is no number.
    notation: Annotated[TableNotation | None, Since(3)] = None
    fences: Annotated[tuple[Fence, ...], Since(3)] = ()  # beyond which a cell counts as missing

    @classmethod
    def fit(
        cls,
        data: Data,
        weights: Floats,
        scale: Scale,
        notices: list[Notice],
        targets: Targets | None = None,
        monitor: Monitor | None = None,
    ) -> Self:
        """`targets` tell in which columns a missing number needs an indicator."""
        names = list(data.columns) if isinstance(data, Table) else None
        missing = data.missing if isinstance(data, Table) else None
        targets = targets or Targets(np.arange(len(weights)), weights)
        context = FitContext(targets, missing, monitor or Monitor())
        encoders, kinds = {}, encoder_classes(data)
        for at, column in _watched(_columns_to_fit(data), monitor):
            if not (encoder := kinds.get(at, NumericEncoder).fit(column, context)).only_scales:
                encoders[at] = encoder
        numeric = _numbers(_columns(data, names), encoders, monitor) if names else data
        numbers = NumberEncoder.fit(numeric, weights, scale, notices)
        notation = data.notation if isinstance(data, Table) else None
        return cls(scale, names, numbers, encoders, missing, notation)

    @cached_property
    def n_features(self) -> int:
        return len(self.names or self.numbers.fill)

    @property
    def width(self) -> int:
        """Returns the number of encoded features."""
        return int(self._layout.starts[-1]) if self.encoders else self.n_features

    @cached_property
    def row_cells(self) -> int:
        """Returns about how many values it takes to encode a row, even a sparse one."""
        cells = sum(encoder.row_cells for encoder in self.encoders.values())
        return cells + self.n_features if cells or self.numbers.shifts else 1

    @cached_property
    def row_cost(self) -> float:
        return sum(encoder.row_cost for encoder in self.encoders.values())

    @cached_property
    def features(self) -> list[str]:
        return self.names or list(map(self.name_of, range(self.n_features)))

    @property
    def encoded_features(self) -> list[str]:
        return list(self.encoded_names(range(self.n_features)))

    def name_of(self, at: int) -> str:
        return self.names[at] if self.names else f"x{at}"

    def encoder_of(self, at: int) -> ColumnEncoder[Any]:
        return self.encoders.get(at, PLAIN)

    def encoded_names(self, columns: Iterable[int]) -> Iterator[str]:
        for at in columns:
            name, encoder = self.name_of(at), self.encoder_of(at)
            if encoder.scaled_suffix is not None:
                yield name + encoder.scaled_suffix
            yield from (name + suffix for suffix in encoder.suffixes)

    def encoded_name(self, place: int) -> str:
        if not self.encoders:
            return self.name_of(place)
        at = int(self.columns_of(np.array(place)))
        encoder, rank = self.encoder_of(at), place - self.block_start(at)
        return self.name_of(at) + (
            encoder.suffixes[rank] if rank >= 0 else encoder.scaled_suffix or ""
        )

    def block_start(self, at: int) -> int:
        return int(self._layout.starts[at + 1]) - self.encoder_of(at).width

    def columns_of(self, places: Indices) -> Indices:
        """Returns the column that each of these encoded features comes from."""
        if not self.encoders:
            return places
        return np.searchsorted(self._layout.starts, places, side="right") - 1

    @property
    def scaled_places(self) -> Indices:
        """Returns where the scaled numbers are among the encoded features."""
        return self._layout.scaled_places if self.encoders else np.arange(self.n_features)

    @cached_property
    def _layout(self) -> Layout:
        is_scaled, widths = np.ones(self.n_features, dtype=bool), np.zeros(self.n_features, int)
        for at, encoder in self.encoders.items():
            is_scaled[at], widths[at] = encoder.scaled_suffix is not None, encoder.width
        starts = np.append(0, np.cumsum(is_scaled + widths))
        blocks = {at: int(starts[at + 1] - widths[at]) for at in self.encoders}
        return Layout(starts, np.flatnonzero(is_scaled), starts[:-1][is_scaled], blocks)

    @cached_property
    def _is_sparse(self) -> bool:
        dense = sum(encoder.width for encoder in self.encoders.values() if encoder.is_dense)
        return self.width >= SPARSE_FROM_WIDTH * (self.n_features + dense)

    def transform(
        self, data: Data, notices: list[Notice], monitor: Monitor | None = None
    ) -> Matrix:
        return self.finish(self.encode_columns(data, notices, monitor))

    def finish(self, x: Matrix) -> Matrix:
        """Takes the step after `encode_columns`, which needs a row's columns together."""
        return unit_rows(x) if self.scale == "unit" else x

    def columns(self, data: Data) -> list[Column]:
        return _columns(blanked(data, self.fences, self.names), self.names)

    def scaled_numbers(self, data: Data) -> Matrix:
        """Returns the values of `scaled_columns`, before they are fenced, imputed and scaled."""
        if not (self.encoders or isinstance(data, Table)):
            return data
        return _numbers(_columns(data, self.names), self.encoders, None)

    @property
    def scaled_columns(self) -> Indices:
        return self._layout.scaled_columns if self.encoders else np.arange(self.n_features)

    @cached_property
    def unscaled_encoders(self) -> list[tuple[int, ColumnEncoder[Any]]]:
        """Returns the encoders that have no scaled number, with their columns."""
        return [(at, one) for at, one in self.encoders.items() if one.scaled_suffix is None]

    def encode_columns(
        self, data: Data, notices: list[Notice], monitor: Monitor | None = None
    ) -> Matrix:
        """Each feature depends on its own column alone."""
        if not (self.encoders or isinstance(data, Table)):
            return self.numbers.transform(blanked(data, self.fences))
        if self._is_sparse and len(parts := row_chunks(data.shape[0], cells=self.row_cells)) > 1:
            encoded = [self.encode_columns(data[rows], notices, monitor) for rows in parts]
            return sparse.vstack(encoded, format="csr")
        columns = self.columns(data)
        scaled = self.numbers.transform(_numbers(columns, self.encoders, monitor))
        if not self.encoders:
            return scaled
        blocks = (
            (self._layout.blocks[at], encoder.block(self.name_of(at), columns[at], notices))
            for at, encoder in _watched(self.encoders.items(), monitor)
            if encoder.width or encoder.scaled_suffix is None
        )
        stack = _stack_sparse if self._is_sparse else _stack_dense
        return stack(scaled, self.scaled_places, blocks, self.width)

    def unscaled(self, weights: Floats, intercept: float) -> tuple[Floats, float]:
        """Restates a linear function of the encoded features in their unscaled values."""
        weights, places = weights.copy(), self.scaled_places
        weights[places] /= self.numbers.divisor
        return weights, intercept - float((weights[places] * self.numbers.shift).sum())

    def scaling_of(self, at: int) -> Scaling | None:
        if self.encoder_of(at).scaled_suffix is None:
            return None
        rank = int(self._layout.scaled_columns.searchsorted(at)) if self.encoders else at
        numbers = self.numbers
        ranks = numbers.ranks and Ranks(numbers.ranks.values[[rank]], numbers.ranks.ranks[[rank]])
        return Scaling(
            numbers.fill.item(rank), numbers.shift.item(rank), numbers.divisor.item(rank), ranks
        )

    def describe_columns(self, columns: Iterable[int] | None = None) -> Iterator[dict[str, Any]]:
        for at in range(self.n_features) if columns is None else columns:
            encoder = self.encoder_of(at)
            fields = encoder.describe(scaling := self.scaling_of(at))
            if scaling and scaling.ranks:
                values, first = np.unique(scaling.ranks.values, return_index=True)
                fields["knots"] = {
                    "x": values.tolist(),
                    "y": scaling.ranks.ranks[0, first].tolist(),
                }
            for fence in filter(lambda it: it.column == at, self.fences):
                fields["missing_above" if fence.is_upper else "missing_below"] = fence.limit
            yield {"name": self.name_of(at), "type": encoder.type_name, **fields}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The markers of missing cells are stored once, for all encoders."""
        self = super().from_state(state)
        marked = {at: replace(one, markers=self.missing) for at, one in self.encoders.items()}
        return replace(self, encoders=marked)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "encoders" not in state:  # pickled with a field for each column type
            named = state["categories"] | state["dates"]
            encoders = {at: named[n] for at, n in enumerate(state["names"] or ()) if n in named}
            state = {key: state[key] for key in ("scale", "names", "numbers")}
            state["encoders"] = encoders
        vars(self).update(state)


def _watched(items: Iterable[Any], monitor: Monitor | None) -> Iterator[Any]:
    for item in items:
        if monitor is not None:
            monitor.raise_if_cancelled()
        yield item


def _columns_to_fit(data: Data) -> Iterable[tuple[int, Column]]:
    """A matrix's columns need an encoder only where they lack values."""
    if isinstance(data, Table):
        return enumerate(data.columns.values())
    if is_sparse(data) or data.dtype.kind != "f":
        return ()
    return ((at, data[:, at]) for at in np.flatnonzero(np.isnan(data.max(axis=0))).tolist())


def _columns(data: Data, names: list[str] | None) -> list[Any]:
    if isinstance(data, Table):
        return [data.columns[name] for name in names or data.columns]
    return list(to_dense(data).T)


def _numbers(
    columns: list[Any], encoders: dict[int, ColumnEncoder[Any]], monitor: Monitor | None
) -> Floats:
    parts = [
        encoder.numbers(column)
        for at, column in enumerate(columns)
        if (encoder := encoders.get(at, PLAIN)).scaled_suffix is not None
    ]
    stacked = np.empty((len(columns[0]), len(parts)))
    for place, part in _watched(enumerate(parts), monitor):
        stacked[:, place] = part
    return stacked


def _stack_dense(
    scaled: Floats, places: Indices, blocks: Iterable[tuple[int, Block]], width: int
) -> Matrix:
    encoded = np.zeros((len(scaled), width))
    encoded[:, places] = scaled
    for start, block in blocks:
        if isinstance(block, Entries):
            encoded[block.rows, start + block.places] = block.values
        else:
            encoded[:, start : start + block.shape[1]] = block
    return encoded


def _stack_sparse(
    scaled: Floats, places: Indices, blocks: Iterable[tuple[int, Block]], width: int
) -> Matrix:
    rows, at, values = _entries(scaled)
    parts = [(rows, places[at], values)]
    for start, block in blocks:
        rows, at, values = _entries(block)
        parts.append((rows, start + at, values))
    rows, at, values = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(rows * width + at, kind="stable")  # which merges the blocks' sorted runs
    starts = rows[order].searchsorted(np.arange(len(scaled) + 1))
    return sparse.csr_array((values[order], at[order], starts), shape=(len(scaled), width))


def _entries(block: Block) -> Entries:
    if isinstance(block, Entries):
        return block
    rows, places = np.nonzero(block)
    return Entries(rows, places, block[rows, places].astype(np.float64))


Places = Layout  # as the pickles of formats 1 and 2 name it
