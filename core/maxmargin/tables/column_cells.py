"""A column's cells as text, numbers or categories.

Each call into Polars costs as much as thousands of cells. So short columns are parsed together, as
a `ColumnGroup`, and a `ColumnCells` is a cheap view of one of them.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from maxmargin.data.matrices import Floats
from maxmargin.data.tables import Categorical
from maxmargin.preprocessing.number_text import COULD_BE_NUMBER, other_mark, parse_numbers
from maxmargin.tables.cell_rules import CellRules

SAMPLED_NUMBERS = 100
MAX_ROWS_IN_PYTHON = 500  # up to which a loop beats a call into Polars


class Counts(NamedTuple):
    present: int
    finite: int
    infinite: int


class NumberSummary(NamedTuple):
    """Of a column's finite numbers."""

    n_distinct: int
    are_whole: bool
    lowest: float
    second_lowest: float  # NaN if there is only one
    highest: float


class ColumnGroup:
    """Its arrays have a row for each column."""

    def __init__(self, stored: pl.Series, n_rows: int, rules: CellRules, decimal: str) -> None:
        self.stored, self.n_rows, self.rules, self.decimal = stored, n_rows, rules, decimal
        numbers = parse_numbers(stored, decimal)
        missing = stored.is_null().to_numpy(writable=True)
        if (words := ~(np.isfinite(numbers) | missing)).any():
            missing[words] = rules.is_marker(stored.filter(words).str.strip_chars()).to_numpy()
        if rules.missing:
            missing |= np.isin(numbers, rules.missing_numbers)
        self.present = ~missing.reshape(-1, n_rows)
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
        masks = (self.present, ~np.isnan(self.numbers), self.infinite)
        return list(map(Counts._make, np.stack(masks, axis=1).sum(axis=2).tolist()))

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
