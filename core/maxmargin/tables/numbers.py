"""Numbers as people write them: with either decimal mark, grouped digits, a currency or a %."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from maxmargin.data.matrices import Floats
from maxmargin.errors import InvalidInputError, advised, quoted
from maxmargin.tables.cell_rules import CellRules
from maxmargin.tables.cells import Cells

MARKS = (".", ",")
EXACT_POINT = "\u066b"  # the Arabic decimal separator, which never groups digits
SPACES = "'’ \u00a0\u202f"
LOOKALIKES = dict(zip("−－．０１２３４５６７８９", "--.0123456789", strict=True))
UNITS = r"^([+-]?)\p{Sc}\s*|\s*[%\p{Sc}]$"
COULD_BE_NUMBER = r"^[^A-Za-z:/]*\d[^A-DF-Za-df-z:/]*$|(?i:inf)|∞"
INFINITY = r"(?i)^([+-]?)(inf|infinity|∞|1[.,]#inf0*)$"
SAMPLE_ROWS = 1000


def other_mark(decimal: str) -> str:
    return "," if decimal == "." else "."


def parse_numbers(cells: pl.Series, decimal: str) -> Floats:
    """NaN where a cell is not a number. An infinity is one."""
    plain = cells
    if decimal == ",":
        plain = cells.str.replace(".", " ", literal=True).str.replace(",", ".", literal=True)
    cast = plain.cast(pl.Float64, strict=False)
    numbers: Floats = cast.to_numpy(writable=True)
    if cast.null_count() > cells.null_count():
        rest = (cast.is_null() & cells.is_not_null()).arg_true()
        if len(rest := rest.filter(cells.gather(rest).str.contains(COULD_BE_NUMBER))):
            spellings = (unusual := cells.gather(rest)).unique()
            parsed = unusual.replace_strict(spellings, _parse_unusual(spellings, decimal))
            numbers[rest.to_numpy()] = parsed.to_numpy()
    return numbers


def _parse_unusual(cells: pl.Series, decimal: str) -> pl.Series:
    point, group = f"[{decimal}]", f"[{other_mark(decimal)}{SPACES}]"
    whole = rf"([0-9]*|[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+)"
    bare = (
        pl.first()
        .str.strip_chars()
        .str.replace_many(LOOKALIKES | {EXACT_POINT: decimal})
        .str.replace_all(UNITS, "${1}")
        .str.replace(INFINITY, "${1}inf")
    )
    well_formed = bare.str.extract(rf"^[+-]?(inf|{whole}({point}[0-9]*)?([eE][+-]?[0-9]+)?)$", 0)
    plain = well_formed.str.replace_all(group, "").str.replace(point, ".")
    return cells.to_frame("cell").select(plain.cast(pl.Float64, strict=False)).to_series()


def parse_with_either_mark(cells: pl.Series) -> Floats:
    numbers = parse_numbers(cells, ".")
    if (rest := np.isnan(numbers)).any():
        numbers[rest] = parse_numbers(cells.filter(rest), ",")
    return numbers


def choose_decimal(names: Sequence[str], cells: Cells, rules: CellRules, delimiter: str) -> str:
    """The mark that most of the numeric columns need. 3,750 alone could be either."""
    votes, doubt = _votes(cells.head(SAMPLE_ROWS), rules, delimiter)
    if len(votes) != 1 and cells.n_rows > SAMPLE_ROWS:
        votes, doubt = _votes(cells, rules, delimiter)
    if doubt and not votes:
        at, cell = doubt
        cause = (
            f"In column {quoted(names[at])}, {quoted(cell)} could have a decimal mark or a "
            "thousands separator."
        )
        remedy = "Say which mark is the decimal one, with ?decimal=. or ?decimal=,"
        raise InvalidInputError.of(advised("ambiguous_decimal", cause, remedy, suggested=".,"))
    return "," if votes[","] > votes["."] else "."


def _votes(
    cells: Cells, rules: CellRules, delimiter: str
) -> tuple[Counter[str], tuple[int, str] | None]:
    """Each column's vote, and the column and text of a cell that could be read in two ways."""
    votes: Counter[str] = Counter()
    doubt = None
    for columns in cells.groups():
        stored = cells.read(columns)
        if not stored.str.contains("[.,]").any():
            continue
        shape = (len(columns), cells.n_rows)
        point, comma = (parse_numbers(stored, mark).reshape(shape) for mark in MARKS)
        by_point, by_comma = ~np.isnan(point), ~np.isnan(comma)
        words = stored.is_not_null().to_numpy() & ~(by_point | by_comma).ravel()
        words[words] = ~rules.is_marker(stored.filter(words).str.strip_chars()).to_numpy()
        numeric = (by_point | by_comma).sum(axis=1) > words.reshape(shape).sum(axis=1)
        lead = by_point.sum(axis=1) - by_comma.sum(axis=1)
        votes += Counter({".": (lead[numeric] > 0).sum(), ",": (lead[numeric] < 0).sum()})
        # 3.750 has a decimal point, unless semicolons hint at a country of decimal commas.
        either = abs(point) > abs(comma)
        if delimiter == ";":
            either |= abs(point) < abs(comma)
        if doubt is None and (either := either & (numeric & (lead == 0))[:, None]).any():
            first = int(either.argmax())
            doubt = columns[first // cells.n_rows], stored[first].strip()
    return votes, doubt
