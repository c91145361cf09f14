"""Reads the numbers of a request or of a later file by the training table's notation."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maxmargin.data.cell_values import cell_text, plain_value
from maxmargin.data.matrices import Floats
from maxmargin.data.notation import DURATION, ColumnNotation
from maxmargin.data.tables import match_key
from maxmargin.errors import Notice, advised, quoted
from maxmargin.preprocessing.columns.base import BadCellError, Notation

SLACK = 1.5  # times training's largest number is still of its size
MIN_TELLING = 3  # distinct numbers, which are not all a hundred times too small by chance


def read_numbers(
    name: str, cells: Sequence[Any], notation: Notation, notices: list[Notice]
) -> Floats:
    """Reads a request's text with the parser that reads files."""
    numbers, texts = np.full(len(cells), np.nan), {}
    for row, cell in enumerate(map(plain_value, cells)):
        if isinstance(cell, int | float) and math.isfinite(cell):
            numbers[row] = cell
        elif match_key(text := cell_text(cell)) not in notation.missing:
            texts[row] = text
    if not texts:
        return numbers
    from maxmargin.preprocessing import number_text  # which loads polars

    unit, written = notation.column.unit, number_text.as_series(texts.values())
    parsed = number_text.parse_numbers(written, notation.decimal, unit)
    if not (is_number := np.isfinite(parsed)).all():
        expected = "a duration, its seconds" if unit == DURATION else "a number"
        expected += f" in {quoted(unit)}" * (unit is not None and unit == unit.lower())
        raise BadCellError(list(texts)[is_number.argmin()], f"{expected} or null.")
    has_percent = written.str.contains("%", literal=True).to_numpy()
    numbers[list(texts)] = as_shares(name, parsed, has_percent, notation.column, notices)
    return numbers


def as_shares(
    name: str,
    numbers: Floats,
    has_percent: NDArray[np.bool_],
    trained: ColumnNotation,
    notices: list[Notice],
) -> Floats:
    """Makes 0.25 of `25%`, if training had shares, as a workbook stores its percentages."""
    if trained.unit == "%" or trained.size is None or not has_percent.any():
        return numbers
    sizes = _distinct_sizes(numbers[has_percent])
    could_be_percent = sizes.max(initial=0) <= SLACK * trained.size
    if could_be_percent and (trained.size > 1 or len(sizes) >= MIN_TELLING):
        return numbers
    cause = f"Training had shares in column {quoted(name)}, so 25% is read as 0.25."
    notices.append(advised("percent_rescaled", cause, "If that is wrong, leave out the sign."))
    return np.where(has_percent, numbers / 100, numbers)


def as_percentages(
    name: str,
    bare: Floats,
    trained: ColumnNotation,
    notices: list[Notice],
    *,
    is_workbook: bool = False,
) -> Floats:
    """Makes 25 of 0.25, if training had `25%` and the whole column is a hundred times smaller."""
    if trained.unit != "%" or trained.size is None:
        return bare
    sizes = _distinct_sizes(bare)
    if len(sizes) < (1 if is_workbook else MIN_TELLING) or 100 * sizes[-1] > SLACK * trained.size:
        return bare
    cause = (
        f"Training had percentages in column {quoted(name)}, and these numbers are a hundred "
        f"times smaller, so {sizes[-1]:g} is read as {100 * sizes[-1]:g}%."
    )
    notices.append(
        advised("percent_rescaled", cause, "If that is wrong, write them with a % sign.")
    )
    return (100 * bare).round(12)


def _distinct_sizes(numbers: Floats) -> Floats:
    return np.unique(abs(numbers[abs(numbers) > 0]))
