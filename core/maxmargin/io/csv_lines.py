"""Splits text into cells, in a known dialect.

Python's `csv` is the reference: it is strict, and knows line numbers. Polars is much faster, but
pads short rows and passes over stray quotes. So it gets only the blocks that a pattern has proved
regular, on which the two agree.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, repeat
from typing import NamedTuple, TextIO

import numpy as np
import polars as pl

from maxmargin.errors import InvalidInputError, advised
from maxmargin.tables.cells import MAX_UNSTACKED_COLUMNS, positions
from maxmargin.tables.header import PLAIN_NUMBER
from maxmargin.tables.lines import Block, Line

WHITESPACE = "whitespace"
FIRST_BLOCKS = (1 << 16, 1 << 18, 1 << 20)  # in characters; a header spoils only a small one
BLOCK_CHARACTERS = 1 << 22
END_OF_FILE = "\x1a"  # as old Windows programs mark it
LINE_END = re.compile(r"\r\n?|\n")

csv.field_size_limit(1 << 24)


class Dialect(NamedTuple):
    delimiter: str  # a character, or WHITESPACE. A space stands for any run of them
    quote: str | None
    escape: str | None

    @property
    def separator(self) -> str:
        return " " if self.delimiter == WHITESPACE else self.delimiter


class UnclosedQuoteError(InvalidInputError):
    code = "unclosed_quote"
    reaches_end = False


def text_blocks(file: TextIO) -> Iterator[str]:
    """Yields blocks of whole lines."""
    for size in chain(FIRST_BLOCKS, repeat(BLOCK_CHARACTERS)):
        if not (block := file.read(size) + file.readline()):
            return
        yield block.removesuffix(END_OF_FILE)


class Splitter:
    """One pass over a text."""

    def __init__(self, blocks: Iterable[str], dialect: Dialect, *, strict: bool = True) -> None:
        self.swallowing: list[int] = []  # the lines whose quoted cell seems to hold whole rows
        self._blocks, self._dialect, self._strict = iter(blocks), dialect, strict
        self._pending: deque[str] = deque()
        self._n_lines = 0  # that have been read
        self._start = 1  # the line on which the current row starts

    def __iter__(self) -> Iterator[Line | Block]:
        width = 0
        reader = self._reader()
        for block in self._blocks:
            if (frame := _regular_frame(block, self._dialect, width)) is not None:
                yield Block(self._n_lines + 1, frame)
                self._n_lines += len(frame)
                continue
            self._pending += io.StringIO(block, newline="")
            while self._pending:
                yield (line := self._next_line(reader))
                width = len(line.cells) or width

    def _reader(self) -> Iterator[list[str]]:
        quote = self._dialect.quote
        return csv.reader(
            self._physical_lines(),
            delimiter=self._dialect.separator,
            quotechar=quote,
            quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
            escapechar=self._dialect.escape,
            skipinitialspace=True,
            strict=self._strict,
        )

    def _next_line(self, reader: Iterator[list[str]]) -> Line:
        self._start = self._n_lines + 1
        try:
            cells = next(reader, [])
        except csv.Error as error:
            quote = self._dialect.quote or '"'
            cause = (
                f"Line {self._start} has a quote that is not closed where its cell ends ({error}). "
                f"Inside a quoted cell, write a quote as {quote * 2}."
            )
            remedy = "If quotes are only text, upload the file with ?quote=none."
            fault = UnclosedQuoteError.of(
                advised("unclosed_quote", cause, remedy, suggested=["none"])
            )
            fault.reaches_end = "expected after" not in str(error)
            raise fault from None
        if self._n_lines > self._start and _swallows_rows(cells, self._dialect):
            self.swallowing.append(self._start)
        return Line(self._start, cells)

    def _physical_lines(self) -> Iterator[str]:
        dialect, pending = self._dialect, self._pending
        is_spaced = dialect.separator == " "
        while True:
            while not pending:  # a quoted cell goes on in the next block
                if (block := next(self._blocks, None)) is None:
                    return
                pending += io.StringIO(block, newline="")
            line = pending.popleft()
            self._n_lines += 1
            if dialect.escape and dialect.escape in line:
                line = _escape_pattern(dialect).sub(_keep_idle_escape, line)
            continues_cell = self._n_lines > self._start
            opening = (dialect.quote or "") * continues_cell
            if is_spaced:
                line = _single_spaced(opening + line, dialect)[len(opening) :]
            elif dialect.quote and dialect.quote + " " in line:
                line = _padding_pattern(dialect).sub(r"\1", opening + line)[len(opening) :]
            yield line


@cache
def _escape_pattern(dialect: Dialect) -> re.Pattern[str]:
    tab = "\t" * (dialect.delimiter == WHITESPACE)
    special = re.escape(f"{dialect.separator}{tab}{dialect.quote or ''}{dialect.escape}\r\n")
    return re.compile(f"{re.escape(dialect.escape or '')}([{special}])?")


def _keep_idle_escape(match: re.Match[str]) -> str:
    """`csv` drops an escape before any character, but C:\\temp is not C:temp."""
    return match[0] if match[1] else match[0] * 2


def _quoted_cell(dialect: Dialect) -> str:
    """Returns the pattern of a quoted cell, which may go on in the next line."""
    if dialect.quote is None:
        return "(?!)"
    quote = re.escape(dialect.quote)
    return rf"{quote}(?:{_escaped(dialect)}|{quote}{quote}|[^{quote}])*+{quote}?"


def _escaped(dialect: Dialect) -> str:
    return f"{re.escape(dialect.escape)}." if dialect.escape else "(?!)"


@cache
def _padding_pattern(dialect: Dialect) -> re.Pattern[str]:
    """`csv` allows spaces before a quoted cell, but none after it."""
    between = re.escape(dialect.separator)
    cell = rf"(?<![^{between}]) *+{_quoted_cell(dialect)}"
    return re.compile(rf"({cell})(?: ++(?![^{between}\r\n]))?", re.DOTALL)


def _single_spaced(line: str, dialect: Dialect) -> str:
    """Outside quotes, tabs become spaces and those at the line's end go."""
    blanks = " \t" if dialect.delimiter == WHITESPACE else " "
    if any(mark and mark in line for mark in (dialect.quote, dialect.escape)):
        return _spacing_pattern(dialect, blanks).sub(_respaced, line)
    return line.strip(blanks + "\r\n").replace(blanks[-1], " ") + "\n"


