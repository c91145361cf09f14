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
from maxmargin.data.notation import ANY_UNIT
from maxmargin.preprocessing.number_text import parse_numbers
from maxmargin.preprocessing.time_text import parse_duration, parse_time
from maxmargin.tables.cell_rules import CellRules
from maxmargin.tables.dates import is_date
from maxmargin.tables.numbers import parse_with_either_mark

COMPARED_COLUMNS = 50  # at each end of a wide table
MIN_ROWS_FOR_RANGE = 5
LONG_RATIO = 3  # of a question's length to its answers'
MIN_ROWS_FOR_RARITY = 20  # in fewer, a row of its own kind is no surprise
POSSIBLE, LIKELY, CERTAIN = 2, 3, 4  # points for a line of numbers to be names
DASHES = ("-", "--", "–", "—")
YEARS = (1800, 2100)
PLAIN_NUMBER = re.compile(r"[\d\s.,\u066b+-]*\d(?:[eE][+-]?\d+)?\s*")


class Verdict(NamedTuple):
    is_header: bool
    is_certain: bool = True


class Evidence(NamedTuple):
    """Of the first line's filled cells."""

    n_unlike: int  # above numbers, dates or measures such as 5 kg and 22:20, and not one of them
    n_units: int  # of the unlike: above numbers or dates, and neither a measure nor a dash
    n_alike: int
    n_new: int  # above categories that lack it
    n_long: int  # of the new: far longer than those, as a question is
    n_known: int
    n_ticked: int  # of the known: above itself and blanks alone, as a checkbox's name stands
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
    """Tells whether the line holds no value at all, as one of units or of a survey's questions.

    With no text above numbers, its words must be new to their columns. As a rare row's may be too,
    they must also be long or repeated, or it must be blank where no row is.
    """
    if any(map(PLAIN_NUMBER.fullmatch, line)):
        return False
    if not "".join(line).strip(" =-–—"):  # an underline, or the units of numbers that have none
        return True
    found = _evidence(line, body, rules)
    if found.n_alike or found.n_known > found.n_ticked:
        return False
    words = list(filter(str.strip, line))
    blanks = (at for at, cell in enumerate(line) if not cell.strip())
    n_gaps = sum(all(row[at].strip() for row in body) for at in blanks)
    is_odd = n_gaps > 0 or len(set(words)) < len(words) or found.n_long == found.n_new
    min_signs = min_names + 1 + (len(body) < MIN_ROWS_FOR_RARITY)
    n_signs = found.n_new + n_gaps if is_odd and found.n_new else 0
    return found.n_units >= min_names or n_signs >= min_signs


def _is_index(cells: list[str]) -> bool:
    """Tells whether all differ, and none is empty or a fraction."""
    distinct = {cell.strip() for cell in cells} - {""}
    numbers = (cell for cell in distinct if PLAIN_NUMBER.fullmatch(cell) and not is_date(cell))
    return len(distinct) == len(cells) and all(cell.isdigit() for cell in numbers)


def could_name_rows(body: Sequence[Sequence[str]]) -> bool:
    """Tells whether a header that is one name short lacks the first, as R writes it."""
    if _is_index([row[0] for row in body]):
        return True
    is_text = [not PLAIN_NUMBER.fullmatch(cell) for cell in body[0]]
    return is_text[0] and not any(is_text[1:])


def _evidence(top: Sequence[str], body: Sequence[Sequence[str]], rules: CellRules) -> Evidence:
    places = _compared_places(top)
    lines = ([line[at].strip() for at in places] for line in (top, *body))
    cells = pl.Series(list(chain.from_iterable(lines)), dtype=pl.String)
    shape = (1 + len(body), len(places))
    numbers = parse_with_either_mark(cells).reshape(shape)
    is_marker = rules.is_marker(cells).to_numpy().reshape(shape)
    present = ~(is_marker | np.isin(numbers, rules.missing_numbers))
    numbers[~present] = np.nan
    texts = np.array(cells.str.to_lowercase().to_list(), dtype=object).reshape(shape)
    is_word = np.isnan(numbers) & present
    dates = np.zeros(shape, dtype=bool)
    dates[is_word] = list(map(is_date, texts[is_word]))
    measures = is_word & ~dates
    measures[measures] = _are_measures(cells.filter(measures.ravel()))
    is_name = is_word[0] & ~dates[0] & ~measures[0]
    numeric = ~np.isnan(numbers)
    n_present = present[1:].sum(axis=0)
    compared = present[0] & (n_present > 0)
    of_numbers = compared & (numeric[1:].sum(axis=0) > n_present / 2)
    of_dates = compared & (dates[1:].sum(axis=0) > n_present / 2)
    of_measures = compared & ~of_numbers & (measures[1:].sum(axis=0) > n_present / 2)
    of_measures &= (texts[1:] != texts[0]).all(axis=0)  # or it is a category, as None by 2 cars
    alike = (of_numbers & numeric[0]) | (of_dates & dates[0]) | (of_measures & ~is_name)
    n_units = int((is_name & (of_numbers | of_dates) & ~np.isin(texts[0], DASHES)).sum())
    n_alike = int(alike.sum())
    n_unlike = int((of_numbers | of_dates | of_measures).sum()) - n_alike
    if n_unlike:  # so its copies below are the header again, and no rows that know its words
        present[1:][(texts[1:] == texts[0]).all(axis=1)] = False
    n_new = n_long = n_known = n_ticked = n_short = 0
    for at in np.flatnonzero(compared & ~of_numbers & ~of_dates):
        name, column = texts[0, at], texts[1:, at][present[1:, at]]
        if len(distinct := set(column)) <= len(column) / 2:
            n_new, n_known = n_new + (name not in distinct), n_known + (name in distinct)
            n_long += sum(len(name) > LONG_RATIO * len(text) for text in column) > len(column) / 2
            n_ticked += distinct == {name} and 1 < len(column) < len(body)
        n_short += " " not in name and all(" " in text for text in distinct)
    has_values = bool((numeric[0] | dates[0] | alike).any())
    numbers[np.isinf(numbers)] = np.nan
    alike_numbers = numbers[:, of_numbers & ~np.isnan(numbers[0])]
    counts = n_unlike, n_units, n_alike, n_new, n_long, n_known, n_ticked, n_short
    return Evidence(*counts, has_values, alike_numbers)


