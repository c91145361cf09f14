"""Reads a table's target, and settles the task that it sets."""

from collections.abc import Callable
from typing import Any

from maxmargin.errors import InvalidInputError, Notice, advised, listed, quoted
from maxmargin.estimators.base import Task
from maxmargin.tables import column_notices, labels
from maxmargin.tables.building import column_values
from maxmargin.tables.contents import TableContents
from maxmargin.tables.features import numbers_of
from maxmargin.tables.labels import Target
from maxmargin.tables.schemas import ColumnType
from maxmargin.training.task import MAX_CODES

MAX_TYPOS = 2  # cells of a numeric target that have digits but are no numbers


def from_column(
    table: TableContents,
    at: int,
    rows: list[Any] | None,  # as JSON, whose labels keep their types
    given: ColumnType | None,
    task: Task | None,
    guess: Callable[[Target], Task],
    notices: list[Notice],
) -> tuple[Target, Task]:
    column = table.columns[at]
    if given is None and _has_unread_values(table, at):
        _refuse_or_warn(table, at, task, notices)
        given = "categorical"
    if given == "categorical":
        task = task or "classification"
    elif column.unit is not None and column.n_distinct > 2:
        task = task or "regression"
    if given in ("numeric", "duration") or task == "regression":
        found = labels.from_array(numbers_of(table, at, notices))
        return found, task or guess(found)
    if (given or column.type) == "tags":
        if given is None:
            cause = f"Each cell of {quoted(column.name)} was taken as a list of labels."
            remedy = 'If a whole cell is one class, set its type to "categorical" in types.'
            notices.append(_retyping("several_labels", cause, remedy, column.name, "categorical"))
        return labels.from_tags(table.column(at).categories()), task or "classification"
    if rows is not None and column.first_odd_row is not None:  # "1.5" in quotes is still a quantity
        task = task or guess(labels.from_array(table.column(at).numbers))
    is_numeric = column.type == "numeric"
    task = task or (guess(labels.from_column(table, at)) if is_numeric else "classification")
    if task == "regression":
        return labels.from_array(numbers_of(table, at, notices)), task
    if rows is None:
        found = _classes(table, at, given is not None, notices)
    else:
        found = labels.from_json(column_values(rows, column.name))
    if given is None and not table.rules.case_sensitive:
        found = _with_one_yes_and_no(found, column.name, notices)
    return found, task


def _classes(table: TableContents, at: int, as_written: bool, notices: list[Notice]) -> Target:
    """JSON and Parquet tell "1" from 1."""
    column, cells = table.columns[at], table.column(at)
    is_number = labels.are_numbers(table, at) and column.label_type != "text"
    has_strays = column.first_odd_row is not None
    would_merge = is_number and cells.summary.n_distinct < len(cells.values) and not has_strays
    found = labels.from_column(
        table, at, as_text=not is_number or (as_written and (would_merge or has_strays))
    )
    if column.label_type == "boolean":
        return Target(found.rows, found.labels == "true")
    if found.labels.dtype.kind == "U":
        notices += column_notices.merged_spellings(column.name, cells)
    else:
        numbers_of(table, at, notices)  # for its warnings
        notices += column_notices.merged_numbers(column.name, cells) if would_merge else []
    return found


def _with_one_yes_and_no(found: Target, name: str, notices: list[Notice]) -> Target:
    if found.labels.dtype.kind != "U" or not (usual := labels.usual_spellings(found.labels)):
        return found
    merged = listed(dict.fromkeys(usual.values()))
    cause = f"In column {quoted(name)}, {listed(usual)} count as {merged}."
    remedy = 'If they are classes of their own, set its type to "categorical" in types.'
    notices.append(_retyping("merged_spellings", cause, remedy, name, "categorical"))
    return labels.renamed(found, lambda label: usual.get(label, label))


def from_flag_columns(
    table: TableContents, places: list[int], types: dict[int, ColumnType], notices: list[Notice]
) -> Target:
    """Columns of which each row has exactly one are classes, so a later row gets exactly one."""
    names = [table.columns[at].name for at in places]
    found = labels.from_flag_columns(table, places, names)
    is_one_hot = len(places) > 1 and len(found.rows) and all(len(row) == 1 for row in found.labels)
    if not is_one_hot or "tags" in map(types.get, places):
        return found
    cause = f"Every row has exactly one of {listed(names)}, so they were taken as classes."
    remedy = 'If a row may have none or several, set one column\'s type to "tags" in types.'
    notices.append(_retyping("one_label", cause, remedy, names[0], "tags"))
    return labels.single(found)


def _retyping(code: str, cause: str, remedy: str, name: str, kind: ColumnType) -> Notice:
    return advised(code, cause, remedy, columns=[name], suggested=[kind])


def _has_unread_values(table: TableContents, at: int) -> bool:
    """Cells such as ">100" or "loss of 5" are no strays: leaving them out would bias the model."""
    column, cells = table.columns[at], table.column(at)
    if column.first_odd_row is None or column.type in ("date", "time"):
        return False
    if column.type in ("categorical", "text"):
        return cells.counts.finite < cells.counts.present  # else JSON has numbers in quotes
    with_digits = cells.texts.filter(cells.odd(cells.numbers)).str.contains(r"\d")
    return bool(with_digits.sum() > MAX_TYPOS)


def _refuse_or_warn(
    table: TableContents, at: int, task: Task | None, notices: list[Notice]
) -> None:
    column, row = table.columns[at], table.columns[at].first_odd_row or 0
    cause = (
        f"The target {quoted(column.name)} has several cells that are unlike its others, such as "
        f"{quoted(table.column(at).texts[row])} in {table.place(row)}."
    )
    if task == "regression" or column.n_distinct > MAX_CODES:
        remedy = "Write them as numbers: without those rows a model would know only the others."
        raise InvalidInputError(f"{cause} {remedy}", code="not_numeric")
    detail = f"{cause} So each value is a class. For a quantity, write them as numbers."
    notices.append(Notice(code="odd_cell", detail=detail))


def marker_hint(table: TableContents, at: int) -> str:
    if table.columns[at].type == "numeric" or not table.columns[at].n_missing:
        return ""
    if not (markers := list(filter(None, table.column(at).markers))):
        return ""
    return (
        f" In column {quoted(table.columns[at].name)}, {listed(markers)} counts as missing. If it "
        "is a class, upload the file with other markers in ?missing=."
    )
