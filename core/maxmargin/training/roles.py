"""The labelled rows to train on, from a table or a matrix."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np

from maxmargin.data.label_sets import has_label_sets
from maxmargin.data.matrices import Floats, Indices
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
from maxmargin.tables.building import read_by
from maxmargin.tables.contents import TableContents
from maxmargin.tables.features import ColumnFinder, dates_of, feature_table, numbers_of
from maxmargin.tables.labels import Target
from maxmargin.tables.leaks import likely_leaks
from maxmargin.tables.roles import RoleRequest, assign_roles
from maxmargin.training.fields import TrainFields
from maxmargin.training.target import from_column, from_flag_columns, marker_hint
from maxmargin.training.task import guess_notices, guess_task
from maxmargin.training.text_fields import text_options
from maxmargin.validation.examples import Examples
from maxmargin.validation.unseen_groups import Subjects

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
    task: Task
    subjects: Subjects | None = None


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
    if task is None:
        notices += guess_notices(examples.labels, task := guess_task(request, contents.x, target))
    return Selection(examples, Origin(index_base=contents.index_base), task)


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
    data = feature_table(
        table, roles.features, ColumnFinder(table), notices, text=roles.text, targets=roles.targets
    )
    target_name: str | list[str] | None = None
    guess, hint, is_open = partial(guess_task, request, data), "", task is None
    if isinstance(request.target, list):
        target_name = [names[at] for at in roles.targets]
        target = from_flag_columns(table, roles.targets, roles.types, notices)
    elif roles.targets:
        at = roles.targets[0]
        target_name, given, hint = names[at], roles.types.get(at), marker_hint(table, at)
        target, task = from_column(table, at, rows, given, task, guess, notices)
        is_open &= given != "categorical" and table.columns[at].unit is None
    task = task or guess(target)
    weights = request.weight if roles.weight is None else numbers_of(table, roles.weight, [])
    others = tuple(name for name in names if name not in roles.features)
    origin = Origin(target_name, others)
    examples = labelled(data, target, weights, task, notices, hint)
    if task != "novelty" and examples.labels is not None and not has_label_sets(examples.labels):
        features = cast(Table, examples.data)
        notices += likely_leaks(features, examples.labels, is_quantity=task == "regression")
    notices += guess_notices(examples.labels, task) if is_open else []
    subjects = None
    if roles.group is not None:
        examples = replace(examples, groups=_groups(table, roles.group)[examples.rows])
    elif roles.subject is not None and task != "novelty":
        subjects = Subjects(names[roles.subject], _groups(table, roles.subject))
    if (time := request.validating.time) is not None:
        examples = replace(examples, times=_times(table, time)[examples.rows])
    return Selection(examples, origin, task, subjects)


def _groups(table: TableContents, at: int) -> Indices:
    """A row with no group is a group of its own."""
    codes = table.column(at).categories().codes
    return np.where(codes < 0, codes.max() + 1 + np.arange(len(codes)), codes)


def _times(table: TableContents, name: str) -> Floats:
    at = ColumnFinder(table)(name, "validation.time")
    if (kind := table.columns[at].type) not in ("date", "numeric"):
        raise InvalidInputError(
            f"validation.time names {quoted(name)}, which is {kind}. It needs dates or numbers.",
            code="not_a_date",
        )
    return dates_of(table, at, None, []).days if kind == "date" else numbers_of(table, at, [])
