"""Reads the `x` of a request as if it were a data set: objects as a table, the rest as a matrix."""

from typing import Any

import polars as pl

from maxmargin.errors import InvalidInputError, Notice, quoted
from maxmargin.preprocessing.instances import (
    RowReader,
    is_sparse_row,
    sparse_indices,
)
from maxmargin.table import match_key
from maxmargin_service.datasets.columns import numeric_column, text_column
from maxmargin_service.datasets.contents import Contents, MatrixContents, TableContents
from maxmargin_service.datasets.formats import libsvm_file
from maxmargin_service.datasets.numbers import EXACT_POINT
from maxmargin_service.datasets.typed import cells_of, record_columns
from maxmargin_service.settings import Settings


def read_inline(x: list[Any], settings: Settings, notices: list[Notice]) -> Contents:
    if all(isinstance(row, str) for row in x):
        lines = (libsvm_file.single_line(row, f"x[{number}]") for number, row in enumerate(x))
        return libsvm_file.as_matrix(
            "\n".join(lines), settings.max_features, lambda n: f"x[{n - 1}]"
        )
    if isinstance(x[0], dict) and not is_sparse_row(x[0]):
        return _table(x, settings, notices)
    rows = libsvm_file.lines_as_sparse_rows(x, None, notices, "x")
    width = _width(rows)
    if not 0 < width <= settings.max_features:
        raise _invalid(
            f"The rows of x have {width} features, but need from 1 to {settings.max_features}. "
            "Each row is an array, as in [[1], [2]], an object or a sparse row."
        )
    return MatrixContents(RowReader(width, place="x").read(rows, notices), None)


def column_values(x: list[dict[str, Any]], name: str) -> list[Any]:
    """A column of object rows, as it was sent."""
    key = match_key(name)
    return [
        row[name] if name in row else next((row[k] for k in row if match_key(k) == key), None)
        for row in x
    ]


def _width(rows: list[Any]) -> int:
    if (dense := next((row for row in rows if isinstance(row, list)), None)) is not None:
        return len(dense)
    largest = (
        max(sparse_indices(row, f"x[{number}]"), default=-1)
        for number, row in enumerate(rows)
        if is_sparse_row(row)
    )
    return 1 + max(largest, default=-1)


def _table(x: list[Any], settings: Settings, notices: list[Notice]) -> TableContents:
    """JSON says what is a number, so "01234" stays text."""
    for number, row in enumerate(x):
        if not isinstance(row, dict):
            raise _invalid(f"x[{number}] is {quoted(row)}, but must be an object, as x[0] is.")
        for name, value in row.items():
            if isinstance(value, list | dict):
                raise _invalid(f"x[{number}][{quoted(name)}] must be a number, text or null.")
    if not (by_name := record_columns(x, "x[{}]", settings, notices)):
        raise _invalid("The objects of x have no keys.")
    cells, columns = [], []
    for name, values in by_name.items():
        cells.append(own := cells_of(values).str.replace(EXACT_POINT, ".", literal=True))
        given_numbers = [float(v) if type(v) in (int, float) else None for v in values]
        numbers = pl.Series(given_numbers, dtype=pl.Float64)
        if numbers.count() == own.count():
            columns.append(numeric_column(name, numbers))
        else:
            columns.append(text_column(name, own, numbers, None, []))
    return TableContents(cells, columns, ".")


def _invalid(detail: str) -> InvalidInputError:
    return InvalidInputError(detail, code="invalid_row")
