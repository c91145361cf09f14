"""Chooses a table's decimal mark."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from maxmargin.data.matrices import Floats
from maxmargin.data.notation import ANY_UNIT
from maxmargin.data.tables import match_key
from maxmargin.errors import Notice, advised, quoted
from maxmargin.preprocessing.number_text import parse_numbers
from maxmargin.tables.cell_rules import CellRules
from maxmargin.tables.cells import Cells

MARKS = (".", ",")
SAMPLE_ROWS = 1000


class DecimalMark(NamedTuple):
    mark: Literal[".", ","]
    is_known: bool = True  # from the upload, or from a cell
    # If not, a model's mark holds in the columns that either mark reads, but reads differently.
    open_columns: Sequence[str] = ()  # by their `match_key`
    doubt: Notice | None = None  # which refuses those columns, unless a model knows the mark


def parse_with_either_mark(cells: pl.Series) -> Floats:
    numbers = parse_numbers(cells, ".")
    if (rest := np.isnan(numbers)).any():
        numbers[rest] = parse_numbers(cells.filter(rest), ",")
    return numbers


def choose_decimal(
    names: Sequence[str],
    cells: Cells,
    rules: CellRules,
    delimiter: str | None,
    notices: list[Notice],
) -> DecimalMark:
    """Returns the mark that most of the numeric columns need. 3,750 alone could be either."""
    votes, twofold = _votes(cells.head(SAMPLE_ROWS), rules)
    if len(votes) != 1 and cells.n_rows > SAMPLE_ROWS:
        votes, twofold = _votes(cells, rules)
    if votes:
        return DecimalMark("," if votes[","] > votes["."] else ".")
    chosen = DecimalMark(".", False, [match_key(names[at]) for at in twofold])
    # 3.750 has a decimal point, unless semicolons hint at a country of decimal commas.
    doubts = [(at, cell) for at, cell in twofold.items() if "," in cell or delimiter == ";"]
    if not doubts:
        return chosen
    cause = f"In column {quoted(names[doubts[0][0]])}, {quoted(doubts[0][1])} "
    if delimiter in (",", None):  # where decimal commas are usual, files have other separators
        cause += "was read as thousands."
        remedy = "If its comma is the decimal mark, upload the file with ?decimal=,"
        notices.append(advised("ambiguous_decimal", cause, remedy, suggested=","))
        return chosen
    cause += "could have a decimal mark or a thousands separator."
    remedy = "To train on it, say which mark is the decimal one, with ?decimal=. or ?decimal=,"
    notices.append(notice := advised("ambiguous_decimal", cause, remedy, suggested=".,"))
    return chosen._replace(doubt=notice)


def _votes(cells: Cells, rules: CellRules) -> tuple[Counter[str], dict[int, str]]:
    """Counts the columns' votes, and finds by column a cell that could be read in two ways."""
    votes: Counter[str] = Counter()
    twofold = {}
    for columns in cells.groups():
        stored = cells.read(columns)
        if not stored.str.contains("[.,]").any():
            continue
        shape = (len(columns), cells.n_rows)
        point, comma = (parse_numbers(stored, mark, ANY_UNIT).reshape(shape) for mark in MARKS)
        by_point, by_comma = ~np.isnan(point), ~np.isnan(comma)
        words = stored.is_not_null().to_numpy() & ~(by_point | by_comma).ravel()
        words[words] = ~rules.is_marker(stored.filter(words).str.strip_chars()).to_numpy()
        numeric = (by_point | by_comma).sum(axis=1) > words.reshape(shape).sum(axis=1)
        lead = by_point.sum(axis=1) - by_comma.sum(axis=1)
        votes += Counter({".": (lead[numeric] > 0).sum(), ",": (lead[numeric] < 0).sum()})
        either = (point != comma) & by_point & by_comma
        for at in np.flatnonzero(numeric & (lead == 0) & either.any(axis=1)).tolist():
            twofold[columns[at]] = stored[at * cells.n_rows + int(either[at].argmax())].strip()
    return votes, twofold
