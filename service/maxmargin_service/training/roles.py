"""Which columns of a table are the target, the weight and the features, and of what types."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from maxmargin.errors import InvalidInputError, Notice, listed, nearest, quoted
from maxmargin.matrices import Floats
from maxmargin.table import Column, DateOrder, Dates, Table, match_key
from maxmargin_service.datasets import dates
from maxmargin_service.datasets.columns import odd_cell_notice
from maxmargin_service.datasets.contents import TableContents
from maxmargin_service.datasets.schemas import ColumnType
from maxmargin_service.training.schemas import TrainRequest

NO_VALUES = ("empty_column", "with no values")
NO_SIGNAL = ("column_left_out", "as ids or free text")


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


@dataclass(frozen=True)
class Roles:
    target: int | None
    weight: int | None
    group: int | None
    features: dict[str, ColumnType]
    types: dict[int, ColumnType]  # those that the request set


def assign_roles(table: TableContents, request: TrainRequest, notices: list[Notice]) -> Roles:
    find = ColumnFinder(table)
    target = None if request.target is None else find(request.target, "target")
    weight = find(request.weight, "weight") if isinstance(request.weight, str) else None
    group = None if request.group is None else find(request.group, "validation.group")
    types = {find(name, "types"): kind for name, kind in (request.types or {}).items()}
    ignored = {find(name, "ignore") for name in request.ignore or ()}
    if target is not None and (target == weight or target in ignored):
        raise _conflict(f"The target {quoted(request.target)} cannot also be a weight or ignored.")
    if request.features is not None:
        chosen = [find(name, "features") for name in request.features]
        taken = {target, *ignored}
        for at in chosen:
            if at in taken or types.get(at) == "text":
                raise _conflict(
                    f"features names {quoted(table.columns[at].name)}, which is also the target, "
                    "ignored, typed as text or named twice."
                )
            taken.add(at)
    else:
        free = [
            at for at in range(len(table.columns)) if at not in {target, weight, group} | ignored
        ]
        chosen = [at for at in _useful(table, free, types, notices) if types.get(at) != "text"]
    if not chosen:
        raise InvalidInputError(
            "No column is left to learn from, once the target, ids, free text and empty columns "
            "are set aside. Name some in features, or check how the data set was read.",
            code="no_features",
        )
    features: dict[str, ColumnType] = {}
    for at in chosen:
        kind = types.get(at, table.columns[at].type)
        features[table.columns[at].name] = "categorical" if kind == "text" else kind
    return Roles(target, weight, group, features, types)


def _useful(
    table: TableContents, places: list[int], types: dict[int, ColumnType], notices: list[Notice]
) -> list[int]:
    useful = []
    left_out: dict[tuple[str, str], list[str]] = {}
    for at in places:
        column = table.columns[at]
        if at not in types and column.first_odd_row is not None:
            notices.append(odd_cell_notice(column, table.cells[at]))
        if at in types or (column.n_distinct and column.type != "text" and not column.is_id):
            useful.append(at)
        else:
            left_out.setdefault(NO_SIGNAL if column.n_distinct else NO_VALUES, []).append(
                column.name
            )
    for (code, reason), names in left_out.items():
        detail = f"Left out {listed(names, 30)}, {reason}. To use one, give its type in types."
        notices.append(Notice(code=code, detail=detail))
    return useful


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


def _conflict(detail: str) -> InvalidInputError:
    return InvalidInputError(detail, code="conflicting_columns")
