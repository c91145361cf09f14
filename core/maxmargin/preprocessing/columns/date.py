"""A date column: its count of days, and where in the year, the week and the day it lies.

Each cycle is a sine and a cosine, so that December is next to January. Like one-hot columns they
are not scaled, and a pair weighs as much in a distance as one standardised column.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from maxmargin.data.cell_values import cell_text
from maxmargin.data.matrices import Floats
from maxmargin.data.tables import DateOrder, Dates, match_key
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
from maxmargin.preprocessing.date_text import date_text, epoch_days, parse_date
from maxmargin.states.arrays import Array
from maxmargin.states.shapes import POSITIVE, Values, Where, instances


class Cycle(NamedTuple):
    period: float  # all in days
    min_span: float  # over less, the cycle cannot be told from the trend
    coarsest_step: float = np.inf


CYCLES = {
    "year": Cycle(365.2425, min_span=350),
    "week": Cycle(7.0, min_span=14, coarsest_step=27),  # monthly data has no real weekdays
    "day": Cycle(1.0, min_span=2),
}
PERIODS = Where(Values(POSITIVE), lambda some: some.keys() <= CYCLES.keys(), "cycles")
COUNT = re.compile(r"-?[0-9]+(\.[0-9]+)?(e\+[0-9]+)?")  # of seconds or less since 1970
SAME_PHASE = 0.98  # the length of the mean unit vector, as when every date is a Monday


@dataclass(frozen=True)
class DateEncoder(ColumnEncoder[Dates]):
    type_name = "date"
    column_class = Dates
    stored_column = instances(Dates, {"days": Array("cells", "vectors"), "order": DateOrder | None})
    scaled_suffix = ":days"

    periods: Annotated[dict[str, float], PERIODS]  # of the cycles that the training dates cover
    order: DateOrder | None  # in which the training file wrote day, month and year
    missing_indicator: bool = False

    @classmethod
    def fit(cls, column: Dates, context: FitContext) -> Self:
        targets, markers, _ = context
        is_informative = indicator.is_informative(column.days, targets)
        return cls(covered_periods(column.days), column.order, is_informative, markers=markers)

    def numbers(self, column: Dates) -> Floats:
        return column.days

    @staticmethod
    def number_text(number: float) -> str:
        return date_text(float(number))

    @property
    def suffixes(self) -> list[str]:
        waves = [f":{name}_{wave}" for name in self.periods for wave in ("sin", "cos")]
        return waves + [indicator.SUFFIX] * self.missing_indicator

    def block(self, name: str, column: Dates, notices: list[Notice]) -> Floats:
        """A missing date is 0 in both waves, equally far from every time of the cycle."""
        turns = (_turned(column.days, period) for period in self.periods.values())
        waves = [np.nan_to_num(wave) for turn in turns for wave in (turn.imag, turn.real)]
        return np.column_stack(waves + [np.isnan(column.days)] * self.missing_indicator)

    def to_onnx(self, graph: Graph, cells: str) -> tuple[str, list[str]]:
        """The input is days since 1970."""
        block, is_missing = [], graph("IsNaN", cells)
        for period in self.periods.values():
            angles = graph("Add", graph("Mul", cells, 2 * np.pi / period), [0, np.pi / 2])
            block.append(graph("Where", is_missing, 0.0, graph("Sin", angles)))
        return cells, [*block, graph.double(is_missing)] if self.missing_indicator else block

    def describe(self, scaling: Scaling | None) -> dict[str, Any]:
        assert scaling is not None
        return {
            "impute": date_text(scaling.fill),
            "shift": scaling.shift,
            "divisor": scaling.divisor,
            "impute_days": scaling.fill,
            "periods": self.periods,
            "date_order": self.order,
        } | ({"missing_indicator": True} if self.missing_indicator else {})

    def read_cells(self, cells: Sequence[Any], notation: Notation | None) -> Dates:
        missing = notation.missing if notation else self.missing_keys
        days, counts = np.full((2, len(cells)), np.nan)
        for row, text in enumerate(cell_text(cell, ".") for cell in cells):
            if match_key(text) in missing:
                continue
            if (parsed := parse_date(text, self.order)) is not None:
                days[row] = parsed
            elif COUNT.fullmatch(text):
                counts[row] = float(text)
            else:
                raise self._bad_cell(row)
        if (is_count := ~np.isnan(counts)).any():
            days[is_count] = epoch_days(counts[is_count])
            if np.isnan(days[is_count]).any():
                raise self._bad_cell(int(is_count.argmax()))
        return Dates(days, self.order)

    def _bad_cell(self, row: int) -> BadCellError:
        spelled = f", or in the training data's order ({self.order})" if self.order else ""
        return BadCellError(
            row,
            f'null or a date that can be read in only one way. Write it as "2024-12-31"{spelled}.',
        )

    @staticmethod
    def plain_cell(column: Dates, row: int) -> str | None:
        return None if math.isnan(days := column.days[row]) else date_text(float(days))


def covered_periods(days: Floats) -> dict[str, float]:
    days = np.unique(days[~np.isnan(days)])
    return {
        name: cycle.period
        for name, cycle in CYCLES.items()
        if len(days) > 2
        and days[-1] - days[0] >= cycle.min_span
        and np.diff(days).min() <= cycle.coarsest_step
        and abs(_turned(days, cycle.period).mean()) < SAME_PHASE
    }


def _turned(days: Floats, period: float) -> NDArray[np.complex128]:
    with np.errstate(invalid="ignore"):
        turned: NDArray[np.complex128] = np.exp(2j * np.pi * (days % period / period))
    return turned
