"""Guesses what each column of a table is."""

from typing import NamedTuple

import numpy as np

from maxmargin.data.matrices import Floats
from maxmargin.data.notation import DURATION
from maxmargin.data.tables import DateOrder
from maxmargin.errors import Notice
from maxmargin.preprocessing.number_text import is_sign, parse_each
from maxmargin.preprocessing.time_text import parse_duration, parse_time
from maxmargin.tables import column_notices, dates, ids, kinds, prose
from maxmargin.tables.column_cells import ColumnCells
from maxmargin.tables.schemas import Column, ColumnType

MAX_CATEGORIES_IF_RARE = 20  # above this, categories that seldom repeat are ids or free text
MAX_SPELLINGS_COMPARED = 100_000
COMPACT_DATES = (19000101, 21000000)
MIN_PADDED_SHARE = 0.02  # of whole numbers, from which their leading zeros are no accident


class Heading(NamedTuple):
    """What a file and its upload say of a column, apart from its cells."""

    name: str
    is_index: bool = False  # whether it is the first, and its header's cell is empty
    declared: ColumnType | None = None  # by the format, whatever the cells look like
    date_order: DateOrder | None = None

    @property
    def given_name(self) -> str:
        return "" if self.is_index else self.name


def infer_column(heading: Heading, cells: ColumnCells, notices: list[Notice]) -> Column:
    """A column is what nearly all its cells are."""
    if heading.declared == "duration":
        cells = cells.read_as(DURATION)
        return _column_of(heading, "duration", cells, cells.numbers, notices)
    if heading.declared is not None:
        column = category_column(heading, cells, notices)
        column.label_type = "text"
        return column
    are_numbers = cells.counts.finite + cells.counts.infinite == cells.counts.present
    for attempt in (_numbers,) if are_numbers else (_dates, _times, _numbers, _durations):
        if (found := attempt(heading, cells, notices)) is not None:
            return found
    if kinds.are_tags(cells):
        column = category_column(heading._replace(declared="tags"), cells, notices)
        notices.append(column_notices.type_guessed(column, cells))
        return column
    column = category_column(heading, cells, notices)
    if mixed := column_notices.mixed_units(column, cells):
        notices += mixed
    elif not are_numbers and cells.mostly_numbers:
        column.first_odd_row = int(cells.odd(cells.numbers).argmax())
        notices.append(column_notices.odd_cell(column, cells))
    elif not column.is_id:
        notices += column_notices.of_words(column, cells)
    return column


def _numbers(heading: Heading, cells: ColumnCells, notices: list[Notice]) -> Column | None:
    if not (cells.counts.finite or cells.forms) and cells.counts.present:
        return None
    cells = cells.read_as(unit := kinds.usual_unit(heading.name, cells))
    if unit is None and any(form.unit and is_sign(form.unit) for form, _, _ in cells.forms):
        return None  # such as the flights RM521 and RM312
    could_be_codes = unit is None and cells.summary.are_whole
    has_strays = cells.counts.finite + cells.counts.infinite < cells.counts.present
    if has_strays and not kinds.are_nearly_all(cells, cells.numbers, could_be_codes=could_be_codes):
        return None
    if unit and not is_sign(unit) and cells.summary.n_distinct < kinds.MIN_QUANTITIES:
        return None
    if (column := numeric_column(heading, cells, notices)).type != "numeric":
        return column
    if could_be_codes and cells.group.padded_shares[cells.at] > MIN_PADDED_SHARE:
        codes = category_column(heading, cells, [])
        codes.is_id |= column.is_id
        # Numbers that seldom repeat may be padded amounts, and would be lost as categories.
        if codes.type == "categorical" or codes.is_id or kinds.CODE_NAME.search(codes.name):
            notices += [] if codes.is_id else [column_notices.padded_codes(codes, cells)]
            return codes
    is_named_id = ids.is_named_id(column.name, column.n_distinct, len(cells))
    if _are_compact_dates(cells) and not is_named_id:
        column.type, column.is_id = "date", False
    else:
        column.unit, column.is_id = unit, column.is_id and unit is None
        notices += column_notices.of_numbers(column, cells)
    return _with_strays(column, cells, cells.numbers, notices) if has_strays else column


def numeric_column(heading: Heading, cells: ColumnCells, notices: list[Notice]) -> Column:
    if ids.are_long_integers(cells):
        column = category_column(heading, cells, notices)
        column.is_id = column.n_distinct > max(1, len(cells) / 2)
        return column
    return Column(
        name=heading.name,
        type="numeric",
        n_missing=len(cells) - cells.counts.finite,
        n_distinct=cells.summary.n_distinct,
        is_id=ids.is_number_id(heading.given_name, cells),
    )


