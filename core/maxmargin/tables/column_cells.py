"""A column's cells as text, numbers or categories.

Each call into Polars costs as much as thousands of cells. So short columns are parsed together, as
a `ColumnGroup`, and a `ColumnCells` is a cheap view of one of them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from maxmargin.data.matrices import Floats
from maxmargin.data.notation import DURATION, FLAG
from maxmargin.data.tables import Categorical
from maxmargin.preprocessing.number_text import Amounts, Form, parse_numbers, split_amounts
from maxmargin.tables.cell_rules import CellRules

SAMPLED_NUMBERS, SAMPLED_CODES = 100, 5000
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


@dataclass
class ColumnGroup:
    """Its arrays have a row for each column."""

    stored: pl.Series
    rules: CellRules
    decimal: str
    place: Callable[[int], str]  # names a row
    amounts: Amounts
    present: NDArray[np.bool_]
    numbers: Floats
    unit: str | None = None  # in which the numbers were read

    @classmethod
    def parse(
        cls,
        stored: pl.Series,
        n_rows: int,
        rules: CellRules,
        mark: str,
        place: Callable[[int], str],
    ) -> Self:
        numbers = (amounts := split_amounts(stored, mark)).in_unit(None)
        missing = stored.is_null().to_numpy(writable=True)
        if (words := ~(np.isfinite(numbers) | missing)).any():
            missing[words] = rules.is_marker(stored.filter(words).str.strip_chars()).to_numpy()
        if rules.missing:
            missing |= np.isin(numbers, rules.missing_numbers)
        present = ~missing.reshape(-1, n_rows)
        return cls(stored, rules, mark, place, amounts, present, numbers.reshape(-1, n_rows))

    def __post_init__(self) -> None:
        self.n_rows: int = self.present.shape[1]
        self.infinite = np.isinf(self.numbers) & self.present
        if self.infinite.any() or not self.present.all():
            self.numbers = np.where(self.present & ~self.infinite, self.numbers, np.nan)

    @cached_property
    def written(self) -> pl.Series:
        return self.stored.set(pl.Series(~self.present.ravel()), None)

    @cached_property
    def trimmed(self) -> pl.Series:
        return self.written.str.strip_chars()

    @cached_property
    def counts(self) -> list[Counts]:
        masks = (self.present, ~np.isnan(self.numbers), self.infinite)
        counts = (map(int, map(np.count_nonzero, mask)) for mask in masks)
        return list(map(Counts._make, zip(*counts, strict=True)))

    @cached_property
    def padded_shares(self) -> Floats:
        """Estimates the share of each column's cells that are numbers with a leading zero."""
        step = 1 + self.n_rows // SAMPLED_CODES
        places = np.arange(len(self.numbers))[:, None] * self.n_rows + np.arange(
            0, self.n_rows, step
        )
        zeros = self.stored.gather(places.ravel()).str.starts_with("0").fill_null(False).to_numpy()
        shares: Floats = (zeros.reshape(places.shape) & (self.numbers[:, ::step] >= 1)).mean(axis=1)
        return shares

    @cached_property
    def mostly_numbers(self) -> list[bool]:
        """Tells for each column whether most cells are numbers, with either decimal mark."""
        if len(self.amounts.forms) == 1 and np.isnan(self.numbers).all():
            return [False] * len(self.numbers)
        otherwise = parse_numbers(self.written, "," if self.decimal == "." else ".")
        found = ~(np.isnan(self.numbers) & np.isnan(otherwise.reshape(-1, self.n_rows)))
        mostly: list[bool] = (found.sum(axis=1) > self.present.sum(axis=1) / 2).tolist()
        return mostly

    @cached_property
    def summaries(self) -> list[NumberSummary]:
        ordered = np.sort(self.numbers, axis=1)  # NaN comes last
        lowest = ordered[:, 0]
        rises = np.column_stack([ordered[:, 1:] > ordered[:, :-1], np.ones(len(ordered), bool)])
        columns, n_finite = np.arange(len(ordered)), np.array([it.finite for it in self.counts])
        second = rises.argmax(axis=1) + 1
        has_fractions = (ordered[:, :SAMPLED_NUMBERS] % 1 > 0).any(axis=1)
        if not has_fractions.all():
            has_fractions = (ordered > np.floor(ordered)).any(axis=1)
        parts = (
            np.array(list(map(np.count_nonzero, rises))) - np.isnan(lowest),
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
    def amounts(self) -> Amounts:
        rows, whole = slice(self.at * len(self), (self.at + 1) * len(self)), self.group.amounts
        return Amounts(whole.digits[rows], whole.codes[rows], whole.forms)

    @cached_property
    def forms(self) -> list[tuple[Form, int, int]]:
        """Lists the forms of its numbers that are not plain, with their first rows and counts."""
        _, codes, forms = self.amounts
        if len(forms) == 1 or not codes.any():
            return []
        found = np.unique(codes * self.present, return_index=True, return_counts=True)
        return [
            (forms[code], row, count)
            for code, row, count in zip(*(part.tolist() for part in found), strict=True)
            if code and not np.isnan(forms[code].sign)
        ]

    def place(self, row: int) -> str:
        return self.group.place(row)

    def odd(self, values: Floats) -> NDArray[np.bool_]:
        """Marks the cells that are not missing, and yet gave no value."""
        return np.isnan(values) & self.present & ~self.infinite

    def read_as(self, unit: str | None, decimal: str | None = None) -> "ColumnCells":
        """Returns the same cells, with their numbers read in this unit and by this mark."""
        group, decimal = self.group, decimal or self.group.decimal
        if decimal != group.decimal:
            group = ColumnGroup.parse(self.stored, len(self), group.rules, decimal, group.place)
            return ColumnCells(group, 0).read_as(unit)
        if unit == group.unit:
            return self
        numbers = self.amounts.in_unit(unit)
        if unit in (DURATION, FLAG) and self.odd(numbers).any():
            numbers = parse_numbers(self.stored, decimal, unit)
        alone = self.stored, group.rules, decimal, group.place, self.amounts, self.present[None]
        return ColumnCells(ColumnGroup(*alone, numbers[None], unit), 0)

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
