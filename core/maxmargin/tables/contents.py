"""A table's cells and column types, as they are stored."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from maxmargin.data.matrices import Indices
from maxmargin.data.notation import MAGNITUDE, ColumnNotation, TableNotation
from maxmargin.data.tables import NameIndex, match_key, row_place
from maxmargin.preprocessing.date_text import date_text
from maxmargin.preprocessing.number_text import is_sign
from maxmargin.tables.cell_rules import CellRules
from maxmargin.tables.cells import Cells
from maxmargin.tables.column_cells import ColumnCells, ColumnGroup
from maxmargin.tables.dates import NEEDS_ORDER, parse_dates
from maxmargin.tables.ids import EXACT_INTEGERS
from maxmargin.tables.numbers import DecimalMark
from maxmargin.tables.row_lines import line_numbers
from maxmargin.tables.schemas import Column

# Format 1, whose descriptions have no version, stored the default markers as nulls. Format 2
# has no units, times, durations or tags, no stray cells among numbers, and a settled decimal mark.
FORMAT_VERSION = 3
PREVIEW_ROWS, MIN_PREVIEW_ROWS = 10, 2
PREVIEW_CELLS = 5000
PREVIEW_CHARACTERS = 200


@dataclass(frozen=True)
class TableContents:
    kind: ClassVar = "table"
    suffix: ClassVar = "parquet"

    cells: Cells
    columns: list[Column]
    mark: DecimalMark
    rules: CellRules
    version: int = FORMAT_VERSION
    row_lines: str | None = None  # packed, if the file has lines
    # These are set while a model reads the table.
    trained: TableNotation | None = None
    is_workbook: bool = False
    _last_group: dict[range, ColumnGroup] = field(default_factory=dict, init=False, repr=False)

    @property
    def shape(self) -> tuple[int, int]:
        return self.cells.n_rows, self.cells.n_columns

    @property
    def decimal(self) -> str:
        return self.mark.mark

    @cached_property
    def lines(self) -> Indices | None:
        return None if self.row_lines is None else line_numbers(self.row_lines)

    def place(self, row: int) -> str:
        return row_place(self.lines, row)

    def column(self, at: int) -> ColumnCells:
        """Only the last group of columns is kept, so ask for many columns in ascending order."""
        places = self.cells.group_of(at)
        if (group := self._last_group.get(places)) is None:
            self._last_group.clear()
            group = self._last_group[places] = self._read(places)
        cells, unit = ColumnCells(group, at - places.start), self.columns[at].unit
        if self.trained is None:
            return cells.read_as(unit)
        # A model of bare numbers takes "$1.2M", but nothing tells it what "5 kg" is to it.
        unit = unit if unit == MAGNITUDE or is_sign(unit) else None
        return cells.read_as(self.trained_as(at).unit or unit, self.model_decimal(at))

    def trained_as(self, at: int) -> ColumnNotation:
        return self._trained_columns.get(self.columns[at].name, ColumnNotation())

    @cached_property
    def _trained_columns(self) -> dict[str | None, ColumnNotation]:
        find = NameIndex(column.name for column in self.columns).find
        return {find(name): it for name, it in self.trained.columns.items()} if self.trained else {}

    def model_decimal(self, at: int) -> str | None:
        """Returns the model's decimal mark, unless the table shows its own."""
        if self.trained and self.trained.is_decimal_known and self.is_mark_open(at):
            return self.trained.decimal
        return None

    def is_mark_open(self, at: int) -> bool:
        return match_key(self.columns[at].name) in self.mark.open_columns

    def each_column(self) -> Iterator[ColumnCells]:
        """The next group is read and parsed while the caller works on one."""
        groups = list(self.cells.groups())
        with ThreadPoolExecutor(1) as ahead:
            following = None
            for places, later in zip_longest(groups, groups[1:]):
                current, following = following, later and ahead.submit(self._read, later)
                group = current.result() if current else self._read(places)
                yield from (ColumnCells(group, at) for at in range(len(places)))

    def _read(self, places: range) -> ColumnGroup:
        stored = self.cells.read(places)
        return ColumnGroup.parse(stored, self.cells.n_rows, self.rules, self.decimal, self.place)

    def describe(self) -> dict[str, Any]:
        n_rows = min(PREVIEW_ROWS, max(MIN_PREVIEW_ROWS, PREVIEW_CELLS // len(self.columns)))
        head = replace(self, cells=self.cells.head(n_rows))
        values = map(_plain_values, self.columns, head.each_column())
        names = [column.name for column in self.columns]
        return {
            "version": self.version,
            "columns": [column.model_dump() for column in self.columns],
            "preview": [dict(zip(names, row, strict=True)) for row in zip(*values, strict=True)],
            "decimal": self.decimal,
            "decimal_mark": self.mark._asdict(),
            **self.rules.as_fields(),
        }

    def save(self, path: Path) -> None:
        self.cells.save(path)

    @classmethod
    def load(cls, path: Path, description: dict[str, Any]) -> Self:
        """Cells are read only when their column is asked for."""
        columns = [Column(**column) for column in description["columns"]]
        cells = Cells.open(path, description["n_rows"], len(columns))
        rules, version = CellRules.from_fields(description), description.get("version", 1)
        mark = DecimalMark(**description.get("decimal_mark", {"mark": description["decimal"]}))
        return cls(cells, columns, mark, rules, version, description.get("row_lines"))


def _plain_values(column: Column, cells: ColumnCells) -> list[Any]:
    """Returns JSON values. Dates whose order is in doubt stay as they were written."""
    if column.type in ("numeric", "duration"):
        return list(map(_plain_number, cells.read_as(column.unit).numbers.tolist()))
    if column.type == "date":
        days = parse_dates(cells.texts, column.date_order)
        if column.date_order or not cells.texts.str.contains(NEEDS_ORDER).any():
            return [None if np.isnan(day) else date_text(day) for day in days.tolist()]
    found = cells.categories()
    shown = [*(category[:PREVIEW_CHARACTERS] for category in found.categories), None]
    return [shown[code] for code in found.codes.tolist()]


def _plain_number(value: float) -> float | None:
    if value.is_integer() and abs(value) < EXACT_INTEGERS:
        return int(value)
    return None if value != value else value
