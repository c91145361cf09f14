"""A numeric column: its number, and a 0/1 feature where being missing tells something."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any, Self

import numpy as np

from maxmargin.data.cell_values import plain_value
from maxmargin.data.matrices import Floats
from maxmargin.errors import Notice
from maxmargin.preprocessing.columns import indicator
from maxmargin.preprocessing.columns.base import (
    BadCellError,
    ColumnEncoder,
    FitContext,
    Graph,
    Notation,
    Scaling,
)
from maxmargin.states.arrays import Array
from maxmargin.states.shapes import Converted

PLAIN_TYPES = {int, float, bool, type(None)}
NUMBER_TYPES: Any = (int, float, np.integer, np.floating, np.bool_)
MAX_NUMBER = 1.7e308


@dataclass(frozen=True)
class NumericEncoder(ColumnEncoder[Floats]):
    type_name = "numeric"
    column_class = np.ndarray
    stored_column = Converted(
        {"values": Array("cells", "vectors")}, lambda it: {"values": it}, lambda it: it["values"]
    )
    scaled_suffix = ""

    missing_indicator: bool = False

    @classmethod
    def fit(cls, column: Floats, context: FitContext) -> Self:
        targets, markers, _ = context
        encoder = cls(markers=markers)
        if indicator.is_informative(encoder.numbers(column), targets):
            return replace(encoder, missing_indicator=True)
        return encoder

    @cached_property
    def _missing_numbers(self) -> list[float]:
        """Returns the markers that are numbers, such as -999."""
        numbers = []
        for marker in self.markers or ():
            with suppress(ValueError):
                numbers.append(float(marker))
        return [number for number in numbers if math.isfinite(number)]

    @property
    def only_scales(self) -> bool:
        return not (self.missing_indicator or (self.markers and self._missing_numbers))

    def numbers(self, column: Floats) -> Floats:
        for number in self._missing_numbers if self.markers else ():
            column = np.where(column == number, np.nan, column)
        return column

    @property
    def suffixes(self) -> list[str]:
        return [indicator.SUFFIX] if self.missing_indicator else []

    def block(self, name: str, column: Floats, notices: list[Notice]) -> Floats:
        return np.isnan(self.numbers(column))[:, None].astype(np.float64)

    def to_onnx(self, graph: Graph, cells: str) -> tuple[str, list[str]]:
        for number in self._missing_numbers:
            cells = graph("Where", graph("Equal", cells, number), np.nan, cells)
        return cells, [graph.double(graph("IsNaN", cells)) for _ in self.suffixes]

    def describe(self, scaling: Scaling | None) -> dict[str, Any]:
        assert scaling is not None
        fields = {"impute": scaling.fill, "shift": scaling.shift, "divisor": scaling.divisor}
        return fields | ({"missing_indicator": True} if self.missing_indicator else {})

    def read_cells(self, cells: Sequence[Any], notation: Notation | None) -> Floats:
        if isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf":
            numbers = cells.astype(np.float64) if not np.isinf(cells).any() else None
        else:
            numbers = plain_numbers(cells, set(map(type, cells)))
        if numbers is not None:
            return numbers
        return np.array([read_number(plain_value(cell), row) for row, cell in enumerate(cells)])

    @staticmethod
    def plain_cell(column: Floats, row: int) -> float | None:
        if math.isnan(value := float(column[row])):
            return None
        return int(value) if value.is_integer() and abs(value) < 2**53 else value


def plain_numbers(cells: Sequence[Any], types: set[type]) -> Floats | None:
    """Cells of these types, or rows of them, all at once; None if they must be read one by one."""
    if types <= PLAIN_TYPES:
        with suppress(OverflowError):
            numbers = np.array(cells, dtype=np.float64)
            if not np.isinf(numbers).any():
                return numbers
    return None


def read_number(cell: Any, row: int) -> float:
    """Reads a cell of a matrix, which has no text."""
    if cell is None:
        return math.nan
    value = float(cell) if isinstance(cell, Decimal) else cell
    if isinstance(value, NUMBER_TYPES) and not abs(value) > MAX_NUMBER:
        return float(value)
    raise BadCellError(row, "a number or null.")
