"""Rows as plain values (arrays, objects by name, or sparse) to `Data`, and back."""

import json
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from itertools import chain
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import Floats, Matrix, first_non_finite, is_sparse, to_dense
from maxmargin.data.tables import (
    MISSING_MARKERS,
    Categorical,
    Column,
    Data,
    DateOrder,
    Dates,
    Table,
    match_key,
)
from maxmargin.errors import InvalidInputError, Notice, listed, nearest, quoted
from maxmargin.preprocessing.date_text import date_text, parse_date

MAX_INDEX = 2**31 - 2
PLAIN_TYPES = {int, float, bool, type(None)}
NUMBER_TYPES: Any = (int, float, np.integer, np.floating, np.bool_)


def matrix_feature_names(n_features: int) -> list[str]:
    return [f"x{number}" for number in range(n_features)]


def is_sparse_row(row: Any) -> bool:
    return (
        isinstance(row, Mapping)
        and row.keys() == {"indices", "values"}
        and any(isinstance(part, list | tuple | np.ndarray) for part in row.values())
    )


@dataclass(frozen=True)
class RowReader:
    """Reads rows for known features. Messages call the list of rows `place`."""

    n_features: int
    names: Sequence[str] | None = None  # None for a matrix
    categorical: frozenset[str] = frozenset()
    other_columns: Sequence[str] = ()  # passed over without a warning
    place: str = "instances"
    dates: Mapping[str, DateOrder | None] = field(default_factory=dict)

    @property
    def only_numbers(self) -> bool:
        return not (self.categorical or self.dates)

    @cached_property
    def features(self) -> Sequence[str]:
        return self.names or matrix_feature_names(self.n_features)

    @cached_property
    def _known(self) -> dict[str, str]:
        return {match_key(name): name for name in (*self.other_columns, *self.features)}

    def blank_row(self) -> Data:
        """One row with every value missing, which any model takes."""
        return self.read([[None] * self.n_features], [])

    def width_for(self, given: int) -> int:
        """How many columns to keep of a matrix that has this many."""
        return self.n_features

    def for_rows_called(self, place: str, also_known: str | None = None) -> Self:
        others = self.other_columns if also_known is None else (*self.other_columns, also_known)
        return replace(self, place=place, other_columns=others)

    def read(self, rows: Any, notices: list[Notice]) -> Data:
        if is_sparse(rows) or (isinstance(rows, np.ndarray) and rows.dtype.kind in "biuf"):
            return self._from_matrix(rows)
        if not isinstance(rows, list | tuple | np.ndarray) or not len(rows):
            raise _invalid(f"{self.place} must be a list of one or more rows.")
        strays: dict[Any, None] = {}
        if any(map(is_sparse_row, rows)):
            data = self._from_matrix(self._sparse_matrix(rows, strays, notices))
        else:
            cells = [self._cells(number, row, strays) for number, row in enumerate(rows)]
            data = self._numbers(cells, 0) if self.only_numbers else self._table(cells)
        if strays:
            detail = f"Passed over {listed(strays)}: the training data had no such column."
            notices.append(Notice(code="unknown_field", detail=detail))
        return data

    def _from_matrix(self, x: Matrix) -> Data:
        if x.ndim != 2 or x.shape[1] != self.n_features or not x.shape[0]:
            raise _invalid(
                f"{self.place} has shape {x.shape}, but needs one or more rows of "
                f"{self.n_features} features.",
                code="wrong_width",
            )
        x = sparse.csr_array(x, dtype=np.float64) if is_sparse(x) else x
        if x.dtype.kind == "f" and (at := first_non_finite(x, allow_nan=True)):
            raise _invalid(f"{self.place}[{at[0]}][{at[1]}] is infinite.", code="not_finite")
        if self.only_numbers:
            return x
        return self._table(to_dense(x).tolist())

    def _cells(self, number: int, row: Any, strays: dict[Any, None]) -> Sequence[Any]:
        if isinstance(row, Mapping):
            return self._by_name(number, row, strays)
        if not isinstance(row, list | tuple | np.ndarray):
            raise _invalid(
                f"{self.place}[{number}] is {quoted(row)}, but a row is an array or an object. "
                "Send a single row inside a list, as [[1, 2]]."
            )
        if len(row) != self.n_features:
            order = f": {listed(self.names)}" if self.names else ""
            raise _invalid(
                f"{self.place}[{number}] has {len(row)} values, but needs "
                f"{self.n_features}{order}.",
                code="wrong_width",
            )
        return row  # type: ignore[return-value]

    def _by_name(self, number: int, row: Mapping[Any, Any], strays: dict[Any, None]) -> list[Any]:
        named, unknown = {}, []
        for key, value in row.items():
            if (name := self._known.get(match_key(str(key)))) is None:
                unknown.append(str(key))
            elif name in named:
                raise _invalid(f"{self.place}[{number}] gives {quoted(name)} twice.")
            else:
                named[name] = value
        strays.update(dict.fromkeys(unknown))
        try:
            return [named[name] for name in self.features]
        except KeyError as error:
            missing = error.args[0]
        typo = nearest(missing, unknown)
        hint = f" It has {quoted(typo)}: did you mean {quoted(missing)}?" if typo else ""
        raise _invalid(
            f"{self.place}[{number}] lacks the feature {quoted(missing)}.{hint} Send null for a "
            "value that is unknown.",
            code="missing_feature",
        )

    def _table(self, cells: list[Sequence[Any]]) -> Table:
        columns: dict[str, Column] = {}
        for at, name in enumerate(self.features):
            if name in self.categorical:
                texts = (self._category(row[at], number, at) for number, row in enumerate(cells))
                columns[name] = Categorical.from_cells(texts)
            elif name in self.dates:
                order = self.dates[name]
                days = [self._days(row[at], order, number, at) for number, row in enumerate(cells)]
                columns[name] = Dates(np.array(days), order)
            else:
                columns[name] = self._numbers([[row[at]] for row in cells], at)[:, 0]
        return Table(columns)

    def _numbers(self, cells: list[Any], first_column: int) -> Floats:
        if set(map(type, chain.from_iterable(cells))) <= PLAIN_TYPES:
            with suppress(OverflowError):
                matrix = np.array(cells, dtype=np.float64)
                if not np.isinf(matrix).any():
                    return matrix
        return np.array(
            [
                [self._number(value, number, at) for at, value in enumerate(row, first_column)]
                for number, row in enumerate(cells)
            ]
        )

    def _number(self, value: Any, number: int, at: int) -> float:
        if value is None:
            return math.nan
        if isinstance(value, NUMBER_TYPES) and not abs(value) > 1.7e308:
            return float(value)
        raise _invalid(
            f"{self._cell(number, at)} is {quoted(value)}, but must be a number or null."
        )

    def _category(self, value: Any, number: int, at: int) -> str | None:
        if value is None or isinstance(value, str):
            return value
        if isinstance(value, Real):
            return None if value != value else category_text(value)
        raise _invalid(f"{self._cell(number, at)} is {quoted(value)}, but must be text or null.")

    def _days(self, value: Any, order: DateOrder | None, number: int, at: int) -> float:
        text = value.isoformat() if isinstance(value, date) else str(value)
        if value is None or match_key(text) in MISSING_MARKERS:
            return math.nan
        if (days := parse_date(text, order)) is None:
            spelled = f", or in the training data's order ({order})" if order else ""
            raise _invalid(
                f"{self._cell(number, at)} is {quoted(value)}, but must be null or a date that "
                f'can be read in only one way. Write it as "2024-12-31"{spelled}.'
            )
        return days

    def _cell(self, number: int, at: int) -> str:
        return f"{self.place}[{number}][{quoted(self.names[at]) if self.names else at}]"

    def _sparse_matrix(self, rows: Any, strays: dict[Any, None], notices: list[Notice]) -> Matrix:
        if not self.only_numbers:
            raise _invalid("This model has categories or dates, so its rows cannot be sparse.")
        columns, values = [], []
        for number, row in enumerate(rows):
            if is_sparse_row(row):
                indices = sparse_indices(row, f"{self.place}[{number}]")
                given = zip(indices, row["values"], strict=True)
            else:
                indices = list(range(self.n_features))
                given = zip(indices, self._cells(number, row, strays), strict=True)
            columns.append(indices)
            values += [self._number(v, number, min(at, self.n_features - 1)) for at, v in given]
        starts = np.cumsum([0, *map(len, columns)])
        flat = np.array([at for indices in columns for at in indices], dtype=np.int64)
        width = max(self.n_features, int(flat.max(initial=0)) + 1)
        x = sparse.csr_array((np.array(values), flat, starts), shape=(len(rows), width))
        x.sort_indices()
        return fit_width(x, self.n_features, notices)


