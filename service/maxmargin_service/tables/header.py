"""Tells a line of names from a row, by how unlike the rows below it is.

Text above numbers is a name, and so is a value that a column of categories never has. Names may
also be numbers, such as years or wavelengths: those stand out by their order and their size.
"""

import re
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl

from maxmargin.data.matrices import Floats
from maxmargin_service.tables.cell_rules import CellRules
from maxmargin_service.tables.dates import is_date
from maxmargin_service.tables.numbers import parse_with_either_mark

COMPARED_COLUMNS = 50  # at each end of a wide table
MIN_ROWS_FOR_RANGE = 5
LONG_RUN, LONG_ORDER = 5, 10  # lengths that a row seldom reaches by chance
YEARS = (1800, 2100)
PLAIN_NUMBER = re.compile(r"[\d\s.,\u066b+-]*\d(?:[eE][+-]?\d+)?\s*")


class Verdict(NamedTuple):
    is_header: bool
    is_certain: bool = True


class Evidence(NamedTuple):
    """Of the first line's filled cells."""

    n_unlike: int  # text above numbers or dates, or a date above numbers
    n_alike: int  # a number above numbers, or a date above dates
    n_new: int  # above categories that lack it
    n_known: int
    n_short: int  # a word above phrases
    has_values: bool  # any number or date
    numbers: Floats  # the columns of `n_alike` that hold numbers, the first line included


def judge(top: Sequence[str], body: Sequence[Sequence[str]], rules: CellRules) -> Verdict:
    found = _evidence(top, body, rules)
    # pandas and R leave the corner above their index empty.
    has_corner = bool(body) and not top[0].strip() and _is_index([row[0] for row in body])
    numbered = _judge_numbers(found.numbers, has_corner=has_corner)
    if found.n_unlike:
        votes = found.n_unlike + found.n_new
        is_certain = numbered.is_header or (votes > found.n_known and votes >= found.n_alike)
        return Verdict(votes >= found.n_known, is_certain or votes < found.n_known)
    if found.n_known:
        return Verdict(False, not numbered.is_header and found.n_new <= found.n_known)
    if found.n_new and not found.n_alike:
        return Verdict(True)
    if found.n_new and not numbered.is_header:
        names = found.numbers[0]
        ascend = len(names) > 1 and not (names % 1).any() and bool((np.diff(names) > 0).all())
        return Verdict(ascend, ascend and not numbered.is_certain)
    if found.has_values:
        return numbered
    return Verdict(True, has_corner or found.n_short > 0 or len(body) < MIN_ROWS_FOR_RANGE)


def is_second_header(
    line: Sequence[str], body: Sequence[Sequence[str]], rules: CellRules, min_names: int = 1
) -> bool:
    """Whether the line holds no value at all, as one of units or of a survey's questions."""
    if any(map(PLAIN_NUMBER.fullmatch, line)):
        return False
    found = _evidence(line, body, rules)
    return found.n_unlike >= min_names and not (found.n_alike or found.n_known)


def _is_index(cells: list[str]) -> bool:
    """Whether all differ, and none is empty or a fraction."""
    distinct = {cell.strip() for cell in cells} - {""}
    numbers = (cell for cell in distinct if PLAIN_NUMBER.fullmatch(cell) and not is_date(cell))
    return len(distinct) == len(cells) and all(cell.isdigit() for cell in numbers)


def could_name_rows(body: Sequence[Sequence[str]]) -> bool:
    """Whether a header that is one name short lacks the first, as R writes it."""
    if _is_index([row[0] for row in body]):
        return True
    is_text = [not PLAIN_NUMBER.fullmatch(cell) for cell in body[0]]
    return is_text[0] and not any(is_text[1:])


