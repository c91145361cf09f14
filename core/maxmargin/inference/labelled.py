"""Joins rows, their targets and their weights into `Examples`."""

from typing import Any

import numpy as np

from maxmargin.data.label_sets import has_label_sets
from maxmargin.data.tables import Data, place_of
from maxmargin.data.targets import as_row_weights
from maxmargin.errors import InvalidInputError, Notice
from maxmargin.estimators.base import Task
from maxmargin.tables.labels import Target
from maxmargin.validation.examples import Examples


def labelled(
    data: Data,
    target: Target | None,
    weights: Any,
    task: Task | None,
    notices: list[Notice],
    hint: str = "",
) -> Examples:
    """Keeps the rows that have a target, or of all rows if the task needs none."""
    n_rows = data.shape[0]
    row_weights = as_row_weights(weights, n_rows, lambda row: place_of(data, row))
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
            f"in {place_of(data, first)}.{hint}"
        )
        notices.append(Notice(code="missing_target", detail=detail))
        data = data[rows]
    return Examples(data, target.labels, row_weights[rows], rows)
