"""Builds a typed table, from a file's cells or from the JSON objects of a request."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from maxmargin.data.cell_values import EXACT_POINT
from maxmargin.data.tables import NameIndex
from maxmargin.errors import InvalidInputError, Notice, advised, listed, quoted
from maxmargin.runtime.limits import Limits
from maxmargin.tables.cell_rules import CellRules
from maxmargin.tables.column_notices import capped
from maxmargin.tables.columns import Heading, category_column, infer_column, numeric_column
from maxmargin.tables.contents import TableContents
from maxmargin.tables.numbers import DecimalMark
from maxmargin.tables.typed_cells import cells_of, record_columns, with_decimal


def infer_table(
    headings: Sequence[Heading], untyped: TableContents, notices: list[Notice]
) -> TableContents:
    """Settles each column's type, by the same rules for every format."""
    table = replace(untyped, columns=[])
    found: list[Notice] = []
    for heading, column in zip(headings, table.each_column(), strict=True):
        table.columns.append(infer_column(heading, column, found))
    notices += capped(found)
    return table


def distinct_names(given: Sequence[str], rules: CellRules, notices: list[Notice]) -> list[str]:
    """A repeated name gets the first number that is free: flag, flag_2, flag_3."""
    names = [name.replace(EXACT_POINT, ".") for name in given]
    names = [
        (name if rules.case_sensitive else name.strip()) if name.strip() else f"column_{at + 1}"
        for at, name in enumerate(names)
    ]
    "".join(names).encode()  # raises on half a surrogate pair, which only JSON can spell
    taken = set(names)
    last_number: dict[str, int] = {}
    renamed = {}
    for at, name in enumerate(names):
        if (number := last_number.get(name)) is not None:
            while (numbered := f"{name}_{(number := number + 1)}") in taken:
                pass
            taken.add(numbered)
            names[at], renamed[numbered] = numbered, name
        last_number[name] = number or 1
    if renamed:
        cause = (
            f"Several columns are named {listed(dict.fromkeys(renamed.values()))}, so the later "
            f"ones became {listed(renamed)}."
        )
        remedy = "If the first line is a row, add ?header=false."
        notices.append(advised("repeated_names", cause, remedy, suggested=["false"]))
    return names


def read_by(table: TableContents, rules: CellRules, notices: list[Notice]) -> TableContents:
    """Returns the table as if its upload had also named these rules."""
    if (rules := rules.combined_with(table.rules)) == table.rules:
        return table
    if rules.missing == table.rules.missing:
        return replace(table, rules=rules)
    if table.version == 1 and (gaps := [c.name for c in table.columns if c.n_missing]):
        detail = (
            f"In {listed(gaps)}, cells such as NA stay missing, since an earlier release stored "
            "this data set without them. If they are values, upload the file again."
        )
        notices.append(Notice(code="merged_markers", detail=detail))
    headings = [
        Heading(
            column.name,
            is_index=column.is_id,
            declared=column.type
            if column.is_declared_text or column.type in ("duration", "tags")
            else None,
            date_order=column.date_order,
        )
        for column in table.columns
    ]
    again = infer_table(headings, replace(table, rules=rules), [])
    for column, before in zip(again.columns, table.columns, strict=True):
        column.label_type = before.label_type
    return again


def column_values(x: list[dict[str, Any]], name: str) -> list[Any]:
    """Returns a column of object rows, as it was sent."""
    return [row[name] if name in row else row.get(NameIndex(row).find(name) or name) for row in x]


def table_of_objects(
    x: list[Any], rules: CellRules, limits: Limits, notices: list[Notice]
) -> TableContents:
    """JSON says what is a number, so "01234" stays text."""
    for number, row in enumerate(x):
        if not isinstance(row, dict):
            raise invalid_row(f"x[{number}] is {quoted(row)}, but must be an object, as x[0] is.")
        for name, value in row.items():
            if isinstance(value, list | dict):
                raise invalid_row(f"x[{number}][{quoted(name)}] must be a number, text or null.")
    if not (by_name := record_columns(x, "x[{}]", rules, limits, notices)):
        raise invalid_row("The objects of x have no keys.")
    stored = with_decimal(cells_of(list(by_name.values())), ".")
    table = TableContents(stored, [], DecimalMark(".", is_known=False), rules)
    found: list[Notice] = []
    for (name, values), cells in zip(by_name.items(), table.each_column(), strict=True):
        heading = Heading(name, is_index=not name)
        texts = (row for row, value in enumerate(values) if isinstance(value, str | bool))
        if (first_text := next((row for row in texts if cells.present[row]), None)) is None:
            column = numeric_column(heading, cells, [])
        elif cells.counts.finite == cells.counts.present and not cells.forms:
            column = category_column(heading, cells, [])
            column.first_odd_row = first_text
        else:
            column = infer_column(heading, cells, found)
        table.columns.append(column)
    notices += capped([notice for notice in found if notice["code"] == "type_guessed"])
    return table


def invalid_row(detail: str) -> InvalidInputError:
    return InvalidInputError(detail, code="invalid_row")
