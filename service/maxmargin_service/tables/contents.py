"""A table's cells and column types, and its Parquet file in the store."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from maxmargin.data.matrices import Floats
from maxmargin.data.tables import Categorical, Dates, Table
from maxmargin.data.tables import Column as Values
from maxmargin.preprocessing.instances import plain_row
from maxmargin_service.tables.dates import parse_dates
from maxmargin_service.tables.numbers import parse_numbers
from maxmargin_service.tables.schemas import Column

PREVIEW_ROWS = 10
PREVIEW_CHARACTERS = 200


@dataclass(frozen=True)
class TableContents:
    kind: ClassVar = "table"
    suffix: ClassVar = "parquet"

    cells: list[pl.Series]  # trimmed text, null where missing
    columns: list[Column]
    decimal: str

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.cells[0]), len(self.cells)

    def numbers(self, at: int) -> Floats:
        """NaN where a cell is missing or is not a number."""
        return parse_numbers(self.cells[at], self.decimal).to_numpy(writable=True)

    def categories(self, at: int) -> Categorical:
        spellings = self.cells[at].drop_nulls().unique(maintain_order=True)
        merged = Categorical.from_cells([*spellings, None])
        places = self.cells[at].cast(pl.Enum(spellings)).to_physical().cast(pl.Int32).fill_null(-1)
        return merged[places.to_numpy()]

    def _as_read(self, at: int) -> Values:
        """Dates whose order is in doubt stay as they were written."""
        cells, column = self.cells[at], self.columns[at]
        if column.type == "date":
            days = parse_dates(cells, column.date_order)
            if np.isnan(days).sum() == cells.null_count():
                return Dates(days)
        return self.numbers(at) if column.type == "numeric" else self.categories(at)

    def describe(self) -> dict[str, Any]:
        first = [cells.head(PREVIEW_ROWS).str.head(PREVIEW_CHARACTERS) for cells in self.cells]
        head = TableContents(first, self.columns, self.decimal)
        table = Table({column.name: head._as_read(at) for at, column in enumerate(self.columns)})
        return {
            "columns": [column.model_dump() for column in self.columns],
            "preview": [plain_row(table, number) for number in range(table.shape[0])],
            "decimal": self.decimal,
        }

    def save(self, path: Path) -> None:
        # Named by position: polars would read a user's "*" or "^a$" as a pattern.
        pl.DataFrame({str(at): cells for at, cells in enumerate(self.cells)}).write_parquet(path)

    @classmethod
    def load(cls, path: Path, description: dict[str, Any]) -> Self:
        columns = [Column(**column) for column in description["columns"]]
        return cls(pl.read_parquet(path, glob=False).get_columns(), columns, description["decimal"])