def _dates(heading: Heading, cells: ColumnCells, notices: list[Notice]) -> Column | None:
    could_be_dates = any(map(dates.is_date, cells.spellings[: dates.SAMPLE_CELLS]))
    if not (could_be_dates and dates.mostly_dates(texts := cells.texts)):
        return None
    name, order, found = heading.name, heading.date_order, dates.choose_order(texts)
    chosen = order if order and found != dates.Order(None) else found.chosen
    doubt = found.doubt if chosen is None else None
    days = dates.parse_dates(texts, chosen or dates.any_order(doubt))
    # A date in another order is no stray, but a sign that others were misread.
    odd = texts.filter(cells.odd(days)).head(dates.SAMPLE_CELLS)
    if not kinds.are_nearly_all(cells, days) or any(map(dates.is_date, odd)):
        column = category_column(heading, cells, [])
        column.first_odd_row, column.date_order = int(cells.odd(days).argmax()), chosen
        notices.append(column_notices.odd_cell(column, cells))
        return column
    if doubt is None:
        notices += dates.doubtful_century(name, texts, days)
        notices += [dates.monthly(name, found)] if found.is_monthly and not order else []
    else:
        notices.append(dates.ambiguity(name, doubt))
    column = _column_of(heading, "date", cells, days, notices)
    column.date_order = chosen
    return column


def _times(heading: Heading, cells: ColumnCells, notices: list[Notice]) -> Column | None:
    if not kinds.most_parse(heading.name, cells, parse_time):
        return None
    if not kinds.are_times(heading.name, cells, days := parse_each(cells.texts, parse_time)):
        return None
    if kinds.n_distinct(days) < min(kinds.MIN_TIMES, cells.counts.present / 2):
        return category_column(heading, cells, notices)
    return _guessed(heading, "time", cells, days, notices)


def _durations(heading: Heading, cells: ColumnCells, notices: list[Notice]) -> Column | None:
    # Nothing tells whether a bare 45 beside "1h 5m" is seconds.
    are_bare = np.count_nonzero(cells.numbers > 0) > kinds.MAX_STRAY_SHARE * cells.counts.present
    if are_bare or not kinds.most_parse(heading.name, cells, parse_duration):
        return None
    cells = cells.read_as(DURATION)
    return _guessed(heading, "duration", cells, cells.numbers, notices)


def _guessed(
    heading: Heading, kind: ColumnType, cells: ColumnCells, values: Floats, notices: list[Notice]
) -> Column | None:
    if not kinds.are_nearly_all(cells, values):
        return None
    column = _column_of(heading, kind, cells, values, notices)
    notices.append(column_notices.type_guessed(column, cells, int(np.nanargmax(values))))
    return column


def _column_of(
    heading: Heading, kind: ColumnType, cells: ColumnCells, values: Floats, notices: list[Notice]
) -> Column:
    missing, distinct = int(np.isnan(values).sum()), kinds.n_distinct(values)
    column = Column(name=heading.name, type=kind, n_missing=missing, n_distinct=distinct)
    column.unit = cells.group.unit
    return _with_strays(column, cells, values, notices)


def _with_strays(
    column: Column, cells: ColumnCells, values: Floats, notices: list[Notice]
) -> Column:
    if (odd := cells.odd(values)).any():
        column.first_odd_row = int(odd.argmax())
        notices.append(column_notices.stray_cells(column.name, column.type, cells, odd))
    return column


def _are_compact_dates(cells: ColumnCells) -> bool:
    """Dates such as 20241231 or 20241231235959. Other such numbers would not all be days."""
    (first, end), (_, _, lowest, _, highest) = COMPACT_DATES, cells.summary
    in_range = any(first * scale <= lowest < highest < end * scale for scale in (1, 10**6))
    return in_range and all(map(dates.is_date, cells.texts.filter(cells.numbers > 0).unique()))


def category_column(heading: Heading, cells: ColumnCells, notices: list[Notice]) -> Column:
    n_distinct = len(cells.spellings)
    if n_distinct <= MAX_SPELLINGS_COMPARED:
        n_distinct = len(cells.values)
    missing = len(cells) - cells.counts.present
    if heading.declared == "tags":
        return Column(name=heading.name, type="tags", n_missing=missing, n_distinct=n_distinct)
    is_id = ids.is_text_id(heading.given_name, n_distinct, len(cells))
    is_free = is_id or n_distinct > max(MAX_CATEGORIES_IF_RARE, cells.counts.present / 2)
    kind: ColumnType = "text" if is_free and heading.declared != "categorical" else "categorical"
    if kind == "categorical" and n_distinct < len(cells.spellings):
        notices += column_notices.merged_spellings(heading.name, cells)
    return Column(
        name=heading.name,
        type=kind,
        n_missing=missing,
        n_distinct=n_distinct,
        is_id=is_id,
        is_prose=heading.declared != "categorical"
        and prose.is_prose(heading.name, cells, n_distinct),
    )
