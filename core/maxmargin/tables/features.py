"""Finds a table's columns by name, and converts them to the types that a model needs."""

from collections.abc import Mapping, Sequence

import numpy as np

from maxmargin.data.matrices import Floats
from maxmargin.data.notation import DURATION, FLAG, ColumnNotation, TableNotation
from maxmargin.data.tables import (
    Categorical,
    Column,
    DateOrder,
    Dates,
    NameIndex,
    Table,
    Tags,
    Times,
    match_key,
)
from maxmargin.errors import InvalidInputError, Notice, listed, nearest, quoted
from maxmargin.preprocessing.columns.text import Texts
from maxmargin.preprocessing.columns.time import read_time
from maxmargin.preprocessing.date_text import epoch_days
from maxmargin.preprocessing.later_numbers import as_percentages, as_shares
from maxmargin.preprocessing.number_text import parse_each
from maxmargin.preprocessing.text import TextOptions
from maxmargin.tables import column_notices, dates, kinds
from maxmargin.tables.column_cells import ColumnCells
from maxmargin.tables.contents import TableContents
from maxmargin.tables.schemas import ColumnType

QUANTITIES = ("numeric", "duration")
MAX_SHARE = 10  # a column of smaller fractions may be a workbook's percentages
EXPECTED = {
    "date": ("not_a_date", 'dates like "2024-12-31"'),
    "time": ("not_a_date", 'times of day like "17:30"'),
    "duration": ("not_numeric", 'durations like "0:42:10"'),
}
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
    targets: Sequence[int] | None = None,
) -> Table:
    """`date_orders` are a model's, for dates that do not show their own.

    Training gives `text` and `targets`. The result then has the notation of features and targets.
    """
    places = {name: find(name, "The model") for name in features}
    _check_distinct(places, table)
    columns: dict[str, Column] = {}
    notations: dict[str, ColumnNotation] = {}
    found: list[Notice] = []
    for name in sorted(features, key=places.__getitem__):
        at, kind = places[name], features[name]
        cells = _quantities(table, at, kind) if kind in QUANTITIES else table.column(at)
        if kind in QUANTITIES:
            columns[name] = _numbers(table, at, cells, found)
        elif kind == "date":
            columns[name] = dates_of(table, at, (date_orders or {}).get(name), found)
        elif kind == "time":
            columns[name] = Times(parse_each(cells.texts, read_time))
            _check_odd_cells(table, at, kind, cells, columns[name].days, found)
        elif kind == "text":
            columns[name] = Texts.from_cells(cells.texts.to_list(), (text or {}).get(name))
        elif kind == "tags":
            columns[name] = Tags(**vars(cells.categories()))
        else:
            columns[name] = categories_of(table, at, found)
        if targets is not None:
            notations[name] = _notation(cells, columns[name])
    for at in targets or ():
        if table.columns[at].type in QUANTITIES:
            _check_decimal(table, at)
            notations[table.columns[at].name] = _notation(cells := table.column(at), cells.numbers)
    notices += column_notices.capped([notice for notice in found if notice not in notices])
    unusual = {name: it for name, it in notations.items() if it != ColumnNotation()}
    notation = TableNotation(table.mark.mark, table.mark.is_known, unusual)
    ordered = {name: columns[name] for name in features}
    return Table(ordered, table.rules.missing, None if targets is None else notation, table.lines)


def _notation(cells: ColumnCells, column: Column) -> ColumnNotation:
    if not isinstance(column, np.ndarray):
        return ColumnNotation(_strays(cells, column.days) if isinstance(column, Dates) else ())
    unit, size, largest = cells.group.unit, None, np.fmax.reduce(abs(column), initial=0)
    if unit == "%" or (unit is None and largest < MAX_SHARE and (column % 1 > 0).any()):
        size = float(f"{largest:.1g}")  # which does not give a training value away
    elif unit is None and largest == 1 and not (column < 0).any():
        unit = FLAG
    return ColumnNotation(_strays(cells, column), unit, size)


def _strays(cells: ColumnCells, values: Floats) -> tuple[str, ...]:
    if not (odd := np.isnan(values) & cells.present).any():
        return ()
    return tuple(map(match_key, cells.texts.filter(odd).unique().sort()[:MAX_STRAY_CELLS]))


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
    return _numbers(table, at, _quantities(table, at, "numeric"), notices)


def _quantities(table: TableContents, at: int, kind: ColumnType) -> ColumnCells:
    """A request may call a column numeric whose unit the upload did not settle."""
    cells = table.column(at)
    if kind == "duration":
        return cells.read_as(DURATION)
    is_settled = table.trained or table.columns[at].type in QUANTITIES
    return cells if is_settled else cells.read_as(kinds.usual_unit("", cells))


def _numbers(table: TableContents, at: int, cells: ColumnCells, notices: list[Notice]) -> Floats:
    name, numbers, trained = table.columns[at].name, cells.numbers.copy(), table.trained_as(at)
    _check_decimal(table, at)
    notices += column_notices.infinite_cells(name, cells)
    if cells.counts.finite + cells.counts.infinite < cells.counts.present:
        kind: ColumnType = "duration" if cells.group.unit == DURATION else "numeric"
        _check_odd_cells(table, at, kind, cells, numbers, notices)
    if trained.size is None:
        return numbers
    if any(form.unit == "%" for form, _, _ in cells.forms):
        has_percent = cells.stored.str.contains("%", literal=True).fill_null(False).to_numpy()
        return as_shares(name, numbers, has_percent, trained, notices)
    return as_percentages(name, numbers, trained, notices, is_workbook=table.is_workbook)


def _check_decimal(table: TableContents, at: int) -> None:
    if table.mark.doubt and table.is_mark_open(at) and not table.model_decimal(at):
        raise InvalidInputError.of(table.mark.doubt)


def dates_of(
    table: TableContents, at: int, usual: DateOrder | None, notices: list[Notice]
) -> Dates:
    cells, column = table.column(at), table.columns[at]
    order, doubt, _ = dates.choose_order(cells.texts)
    if column.date_order not in (None, order):  # the upload named it
        order = column.date_order
    elif usual is not None:
        order, doubt, _ = dates.choose_order(cells.texts, usual)
    if order is None and doubt is not None:
        raise InvalidInputError.of(dates.ambiguity(column.name, doubt))
    days = dates.parse_dates(cells.texts, order)
    days[np.isnan(days)] = epoch_days(cells.numbers[np.isnan(days)])
    _check_odd_cells(table, at, "date", cells, days, notices)
    return Dates(days, order)


def _check_odd_cells(
    table: TableContents,
    at: int,
    kind: ColumnType,
    cells: ColumnCells,
    values: Floats,
    notices: list[Notice],
) -> None:
    if not (odd := cells.odd(values)).any():
        return
    # A short later file may have only the words that training counted as missing.
    name, known = table.columns[at].name, set(table.trained_as(at).strays)
    if odd.sum() < cells.counts.present or known.issuperset(map(match_key, cells.spellings)):
        notice = column_notices.stray_cells(name, kind, cells, odd)
        notices.append(Notice(code="odd_cell", detail=notice["cause"]) if table.trained else notice)
        return
    unit = cells.group.unit
    numbers = "numbers" + f" in {quoted(unit)}" * (unit is not None and unit == unit.lower())
    code, expected = EXPECTED.get(kind, ("not_numeric", numbers))
    raise InvalidInputError(
        f"Column {quoted(name)} must have {expected}, but has only other cells: "
        f"{column_notices.named_cells(cells, odd)}.",
        code=code,
    )
