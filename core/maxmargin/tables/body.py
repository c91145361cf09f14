"""Tells a table's rows from the other lines below its header.

Those are the header again, the titles of sections, totals and notes. A line that could be one of
them is held until the next row, header or the end shows what it is.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, compress, filterfalse, islice, zip_longest
from operator import attrgetter
from typing import NamedTuple

import polars as pl

from maxmargin.errors import InvalidInputError, advised, listed
from maxmargin.tables.cell_rules import CellRules
from maxmargin.tables.cells import MAX_UNSTACKED_COLUMNS
from maxmargin.tables.dates import is_date
from maxmargin.tables.header import PLAIN_NUMBER
from maxmargin.tables.lines import Block, Line
from maxmargin.tables.row_lines import RowLines

MAX_NOTE_LINES = 20
SAMPLE_ROWS = 20  # these show which columns hold numbers or dates
MIN_LONE_ROWS = 4
TOTALS = ("total", "totals", "subtotal", "grand total", "sum")


class Layout(NamedTuple):
    width: int
    min_width: int  # less the trailing separators, which some lines may lack
    header: Line | None
    names: list[str]
    rows: list[Line]  # of the sample
    skipped: list[Line]


class Body:
    """One pass over the lines below the header."""

    def __init__(self, layout: Layout, rules: CellRules) -> None:
        self.skipped, self.row_lines = list(layout.skipped), RowLines()
        self._layout, self._rules = layout, rules
        self._held: list[Line] = []
        self._headers: list[list[str]] = []  # with the lines of units, which are repeated too
        # A row may have the same numbers as a header.
        if (top := layout.header) and not all(map(PLAIN_NUMBER.fullmatch, top.cells)):
            self._headers = [_keys(line) for line in (top, *layout.skipped) if line >= top]
        self._first_names = {keys[0] for keys in self._headers}
        # In a file to be scored, a row may be a text and an empty target.
        n_lone = sum(len(row.filled) == 1 < len(row.cells) for row in layout.rows)
        self._has_lone_rows = n_lone >= max(MIN_LONE_ROWS, len(layout.rows) / 2)

    def rows(self, rest: Iterable[Line | Block]) -> Iterator[list[str] | pl.DataFrame]:
        """`rest` follows the layout's sample."""
        last = self._layout.header or Line(0, [])
        has_title = False  # among the held lines
        for part in chain(self._layout.rows, rest):
            if isinstance(part, Block) and self._has_only_rows(part, last):
                self.row_lines.add(part.number, len(part.frame))
                last = Line(part.number + len(part.frame) - 1, [])
                yield part.frame
                continue
            for line in filterfalse(attrgetter("is_blank"), part.lines()):
                is_apart, last = _is_apart(line, last), line
                if self._is_header(line):
                    self.skipped += (*self._held, line)
                    self._held, has_title = [], False
                elif self._could_be_note(line, follows_break=is_apart or bool(self._held)):
                    self._held.append(line)
                    has_title = has_title or self._is_title(line, is_apart=is_apart)
                else:
                    if self._held:
                        self._refuse_second_table()
                        yield from self._release(has_title)
                        has_title = False
                    yield self._row(line)
        while self._held and self._is_footer(self._held[-1]):
            self.skipped.append(self._held.pop())
        yield from self._release(has_title)

    def _release(self, has_title: bool) -> list[list[str]]:
        """Next to a title, the other held lines are no rows either."""
        held, self._held = self._held, []
        if not has_title:
            return list(map(self._row, held))
        self.skipped += held
        return []

    def _row(self, line: Line) -> list[str]:
        self.row_lines.add(line.number)
        width, min_width = self._layout.width, self._layout.min_width
        return line.cells if len(line.cells) == width else fitted(line, width, min_width)

    def _is_header(self, line: Line) -> bool:
        first = next(filter(str.strip, line.cells))
        return first.strip().lower() in self._first_names and _keys(line) in self._headers

    def _could_be_note(self, line: Line, *, follows_break: bool) -> bool:
        if len(self._held) == MAX_NOTE_LINES:
            return False
        if self._is_lone(line) or _is_total(line):
            return True
        width = self._layout.min_width
        return follows_break and (
            len(line.cells) < width or len(line.filled) <= width / 2 or self._is_other_header(line)
        )

    def _is_lone(self, line: Line) -> bool:
        has_one = not any(islice(filter(None, map(str.strip, line.cells)), 1, None))
        return has_one and self._layout.min_width > 1 and not self._has_lone_rows

    def _is_title(self, line: Line, *, is_apart: bool) -> bool:
        """A title is a lone word that is set apart, or that stands among numbers or dates."""
        if not self._is_lone(line):
            return self._is_other_header(line)
        is_apart = is_apart and not len(line.cells) == self._layout.width == 2
        return self._is_word(*line.filled) if is_apart else bool(self._stray_words(line))

    def _is_footer(self, line: Line) -> bool:
        is_sentence = " " in line.cells[0].strip() and not any(line.cells[1:])
        is_rule = re.fullmatch(r"[-=_*~`]{3,}", "".join(line.cells)) is not None
        return _is_total(line) or is_rule or (is_sentence and self._layout.width > 2)

    def _is_other_header(self, line: Line) -> bool:
        if not self._headers or any(map(PLAIN_NUMBER.fullmatch, line.cells)):
            return False
        return len(self._stray_words(line)) > 1 or sorted(_keys(line)) == sorted(self._headers[0])

    def _refuse_second_table(self) -> None:
        for line in filter(self._is_other_header, self._held):
            raise InvalidInputError(
                f"Line {line.number} starts a second table, whose header ({listed(line.filled)}) "
                "differs from the first. Give both the same header, or each a file of its own.",
                code="invalid_file",
            )

    @cached_property
    def _value_columns(self) -> list[bool]:
        rows = [row.cells for row in self._layout.rows[:SAMPLE_ROWS]]
        columns = zip_longest(*rows, fillvalue="")
        return [sum(map(_is_value, cells)) > len(rows) / 2 for cells in columns]

    def _stray_words(self, line: Line) -> set[str]:
        """Returns the words that the line has in columns of numbers or dates."""
        return set(filter(self._is_word, compress(line.cells, self._value_columns)))

    def _is_word(self, cell: str) -> bool:
        if not any(map(str.isalpha, cell)) or _is_value(cell):
            return False
        return not self._rules.is_marker(pl.Series([cell.strip()])).item()

    def _has_only_rows(self, block: Block, last: Line) -> bool:
        """Tells whether no line is blank, a header or a title, and none is held at either end."""
        frame = block.frame
        if not frame.width == self._layout.width <= MAX_UNSTACKED_COLUMNS:
            return False
        [end] = Block(0, frame.tail(1)).lines()
        if self._held or _is_apart(Line(block.number, []), last) or _is_total(end):
            return False
        first = pl.first().fill_null("").str.strip_chars().str.to_lowercase()
        is_suspect = first.is_in(["", *self._first_names])
        if not self._has_lone_rows:
            is_suspect |= pl.all_horizontal(pl.nth(range(1, frame.width)).is_null())
        return not self._is_lone(end) and not any(
            line.is_blank
            or self._is_header(line)
            or (self._is_lone(line) and self._is_title(line, is_apart=False))
            for line in Block(0, frame.filter(is_suspect)).lines()
        )


def fitted(line: Line, width: int, min_width: int) -> list[str]:
    if len(line.cells) < min_width or any(map(str.strip, line.cells[width:])):
        cause = (
            f"Line {line.number} has {len(line.cells)} cell(s), but the table has {width} columns."
        )
        remedy = (
            "Look for a missing or stray separator or quote, or say how the file is written, with "
            "?delimiter=, ?quote= or ?escape=."
        )
        raise InvalidInputError.of(advised("ragged_row", cause, remedy))
    return [*line.cells, *[""] * (width - len(line.cells))][:width]


def _keys(line: Line) -> list[str]:
    return [cell.strip().lower() for cell in line.filled]


def _is_apart(line: Line, last: Line) -> bool:
    """Tells whether blank lines lie between the two. A cell of several lines leaves a gap too."""
    return line.number > last.number + 1 and not any("\n" in cell for cell in last.cells)


def _is_total(line: Line) -> bool:
    return line.cells[0].strip(" :").lower() in TOTALS


def _is_value(cell: str) -> bool:
    return bool(PLAIN_NUMBER.fullmatch(cell)) or is_date(cell)
