"""Finds a table's columns by name, and converts them to the types that a model needs."""

from collections.abc import Mapping

import numpy as np

from maxmargin.data.matrices import Floats
from maxmargin.data.tables import Column, DateOrder, Dates, Table, match_key
from maxmargin.errors import InvalidInputError, Notice, listed, nearest, quoted
from maxmargin_service.tables import dates
from maxmargin_service.tables.contents import TableContents
from maxmargin_service.tables.schemas import ColumnType


class ColumnFinder:
    def __init__(self, table: TableContents, where: str = "the table") -> None:
        self._names = [column.name for column in table.columns]
        self._places = {match_key(name): at for at, name in enumerate(self._names)}
        self._where = where

    def __contains__(self, name: str) -> bool:
        return match_key(name) in self._places

    def __call__(self, name: str, role: str) -> int:
        if (at := self._places.get(match_key(name))) is not None:
            return at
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
) -> Table:
    """`date_orders` are a model's, for dates that do not show their own."""
    columns: dict[str, Column] = {}
    for name, kind in features.items():
        at = find(name, "The model")
        if kind == "numeric":
            columns[name] = numbers_of(table, at, notices)
        elif kind == "date":
            columns[name] = dates_of(table, at, (date_orders or {}).get(name), notices)
        else:
            columns[name] = table.categories(at)
    return Table(columns)


def numbers_of(table: TableContents, at: int, notices: list[Notice]) -> Floats:
    numbers = table.numbers(at)
    if table.columns[at].type != "numeric":
        _check_odd_cells(table, at, numbers, "numbers", notices)
    return numbers


def dates_of(
    table: TableContents, at: int, usual: DateOrder | None, notices: list[Notice]
) -> Dates:
    cells, column = table.cells[at], table.columns[at]
    order, doubt = dates.choose_order(cells)
    if column.date_order not in (None, order):  # the upload named it
        order = column.date_order
    elif usual is not None:
        order, doubt = dates.choose_order(cells, usual)
    if order is None and doubt is not None:
        raise InvalidInputError(dates.ambiguity(column.name, doubt), code="ambiguous_date")
    days = dates.parse_dates(cells, order)
    _check_odd_cells(table, at, days, "dates", notices)
    return Dates(days, order)


def _check_odd_cells(
    table: TableContents, at: int, values: Floats, what: str, notices: list[Notice]
) -> None:
    cells, name = table.cells[at], quoted(table.columns[at].name)
    if not len(odd := np.flatnonzero(np.isnan(values) & cells.is_not_null().to_numpy())):
        return
    example = f"such as {quoted(cells[int(odd[0])])} in row {odd[0]}"
    if len(odd) < cells.count():
        detail = f"Column {name} has {len(odd)} cell(s) that are not {what}, {example}."
        notices.append(Notice(code="odd_cell", detail=f"{detail} They count as missing."))
    elif what == "dates":
        detail = f'Column {name} must have dates like "2024-12-31", but has others, {example}.'
        raise InvalidInputError(detail, code="not_a_date")
    else:
        detail = f"Column {name} must be numeric, but has only text, {example}."
        raise InvalidInputError(detail, code="not_numeric")
