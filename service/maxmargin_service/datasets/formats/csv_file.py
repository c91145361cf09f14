"""CSV, parsed strictly: automatic readers drop or shift rows in silence."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from maxmargin.errors import InvalidInputError, quoted
from maxmargin_service.datasets.columns import infer_column
from maxmargin_service.datasets.contents import TableContents
from maxmargin_service.datasets.formats.reading import Reading, Request, read_text
from maxmargin_service.datasets.grid import SAMPLE_ROWS, Line, read_grid, usual_width
from maxmargin_service.datasets.numbers import choose_decimal

# On a tie the earlier wins, since commas also stand inside numbers.
DELIMITERS = ("\t", ";", "|", ",")
SPELLED_OUT = {"tab": "\t", "\\t": "\t", "space": " "}
PHYSICAL_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")

csv.field_size_limit(1 << 24)


def read(request: Request) -> Reading:
    options, notices = request.options, request.notices
    text, encoding = read_text(request)
    text = text.removesuffix("\x1a")  # the end-of-file mark of old Windows programs
    delimiter = _checked(options.delimiter) if options.delimiter else _choose_delimiter(text)
    grid = read_grid(_lines(text, delimiter), options.header, request.settings.max_columns, notices)
    decimal = options.decimal or choose_decimal(grid.names, grid.cells, delimiter)
    columns = [
        infer_column(name, cells, decimal, notices)
        for name, cells in zip(grid.names, grid.cells, strict=True)
    ]
    inferred = {"header": grid.header, "encoding": encoding, "delimiter": delimiter}
    return Reading(TableContents(grid.cells, columns, decimal), inferred)


def _checked(delimiter: str) -> str:
    delimiter = SPELLED_OUT.get(delimiter, delimiter)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise InvalidInputError(
            f'delimiter must be one character, "tab" or "space", not {quoted(delimiter)}.',
            code="invalid_request",
        )
    return delimiter


def _lines(text: str, delimiter: str, *, strict: bool = True) -> Iterator[Line]:
    physical: Iterator[str] = (match[0] for match in PHYSICAL_LINE.finditer(text))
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
    """The one that gives the most even width. Spaces separate only where nothing else does."""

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
