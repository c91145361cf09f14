"""CSV, parsed strictly: automatic readers drop or shift rows in silence."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

from maxmargin.errors import InvalidInputError, quoted
from maxmargin_service.datasets.formats.reading import Reading, Request, as_table, read_text
from maxmargin_service.errors import InvalidRequestError
from maxmargin_service.tables.grid import SAMPLE_ROWS, Line, read_grid, usual_width

# On a tie the earlier wins, since commas also stand inside numbers.
DELIMITERS = ("\t", ";", "|", ",")
SPELLED_OUT = {"tab": "\t", "\\t": "\t", "space": " "}
LINE_END = re.compile(r"\r\n?|\n")
BLOCK_CHARACTERS = 1 << 16

csv.field_size_limit(1 << 24)


def read(request: Request) -> Reading:
    options, notices = request.options, request.notices
    text, encoding = read_text(request)
    text = text.removesuffix("\x1a")  # the end-of-file mark of old Windows programs
    delimiter = _checked(options.delimiter) if options.delimiter else _choose_delimiter(text)
    grid = read_grid(_lines(text, delimiter), options.header, request.settings.max_columns, notices)
    table = as_table(request, grid.names, grid.cells, delimiter=delimiter)
    inferred = {"header": grid.header, "encoding": encoding, "delimiter": delimiter}
    return Reading(table, inferred)


def _checked(delimiter: str) -> str:
    delimiter = SPELLED_OUT.get(delimiter, delimiter)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise InvalidRequestError(
            f'delimiter must be one character, "tab" or "space", not {quoted(delimiter)}.'
        )
    return delimiter


def _blocks(text: str) -> Iterator[io.StringIO]:
    """Buffers of whole lines. One buffer for all the text would take four bytes a character."""
    start = 0
    while start < len(text):
        line_end = LINE_END.search(text, start + BLOCK_CHARACTERS)
        end = line_end.end() if line_end else len(text)
        yield io.StringIO(text[start:end], newline="")
        start = end


def _lines(text: str, delimiter: str, *, strict: bool = True) -> Iterator[Line]:
    physical: Iterator[str] = chain.from_iterable(_blocks(text))
    if delimiter == " ":
        physical = (line.strip(" \r\n") + "\n" for line in physical)
    reader = csv.reader(physical, delimiter=delimiter, skipinitialspace=True, strict=strict)
    number = 1
    try:
        for cells in reader:
            yield Line(number, cells)
            number = reader.line_num + 1
    except csv.Error as error:
        raise InvalidInputError(
            f"Line {number} has a quote that is not closed where its cell ends ({error}). Inside a "
            'quoted cell, write a quote as "".',
            code="unclosed_quote",
        ) from None


def _choose_delimiter(text: str) -> str:
    """The delimiter that gives the most even width. A space is the last resort."""

    def evenness(delimiter: str) -> float:
        sample: list[Line] = []
        with suppress(InvalidInputError):
            filled = (line for line in _lines(text, delimiter, strict=False) if line.filled)
            sample += islice(filled, SAMPLE_ROWS)
        width, count = usual_width(sample)
        return count / len(sample) if width > 1 else 0.0

    best = max(DELIMITERS, key=evenness)
    if evenness(best):
        return best
    return " " if evenness(" ") > 0.9 else ","
