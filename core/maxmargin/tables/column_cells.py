"""A column's cells as text, numbers or categories.

Each call into Polars costs as much as thousands of cells. So short columns are parsed together, as
a `ColumnGroup`, and a `ColumnCells` is a cheap view of one of them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from maxmargin.data.matrices import Floats
from maxmargin.data.tables import Categorical
from maxmargin.preprocessing.number_text import (
    COULD_BE_NUMBER,
    other_mark,
    parse_numbers,
    parse_others,
    parse_plain,
    split_amounts,
)
from maxmargin.tables.cell_rules import CellRules

SAMPLED_NUMBERS, SAMPLED_AMOUNTS = 100, 500
MIN_COLUMNS_READ_TOGETHER, MAX_READINGS = 32, 8
MAX_ROWS_IN_PYTHON = 500  # up to which a loop beats a call into Polars


class Counts(NamedTuple):
    present: int
    finite: int
    infinite: int
    plain: int  # numbers as programs write them


class Amount(NamedTuple):
    """A sampled number that is not plain."""

    text: str
    magnitude: str
    unit: str
    n_cells: int  # that it stands for


class NumberSummary(NamedTuple):
    """Of a column's finite numbers."""

    n_distinct: int
    are_whole: bool
    lowest: float
    second_lowest: float  # NaN if there is only one
    highest: float


