"""CSV and its relatives, parsed strictly: automatic readers drop or shift rows in silence.

A stray quote may stand anywhere, so a sample only ranks the dialects. The first that reads the
whole file as a table, and swallows no rows into a quoted cell, is the file's.
"""

from dataclasses import replace
from typing import NamedTuple

from maxmargin.errors import InvalidInputError, Notice, advised, listed
from maxmargin.io.csv_dialects import candidates
from maxmargin.io.csv_lines import Dialect, Splitter, UnclosedQuoteError, text_blocks
from maxmargin.io.reading import Reading, Request, as_grid, as_table, open_text
from maxmargin.tables.grid import Grid

SELDOM_QUOTED = "\t|"  # delimiters whose files often have no quoting at all
DIALECT_FAULTS = ("ragged_row", "unclosed_quote")


class Attempt(NamedTuple):
    dialect: Dialect
    grid: Grid
    swallowing: list[int]
    notices: list[Notice]


def read(request: Request) -> Reading:
    with open_text(request) as file:
        dialects = candidates(file, request.options)
    dialect, grid, _, notices = _best_attempt(request, dialects)
    request.notices.extend(notices)
    request = replace(request, row_lines=grid.row_lines)
    table = as_table(request, grid.names, grid.cells, delimiter=dialect.delimiter)
    inferred = {
        "header": grid.header,
        "delimiter": dialect.delimiter,
        "quote": dialect.quote or "none",
        "escape": dialect.escape or "none",
    }
    return Reading(table, inferred)


def _best_attempt(request: Request, dialects: list[Dialect]) -> Attempt:
    faults: list[InvalidInputError] = []
    doubtful: Attempt | None = None
    for at, dialect in enumerate(dialects):
        if at and not _is_worth_trying(request, dialect, dialects[0], faults):
            continue
        try:
            attempt = _attempt(request, dialect)
        except InvalidInputError as fault:
            if fault.code not in DIALECT_FAULTS and not at:
                raise
            faults.append(fault)
            continue
        if attempt.swallowing:
            doubtful = doubtful or attempt
            continue
        if at and dialect.quote is None and (doubtful or dialect.delimiter not in SELDOM_QUOTED):
            cause = _swallowed(doubtful) if doubtful else faults[0].detail.partition(". ")[0]
            quote, cause = str(dialects[0].quote), f"{cause}. So quotes were read as plain text."
            remedy = f"If they do enclose cells, upload the file with ?quote={quote}."
            attempt.notices.append(advised("stray_quotes", cause, remedy, suggested=[quote]))
        return attempt
    if doubtful is None:
        raise faults[0]
    remedy = "If they are rows, upload the file with ?quote=none."
    notice = advised("stray_quotes", f"{_swallowed(doubtful)}.", remedy, suggested=["none"])
    # Read again, since later attempts wrote to the same file in scratch.
    attempt = _attempt(request, doubtful.dialect) if doubtful.grid.cells.file else doubtful
    attempt.notices.append(notice)
    return attempt


def _attempt(request: Request, dialect: Dialect) -> Attempt:
    notices: list[Notice] = []
    with open_text(request) as file:
        splitter = Splitter(text_blocks(file), dialect)
        return Attempt(dialect, as_grid(request, splitter, notices), splitter.swallowing, notices)


def _is_worth_trying(
    request: Request,
    dialect: Dialect,
    first: Dialect,
    faults: list[InvalidInputError],
) -> bool:
    """A dialect is skipped if it would read as the first did, or if the file is cut short."""
    is_cut = bool(faults) and isinstance(faults[0], UnclosedQuoteError) and faults[0].reaches_end
    if dialect.quote is None and is_cut and dialect.delimiter not in SELDOM_QUOTED:
        return False
    marks = {dialect.quote, dialect.escape} ^ {first.quote, first.escape}
    with open_text(request) as file:
        return any(mark in block for block in text_blocks(file) for mark in marks if mark)


def _swallowed(attempt: Attempt) -> str:
    return (
        f"A quoted cell that starts on line {listed(attempt.swallowing)} runs over lines that look "
        "like rows"
    )