def sparse_indices(row: Mapping[str, Any], place: str) -> list[int]:
    indices, values = row["indices"], row["values"]
    sized = (list, tuple, np.ndarray)
    if not (
        isinstance(indices, sized) and isinstance(values, sized) and len(indices) == len(values)
    ):
        raise _invalid(f"{place} needs indices and values that are lists of the same length.")
    seen = set()
    for index in indices:
        whole = isinstance(index, Integral) and not isinstance(index, bool)
        if not (whole and 0 <= index <= MAX_INDEX):
            raise _invalid(
                f"{place} has the index {quoted(index)}: an index is a whole number from 0 to "
                f"{MAX_INDEX}."
            )
        if index in seen:
            raise _invalid(f"{place} has the index {index} twice.")
        seen.add(index)
    return list(indices)


def fit_width(x: Matrix, n_features: int, notices: list[Notice], first: int = 0) -> Matrix:
    """Sparse rows in a model's width. Their column 0 is the model's column `first`."""
    columns = x.indices.astype(np.int64) + first
    known = (columns >= 0) & (columns < n_features)
    if not known.all():
        detail = (
            f"Ignored the entries at features {listed(np.unique(columns[~known]).tolist())}, "
            f"counting from 0: the model was trained on {n_features} features."
        )
        notices.append(Notice(code="extra_features", detail=detail))
    starts = np.append(0, np.cumsum(known))[x.indptr]
    return sparse.csr_array((x.data[known], columns[known], starts), shape=(x.shape[0], n_features))


