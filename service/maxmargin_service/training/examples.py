"""The labelled rows to train on, from a table or a matrix."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from maxmargin.data.label_sets import has_label_sets
from maxmargin.data.matrices import Floats
from maxmargin.data.tables import Data, Table
from maxmargin.data.targets import as_row_weights
from maxmargin.errors import InvalidInputError, Notice, listed, quoted
from maxmargin.estimators.base import Task
from maxmargin.model import Origin
from maxmargin.training import Examples
from maxmargin_service.datasets.contents import Contents
from maxmargin_service.errors import InvalidRequestError
from maxmargin_service.settings import Settings
from maxmargin_service.tables import labels
from maxmargin_service.tables.building import column_values, read_by
from maxmargin_service.tables.column_notices import odd_cell
from maxmargin_service.tables.contents import TableContents
from maxmargin_service.tables.features import ColumnFinder, dates_of, feature_table, numbers_of
from maxmargin_service.tables.labels import Target
from maxmargin_service.tables.leaks import likely_leaks
from maxmargin_service.tables.roles import RoleRequest, assign_roles
from maxmargin_service.tables.schemas import ColumnType
from maxmargin_service.training import precomputed
from maxmargin_service.training.schemas import TrainRequest
from maxmargin_service.training.text_fields import text_options

TABLE_FIELDS = (
    "target",
    "features",
    "ignore",
    "types",
    "text",
    "missing",
    "case_sensitive",
)


@dataclass(frozen=True)
class Selection:
    examples: Examples
    origin: Origin
    target_type: ColumnType | None = None  # if the request set it


def select_examples(
    contents: Contents,
    request: TrainRequest,
    task: Task | None,
    settings: Settings,
    notices: list[Notice],
) -> Selection:
    """`task` is None while it is still to be guessed from the target."""
    target = None if request.y is None else labels.from_json(request.y, contents.shape[0])
    if request.y and all(isinstance(given, list) and len(given) == 1 for given in request.y):
        raise InvalidInputError(
            f"y[0] is {quoted(request.y[0])}, and every row has one label. Give them without their "
            "lists, which are for rows that have several.",
            code="invalid_label",
        )
    if isinstance(contents, TableContents):
        return _from_table(
            read_by(contents, request.rules, notices), target, request, task, settings, notices
        )

    by_name = [name for name in TABLE_FIELDS if getattr(request, name) is not None]
    by_name += [name for name in ("group", "time") if getattr(request.validating, name) is not None]
    if by_name := by_name + ["weight"] * isinstance(request.weight, str):
        raise InvalidRequestError(
            f"{by_name[0]} names columns, but this data is a matrix: it has no column names, and "
            "carries its own labels. Leave it out."
        )
    is_precomputed = getattr(request.estimator, "kernel", None) == "precomputed"
    contents = precomputed.for_training(contents, is_precomputed=is_precomputed, notices=notices)
    if target is None and contents.y is not None:
        target = labels.from_array(contents.y)
    examples = labelled(contents.x, target, request.weight, task, notices)
    return Selection(examples, Origin(index_base=contents.index_base))


def _from_table(
    table: TableContents,
    target: Target | None,
    request: TrainRequest,
    task: Task | None,
    settings: Settings,
    notices: list[Notice],
) -> Selection:
    names = [column.name for column in table.columns]
    n_given = (target is not None) + (request.target is not None)
    if n_given == 2 or (n_given == 0 and task != "novelty"):
        raise InvalidInputError(
            f"Name the column to predict in target{', or give y, not both' * bool(request.x)}. "
            f"The columns are {listed(names, 30)}.",
            code="no_target",
        )
    weight = request.weight if isinstance(request.weight, str) else None
    targets = [request.target] if isinstance(request.target, str) else request.target or []
    text = {name: text_options(fields, settings) for name, fields in (request.text or {}).items()}
    named = RoleRequest(
        targets,
        weight,
        request.validating.group,
        request.features,
        request.ignore,
        request.types,
        text,
    )
    roles = assign_roles(table, named, notices)
    target_name: str | list[str] | None = None
    target_type, hint = None, ""
    if isinstance(request.target, list):
        target_name = [names[at] for at in roles.targets]
        target = labels.from_flag_columns(table, roles.targets, target_name)
    elif roles.targets:
        at = roles.targets[0]
        target_name, target_type, hint = names[at], roles.types.get(at), _marker_hint(table, at)
        if target_type == "numeric" or task == "regression":
            target = labels.from_array(numbers_of(table, at, notices))
        elif request.x is not None:
            target = labels.from_json(column_values(request.x, target_name), len(request.x))
        else:
            if target_type is None:
                _check_for_stray_text(table, at, notices)
            as_written = target_type == "categorical"
            are_classes = as_written or task == "classification"
            target = labels.from_typed_column(
                table, at, notices, are_classes=are_classes, as_written=as_written
            )
    data = feature_table(table, roles.features, ColumnFinder(table), notices, text=roles.text)
    weights = request.weight if roles.weight is None else numbers_of(table, roles.weight, [])
    origin = Origin(target_name, tuple(name for name in names if name not in roles.features))
    examples = labelled(data, target, weights, task, notices, hint)
    if task != "novelty" and examples.labels is not None and not has_label_sets(examples.labels):
        guessed = task is None and target_type != "categorical"
        is_quantity = task == "regression" or (guessed and labels.is_quantity(examples.labels))
        notices += likely_leaks(
            cast(Table, examples.data), examples.labels, is_quantity=is_quantity
        )
    if roles.group is not None:
        codes = table.column(roles.group).categories().codes[examples.rows]
        # A row with no group is a group of its own.
        alone = codes.max() + 1 + np.arange(len(codes))
        examples = replace(examples, groups=np.where(codes < 0, alone, codes))
    if (time := request.validating.time) is not None:
        examples = replace(examples, times=_times(table, time)[examples.rows])
    return Selection(examples, origin, target_type)


def _times(table: TableContents, name: str) -> Floats:
    at = ColumnFinder(table)(name, "validation.time")
    if (kind := table.columns[at].type) not in ("date", "numeric"):
        raise InvalidInputError(
            f"validation.time names {quoted(name)}, which is {kind}. It needs dates or numbers.",
            code="not_a_date",
        )
    return dates_of(table, at, None, []).days if kind == "date" else numbers_of(table, at, [])


def _check_for_stray_text(table: TableContents, at: int, notices: list[Notice]) -> None:
    """One stray word must not turn a quantity into thousands of classes."""
    if (column := table.columns[at]).first_odd_row is not None:
        notices.append(notice := odd_cell(column, table.column(at)))
        if column.n_distinct > labels.MAX_CLASSES_GUESSED:
            raise InvalidInputError.of({**notice, "code": "not_numeric"})


def _marker_hint(table: TableContents, at: int) -> str:
    if table.columns[at].type == "numeric" or not table.columns[at].n_missing:
        return ""
    if not (markers := list(filter(None, table.column(at).markers))):
        return ""
    return (
        f" In column {quoted(table.columns[at].name)}, {listed(markers)} counts as missing. If it "
        "is a class, upload the file with other markers in ?missing=."
    )


def labelled(
    data: Data,
    target: Target | None,
    weights: Any,
    task: Task | None,
    notices: list[Notice],
    hint: str = "",
) -> Examples:
    """Examples of the rows that have a target, or of all rows if the task needs none."""
    n_rows = data.shape[0]
    row_weights = as_row_weights(weights, n_rows)
    if task == "novelty" and (
        target is None or len(target.rows) < n_rows or has_label_sets(target.labels)
    ):
        return Examples(data, None, row_weights, np.arange(n_rows))
    if target is None:
        raise InvalidInputError(
            "The data has no labels: give y with x, or name a table's target.", code="no_target"
        )
    if not len(rows := target.rows):
        raise InvalidInputError("No row has a value for the target.", code="no_target")
    if len(rows) < n_rows:
        first = np.setdiff1d(np.arange(n_rows), rows)[0]
        detail = (
            f"Left out {n_rows - len(rows)} of {n_rows} rows, which have no target. The first is "
            f"row {first}.{hint}"
        )
        notices.append(Notice(code="missing_target", detail=detail))
        data = data[rows]
    return Examples(data, target.labels, row_weights[rows], rows)