def _are_measures(cells: pl.Series) -> list[bool]:
    amounts = np.fmin(*(parse_numbers(cells, mark, ANY_UNIT) for mark in ".,"))
    return [
        not np.isnan(amount)
        or (cell[0].isdigit() and (parse_duration(cell), parse_time(cell)) != (None, None))
        for amount, cell in zip(amounts, cells, strict=True)
    ]


def _compared_places(top: Sequence[str]) -> list[int]:
    """Picks a wide table's two ends, and some columns between them that have text on top."""
    middle = range(COMPARED_COLUMNS, len(top) - COMPARED_COLUMNS)
    named = [at for at in middle if top[at][:1].isalpha()][:COMPARED_COLUMNS]
    return sorted({*(at for at in range(len(top)) if at not in middle), *named})


def _judge_numbers(numbers: Floats, *, has_corner: bool) -> Verdict:
    """Gives points for each sign that the first row of `numbers` names the columns."""
    top, body = numbers[0], numbers[1:]
    if len(set(top.tolist())) < len(top) or not body.size:
        return Verdict(False)
    with np.errstate(over="ignore", invalid="ignore"):
        points = _order_points(numbers, has_corner=has_corner) + _size_points(top, body)
    if len(body) < MIN_ROWS_FOR_RANGE and points < LIKELY:
        return Verdict(False)
    return Verdict(points >= LIKELY, not POSSIBLE <= points < CERTAIN)


def _order_points(numbers: Floats, *, has_corner: bool) -> int:
    """Gives points if the names count, or go in even steps or in order, and the rows do not."""
    top, length = numbers[0], numbers.shape[1]
    counts = bool((top == np.arange(length)).all())
    points = 2 * has_corner + (counts and (has_corner or length > 1))
    if length < 3:
        return points
    steps = np.diff(numbers[:, :COMPARED_COLUMNS], axis=1)
    ordered = abs(np.sign(steps).sum(axis=1)) == steps.shape[1]
    even = ordered & np.isclose(steps, steps[:, :1], rtol=0.1, atol=0).all(axis=1)
    is_exact = bool(np.allclose(steps[0], steps[0, 0], rtol=1e-6, atol=0))
    if even[0] and (is_exact or length > 3) and even[1:].mean() < 0.5:
        is_fine = is_exact and (abs(steps[1:]) > 10 * abs(steps[0, 0])).mean() > 0.5
        return points + min(length - 2, CERTAIN) + is_fine * 2
    if ordered[0] and ordered[1:].mean() < 0.5:
        return points + min(length // 3, CERTAIN)
    return points


def _size_points(top: Floats, body: Floats) -> int:
    """Gives points for years above other numbers, integers above fractions, and outliers."""

    def are_years(numbers: Floats) -> np.ndarray:
        return np.isin(numbers, np.arange(*YEARS))

    fractions = (body % 1 > 0).sum(axis=0) > 0.7 * np.isfinite(body).sum(axis=0)
    outlying = fractions & (top % 1 == 0) & (len(body) > 1)
    if len(body) >= MIN_ROWS_FOR_RANGE:
        low, high = np.fmin.reduce(body), np.fmax.reduce(body)
        outlying |= (top < low - (high - low)) | (top > high + (high - low))
    points = min(len(top) - 1, LIKELY) if outlying.all() else 2 * (outlying.mean() > 0.7)
    if are_years(top).all() and are_years(body).mean() < 0.3:
        points += min(len(top) + 1, CERTAIN) if len(top) > 1 else 2 * outlying.all()
    return int(points)
