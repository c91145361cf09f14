"""Converts the rows that users give (arrays, objects, sparse, or a frame) to `Data`, and back."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse

from maxmargin.data.frames import collected, column_cells, column_labels
from maxmargin.data.matrices import Matrix, first_non_finite, is_sparse, to_dense
from maxmargin.data.notation import ColumnNotation, TableNotation
from maxmargin.data.tables import Column, Data, Markers, NameIndex, Table, marker_keys
from maxmargin.data.targets import weighted_rows
from maxmargin.errors import InvalidInputError, Notice, listed, nearest, quoted
from maxmargin.monitor import Monitor
from maxmargin.preprocessing.columns import encoder_class, encoder_classes
from maxmargin.preprocessing.columns.base import BadCellError, ColumnEncoder, FitContext, Notation
from maxmargin.preprocessing.columns.numeric import (
    NumericEncoder,
    plain_numbers,
    read_number,
)
from maxmargin.preprocessing.columns.text import TextEncoder
from maxmargin.preprocessing.later_numbers import as_percentages, read_numbers
from maxmargin.preprocessing.preprocessor import PLAIN

MAX_INDEX = 2**31 - 2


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
    encoders: Mapping[int, ColumnEncoder[Any]] = field(default_factory=dict)  # as a Preprocessor's
    other_columns: Sequence[str] = ()  # passed over without a warning
    place: str = "instances"
    markers: Markers = None
    notation: TableNotation | None = None

    @classmethod
    def like(cls, data: Data) -> Self:
        """Makes a reader for the columns of a model that is yet to be trained."""
        if not isinstance(data, Table):
            return cls(data.shape[1])
        context = FitContext(weighted_rows(None, 1), data.missing, Monitor())
        columns, kinds = list(data[:1].columns.values()), encoder_classes(data).items()
        encoders = {at: kind.for_reading(columns[at], context) for at, kind in kinds}
        names = list(data.columns)
        return cls(len(names), names, encoders, markers=data.missing, notation=data.notation)

    @cached_property
    def only_numbers(self) -> bool:
        return all(isinstance(encoder, NumericEncoder) for encoder in self.encoders.values())

    @cached_property
    def takes_bare_text(self) -> bool:
        """Tells whether the only column is text, so that a string is a whole row."""
        return self.n_features == 1 and isinstance(self.encoders.get(0), TextEncoder)

    @cached_property
    def features(self) -> Sequence[str]:
        return self.names or matrix_feature_names(self.n_features)

    @cached_property
    def columns(self) -> dict[str, ColumnEncoder[Any]]:
        """Returns each feature's encoder, whose `type_name` is the column's type."""
        return {name: self.encoders.get(at, PLAIN) for at, name in enumerate(self.features)}

    @cached_property
    def _notations(self) -> Sequence[Notation | None]:
        if self.names is None or self.notation is None:
            return [None] * self.n_features
        usual = Notation(self.notation.decimal, marker_keys(self.markers), ColumnNotation())
        own = {
            name: Notation(usual.decimal, usual.missing.union(column.strays), column)
            for name, column in self.notation.columns.items()
        }
        return [own.get(name, usual) for name in self.names]

    @cached_property
    def _known(self) -> NameIndex:
        return NameIndex([*self.other_columns, *self.features])

    def blank_row(self) -> Data:
        """Returns one row with every value missing, which any model takes."""
        return self.read([[None] * self.n_features], [])

    def width_for(self, given: int) -> int:
        """Returns how many columns to keep of a matrix that has this many."""
        return self.n_features

    def for_rows_called(self, place: str, also_known: str | Sequence[str] | None = None) -> Self:
        more = [also_known] if isinstance(also_known, str) else also_known or ()
        return replace(self, place=place, other_columns=(*self.other_columns, *more))

    def read(self, rows: Any, notices: list[Notice]) -> Data:
        if is_sparse(rows) or (isinstance(rows, np.ndarray) and rows.dtype.kind in "biuf"):
            return self._from_matrix(rows)
        labels = None if isinstance(rows, list) else column_labels(rows := collected(rows))
        if (labels is None and not isinstance(rows, list | tuple | np.ndarray)) or not len(rows):
            raise _invalid(f"{self.place} must be a list of one or more rows.")
        strays: dict[Any, None] = {}
        if labels is not None:
            data = self._from_frame(rows, labels, strays, notices)
        elif any(map(is_sparse_row, rows)):
            data = self._from_matrix(self._sparse_matrix(rows, strays, notices))
        else:
            cells = [self._cells(at, row, strays) for at, row in enumerate(rows)]
            data = self._from_rows(cells, notices)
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
        return self._from_columns(list(to_dense(x).T), [])

    def _from_frame(
        self, frame: Any, labels: list[Any], strays: dict[Any, None], notices: list[Notice]
    ) -> Data:
        """Matches columns by name, or by position for a model of a matrix, which has no names."""
        places: Sequence[int] = range(len(labels))
        if self.names is not None or set(map(str, labels)) >= set(self.features):
            places = self._by_name(self.place, zip(labels, places, strict=True), strays)
        elif len(labels) != self.n_features:
            detail = f"{self.place} has {len(labels)} columns, but needs {self.n_features}."
            raise _invalid(detail, code="wrong_width")
        is_table = self.names is not None
        columns = [column_cells(frame, at, as_written=is_table) for at in places]
        for at, notation in enumerate(self._notations):
            if notation and isinstance(columns[at], np.ndarray):  # perhaps read from a workbook
                columns[at] = as_percentages(
                    self.features[at], columns[at], notation.column, notices
                )
        return self._from_columns(columns, notices)

    def _from_rows(self, rows: list[Sequence[Any]], notices: list[Notice]) -> Data:
        if self.only_numbers:
            matrix = plain_numbers(rows, set(map(type, chain.from_iterable(rows))))
            if matrix is not None:
                return matrix
        return self._from_columns(list(zip(*rows, strict=True)), notices)

    def _from_columns(self, cells: Sequence[Sequence[Any]], notices: list[Notice]) -> Data:
        columns = []
        for at, given in enumerate(cells):
            try:
                columns.append(self._column(at, given, notices))
            except BadCellError as error:
                raise self._bad_cell(error, at, given[error.row]) from None
        if self.only_numbers:
            return np.column_stack(columns)
        return Table(dict(zip(self.features, columns, strict=True)))

    def _column(self, at: int, cells: Sequence[Any], notices: list[Notice]) -> Column:
        encoder, notation = self.encoders.get(at, PLAIN), self._notations[at]
        try:
            return encoder.read_cells(cells, notation)
        except BadCellError:
            if not (notation and isinstance(encoder, NumericEncoder)):
                raise
        return read_numbers(self.features[at], cells, notation, notices)

    def _bad_cell(self, error: BadCellError, at: int, cell: Any) -> InvalidInputError:
        column = quoted(self.names[at]) if self.names else at
        where = f"{self.place}[{error.row}][{column}]"
        return _invalid(f"{where} is {quoted(cell)}, but must be {error.expected}")

    def _cells(self, number: int, row: Any, strays: dict[Any, None]) -> Sequence[Any]:
        if isinstance(row, Mapping):
            return self._by_name(f"{self.place}[{number}]", row.items(), strays)
        if isinstance(row, str) and self.takes_bare_text:
            return [row]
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

    def _by_name(
        self, where: str, items: Iterable[tuple[Any, Any]], strays: dict[Any, None]
    ) -> list[Any]:
        named, unknown = dict[str, Any](), list[str]()
        for key, value in items:
            # A table's reader names a column by its place if its own name is empty.
            given = str(key) or f"column_{len(named) + len(unknown) + 1}"
            if (name := self._known.find(given)) is None:
                unknown.append(str(key))
            elif name in named:
                raise _invalid(f"{where} gives {quoted(name)} twice.")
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
            f"{where} lacks the feature {quoted(missing)}.{hint} Send null for a value that is "
            "unknown.",
            code="missing_feature",
        )

    def _sparse_matrix(self, rows: Any, strays: dict[Any, None], notices: list[Notice]) -> Matrix:
        if not self.only_numbers:
            raise _invalid(
                "This model has columns that are not numbers, so its rows cannot be sparse."
            )
        columns, values = [], []
        for number, row in enumerate(rows):
            if is_sparse_row(row):
                indices = sparse_indices(row, f"{self.place}[{number}]")
                given = zip(indices, row["values"], strict=True)
            else:
                indices = list(range(self.n_features))
                given = zip(indices, self._cells(number, row, strays), strict=True)
            columns.append(indices)
            for at, cell in given:
                try:
                    values.append(read_number(cell, number))
                except BadCellError as error:
                    raise self._bad_cell(error, min(at, self.n_features - 1), cell) from None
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
    """Returns sparse rows in a model's width. Their column 0 is the model's column `first`."""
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


def plain_row(data: Data, number: int) -> Any:
    """Returns a row in the form that its user gave it, ready for JSON."""
    if isinstance(data, Table):
        columns = data.columns.items()
        return {name: encoder_class(cells).plain_cell(cells, number) for name, cells in columns}
    if is_sparse(data):
        entries = slice(data.indptr[number], data.indptr[number + 1])
        return {"indices": data.indices[entries].tolist(), "values": _plain(data.data[entries])}
    return _plain(data[number])


def _plain(values: Any) -> list[Any]:
    plain: list[Any] = values.tolist()
    if values.dtype.kind == "f" and np.isnan(values).any():
        return [None if math.isnan(value) else value for value in plain]
    return plain


def _invalid(detail: str, code: str = "invalid_row") -> InvalidInputError:
    return InvalidInputError(detail, code=code)
