"""Guesses what each column of a table is."""

import re

import polars as pl

from maxmargin.errors import Notice, quoted
from maxmargin.table import MISSING_MARKERS
from maxmargin_service.datasets.numbers import is_number, parse_numbers
from maxmargin_service.datasets.schemas import Column, ColumnType

MOST_CATEGORIES_IF_RARE = 20  # above this, categories that seldom repeat are ids or free text
FEWEST_ROWS_FOR_ID = 10
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|index|key|row|no|nr)\W*$|^id[\W_])|[a-z]I[dD]$|^#$")


def clean_cells(cells: pl.Series) -> pl.Series:
    """Trimmed, and null where they say that the value is missing."""
    trimmed = cells.str.strip_chars()
    missing = trimmed.str.to_lowercase().is_in(sorted(MISSING_MARKERS))
    return trimmed.set(missing, None) if missing.any() else trimmed


def infer_column(name: str, cells: pl.Series, decimal: str, notices: list[Notice]) -> Column:
    numbers = parse_numbers(cells, decimal)
    if numbers.count() == cells.count():
        return numeric_column(name, numbers)
    column = category_column(name, cells)
    if is_number(cells).sum() > cells.count() / 2:
        row = (numbers.is_null() & cells.is_not_null()).arg_true()[0]
        detail = (
            f"Column {quoted(name)} is mostly numbers, but row {row} (counting from 0) has "
            f"{quoted(cells[row])}, so it was read as {column.type}. Correct the file, or train "
            'with its type set to "numeric" in types, which makes such cells missing.'
        )
        notices.append(Notice(code="odd_cell", detail=detail))
    return column


def numeric_column(name: str, numbers: pl.Series) -> Column:
    n_distinct = numbers.drop_nulls().n_unique()
    is_id = FEWEST_ROWS_FOR_ID <= n_distinct == len(numbers) and _numbers_rows(name, numbers)
    missing = numbers.null_count()
    return Column(name=name, type="numeric", n_missing=missing, n_distinct=n_distinct, is_id=is_id)


def category_column(name: str, cells: pl.Series) -> Column:
    n_distinct = cells.drop_nulls().str.to_lowercase().n_unique()
    is_id = FEWEST_ROWS_FOR_ID <= n_distinct == len(cells) and ID_NAME.search(name) is not None
    rare = n_distinct > max(MOST_CATEGORIES_IF_RARE, cells.count() / 2)
    kind: ColumnType = "text" if rare or is_id else "categorical"
    missing = cells.null_count()
    return Column(name=name, type=kind, n_missing=missing, n_distinct=n_distinct, is_id=is_id)


def _numbers_rows(name: str, distinct: pl.Series) -> bool:
    """Values alone cannot tell, since a measurement may also run 1, 2, 3. So the name must hint."""
    values = distinct.to_numpy()
    if (values % 1).any():
        return False
    consecutive = values.max() - values.min() == len(values) - 1
    weak_hint = re.search(r"(?i)id$|^column_1$|^unnamed", name) is not None
    return bool(ID_NAME.search(name) or (consecutive and weak_hint))
