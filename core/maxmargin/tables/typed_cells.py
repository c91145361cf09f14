"""Turns cells that their format has already typed (Excel, Parquet, JSON) into the stored text."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, compress
from typing import Any

import polars as pl

from maxmargin.data.cell_values import EXACT_POINT, cell_text
from maxmargin.data.tables import match_key
from maxmargin.errors import InvalidInputError, Notice, TooLargeError, listed
from maxmargin.runtime.limits import Limits
from maxmargin.runtime.memory import MB
from maxmargin.tables.cell_rules import CellRules
from maxmargin.tables.cells import Cells
from maxmargin.tables.column_cells import ColumnCells
from maxmargin.tables.schemas import Column, LabelType

CELL_BYTES = 32  # about what a cell takes while it is read


def cells_of(columns: Sequence[Sequence[Any]]) -> Cells:
    texts = [cell_text(value) or None for value in chain.from_iterable(columns)]
    return Cells.of_stacked(pl.Series(texts, dtype=pl.String), len(columns))


def with_decimal(cells: Cells, decimal: str) -> Cells:
    frame = cells.frame.select(pl.all().str.replace(EXACT_POINT, decimal, literal=True))
    return replace(cells, frame=frame).in_memory()


def label_type_of(values: Sequence[Any], cells: ColumnCells) -> LabelType | None:
    """Returns the JSON type of the cells that are not missing, unless it is number or mixed."""
    kinds = set(map(type, compress(values, cells.present.tolist())))
    return "text" if kinds == {str} else "boolean" if kinds == {bool} else None


def set_label_types(columns: Sequence[Column], label_types: Iterable[LabelType | None]) -> None:
    for column, label_type in zip(columns, label_types, strict=True):
        if label_type == "boolean" or column.type == "numeric":
            column.label_type = label_type


def check_width(n_columns: int, max_columns: int, what: str = "The table") -> None:
    if n_columns > max_columns:
        raise InvalidInputError(
            f"{what} has {n_columns} columns, above the {max_columns} that MAXMARGIN_MAX_COLUMNS "
            "allows. Send wide data as npz or LIBSVM.",
            code="too_many_columns",
        )


def check_extent(n_rows: int, n_columns: int, limits: Limits, what: str = "The table") -> None:
    """A small file can stand for a huge table, so this comes before its cells are made."""
    check_width(n_columns, limits.max_columns, what)
    if n_rows * n_columns * CELL_BYTES > limits.max_upload_mb * MB:
        raise TooLargeError(
            f"{what} spans {n_rows} rows and {n_columns} columns, which unpack to more than "
            f"{limits.max_upload_mb:g} MB, the limit that MAXMARGIN_MAX_UPLOAD_MB sets. Look "
            "for a stray value far from the others."
        )


def record_columns(
    records: Sequence[dict[str, Any]],
    place: str,
    rules: CellRules,
    limits: Limits,
    notices: list[Notice],
) -> dict[str, list[Any]]:
    """`place` formats a record's number for messages."""
    name_of = _column_names(records, rules)
    names = dict.fromkeys(name_of.values())
    check_extent(len(records), min(len(names), limits.max_columns), limits)
    check_width(len(names), limits.max_columns)
    columns: dict[str, list[Any]] = {name: [None] * len(records) for name in names}
    by_key = {key: columns[name] for key, name in name_of.items()}
    for number, record in enumerate(records):
        for key, value in record.items():
            by_key[key][number] = value
    short = next((at for at, record in enumerate(records) if len(record) < len(names)), None)
    if short is not None:
        given = {name_of[key] for key in records[short]}
        lacking = listed(name for name in names if name not in given)
        detail = (
            f"{place.format(short)} lacks {lacking}, which other rows have. Such values count as "
            "missing; check the keys' spelling."
        )
        notices.append(Notice(code="missing_key", detail=detail))
    return columns


def _column_names(records: Sequence[dict[str, Any]], rules: CellRules) -> dict[str, str]:
    """Keys match whatever their letter case and spacing, unless one record has both spellings."""
    keys = dict.fromkeys(chain.from_iterable(records))
    if rules.case_sensitive:
        return {key: key for key in keys}
    folded = {key: match_key(key) for key in keys}
    exact: set[str] = set()
    if len(set(folded.values())) < len(keys):
        for layout in set(map(tuple, records)):
            counts = Counter(folded[key] for key in layout)
            exact.update(key for key, count in counts.items() if count > 1)
    first: dict[str, str] = {}
    return {
        key: key if match in exact else first.setdefault(match, key.strip())
        for key, match in folded.items()
    }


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
