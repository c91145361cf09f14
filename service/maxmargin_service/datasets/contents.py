"""What a data set holds, and its file in the store: Parquet for a table, joblib for a matrix."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self, TypeAlias

import joblib
import numpy as np
import polars as pl
from numpy.typing import NDArray

from maxmargin.matrices import Floats, Matrix, matrix_from_state, matrix_to_state
from maxmargin.preprocessing.instances import plain_row
from maxmargin.table import Categorical, Dates, Table
from maxmargin.table import Column as Values
from maxmargin_service.datasets.dates import parse_dates
from maxmargin_service.datasets.numbers import parse_numbers
from maxmargin_service.datasets.schemas import Column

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
        table = Table({own.name: head._as_read(at) for at, own in enumerate(self.columns)})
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


@dataclass(frozen=True)
class MatrixContents:
    kind: ClassVar = "matrix"
    suffix: ClassVar = "joblib"

    x: Matrix  # NaN where missing
    y: NDArray[Any] | None
    index_base: int | None = None  # of a LIBSVM file
    index_base_given: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.x.shape[0]), int(self.x.shape[1])

    def describe(self) -> dict[str, Any]:
        has_labels = self.y is not None
        return {
            "has_labels": has_labels,
            "index_base": self.index_base,
            "n_features": self.shape[1],
        }

    def save(self, path: Path) -> None:
        state = {
            "x": matrix_to_state(self.x),
            "y": self.y,
            "index_base": self.index_base,
            "index_base_given": self.index_base_given,
        }
        joblib.dump(state, path, protocol=4)

    @classmethod
    def load(cls, path: Path, description: dict[str, Any]) -> Self:
        # Mapped, so that checking a request reads only the labels. "c" keeps the file as it is.
        state = joblib.load(path, mmap_mode="c")
        y = None if state["y"] is None else np.array(state["y"])
        return cls(matrix_from_state(state["x"]), y, state["index_base"], state["index_base_given"])


Contents: TypeAlias = TableContents | MatrixContents
KINDS: dict[str, type[Contents]] = {"table": TableContents, "matrix": MatrixContents}