def category_text(value: Any) -> str:
    """A number or a boolean as a file would spell that category."""
    if isinstance(value, bool):
        return json.dumps(value)
    return str(int(value)) if abs(value) < 1e18 and value == int(value) else str(value)


def plain_row(data: Data, number: int) -> Any:
    """A row in the form that its user gave it, ready for JSON."""
    if isinstance(data, Table):
        return {name: _plain_cell(column, number) for name, column in data.columns.items()}
    if is_sparse(data):
        entries = slice(data.indptr[number], data.indptr[number + 1])
        return {"indices": data.indices[entries].tolist(), "values": _plain(data.data[entries])}
    return _plain(data[number])


def _plain(values: Any) -> list[Any]:
    plain: list[Any] = values.tolist()
    if values.dtype.kind == "f" and np.isnan(values).any():
        return [None if math.isnan(value) else value for value in plain]
    return plain


def _plain_cell(column: Column, number: int) -> Any:
    if isinstance(column, Categorical):
        return column.categories[code] if (code := column.codes[number]) >= 0 else None
    if isinstance(column, Dates):
        return None if math.isnan(days := column.days[number]) else date_text(float(days))
    value = float(column[number])
    if math.isnan(value):
        return None
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def _invalid(detail: str, code: str = "invalid_row") -> InvalidInputError:
    return InvalidInputError(detail, code=code)
