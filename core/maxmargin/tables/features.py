"""Finds a table's columns by name, and converts them to the types that a model needs."""

from collections.abc import Mapping

import numpy as np

from maxmargin.data.matrices import Floats
from maxmargin.data.tables import Categorical, Column, DateOrder, Dates, NameIndex, Table, match_key
from maxmargin.errors import InvalidInputError, Notice, listed, nearest, quoted
from maxmargin.preprocessing.columns.text import Texts
from maxmargin.preprocessing.text import TextOptions
from maxmargin.tables import column_notices, dates
from maxmargin.tables.column_cells import ColumnCells
from maxmargin.tables.contents import TableContents
from maxmargin.tables.schemas import ColumnType

MAX_STRAY_CELLS = 1000  # distinct ones that a model remembers of a column


class ColumnFinder:
    def __init__(self, table: TableContents, where: str = "the table") -> None:
        self._names = [column.name for column in table.columns]
        self._places = {name: at for at, name in enumerate(self._names)}
        self._index = NameIndex(self._names)
        self._where = where

    def __contains__(self, name: str) -> bool:
        return self._index.find(name) is not None

    def __call__(self, name: str, role: str) -> int:
        if (found := self._index.find(name)) is not None:
            return self._places[found]
        near = nearest(name, self._names)
        hint = f"Did you mean {quoted(near)}?" if near else f"It has {listed(self._names, 30)}."
        raise InvalidInputError(
            f"{role} names {quoted(name)}, which is not a column of {self._where}. {hint}",
            code="unknown_column",
        )


def feature_table(
    table: TableContents,
    features: dict[str, ColumnType],
    find: ColumnFinder,
    notices: list[Notice],
    date_orders: Mapping[str, DateOrder | None] | None = None,
    text: Mapping[str, TextOptions] | None = None,
    stray_cells: dict[str, list[str]] | None = None,
) -> Table:
    """`date_orders` are a model's, for dates that do not show their own.

    Training gives `text`, and collects in `stray_cells` the words that it counts as missing.
    """
    places = {name: find(name, "The model") for name in features}
    _check_distinct(places, table)
    columns: dict[str, Column] = {}
    found: list[Notice] = []
    for name in sorted(features, key=places.__getitem__):
        if features[name] == "numeric":
            columns[name] = numbers_of(table, places[name], found)
        elif features[name] == "date":
            columns[name] = dates_of(table, places[name], (date_orders or {}).get(name), found)
        elif features[name] == "text":
            cells = table.column(places[name]).texts.to_list()
            columns[name] = Texts.from_cells(cells, (text or {}).get(name))
        else:
            columns[name] = categories_of(table, places[name], found)
        if stray_cells is not None and (
            words := _strays(table.column(places[name]), columns[name])
        ):
            stray_cells[name] = words
    notices += column_notices.capped(found)
    return Table({name: columns[name] for name in features}, missing=table.rules.missing)


def _strays(cells: ColumnCells, column: Column) -> list[str]:
    values = column.days if isinstance(column, Dates) else column
    if not isinstance(values, np.ndarray) or not (odd := np.isnan(values) & cells.present).any():
        return []
    return list(map(match_key, cells.texts.filter(odd).unique().sort()[:MAX_STRAY_CELLS]))


def _check_distinct(places: dict[str, int], table: TableContents) -> None:
    """A model may have both T and t, which one column must not fill."""
    first: dict[int, str] = {}
    for name, at in places.items():
        if (other := first.setdefault(at, name)) != name:
            raise InvalidInputError(
                f"The model has the columns {quoted(other)} and {quoted(name)}, but this data set "
                f"has only {quoted(table.columns[at].name)}.",
                code="unknown_column",
            )


def categories_of(table: TableContents, at: int, notices: list[Notice]) -> Categorical:
    found = (cells := table.column(at)).categories()
    if len(found.categories) < len(cells.spellings):
        notices += column_notices.merged_spellings(table.columns[at].name, cells)
    return found


def numbers_of(table: TableContents, at: int, notices: list[Notice]) -> Floats:
    cells, name = table.column(at), table.columns[at].name
    if cells.counts.finite + cells.counts.infinite == cells.counts.present:
        notices += column_notices.infinite_cells(name, cells)
    else:
        _check_odd_cells(name, cells, cells.numbers, "numbers", notices)
    return cells.numbers.copy()


def dates_of(
    table: TableContents, at: int, usual: DateOrder | None, notices: list[Notice]
) -> Dates:
    cells, column = table.column(at).texts, table.columns[at]
    order, doubt = dates.choose_order(cells)
    if column.date_order not in (None, order):  # the upload named it
        order = column.date_order
    elif usual is not None:
        order, doubt = dates.choose_order(cells, usual)
    if order is None and doubt is not None:
        raise InvalidInputError.of(dates.ambiguity(column.name, doubt))
    days = dates.parse_dates(cells, order)
    _check_odd_cells(column.name, table.column(at), days, "dates", notices)
    return Dates(days, order)


def _check_odd_cells(
    name: str, cells: ColumnCells, values: Floats, what: str, notices: list[Notice]
) -> None:
    if not len(odd := np.flatnonzero(np.isnan(values) & cells.present)):
        return
    name, example = quoted(name), f"such as {quoted(cells.texts[int(odd[0])])} in row {odd[0]}"
    if len(odd) < cells.counts.present:
        detail = f"Column {name} has {len(odd)} cell(s) that are not {what}, {example}."
        notices.append(Notice(code="odd_cell", detail=f"{detail} They count as missing."))
    elif what == "dates":
        detail = f'Column {name} must have dates like "2024-12-31", but has others, {example}.'
        raise InvalidInputError(detail, code="not_a_date")
    else:
        detail = f"Column {name} must be numeric, but has only text, {example}."
        raise InvalidInputError(detail, code="not_numeric")
