"""Builds a typed table, from a file's cells or from the JSON objects of a request."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from maxmargin.data.tables import DateOrder, match_key
from maxmargin.errors import InvalidInputError, Notice, quoted
from maxmargin_service.settings import Settings
from maxmargin_service.tables.columns import infer_column, numeric_column, text_column
from maxmargin_service.tables.contents import TableContents
from maxmargin_service.tables.numbers import EXACT_POINT, choose_decimal
from maxmargin_service.tables.schemas import LabelType
from maxmargin_service.tables.typed_cells import cells_of, record_columns


def infer_table(
    names: Sequence[str],
    cells: list[pl.Series],
    label_types: Sequence[LabelType | None],
    decimal: str | None,
    date_order: DateOrder | None,
    delimiter: str,
    notices: list[Notice],
) -> TableContents:
    """Settles the decimal mark and each column's type, by the same rules for every format."""
    if not (cells and len(cells[0])):
        raise InvalidInputError("The file has no rows.", code="empty_file")
    names = _distinct([name.replace(EXACT_POINT, ".").strip() for name in names])
    decimal = decimal or choose_decimal(names, cells, delimiter)
    cells = [texts.str.replace(EXACT_POINT, decimal, literal=True) for texts in cells]
    columns = [
        infer_column(name, texts, decimal, date_order, notices)
        for name, texts in zip(names, cells, strict=True)
    ]
    for column, label_type in zip(columns, label_types, strict=False):
        if label_type == "boolean" or column.type == "numeric":
            column.label_type = label_type
    return TableContents(cells, columns, decimal)


def _distinct(names: list[str]) -> list[str]:
    names = [name or f"column_{at + 1}" for at, name in enumerate(names)]
    seen: dict[str, int] = {}
    for at, name in enumerate(names):
        if (first := seen.setdefault(match_key(name), at)) != at:
            raise InvalidInputError(
                f"Columns {first + 1} and {at + 1} are both named {quoted(name)}. Rename one, or "
                "add ?header=false if the first line is a row.",
                code="duplicate_column",
            )
    return names


def column_values(x: list[dict[str, Any]], name: str) -> list[Any]:
    """A column of object rows, as it was sent."""
    key = match_key(name)
    return [
        row[name] if name in row else next((row[k] for k in row if match_key(k) == key), None)
        for row in x
    ]


def table_of_objects(x: list[Any], settings: Settings, notices: list[Notice]) -> TableContents:
    """JSON says what is a number, so "01234" stays text."""
    for number, row in enumerate(x):
        if not isinstance(row, dict):
            raise invalid_row(f"x[{number}] is {quoted(row)}, but must be an object, as x[0] is.")
        for name, value in row.items():
            if isinstance(value, list | dict):
                raise invalid_row(f"x[{number}][{quoted(name)}] must be a number, text or null.")
    if not (by_name := record_columns(x, "x[{}]", settings, notices)):
        raise invalid_row("The objects of x have no keys.")
    cells, columns = [], []
    for name, values in by_name.items():
        cells.append(texts := cells_of(values).str.replace(EXACT_POINT, ".", literal=True))
        given_numbers = [float(v) if type(v) in (int, float) else None for v in values]
        numbers = pl.Series(given_numbers, dtype=pl.Float64)
        if numbers.count() == texts.count():
            columns.append(numeric_column(name, numbers))
        else:
            columns.append(text_column(name, texts, numbers, None, []))
    return TableContents(cells, columns, ".")


def invalid_row(detail: str) -> InvalidInputError:
    return InvalidInputError(detail, code="invalid_row")
