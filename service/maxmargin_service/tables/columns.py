"""Guesses what each column of a table is."""

import re

import numpy as np
import polars as pl

from maxmargin.data.tables import MISSING_MARKERS, Categorical, DateOrder
from maxmargin.errors import Notice, listed, quoted
from maxmargin_service.tables import dates
from maxmargin_service.tables.numbers import mostly_numbers, parse_numbers
from maxmargin_service.tables.schemas import Column, ColumnType

MAX_CATEGORIES_IF_RARE = 20  # above this, categories that seldom repeat are ids or free text
MAX_SPELLINGS_COMPARED = 100_000
MIN_ROWS_FOR_ID = 10
MIN_QUANTITIES = 5  # fewer values, such as 3G, 4G and 5G, do as categories
MISSING = f"(?i)^(?:{'|'.join(map(pl.escape_regex, sorted(MISSING_MARKERS)))})$"
ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|index|key|row|no|nr)\W*$|^id[\W_])|[a-z]I[dD]$|^#$|^__index_level"
)
DATE_NAME = re.compile(r"(?i:(^|[\W_])(date|datum|fecha|datetime)($|[\W_]))|[a-z]Date$")
SERIAL_DATES = (10_000, 73_000)  # 1927 to 2099, as spreadsheets count days
NUMBER_AND_UNIT = r"^[+-]?[0-9][0-9.,]* ?[\p{L}°][\p{L}/²³]{0,7}$"
COMPACT_DATES = (19000101, 20991231)


def clean_cells(cells: pl.Series) -> pl.Series:
    """Trims the cells, and makes a null of each missing-value marker."""
    trimmed = cells.str.strip_chars()
    missing = trimmed.str.contains(MISSING)
    return trimmed.set(missing, None) if missing.any() else trimmed


def infer_column(
    name: str, cells: pl.Series, decimal: str, order: DateOrder | None, notices: list[Notice]
) -> Column:
    numbers = parse_numbers(cells, decimal)
    if numbers.count() < cells.count():
        return text_column(name, cells, numbers, order, notices)
    column = numeric_column(name, numbers)
    if column.n_distinct > 1 and not column.is_id and _are_compact_dates(cells, numbers):
        column.type = "date"
    elif column.n_distinct and DATE_NAME.search(name) and numbers.is_between(*SERIAL_DATES).all():
        detail = (
            f"Column {quoted(name)} was read as numbers, but {quoted(cells.drop_nulls()[0])} looks "
            "like a spreadsheet's count of days. If so, format its cells as dates and save again."
        )
        notices.append(Notice(code="date_as_number", detail=detail))
    return column


def text_column(
    name: str, cells: pl.Series, numbers: pl.Series, order: DateOrder | None, notices: list[Notice]
) -> Column:
    """The type of a column that is not all numbers: date, categorical or text."""
    if not dates.mostly_dates(cells):
        return _category_column(name, cells, numbers, notices)
    found = dates.choose_order(cells)
    chosen = order if order and found != dates.Order(None) else found.chosen
    doubt = found.doubt if chosen is None else None
    days = dates.parse_dates(cells, chosen or dates.any_order(doubt))
    if (odd := np.isnan(days) & cells.is_not_null().to_numpy()).any():
        column = _category_column(name, cells, numbers, [])
        column.first_odd_row, column.date_order = int(odd.argmax()), chosen
        notices.append(odd_cell_notice(column, cells))
        return column
    if doubt is None:
        notices += dates.doubtful_century(name, cells, days)
    else:
        notices.append(Notice(code="ambiguous_date", detail=dates.ambiguity(name, doubt)))
    n_distinct, missing = len(np.unique(days[~np.isnan(days)])), cells.null_count()
    return Column(
        name=name, type="date", n_missing=missing, n_distinct=n_distinct, date_order=chosen
    )


def _are_compact_dates(cells: pl.Series, numbers: pl.Series) -> bool:
    """Dates such as 20241231. Other numbers of that size would not all be calendar days."""
    in_range = COMPACT_DATES[0] <= (numbers[0] or COMPACT_DATES[0]) <= COMPACT_DATES[1]
    return in_range and all(map(dates.is_date, cells.drop_nulls().unique()))


def numeric_column(name: str, numbers: pl.Series) -> Column:
    n_distinct = numbers.drop_nulls().n_unique()
    is_id = MIN_ROWS_FOR_ID <= n_distinct == len(numbers) and _is_row_id(name, numbers)
    missing = numbers.null_count()
    return Column(name=name, type="numeric", n_missing=missing, n_distinct=n_distinct, is_id=is_id)


def _category_column(
    name: str, cells: pl.Series, numbers: pl.Series, notices: list[Notice]
) -> Column:
    spellings = cells.drop_nulls().unique(maintain_order=True)
    max_categories = max(MAX_CATEGORIES_IF_RARE, cells.count() / 2)
    if len(spellings) <= MAX_SPELLINGS_COMPARED:
        spellings = pl.Series(Categorical.from_cells(spellings).categories)
    n_distinct = len(spellings)
    is_id = MIN_ROWS_FOR_ID <= n_distinct == len(cells) and ID_NAME.search(name) is not None
    kind: ColumnType = "text" if n_distinct > max_categories or is_id else "categorical"
    missing = cells.null_count()
    column = Column(name=name, type=kind, n_missing=missing, n_distinct=n_distinct, is_id=is_id)
    if mostly_numbers(cells):
        column.first_odd_row = (numbers.is_null() & cells.is_not_null()).arg_max()
        notices.append(odd_cell_notice(column, cells))
    elif n_distinct >= MIN_QUANTITIES and cells.str.contains(NUMBER_AND_UNIT).all():
        detail = (
            f"Column {quoted(name)} was read as {kind}, since its numbers have units, as in "
            f"{quoted(spellings[0])}. To use it as a quantity, put the unit in the header."
        )
        notices.append(Notice(code="units_in_cells", detail=detail))
    elif kind == "categorical":
        notices += _similar_categories(name, spellings)
    return column


def odd_cell_notice(column: Column, cells: pl.Series) -> Notice:
    row = column.first_odd_row or 0
    values, kind = ("numbers", "numeric") if mostly_numbers(cells) else ("dates", "date")
    detail = (
        f"Column {quoted(column.name)} is mostly {values}, but row {row} (counting from 0) has "
        f"{quoted(cells[row])}, so it was read as {column.type}. Correct the data, or train with "
        f'its type set to "{kind}" in types, which makes such cells missing.'
    )
    return Notice(code="odd_cell", detail=detail)


def _similar_categories(name: str, categories: pl.Series) -> list[Notice]:
    bare = categories.str.strip_chars(".,;:'\" ").str.to_lowercase()
    if not (repeated := bare.filter(bare.is_duplicated())).len():
        return []
    detail = (
        f"Column {quoted(name)} has {listed(categories.filter(bare == repeated[0]))}, which count "
        "as different categories. Correct the data if they are one."
    )
    return [Notice(code="similar_categories", detail=detail)]


def _is_row_id(name: str, distinct: pl.Series) -> bool:
    """A measurement may also run 1, 2, 3, so the name must hint at an id too."""
    values = distinct.to_numpy()
    if (values % 1).any():
        return False
    consecutive = values.max() - values.min() == len(values) - 1
    weak_hint = re.search(r"(?i)id$|^column_1$|^unnamed", name) is not None
    return bool(ID_NAME.search(name) or (consecutive and weak_hint))
