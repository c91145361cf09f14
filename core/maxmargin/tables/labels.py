"""A target's values. They keep their JSON type, and whole numbers from a file are integers."""

import re
from typing import Any, NamedTuple

import numpy as np

from maxmargin.data import label_sets
from maxmargin.data.matrices import Floats, Indices
from maxmargin.data.tables import Categorical
from maxmargin.data.targets import Labels
from maxmargin.errors import InvalidInputError, Notice, quoted
from maxmargin.tables import column_notices
from maxmargin.tables.contents import TableContents

MAX_LABEL_LENGTH = 200
MAX_CLASSES_GUESSED = 50  # more whole numbers than this look like a quantity
FLAGS = {"0": 0, "no": 0, "false": 0, "1": 1, "yes": 1, "true": 1}
JSON_KINDS = {bool: "true or false", int: "a number", float: "a number", str: "text"}


class Target(NamedTuple):
    rows: Indices  # those that have a label
    labels: Labels


def from_given(y: list[Any] | Labels, n_rows: int) -> Target:
    """`y` comes beside the rows, as JSON values or as an array of numbers."""
    if len(y) != n_rows:
        raise _invalid(f"x has {n_rows} rows, but y has {len(y)} labels.")
    return from_json(y) if isinstance(y, list) else from_array(y)


def from_json(values: list[Any]) -> Target:
    rows = [row for row, value in enumerate(values) if value is not None]
    if rows and isinstance(values[rows[0]], list):
        return _from_json_lists(values, rows)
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


def _from_json_lists(values: list[Any], rows: list[int]) -> Target:
    kinds: set[str | None] = set()
    for row in rows:
        given = values[row] if isinstance(values[row], list) else [None]
        kinds.update(JSON_KINDS.get(type(label)) for label in given)
        if (
            None in kinds
            or len(kinds) > 1
            or any(
                len(str(x)) > MAX_LABEL_LENGTH or (isinstance(x, int) and abs(x) >= 2**63)
                for x in given
            )
        ):
            raise _invalid(
                f"y[{row}] is {quoted(values[row])}, but must be a list of short labels, which are "
                "all text or all numbers."
            )
    return Target(np.array(rows), label_sets.from_lists(values[row] for row in rows))


def from_flag_columns(table: TableContents, places: list[int], names: list[str]) -> Target:
    """Each column says which rows have the label of its name. A row with a gap has no target."""
    flags = np.empty((table.shape[0], len(places)))
    for number in np.argsort(places).tolist():
        column = table.column(places[number]).categories()
        flags[:, number] = np.array(
            [*(flag_of(value, names[number]) for value in column.categories), np.nan]
        )[column.codes]
    return from_flags(flags, names)


def from_flags(flags: Floats, names: list[str]) -> Target:
    rows = np.flatnonzero(~np.isnan(flags).any(axis=1))
    return Target(rows, label_sets.from_indicator(flags[rows] == 1, names))


def flag_of(value: Any, name: str) -> float:
    if value is None:
        return np.nan
    if (flag := FLAGS.get(re.sub(r"[.,]0*$", "", str(value).strip().lower()))) is None:
        raise _invalid(
            f"Column {quoted(name)} has {quoted(value)}. In a list of targets each column is one "
            "label, and must be 0 or 1, yes or no, or true or false."
        )
    return flag


def from_array(y: Labels) -> Target:
    if label_sets.has_label_sets(y):
        return Target(np.arange(len(y)), label_sets.as_label_sets(y, len(y)))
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
