"""The labelled rows to train on, from a table or a matrix."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from maxmargin.data.label_sets import has_label_sets
from maxmargin.data.matrices import Floats
from maxmargin.data.tables import Table
from maxmargin.errors import InvalidInputError, InvalidRequestError, Notice, listed, quoted
from maxmargin.estimators.base import Task
from maxmargin.inference.labelled import labelled
from maxmargin.io import precomputed
from maxmargin.io.contents import Source
from maxmargin.io.inline import read_inline
from maxmargin.model import Origin
from maxmargin.runtime.limits import Limits
from maxmargin.tables import labels
from maxmargin.tables.building import column_values, read_by
from maxmargin.tables.column_notices import odd_cell
from maxmargin.tables.contents import TableContents
from maxmargin.tables.features import ColumnFinder, dates_of, feature_table, numbers_of
from maxmargin.tables.labels import Target
from maxmargin.tables.leaks import likely_leaks
from maxmargin.tables.roles import RoleRequest, assign_roles
from maxmargin.tables.schemas import ColumnType
from maxmargin.training.fields import TrainFields
from maxmargin.training.text_fields import text_options
from maxmargin.validation.examples import Examples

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
    source: Source,
    y: Any,
    request: TrainFields,
    task: Task | None,
    limits: Limits,
    notices: list[Notice],
) -> Selection:
    """`task` is None while it is still to be guessed from the target."""
    rows = source if isinstance(source, list) else None
    contents = (
        read_inline(source, request.rules, limits, notices)
        if isinstance(source, list)
        else source.contents
    )
    target = None if y is None else labels.from_given(y, contents.shape[0])
    if y is not None and all(isinstance(given, list) and len(given) == 1 for given in y):
        raise InvalidInputError(
            f"y[0] is {quoted(y[0])}, and every row has one label. Give them without their "
            "lists, which are for rows that have several.",
            code="invalid_label",
        )
    if isinstance(contents, TableContents):
        table = read_by(contents, request.rules, notices)
        return _from_table(table, rows, target, request, task, limits, notices)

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
    rows: list[Any] | None,  # as JSON, whose labels keep their types
    target: Target | None,
    request: TrainFields,
    task: Task | None,
    limits: Limits,
    notices: list[Notice],
) -> Selection:
    names = [column.name for column in table.columns]
    n_given = (target is not None) + (request.target is not None)
    if n_given == 2 or (n_given == 0 and task != "novelty"):
        other = ", or give y, not both" * bool(rows or target)
        raise InvalidInputError(
            f"Name the column to predict in target{other}. The columns are {listed(names, 30)}.",
            code="no_target",
        )
    weight = request.weight if isinstance(request.weight, str) else None
    targets = [request.target] if isinstance(request.target, str) else request.target or []
    text = {name: text_options(fields, limits) for name, fields in (request.text or {}).items()}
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
        elif rows is not None:
            target = labels.from_json(column_values(rows, target_name))
        else:
            if target_type is None:
                _check_for_stray_text(table, at, notices)
            as_written = target_type == "categorical"
            are_classes = as_written or task == "classification"
            target = labels.from_typed_column(
                table, at, notices, are_classes=are_classes, as_written=as_written
            )
    data = feature_table(
        table, roles.features, ColumnFinder(table), notices, text=roles.text, targets=roles.targets
    )
    weights = request.weight if roles.weight is None else numbers_of(table, roles.weight, [])
    others = tuple(name for name in names if name not in roles.features)
    origin = Origin(target_name, others)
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
    if (column := table.columns[at]).first_odd_row is not None and column.type in (
        "categorical",
        "text",
    ):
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
