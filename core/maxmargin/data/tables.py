"""Data with named columns, in plain arrays. A `Data` is either this or a matrix."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from maxmargin.data.matrices import Floats, Indices, Matrix, matrix_from_state, matrix_to_state

SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!")
MISSING_MARKERS = frozenset({"", "?", "na", "n/a", "nan", "null", "<na>", *SPREADSHEET_ERRORS})
INVISIBLE = dict.fromkeys(map(ord, "\0\u00ad\u200b\u200e\u200f\u2060\ufeff"))


def match_key(text: str) -> str:
    """Names and categories match whatever their letter case, spacing and Unicode form."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFKC", text.translate(INVISIBLE))
    return " ".join(text.split()).casefold()


@dataclass(frozen=True)
class Categorical:
    codes: Indices  # -1 where the cell is missing
    categories: list[str]  # no two with the same `match_key`

    @classmethod
    def from_cells(cls, cells: Iterable[str | None]) -> Self:
        """Each category keeps its first spelling."""
        code_of: dict[str, int] = {}
        categories: list[str] = []
        codes = []
        for cell in cells:
            if cell is None:
                codes.append(-1)
                continue
            codes.append(code_of.setdefault(match_key(cell), len(code_of)))
            if len(code_of) > len(categories):
                categories.append(cell.strip())
        return cls(np.array(codes, dtype=np.int32), categories)

    def __getitem__(self, rows: Indices | slice) -> Self:
        return type(self)(self.codes[rows], self.categories)

    def __len__(self) -> int:
        return len(self.codes)


DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]


@dataclass(frozen=True)
class Dates:
    days: Floats  # since 1970-01-01 00:00 UTC; NaN where the cell is missing
    order: DateOrder | None = None  # how 01/02/03 was read, if the cells were spelled so

    def __getitem__(self, rows: Indices | slice) -> Self:
        return type(self)(self.days[rows], self.order)

    def __len__(self) -> int:
        return len(self.days)


Column: TypeAlias = Floats | Categorical | Dates  # NaN is a missing number


@dataclass(frozen=True)
class Table:
    columns: dict[str, Column]

    @property
    def shape(self) -> tuple[int, int]:
        return len(next(iter(self.columns.values()))), len(self.columns)

    def __getitem__(self, rows: Indices | slice) -> Self:
        return type(self)({name: column[rows] for name, column in self.columns.items()})


Data: TypeAlias = Table | Matrix


def data_to_state(data: Data) -> dict[str, Any]:
    if not isinstance(data, Table):
        return {"matrix": matrix_to_state(data)}
    return {"columns": {name: _column_to_state(column) for name, column in data.columns.items()}}


def _column_to_state(column: Column) -> Floats | dict[str, Any]:
    if isinstance(column, Categorical):
        return {"codes": column.codes, "categories": column.categories}
    return {"days": column.days, "order": column.order} if isinstance(column, Dates) else column


def data_from_state(state: dict[str, Any]) -> Data:
    if "matrix" in state:
        return matrix_from_state(state["matrix"])
    return Table({name: _column_from_state(own) for name, own in state["columns"].items()})


def _column_from_state(state: Floats | dict[str, Any]) -> Column:
    if not isinstance(state, dict):
        return state
    return Dates(**state) if "days" in state else Categorical(**state)