class ColumnGroup:
    """Its arrays have a row for each column."""

    def __init__(
        self,
        stored: pl.Series,
        n_rows: int,
        rules: CellRules,
        place: Callable[[int], str],
        decimal: str,
        unit: str | None = None,
    ) -> None:
        self.stored, self.n_rows, self.rules, self.place = stored, n_rows, rules, place
        self.decimal, self.unit = decimal, unit
        self.readings: dict[tuple[str, str | None], ColumnGroup] = {}
        numbers = parse_others(stored, plain := parse_plain(stored, decimal), decimal, unit)
        missing = stored.is_null().to_numpy(writable=True)
        if (words := ~(np.isfinite(numbers) | missing)).any():
            missing[words] = rules.is_marker(stored.filter(words).str.strip_chars()).to_numpy()
        if rules.missing:
            missing |= np.isin(numbers, rules.missing_numbers)
        self.present = ~missing.reshape(-1, n_rows)
        self.unusual = plain.is_null().to_numpy().reshape(-1, n_rows) & self.present
        self.infinite = np.isinf(numbers).reshape(-1, n_rows) & self.present
        numbers[missing | np.isinf(numbers)] = np.nan
        self.numbers = numbers.reshape(-1, n_rows)

    @cached_property
    def written(self) -> pl.Series:
        return self.stored.set(pl.Series(~self.present.ravel()), None)

    @cached_property
    def trimmed(self) -> pl.Series:
        return self.written.str.strip_chars()

    @cached_property
    def counts(self) -> list[Counts]:
        masks = (self.present, ~np.isnan(self.numbers), self.infinite, self.present ^ self.unusual)
        counts = (list(map(np.count_nonzero, mask)) for mask in masks)
        return [Counts._make(map(int, row)) for row in zip(*counts, strict=True)]

    @cached_property
    def amounts(self) -> list[list[Amount]]:
        """Samples each column's numbers that have a sign, a unit or grouped digits."""
        steps = 1 + self.unusual.sum(axis=1) // SAMPLED_AMOUNTS
        places = np.flatnonzero(self.unusual)
        places = places[np.arange(len(places)) % steps[places // self.n_rows] == 0]
        places = places[self.stored.gather(places).str.contains(COULD_BE_NUMBER).to_numpy()]
        amounts: list[list[Amount]] = [[] for _ in steps]
        if len(texts := self.stored.gather(places)):
            found = split_amounts(texts, self.decimal)
            for at, text, number, magnitude, unit in zip(
                places // self.n_rows, texts, *found, strict=True
            ):
                if number == number:
                    amounts[at].append(Amount(text.strip(), magnitude, unit, int(steps[at])))
        return amounts

    @cached_property
    def n_padded(self) -> list[int]:
        """Counts each column's numbers with a leading zero."""
        zeros = self.stored.str.starts_with("0").fill_null(False).to_numpy()
        counts: list[int] = (
            (zeros.reshape(-1, self.n_rows) & (self.numbers >= 1)).sum(axis=1).tolist()
        )
        return counts

    @cached_property
    def mostly_numbers(self) -> list[bool]:
        """Tells for each column whether most cells are numbers, with either decimal mark."""
        if not self.stored.unique().str.contains(COULD_BE_NUMBER).any():
            return [False] * len(self.numbers)
        otherwise = parse_numbers(self.written, other_mark(self.decimal)).reshape(-1, self.n_rows)
        found = ~(np.isnan(self.numbers) & np.isnan(otherwise))
        mostly: list[bool] = (found.sum(axis=1) > self.present.sum(axis=1) / 2).tolist()
        return mostly

    @cached_property
    def summaries(self) -> list[NumberSummary]:
        ordered = np.sort(self.numbers, axis=1)  # NaN comes last
        lowest = ordered[:, 0]
        rises = np.column_stack([ordered[:, 1:] > ordered[:, :-1], np.ones(len(ordered), bool)])
        columns, n_finite = np.arange(len(ordered)), np.count_nonzero(ordered == ordered, axis=1)
        second = rises.argmax(axis=1) + 1
        has_fractions = (ordered[:, :SAMPLED_NUMBERS] % 1 > 0).any(axis=1)
        if not has_fractions.all():
            has_fractions = (ordered > np.floor(ordered)).any(axis=1)
        parts = (
            np.count_nonzero(rises, axis=1) - np.isnan(lowest),
            ~has_fractions,
            lowest,
            np.where(second < self.n_rows, ordered[columns, second % self.n_rows], np.nan),
            ordered[columns, n_finite - 1],
        )
        return list(map(NumberSummary._make, zip(*(part.tolist() for part in parts), strict=True)))


@dataclass(frozen=True)
class ColumnCells:
    group: ColumnGroup
    at: int

    def __len__(self) -> int:
        return self.group.n_rows

    @property
    def stored(self) -> pl.Series:
        """These are the cells as the file has them, with their markers."""
        return self._part_of(self.group.stored)

    @property
    def texts(self) -> pl.Series:
        """The cells are trimmed, and null where missing."""
        return self._part_of(self.group.trimmed)

    @property
    def numbers(self) -> Floats:
        """A cell is NaN if it is missing or is no finite number."""
        numbers: Floats = self.group.numbers[self.at]
        return numbers

    @property
    def present(self) -> NDArray[np.bool_]:
        present: NDArray[np.bool_] = self.group.present[self.at]
        return present

    @property
    def infinite(self) -> NDArray[np.bool_]:
        infinite: NDArray[np.bool_] = self.group.infinite[self.at]
        return infinite

    @property
    def counts(self) -> Counts:
        return self.group.counts[self.at]

    @property
    def summary(self) -> NumberSummary:
        return self.group.summaries[self.at]

    @property
    def mostly_numbers(self) -> bool:
        return self.group.mostly_numbers[self.at]

    @property
    def amounts(self) -> list[Amount]:
        return self.group.amounts[self.at] if self.counts.plain < self.counts.present else []

    def place(self, row: int) -> str:
        return self.group.place(row)

    def odd(self, values: Floats) -> NDArray[np.bool_]:
        """Marks the cells that are not missing, and yet gave no value."""
        return np.isnan(values) & self.present & ~self.infinite

    def read_as(self, unit: str | None, decimal: str | None = None) -> "ColumnCells":
        """Returns the same cells, with their numbers read in this unit and by this mark."""
        group, key = self.group, (decimal or self.group.decimal, unit)
        is_plain = self.counts.plain == self.counts.present
        if key[0] == group.decimal and (is_plain or unit == group.unit):
            return self
        # The columns of a wide table tend to share a unit.
        is_wide = len(group.numbers) >= MIN_COLUMNS_READ_TOGETHER
        if is_wide and key not in group.readings and len(group.readings) < MAX_READINGS:
            group.readings[key] = ColumnGroup(
                group.stored, len(self), group.rules, group.place, *key
            )
        if key in group.readings:
            return ColumnCells(group.readings[key], self.at)
        return ColumnCells(ColumnGroup(self.stored, len(self), group.rules, group.place, *key), 0)

    @cached_property
    def spellings(self) -> list[str]:
        """Lists the distinct cells that are not missing, in the order of their first rows."""
        return [cell for cell in _distinct(self._part_of(self.group.written)) if cell is not None]

    @cached_property
    def values(self) -> list[str]:
        """Returns the categories, each in its first spelling."""
        case_sensitive = self.group.rules.case_sensitive
        return Categorical.from_cells(self.spellings, case_sensitive=case_sensitive).categories

    @property
    def markers(self) -> list[str]:
        """Returns how the missing cells are written."""
        stored = _distinct(self.stored)
        values = set(self.spellings)
        return list(dict.fromkeys((cell or "").strip() for cell in stored if cell not in values))

    def categories(self) -> Categorical:
        written = self._part_of(self.group.written)
        case_sensitive = self.group.rules.case_sensitive
        if len(self) <= MAX_ROWS_IN_PYTHON:
            return Categorical.from_cells(written.to_list(), case_sensitive=case_sensitive)
        merged = Categorical.from_cells([*self.spellings, None], case_sensitive=case_sensitive)
        places = written.cast(pl.Enum(self.spellings)).to_physical().cast(pl.Int32).fill_null(-1)
        return merged[places.to_numpy()]

    def _part_of(self, cells: pl.Series) -> pl.Series:
        return cells.slice(self.at * len(self), len(self))


def _distinct(cells: pl.Series) -> list[str | None]:
    if len(cells) > MAX_ROWS_IN_PYTHON:
        return cells.unique(maintain_order=True).to_list()
    return list(dict.fromkeys(cells.to_list()))
