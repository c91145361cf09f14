"""Keeps an extreme cell from harming other rows than its own, and names it.

The fences are set once, on all the rows, so that a fold that holds such a cell out also knows it.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from maxmargin.data.matrices import Floats
from maxmargin.data.tables import Table
from maxmargin.errors import Notice, advised, quoted
from maxmargin.estimators.base import Task
from maxmargin.preprocessing.columns import encoder_classes
from maxmargin.preprocessing.columns.numeric import NumericEncoder
from maxmargin.preprocessing.fences import are_placeholders, fences_of, find_fences, number_columns
from maxmargin.tables.column_notices import capped
from maxmargin.validation.examples import Examples

MAX_TARGET_TYPOS = 3  # more rows than these may be a kind of their own, which can be learned
CONFIRMING_MARGIN = 0.25  # of the other rows' range
REMEDY = 'If such values are real, set scale to "robust", which takes them as they are.'


def with_fences(examples: Examples, task: Task, notices: list[Notice]) -> Examples:
    is_regression = task == "regression" and np.asarray(examples.labels).dtype.kind in "iuf"
    if is_regression:
        examples = _with_usual_targets(examples, notices)
    counted = examples.take(np.flatnonzero(examples.weights))
    data, columns, fences, found = counted.data, number_columns(counted.data), [], []
    names, kinds = list(data.columns) if isinstance(data, Table) else None, encoder_classes(data)
    for fence in find_fences(data):
        is_extreme = fence.excludes(values := columns[fence.column])
        cells = values[is_extreme]
        may_be_real = not are_placeholders(cells) and (len(cells) == 1 or np.ptp(cells) > 0)
        if is_regression and may_be_real and _lie_beyond(_targets(counted), is_extreme):
            continue  # the target confirms them, as a giant's sales confirm its staff
        name = names[fence.column] if names else f"x{fence.column}"
        cause = (
            f"Column {quoted(name)} has {len(cells):,} cell(s) far from all its others, such as "
            f"{kinds.get(fence.column, NumericEncoder).number_text(cells[0])} in "
            f"{counted.place(int(is_extreme.argmax()))}. Such cells count as missing."
        )
        found.append(advised("extreme_cell", cause, REMEDY, columns=[name], suggested=["robust"]))
        fences.append(fence)
    notices += capped(found)
    return replace(examples, fences=tuple(fences))


def _with_usual_targets(examples: Examples, notices: list[Notice]) -> Examples:
    """A target such as −999 is missing. Any other row stays, with the nearest usual target."""
    for fence in fences_of(_targets(examples)):
        is_extreme = fence.excludes(targets := _targets(examples))
        cells, usual = targets[is_extreme], targets[~is_extreme]
        first = examples.place(int(is_extreme.argmax()))
        columns, remedy = number_columns(examples.data).values(), REMEDY
        # A price may well be 999, but not among prices below 99.
        if are_placeholders(cells) and (cells[0] < 0 or cells[0] > 10 * np.nanmax(usual)):
            examples, outcome = examples.take(np.flatnonzero(~is_extreme)), "count as missing"
        elif any(_lie_beyond(column, is_extreme, 0) for column in columns):
            continue
        elif len(cells) > MAX_TARGET_TYPOS:
            outcome, remedy = "outweigh the rest", "If they are mistakes, correct them."
        else:
            nearest = np.nanmax(usual) if fence.is_upper else np.nanmin(usual)
            labels = np.where(is_extreme, nearest, np.asarray(examples.labels))
            examples = replace(examples, labels=labels)
            outcome = f"count as {nearest:,.8g}, also in the scores"
        cause = (
            f"The target has {len(cells):,} cell(s) far from all its others, such as "
            f"{cells[0]:,.8g} in {first}. They {outcome}."
        )
        notices.append(
            advised("extreme_cell", cause, remedy, suggested=["robust"] * (remedy == REMEDY))
        )
    return examples


def _targets(examples: Examples) -> Floats:
    return np.where(examples.weights > 0, np.asarray(examples.labels, float), np.nan)


def _lie_beyond(values: Floats, rows: NDArray[np.bool_], margin: float = CONFIRMING_MARGIN) -> bool:
    """Tells whether at least half of these rows' values are outside the range of the others."""
    if not len(others := values[~rows & ~np.isnan(values)]):
        return False
    slack, own = margin * float(others.max()) - margin * float(others.min()), values[rows]
    return bool(((own < others.min() - slack) | (own > others.max() + slack)).mean() >= 0.5)
