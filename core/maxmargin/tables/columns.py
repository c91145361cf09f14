"""Guesses what each column of a table is."""

from typing import NamedTuple

import numpy as np

from maxmargin.data.tables import DateOrder
from maxmargin.errors import Notice
from maxmargin.tables import column_notices, dates, ids
from maxmargin.tables.column_cells import ColumnCells
from maxmargin.tables.schemas import Column, ColumnType

MAX_CATEGORIES_IF_RARE = 20  # above this, categories that seldom repeat are ids or free text
MAX_SPELLINGS_COMPARED = 100_000
COMPACT_DATES = (19000101, 20991231)


class Heading(NamedTuple):
    """What a file and its upload say of a column, apart from its cells."""

    name: str
    is_index: bool = False  # whether it is the first, and its header's cell is empty
    declared: ColumnType | None = None  # categorical or text, whatever the cells look like
    date_order: DateOrder | None = None

    @property
    def given_name(self) -> str:
        return "" if self.is_index else self.name


def infer_column(heading: Heading, cells: ColumnCells, notices: list[Notice]) -> Column:
    present, finite, infinite = cells.counts
    if heading.declared is not None:
        column = _category_column(heading, cells, notices)
        column.label_type = "text"
        return column
    if finite + infinite < present or (infinite and not finite):
        return text_column(heading, cells, notices)
    column = numeric_column(heading, cells, notices)
    if _are_compact_dates(cells) and not ids.is_named_id(
        column.name, column.n_distinct, len(cells)
    ):
        column.type, column.is_id = "date", False
    elif column.type == "numeric":
        notices += column_notices.of_numbers(column.name, cells)
    return column


def numeric_column(heading: Heading, cells: ColumnCells, notices: list[Notice]) -> Column:
    if ids.are_long_integers(cells):
        column = _category_column(heading, cells, notices)
        column.is_id = column.n_distinct > max(1, len(cells) / 2)
        return column
    return Column(
        name=heading.name,
        type="numeric",
        n_missing=len(cells) - cells.counts.finite,
        n_distinct=cells.summary.n_distinct,
        is_id=ids.is_number_id(heading.given_name, cells),
    )


def text_column(heading: Heading, cells: ColumnCells, notices: list[Notice]) -> Column:
    """Returns the type of a column that is not all numbers: date, categorical or text."""
    could_be_dates = any(map(dates.is_date, cells.spellings[: dates.SAMPLE_CELLS]))
    if could_be_dates and dates.mostly_dates(cells.texts):
        return _date_column(heading, cells, notices)
    column = _category_column(heading, cells, notices)
    if cells.mostly_numbers and cells.counts.finite + cells.counts.infinite < cells.counts.present:
        odd = np.isnan(cells.numbers) & cells.present & ~cells.infinite
        column.first_odd_row = int(odd.argmax())
        notices.append(column_notices.odd_cell(column, cells))
    elif not column.is_id:
        notices += column_notices.of_words(column, cells)
    return column


def _date_column(heading: Heading, cells: ColumnCells, notices: list[Notice]) -> Column:
    name, order, texts = heading.name, heading.date_order, cells.texts
    found = dates.choose_order(texts)
    chosen = order if order and found != dates.Order(None) else found.chosen
    doubt = found.doubt if chosen is None else None
    days = dates.parse_dates(texts, chosen or dates.any_order(doubt))
    if (odd := np.isnan(days) & cells.present).any():
        column = _category_column(heading, cells, [])
        column.first_odd_row, column.date_order = int(odd.argmax()), chosen
        notices.append(column_notices.odd_cell(column, cells))
        return column
    if doubt is None:
        notices += dates.doubtful_century(name, texts, days)
    else:
        notices.append(dates.ambiguity(name, doubt))
    n_distinct, missing = len(np.unique(days[~np.isnan(days)])), texts.null_count()
    return Column(
        name=name, type="date", n_missing=missing, n_distinct=n_distinct, date_order=chosen
    )


def _are_compact_dates(cells: ColumnCells) -> bool:
    """Dates such as 20241231. Other numbers of that size would not all be calendar days."""
    in_range = COMPACT_DATES[0] <= cells.summary.lowest < cells.summary.highest <= COMPACT_DATES[1]
    return in_range and all(map(dates.is_date, cells.spellings))


def _category_column(heading: Heading, cells: ColumnCells, notices: list[Notice]) -> Column:
    n_distinct = len(cells.spellings)
    if n_distinct <= MAX_SPELLINGS_COMPARED:
        n_distinct = len(cells.values)
    is_id = ids.is_text_id(heading.given_name, n_distinct, len(cells))
    is_free = is_id or n_distinct > max(MAX_CATEGORIES_IF_RARE, cells.counts.present / 2)
    kind: ColumnType = "text" if is_free and heading.declared != "categorical" else "categorical"
    if kind == "categorical" and n_distinct < len(cells.spellings):
        notices += column_notices.merged_spellings(heading.name, cells)
    missing = len(cells) - cells.counts.present
    return Column(
        name=heading.name, type=kind, n_missing=missing, n_distinct=n_distinct, is_id=is_id
    )
