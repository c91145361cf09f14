"""A target's values. They keep their JSON type, and whole numbers from a file are integers."""

from typing import Any, NamedTuple

import numpy as np

from maxmargin.data.matrices import Indices
from maxmargin.data.tables import Categorical
from maxmargin.data.targets import Labels
from maxmargin.errors import InvalidInputError, Notice, quoted
from maxmargin_service.tables import column_notices
from maxmargin_service.tables.contents import TableContents

MAX_LABEL_LENGTH = 200
MAX_CLASSES_GUESSED = 50  # more whole numbers than this look like a quantity
JSON_KINDS = {bool: "true or false", int: "a number", float: "a number", str: "text"}


class Target(NamedTuple):
    rows: Indices  # those that have a label
    labels: Labels


def from_json(values: list[Any], n_rows: int) -> Target:
    if len(values) != n_rows:
        raise _invalid(f"x has {n_rows} rows, but y has {len(values)} labels.")
    rows = [row for row, value in enumerate(values) if value is not None]
    kind = JSON_KINDS.get(type(values[rows[0]])) if rows else None
    for row in rows:
        value = values[row]
        if kind is None or JSON_KINDS.get(type(value)) != kind:
            expected = f"{kind}, as the first one is" if kind else "a number, text, true or false"
            raise _invalid(f"The label y[{row}] is {quoted(value)}, but must be {expected}.")
        if isinstance(value, int) and value >= 2**63:
            raise _invalid(f"The label y[{row}] is too large. Send it as text.")
    present = [values[row] for row in rows]
    return Target(
        np.array(rows, dtype=np.intp), _texts(present) if kind == "text" else np.array(present)
    )


def from_array(y: Labels) -> Target:
    if y.dtype.kind != "f":
        return Target(np.arange(len(y)), y)
    rows = np.flatnonzero(~np.isnan(y))
    numbers = y[rows].astype(np.float64)
    whole = not (numbers % 1).any() and (np.abs(numbers) < 2**53).all()
    return Target(rows, numbers.astype(np.int64) if whole else numbers)


def from_column(table: TableContents, at: int, *, as_text: bool = False) -> Target:
    if table.columns[at].type == "numeric" and not as_text:
        numbers = table.column(at).numbers
        if not (np.abs(numbers) >= 2**53).any():  # else float64 would merge distinct codes
            return from_array(numbers)
    return _from_categories(table.column(at).categories())


def from_typed_column(
    table: TableContents, at: int, notices: list[Notice], *, are_classes: bool, as_written: bool
) -> Target:
    """JSON and Parquet tell "1" from 1. But a quantity in quotes is still a quantity."""
    column, cells = table.columns[at], table.column(at)
    found = from_column(table, at)
    if column.label_type == "boolean":
        return Target(found.rows, found.labels == "true")
    if found.labels.dtype.kind != "U" and (are_classes or not is_quantity(found.labels)):
        would_merge = column.n_distinct < len(cells.values)
        if column.label_type == "text" or (as_written and would_merge):
            found = from_column(table, at, as_text=True)
        elif would_merge:
            notices += column_notices.merged_numbers(column.name, cells)
    if found.labels.dtype.kind == "U":
        notices += column_notices.merged_spellings(column.name, cells)
    else:
        notices += column_notices.infinite_cells(column.name, cells)
    return found


def is_quantity(labels: Labels) -> bool:
    if labels.dtype.kind not in "iuf":
        return False
    distinct = np.unique(labels)
    return len(distinct) > MAX_CLASSES_GUESSED or bool((distinct % 1).any())


def _from_categories(column: Categorical) -> Target:
    rows = np.flatnonzero(column.codes >= 0)
    return Target(rows, _texts(column.categories)[column.codes[rows]])


def _texts(labels: list[str]) -> Labels:
    if len(longest := max(labels, key=len, default="")) > MAX_LABEL_LENGTH:
        raise _invalid(f"The label {quoted(longest)} is longer than {MAX_LABEL_LENGTH} characters.")
    return np.array(labels, dtype=str)


def _invalid(detail: str) -> InvalidInputError:
    return InvalidInputError(detail, code="invalid_label")
