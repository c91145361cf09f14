"""A time of day: a point on a circle, so that 23:59 is next to 00:01."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np

from maxmargin.data.cell_values import cell_text
from maxmargin.data.matrices import Floats
from maxmargin.data.tables import Times, match_key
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
from maxmargin.preprocessing.date_text import DAY_S, parse_date
from maxmargin.preprocessing.time_text import parse_time
from maxmargin.states.arrays import Array
from maxmargin.states.shapes import POSITIVE, Items, instances

MIN_SPREAD = 1e-6  # below it, the times are all the same


@dataclass(frozen=True)
class TimeEncoder(ColumnEncoder[Times]):
    """The sine and the cosine are standardised together, so a few hours count as much as a day."""

    type_name = "time"
    column_class = Times
    stored_column = instances(Times, {"days": Array("cells", "vectors")})

    shift: Annotated[list[float], Items(float, 2)]
    divisor: Annotated[float, POSITIVE]
    missing_indicator: bool

    @classmethod
    def fit(cls, column: Times, context: FitContext) -> Self:
        targets, markers, _ = context
        known = ~np.isnan(column.days)
        waves, weights = _waves(column.days[known]), targets.row_weights[known]
        shares = weights / (weights.sum() or 1)
        spread = math.sqrt((shares @ (waves - shares @ waves) ** 2).sum())
        is_informative = indicator.is_informative(column.days, targets)
        divisor = spread if spread > MIN_SPREAD else 1.0
        return cls((shares @ waves).tolist(), divisor, is_informative, markers=markers)

    @property
    def suffixes(self) -> list[str]:
        return [":day_sin", ":day_cos"] + [indicator.SUFFIX] * self.missing_indicator

    def block(self, name: str, column: Times, notices: list[Notice]) -> Floats:
        waves = np.nan_to_num((_waves(column.days) - self.shift) / self.divisor)
        return np.column_stack([waves] + [np.isnan(column.days)] * self.missing_indicator)

    def profiled(self, column: Times) -> Floats:
        return 24 * column.days

    @staticmethod
    def number_text(number: float) -> str:
        minutes, seconds = divmod(round(3600 * number) % DAY_S, 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"

    def to_onnx(self, graph: Graph, cells: str) -> tuple[None, list[str]]:
        """The input is hours since midnight."""
        is_missing = graph("IsNaN", cells)
        waves = graph("Sin", graph("Add", graph("Mul", cells, np.pi / 12), [0, np.pi / 2]))
        scaled = graph("Div", graph("Sub", waves, self.shift), self.divisor)
        block = [graph("Where", is_missing, 0.0, scaled)]
        return None, [*block, graph.double(is_missing)] if self.missing_indicator else block

    def describe(self, scaling: Scaling | None) -> dict[str, Any]:
        fields = {"shift": self.shift, "divisor": self.divisor}
        return fields | ({"missing_indicator": True} if self.missing_indicator else {})

    def read_cells(self, cells: Sequence[Any], notation: Notation | None) -> Times:
        missing = notation.missing if notation else self.missing_keys
        days = np.full(len(cells), np.nan)
        for row, text in enumerate(cell_text(cell, ".") for cell in cells):
            if match_key(text) not in missing:
                if (time := read_time(text)) is None:
                    raise BadCellError(row, 'null or a time of day, such as "17:30".')
                days[row] = time
        return Times(days)

    @staticmethod
    def plain_cell(column: Times, row: int) -> str | None:
        return None if math.isnan(days := column.days[row]) else TimeEncoder.number_text(24 * days)


def read_time(text: str) -> float | None:
    """In a column that is known to hold times, a number is hours, and a moment gives its time."""
    if (hours := text.strip().replace(",", ".")).replace(".", "", 1).isdecimal():
        return float(hours) / 24 % 1 if float(hours) <= 24 else None
    moment = parse_date(text, "dmy") or parse_date(text, "mdy") if ":" in text else None
    return parse_time(text) if moment is None else moment % 1


def _waves(days: Floats) -> Floats:
    return np.column_stack([np.sin(2 * np.pi * days), np.cos(2 * np.pi * days)])
