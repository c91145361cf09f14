"""A table's cells and column types, as they are stored."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from maxmargin.preprocessing.date_text import date_text
from maxmargin.tables.cell_rules import CellRules
from maxmargin.tables.cells import Cells
from maxmargin.tables.column_cells import ColumnCells, ColumnGroup
from maxmargin.tables.dates import parse_dates
from maxmargin.tables.ids import EXACT_INTEGERS
from maxmargin.tables.schemas import Column

# Format 1, whose descriptions have no version, stored the default markers as nulls.
FORMAT_VERSION = 2
PREVIEW_ROWS, MIN_PREVIEW_ROWS = 10, 2
PREVIEW_CELLS = 5000
PREVIEW_CHARACTERS = 200


@dataclass(frozen=True)
class TableContents:
    kind: ClassVar = "table"
    suffix: ClassVar = "parquet"

    cells: Cells
    columns: list[Column]
    decimal: str
    rules: CellRules
    version: int = FORMAT_VERSION
    _last_group: dict[range, ColumnGroup] = field(default_factory=dict, init=False, repr=False)

    @property
    def shape(self) -> tuple[int, int]:
        return self.cells.n_rows, self.cells.n_columns

    def column(self, at: int) -> ColumnCells:
        """Only the last group of columns is kept, so ask for many columns in ascending order."""
        places = self.cells.group_of(at)
        if (group := self._last_group.get(places)) is None:
            self._last_group.clear()
            group = self._last_group[places] = self._read(places)
        return ColumnCells(group, at - places.start)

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
        return ColumnGroup(self.cells.read(places), self.cells.n_rows, self.rules, self.decimal)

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
        return cls(cells, columns, description["decimal"], rules, version)


def _plain_values(column: Column, cells: ColumnCells) -> list[Any]:
    """Returns JSON values. Dates whose order is in doubt stay as they were written."""
    if column.type == "numeric":
        return list(map(_plain_number, cells.numbers.tolist()))
    if column.type == "date":
        days = parse_dates(cells.texts, column.date_order)
        if (np.isnan(days) != cells.present).all():
            return [None if np.isnan(day) else date_text(day) for day in days.tolist()]
    found = cells.categories()
    shown = [*(category[:PREVIEW_CHARACTERS] for category in found.categories), None]
    return [shown[code] for code in found.codes.tolist()]


def _plain_number(value: float) -> float | None:
    if value.is_integer() and abs(value) < EXACT_INTEGERS:
        return int(value)
    return None if value != value else value
