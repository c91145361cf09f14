"""Cells that their format has already typed (Excel, Parquet, JSON), as the text that is stored.

A real number must not be guessed again: 1.234 is no thousand, whatever the text cells beside it
suggest. So until the file's decimal mark is settled, its point is `EXACT_POINT`.
"""

from collections.abc import Iterable, Sequence
from datetime import date, time
from typing import Any

import polars as pl

from maxmargin.data.tables import match_key
from maxmargin.errors import InvalidInputError, Notice, listed
from maxmargin_service.errors import TooLargeError
from maxmargin_service.settings import MB, Settings
from maxmargin_service.tables.columns import clean_cells
from maxmargin_service.tables.numbers import EXACT_POINT
from maxmargin_service.tables.schemas import LabelType

CELL_BYTES = 32  # about what a cell takes while it is read


def cell_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", EXACT_POINT)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, date | time):
        return value.isoformat()
    return "" if value is None else str(value)


def cells_of(values: Iterable[Any]) -> pl.Series:
    return clean_cells(pl.Series(list(map(cell_text, values)), dtype=pl.String))


def label_type_of(values: Sequence[Any], cells: pl.Series) -> LabelType | None:
    """The JSON type of the cells that are not missing, unless it is number or mixed."""
    present = cells.is_not_null().to_list()
    kinds = {type(value) for value, counts in zip(values, present, strict=True) if counts}
    return "text" if kinds == {str} else "boolean" if kinds == {bool} else None


def check_width(n_columns: int, max_columns: int, what: str = "The table") -> None:
    if n_columns > max_columns:
        raise InvalidInputError(
            f"{what} has {n_columns} columns, above the {max_columns} that MAXMARGIN_MAX_COLUMNS "
            "allows. Send wide data as npz or LIBSVM.",
            code="too_many_columns",
        )


def check_extent(n_rows: int, n_columns: int, settings: Settings, what: str = "The table") -> None:
    """A small file can stand for a huge table, so this comes before its cells are made."""
    check_width(n_columns, settings.max_columns, what)
    if n_rows * n_columns * CELL_BYTES > settings.max_upload_mb * MB:
        raise TooLargeError(
            f"{what} spans {n_rows} rows and {n_columns} columns, which unpack to more than "
            f"{settings.max_upload_mb:g} MB, the limit that MAXMARGIN_MAX_UPLOAD_MB sets. Look "
            "for a stray value far from the others."
        )


def record_columns(
    records: Sequence[dict[str, Any]], place: str, settings: Settings, notices: list[Notice]
) -> dict[str, list[Any]]:
    """Keys match whatever their letter case. `place` formats a record's number for messages."""
    names: dict[str, str] = {}
    columns: dict[str, list[Any]] = {}
    by_spelling: dict[str, list[Any]] = {}
    for number, record in enumerate(records):
        for name, value in record.items():
            if (column := by_spelling.get(name)) is None:
                if (key := match_key(name)) not in names:
                    check_extent(len(records), len(names) + 1, settings)
                    names[key], columns[key] = name.strip(), [None] * len(records)
                column = by_spelling[name] = columns[key]
            column[number] = value
        if len(by_spelling) > len(names) and len(set(map(match_key, record))) < len(record):
            raise InvalidInputError(
                f"{place.format(number)} has two keys that differ only in letter case or spaces, "
                f"among {listed(record, 30)}.",
                code="duplicate_column",
            )
    short = next((at for at, record in enumerate(records) if len(record) < len(names)), None)
    if short is not None:
        given = set(map(match_key, records[short]))
        lacking = listed(name for key, name in names.items() if key not in given)
        detail = (
            f"{place.format(short)} lacks {lacking}, which other rows have. Such values count as "
            "missing; check the keys' spelling."
        )
        notices.append(Notice(code="missing_key", detail=detail))
    return {name: columns[key] for key, name in names.items()}


def leave_out_nested(nested: list[str], n_columns: int, notices: list[Notice]) -> None:
    remedy = "Give each value a column of its own."
    if len(nested) == n_columns:
        raise InvalidInputError(
            f"No column has plain values: {listed(nested)} hold lists, objects or bytes. {remedy}",
            code="nested_values",
        )
    if nested:
        detail = f"Left out {listed(nested, 30)}, whose cells are lists, objects or bytes. {remedy}"
        notices.append(Notice(code="nested_values", detail=detail))
