"""Labelled rows from a table or a matrix: those to train on, and those of a second data set."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from maxmargin.errors import InvalidInputError, Notice, listed, quoted
from maxmargin.estimators.base import as_row_weights
from maxmargin.estimators.classes import Labels
from maxmargin.matrices import Matrix, is_sparse
from maxmargin.model import Origin
from maxmargin.preprocessing.instances import fit_width
from maxmargin.table import Categorical, Data, Table, match_key
from maxmargin.training import Examples
from maxmargin_service.datasets.contents import Contents, MatrixContents, TableContents
from maxmargin_service.datasets.schemas import ColumnType
from maxmargin_service.training import labels
from maxmargin_service.training.inline import column_values
from maxmargin_service.training.labels import Target
from maxmargin_service.training.roles import ColumnFinder, assign_roles, feature_table, numbers_of
from maxmargin_service.training.schemas import TrainRequest

TABLE_FIELDS = ("target", "features", "ignore", "types")


@dataclass(frozen=True)
class Selection:
    examples: Examples
    origin: Origin
    target_type: ColumnType | None = None  # if the request set it


def select_examples(contents: Contents, request: TrainRequest, notices: list[Notice]) -> Selection:
    target = None
    if request.y is not None:
        if len(request.y) != (n_rows := contents.shape[0]):
            raise _invalid(f"x has {n_rows} rows, but y has {len(request.y)} labels.")
        target = labels.from_json(request.y, "y[{}]")
    if isinstance(contents, TableContents):
        return _from_table(contents, target, request, notices)

    by_name = [name for name in TABLE_FIELDS if getattr(request, name) is not None]
    if by_name := by_name + ["weight"] * isinstance(request.weight, str):
        raise _invalid(
            f"{by_name[0]} names columns, but this data is a matrix: it has no column names, and "
            "carries its own labels. Leave it out."
        )
    examples = _labelled(contents.x, target or _own_target(contents), request.weight, notices)
    return Selection(examples, Origin(index_base=contents.index_base))


def _from_table(
    table: TableContents, target: Target | None, request: TrainRequest, notices: list[Notice]
) -> Selection:
    names = [column.name for column in table.columns]
    if (target is None) == (request.target is None):
        raise InvalidInputError(
            f"Name the column to predict in target{', or give y, not both' * bool(request.x)}. "
            f"The columns are {listed(names, 30)}.",
            code="no_target",
        )
    roles = assign_roles(table, request, notices)
    target_name, target_type = None, None
    if (at := roles.target) is not None:
        target_name, target_type = names[at], roles.types.get(at)
        if target_type == "numeric":
            target = labels.from_array(numbers_of(table, at, notices))
        elif request.x is not None:
            target = labels.from_json(column_values(request.x, target_name), "The target of x[{}]")
        else:
            target = labels.from_column(table, at)
    assert target is not None
    data = feature_table(table, roles.features, ColumnFinder(table), notices)
    weights = request.weight if roles.weight is None else numbers_of(table, roles.weight, [])
    origin = Origin(target_name, tuple(name for name in names if name not in roles.features))
    return Selection(_labelled(data, target, weights, notices), origin, target_type)


def align_examples(contents: Contents, like: Selection, notices: list[Notice]) -> Examples:
    """A second data set, with the first one's features and its spelling of the labels."""
    model_data, known = like.examples.data, np.unique(like.examples.labels)
    if isinstance(contents, MatrixContents) and not isinstance(model_data, Table):
        x = _in_width(contents, model_data.shape[1], like.origin.index_base, notices)
        return _labelled(x, _own_target(contents), None, notices)
    if not (isinstance(contents, TableContents) and isinstance(model_data, Table)):
        raise _invalid("The two data sets must both be tables, or both be matrices.")
    if like.origin.target is None:
        raise _invalid("To validate on a table, name the target column instead of giving y.")
    find = ColumnFinder(contents, "the validation data")
    features: dict[str, ColumnType] = {
        name: "categorical" if isinstance(column, Categorical) else "numeric"
        for name, column in model_data.columns.items()
    }
    is_text = known.dtype.kind in "Ub"
    rows, found = labels.from_column(contents, find(like.origin.target, "target"), as_text=is_text)
    target = Target(rows, _respelled(found, known) if is_text else found)
    return _labelled(feature_table(contents, features, find, notices), target, None, notices)


def _respelled(found: Labels, known: Labels) -> Labels:
    spelling = {match_key(str(label)): label for label in known.tolist()}
    distinct, codes = np.unique(found, return_inverse=True)
    respelled = np.array([spelling.get(match_key(label), label) for label in distinct.tolist()])
    return respelled[codes]


def _in_width(
    contents: MatrixContents, width: int, index_base: int | None, notices: list[Notice]
) -> Matrix:
    if not is_sparse(contents.x):
        if contents.shape[1] != width:
            raise _invalid(f"The data has {contents.shape[1]} features, but needs {width}.")
        return contents.x
    # A file that merely lacks index 0 was taken to count from 1. The model's file knows better.
    first = 0
    if index_base is not None and contents.index_base is not None and not contents.index_base_given:
        first = contents.index_base - index_base
    return fit_width(sparse.csr_array(contents.x), width, notices, first)


def _own_target(matrix: MatrixContents) -> Target:
    if matrix.y is None:
        raise InvalidInputError("The data has no labels: give y with x.", code="no_target")
    return labels.from_array(matrix.y)


def _labelled(data: Data, target: Target, weights: Any, notices: list[Notice]) -> Examples:
    n_rows, rows = data.shape[0], target.rows
    row_weights = as_row_weights(weights, n_rows)
    if not len(rows):
        raise InvalidInputError("No row has a value for the target.", code="no_target")
    if len(rows) < n_rows:
        first = np.setdiff1d(np.arange(n_rows), rows)[0]
        detail = (
            f"Left out {n_rows - len(rows)} of {n_rows} rows, which have no target. The first is "
            f"row {quoted(int(first))}."
        )
        notices.append(Notice(code="missing_target", detail=detail))
        data = data[rows]
    return Examples(data, target.labels, row_weights[rows], rows)


def _invalid(detail: str) -> InvalidInputError:
    return InvalidInputError(detail, code="invalid_request")
