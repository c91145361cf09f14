"""What a data set holds: a table, or a matrix, which is stored as a joblib file."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self, TypeAlias

import joblib
import numpy as np
from numpy.typing import NDArray

from maxmargin.data.matrices import Indices, Matrix, matrix_from_state, matrix_to_state
from maxmargin.errors import Notice
from maxmargin.tables.cell_rules import CellRules
from maxmargin.tables.contents import TableContents
from maxmargin.tables.row_lines import line_numbers

FORMAT_VERSION = 2  # format 1 has no such key


@dataclass(frozen=True)
class MatrixContents:
    kind: ClassVar = "matrix"
    suffix: ClassVar = "joblib"

    x: Matrix  # NaN where missing
    y: NDArray[Any] | None  # from format 2 on, also lists of labels, or flags by row and label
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
            "version": FORMAT_VERSION,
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


@dataclass(frozen=True)
class Dataset:
    """A table or a matrix as it was read. `train` and a model's methods take it for their data."""

    contents: Contents
    reading: dict[str, Any] = field(default_factory=dict)  # the format, and what was inferred

    @property
    def shape(self) -> tuple[int, int]:
        return self.contents.shape

    @property
    def warnings(self) -> list[Notice]:
        return list(self.reading.get("warnings", ()))

    @property
    def rules(self) -> CellRules:
        return self.contents.rules if isinstance(self.contents, TableContents) else CellRules()

    @property
    def lines(self) -> Indices | None:
        """Returns the line on which each row starts, from 1, if the format has lines."""
        packed = self.reading.get("row_lines")
        return None if packed is None else line_numbers(packed)

    @property
    def id_columns(self) -> dict[str, int]:
        """Finds the columns that number the rows, or that give each row its own text."""
        columns = self.contents.columns if isinstance(self.contents, TableContents) else []
        return {
            column.name: at
            for at, column in enumerate(columns)
            if column.is_id or (column.type == "text" and column.n_distinct == self.shape[0])
        }

    def describe(self) -> dict[str, Any]:
        """Returns how it was read, with its columns' types and first rows, as an upload answers."""
        n_rows, n_columns = self.shape
        return self.reading | {"n_rows": n_rows, "n_columns": n_columns} | self.contents.describe()

    def __repr__(self) -> str:
        return "<Dataset: a {} of {:,} rows and {:,} columns>".format(
            self.contents.kind, *self.shape
        )


Source: TypeAlias = Dataset | list[Any]  # the list holds rows as a request's `x` does
