"""What a column type must provide."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, ClassVar, Generic, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

from maxmargin.data.matrices import Entries, Floats, Indices
from maxmargin.data.notation import ColumnNotation
from maxmargin.data.tables import Markers, marker_keys
from maxmargin.data.targets import Targets
from maxmargin.errors import Notice
from maxmargin.monitor import Monitor
from maxmargin.preprocessing.quantiles import Ranks
from maxmargin.states.shapes import NOT_STORED, Shape, Stored

UNSEEN = -1  # the code of a value that training never saw

ColumnT = TypeVar("ColumnT")
Graph: TypeAlias = Any  # exchange.onnx_graph.Graph, which needs the optional package onnx


Block: TypeAlias = Floats | Entries


class Scaling(NamedTuple):
    """Of a column's scaled number: (value − shift) / divisor, with `fill` for a missing one."""

    fill: float
    shift: float
    divisor: float
    ranks: Ranks | None = None  # of this one column, if its value is ranked first


class FitContext(NamedTuple):
    targets: Targets
    markers: Markers
    monitor: Monitor


class Notation(NamedTuple):
    """How the training table wrote a column. A later text cell is read by the same rules."""

    decimal: str
    missing: frozenset[str]  # the `match_key` of each text that stood for a missing cell
    column: ColumnNotation


class BadCellError(Exception):
    """The row reader adds the cell's place to make the message."""

    def __init__(self, row: int, expected: str) -> None:
        self.row, self.expected = row, expected


@dataclass(frozen=True)
class ColumnEncoder(Stored, ABC, Generic[ColumnT]):
    """One column's encoding, as fitted on the training rows."""

    type_name: ClassVar[str]
    column_class: ClassVar[type]  # what holds such a column in a `Table`
    stored_column: ClassVar[Shape]  # how a model keeps the cells of its support vectors
    scaled_suffix: ClassVar[str | None] = None  # of the scaled number's name; None if it has none
    is_nominal: ClassVar[bool] = False  # whether its `profiled` numbers are only codes
    onnx_type: ClassVar[type] = np.float64
    row_cells: ClassVar[int] = 8  # about how many values it takes to encode a row

    markers: Annotated[Markers, NOT_STORED] = field(default=None, kw_only=True)

    @classmethod
    @abstractmethod
    def fit(cls, column: ColumnT, context: FitContext) -> Self: ...

    @classmethod
    def for_reading(cls, column: ColumnT, context: FitContext) -> Self:
        """Returns an encoder that reads cells as a fitted one will, from a column of one row."""
        return cls.fit(column, context)

    @property
    def is_dense(self) -> bool:
        """Tells whether the block is both wide and full, which speaks against a sparse matrix."""
        return False

    @property
    def row_cost(self) -> float:
        """Returns the time of encoding a row, in multiply-adds, if that is much."""
        return 0

    @property
    def only_scales(self) -> bool:
        """Tells whether the column is its scaled number as it stands, so that it needs no
        encoder."""
        return False

    def numbers(self, column: ColumnT) -> Floats:
        """Returns what is to be scaled, with NaN where a cell is missing."""
        raise NotImplementedError

    @property
    @abstractmethod
    def suffixes(self) -> list[str]:
        """Returns what follows the column's name in the name of each feature of the block."""

    @property
    def width(self) -> int:
        return len(self.suffixes)

    @abstractmethod
    def block(self, name: str, column: ColumnT, notices: list[Notice]) -> Block:
        """Returns the unscaled features. A column that is only its scaled number has none."""

    def profiled(self, column: ColumnT) -> Floats:
        """Returns a number for each cell, whose distribution a `Profile` watches; NaN if it is
        missing."""
        return self.numbers(column)

    @staticmethod
    def number_text(number: float) -> str:
        """Formats one of the `profiled` numbers for a message."""
        return f"{number:,.8g}"

    def count_gaps(self, column: ColumnT) -> tuple[int, int]:
        """Returns how many cells are missing, and how many are `UNSEEN`. Every prediction asks it
        of a column that has no scaled number."""
        return int(np.count_nonzero(np.isnan(self.profiled(column)))), 0

    def unseen_rows(self, column: ColumnT) -> Indices:
        """Returns the rows of whose cells training saw nothing."""
        return np.flatnonzero(self.profiled(column) == UNSEEN) if self.is_nominal else np.arange(0)

    def shares(self, column: ColumnT, row: int, places: Indices, terms: Floats) -> dict[str, float]:
        """Splits the terms that these places of the block add to a linear function among the parts
        of the cell, if it has parts."""
        return {}

    @abstractmethod
    def to_onnx(self, graph: Graph, cells: str) -> tuple[str | None, list[str]]:
        """Returns the tensor of `numbers` and those of the block, from the column's input."""

    @abstractmethod
    def describe(self, scaling: Scaling | None) -> dict[str, Any]:
        """Returns all that a client needs to repeat the encoding."""

    @abstractmethod
    def read_cells(self, cells: Sequence[Any], notation: Notation | None) -> ColumnT:
        """Reads a request's cells, or raises `BadCellError`. A matrix has no `notation`."""

    @staticmethod
    @abstractmethod
    def plain_cell(column: ColumnT, row: int) -> Any:
        """Returns a value that `read_cells` reads back."""

    @cached_property
    def missing_keys(self) -> frozenset[str]:
        """Returns the `match_key` of each text that stands for a missing cell."""
        return marker_keys(self.markers)