def _evidence(top: Sequence[str], body: Sequence[Sequence[str]], rules: CellRules) -> Evidence:
    places = _compared_places(top)
    lines = ([line[at].strip() for at in places] for line in (top, *body))
    cells = pl.Series(list(chain.from_iterable(lines)), dtype=pl.String)
    numbers = parse_with_either_mark(cells)
    missing = rules.is_marker(cells).to_numpy() | np.isin(numbers, rules.missing_numbers)
    numbers[missing] = np.nan
    texts = np.array(cells.str.to_lowercase().to_list(), dtype=object)
    is_word = np.isnan(numbers) & ~missing
    dates = np.zeros(len(cells), dtype=bool)
    dates[is_word] = list(map(is_date, texts[is_word]))
    numbers, present, texts, dates = (
        part.reshape(-1, len(places)) for part in (numbers, ~missing, texts, dates)
    )
    numeric = ~np.isnan(numbers)
    n_present = present[1:].sum(axis=0)
    compared = present[0] & (n_present > 0)
    of_numbers = compared & (numeric[1:].sum(axis=0) > n_present / 2)
    of_dates = compared & (dates[1:].sum(axis=0) > n_present / 2)
    alike = (of_numbers & numeric[0]) | (of_dates & dates[0])
    n_new = n_known = n_short = 0
    for at in np.flatnonzero(compared & ~of_numbers & ~of_dates):
        name, column = texts[0, at], texts[1:, at][present[1:, at]]
        if len(distinct := set(column)) <= len(column) / 2:
            n_new, n_known = n_new + (name not in distinct), n_known + (name in distinct)
        n_short += " " not in name and all(" " in text for text in distinct)
    n_alike = int(alike.sum())
    n_unlike = int((of_numbers | of_dates).sum()) - n_alike
    has_values = bool((numeric[0] | dates[0]).any())
    numbers = np.where(np.isinf(numbers), np.nan, numbers)[:, of_numbers & np.isfinite(numbers[0])]
    return Evidence(n_unlike, n_alike, n_new, n_known, n_short, has_values, numbers)


def _compared_places(top: Sequence[str]) -> list[int]:
    """A wide table's two ends, and some of the columns between that have text on top."""
    middle = range(COMPARED_COLUMNS, len(top) - COMPARED_COLUMNS)
    named = [at for at in middle if top[at][:1].isalpha()][:COMPARED_COLUMNS]
    return sorted({*(at for at in range(len(top)) if at not in middle), *named})


def _judge_numbers(numbers: Floats, *, has_corner: bool) -> Verdict:
    """Whether the first row of `numbers` names the columns."""
    top, body = numbers[0], numbers[1:]
    if len(set(top.tolist())) < len(top) or not body.size:
        return Verdict(False)
    counts = bool((top == np.arange(len(top))).all())
    if len(top) == 1:
        return Verdict(has_corner and counts, not (has_corner and counts))
    with np.errstate(over="ignore", invalid="ignore"):
        steps = np.diff(numbers, axis=1)[:, : COMPARED_COLUMNS - 2]
        ordered = (steps > 0).all(axis=1) | (steps < 0).all(axis=1)
        even = ordered & np.isclose(steps, steps[:, :1], rtol=1e-3, atol=0).all(axis=1)
        stand_out = _outlying(top, body).mean() > 0.6
    is_ordered = ordered[0] and ordered[1:].mean() < 0.5
    are_years = ordered[0] and not (top % 1).any() and YEARS[0] < top.min() < top.max() < YEARS[1]
    is_run = even[0] and (counts or are_years or len(top) > 2)
    if is_run and len(top) > 2 and even[1:].mean() >= 0.5:
        return Verdict(False, not stand_out)
    if is_run and (has_corner or len(top) >= LONG_RUN or (counts and len(top) > 3)):
        return Verdict(True, has_corner or stand_out or len(top) >= LONG_ORDER)
    if (is_run or are_years or has_corner) and stand_out:
        return Verdict(True, has_corner or len(top) > 2)
    if is_ordered and len(top) >= LONG_ORDER:
        return Verdict(True, stand_out)
    if are_years and is_run and len(top) > 2 and len(body) >= MIN_ROWS_FOR_RANGE:
        return Verdict(True, False)
    if stand_out and len(top) > 2 and len(body) >= MIN_ROWS_FOR_RANGE:
        return Verdict(is_ordered or len(top) >= LONG_RUN, False)
    is_suspect = (is_run and len(top) > 2) or are_years or has_corner
    return Verdict(False, not (is_suspect and len(body) >= MIN_ROWS_FOR_RANGE))


def _outlying(top: Floats, body: Floats) -> np.ndarray:
    """For each column: a whole number above fractions, or one far outside the rows' range."""
    fractions = (body % 1 > 0).sum(axis=0) > 0.7 * np.isfinite(body).sum(axis=0)
    outlying: np.ndarray = fractions & (top % 1 == 0) & (len(body) > 1)
    if len(body) >= MIN_ROWS_FOR_RANGE:
        low, high = np.fmin.reduce(body), np.fmax.reduce(body)
        outlying |= (top < low - (high - low)) | (top > high + (high - low))
    return outlying