@cache
def _spacing_pattern(dialect: Dialect, blanks: str) -> re.Pattern[str]:
    cell = rf"(?:{_quoted_cell(dialect)})?(?:{_escaped(dialect)}|[^{blanks}])*+"
    return re.compile(rf"([{blanks}]++)([\r\n]*\Z)?|{cell}", re.DOTALL)


def _respaced(match: re.Match[str]) -> str:
    if not match[1]:
        return match[0]
    return " " if match[2] is None else match[2]


def _regular_frame(block: str, dialect: Dialect, width: int) -> pl.DataFrame | None:
    """Returns None unless each line is `width` cells, with no escape and no stray quote."""
    separator, quote = dialect.separator, dialect.quote
    if not (1 < width <= MAX_UNSTACKED_COLUMNS and f"{separator}{quote}".isascii()):
        return None
    if (dialect.escape and dialect.escape in block) or "\ufeff" in block:
        return None
    if dialect.delimiter == WHITESPACE and "\t" in block:
        return None
    block += "\n" * (not block.endswith("\n"))
    quote = quote if quote and quote in block else None
    content = block.encode()
    if quote is None and separator != " ":
        if not _has_cells_for_each_line(content, separator, width):
            return None
    elif not pl.Series([block]).str.contains(_rows_pattern(separator, quote, width)).item():
        return None
    frame = pl.read_csv(
        content,
        has_header=False,
        separator=separator,
        quote_char=quote,
        schema=dict.fromkeys(positions(width), pl.String),
    )
    if quote is None and (separator == " " or " " not in block):
        return frame
    cells = pl.all().str.strip_chars_start(" ")
    return frame.select(pl.when(cells != "").then(cells))


def _has_cells_for_each_line(content: bytes, separator: str, width: int) -> bool:
    """Checks a block with no quotes as the pattern would, in a fraction of its time."""
    if b"\r" in content and content.count(b"\r") != content.count(b"\r\n"):
        return False
    codes = np.frombuffer(content, np.uint8)
    marks = codes[np.flatnonzero((codes == ord(separator)) | (codes == ord("\n")))]
    return marks.tobytes() == (f"{separator * (width - 1)}\n" * (len(marks) // width)).encode()


def _rows_pattern(separator: str, quote: str | None, width: int) -> str:
    """A quoted cell must not start with a space, since those that start other cells are dropped."""
    between, mark = (f"\\x{ord(sign):02x}" if sign else "" for sign in (separator, quote))
    cell = rf"[^{between}{mark}\r\n]{'+' if separator == ' ' else '*'}"
    if quote:
        inside = rf"[^{mark}\r\n]|{mark}{mark}"
        cell = rf"(?:{cell}|{mark}(?:(?:[^ {mark}\r\n]|{mark}{mark})(?:{inside})*)?{mark})"
    return rf"\A(?:{cell}(?:{between}{cell}){{{width - 1}}}\r?\n)*\z"


def _swallows_rows(cells: list[str], dialect: Dialect) -> bool:
    """Tells whether a cell's lines would be rows like its own, were its quotes only text."""
    numeric = {at for at, cell in enumerate(cells) if PLAIN_NUMBER.fullmatch(cell)}

    def is_row(row: list[str]) -> bool:
        values = (row[at].strip() for at in numeric)
        return len(row) == len(cells) and not any(
            len(value) > len("null") and not PLAIN_NUMBER.fullmatch(value) for value in values
        )

    for at, cell in enumerate(cells):
        if len(pieces := LINE_END.split(cell)) == 1:
            continue
        separator = None if dialect.separator == " " else dialect.separator
        rows = [piece.split(separator) for piece in pieces]
        rows[0], rows[-1] = cells[:at] + rows[0], rows[-1] + cells[at + 1 :]
        is_prose = separator == "," and not numeric and cell.count(",") == cell.count(", ")
        if len(cells) > 1 and not is_prose and sum(map(is_row, rows)) > max(1, len(rows) / 2):
            return True
    return False
