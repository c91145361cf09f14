"""Finds the table in rows of text cells: below any title, with or without a header."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import polars as pl

from maxmargin.errors import InvalidInputError, Notice, listed, quoted
from maxmargin_service.tables.columns import clean_cells
from maxmargin_service.tables.dates import is_date
from maxmargin_service.tables.numbers import is_number
from maxmargin_service.tables.typed_cells import check_width

SAMPLE_ROWS = 200
SAMPLE_CELLS = 20_000  # compared with the first line
MIN_COMPARED_ROWS = 20
BATCH_CELLS = 1 << 19
MAX_NOTE_LINES = 20
TOTALS = frozenset({"total", "totals", "grand total", "sum"})


class Line(NamedTuple):
    number: int  # in the file, from 1
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell.strip()]


class Grid(NamedTuple):
    names: list[str]
    cells: list[pl.Series]
    header: bool
    places: list[int]  # of the columns among a line's cells


def usual_width(lines: list[Line]) -> tuple[int, int]:
    """The commonest number of cells, and how many lines have it. Lone cells may be titles."""
    widths = Counter(len(line.cells) for line in lines)
    return max(widths.items(), key=lambda pair: (pair[1], pair[0] > 1), default=(0, 0))


def read_grid(
    lines: Iterable[Line], header: bool | None, max_columns: int, notices: list[Notice]
) -> Grid:
    rest = (line for line in lines if any(map(str.strip, line.cells)))
    sample = list(islice(rest, SAMPLE_ROWS))
    if not sample:
        raise InvalidInputError("The file has no rows.", code="empty_file")
    width, _ = usual_width(sample)
    check_width(width, max_columns)
    start = _first_full_line(sample, width)
    top = sample[start]
    body = [line for line in sample[start + 1 :] if len(line.cells) == width]
    del body[max(MIN_COMPARED_ROWS, SAMPLE_CELLS // width) :]
    if header is None:
        header = _is_header(top, body)
    # Without a header, a thinly filled line of the right width is a row, not a title.
    while not header and start and _could_be_row(sample[start - 1], width):
        start -= 1
    skipped = sample[:start]
    if header and body and _is_units(body[0], body[1:]):
        skipped.append(body[0])
        sample.remove(body[0])
    rows = _rows(chain(sample[start + header :], rest), width, top if header else None, skipped)
    cells = _columns(rows, width)
    if skipped:
        detail = (
            f"Skipped line {listed(line.number for line in skipped)} as not a row, but a title, "
            f"units, a total or a note. The first reads {quoted(' '.join(skipped[0].filled))}."
        )
        notices.append(Notice(code="skipped_lines", detail=detail))
    names = [cell.strip() for cell in _fitted(top, width)] if header else [""] * width
    kept = [at for at in range(width) if names[at] or cells[at].count()]
    if not (kept and len(cells[0])):
        raise InvalidInputError(
            "The file has a header but no rows. If its first line is a row, add ?header=false.",
            code="empty_file",
        )
    named = [names[at] or f"column_{at + 1}" for at in kept]
    return Grid(named, [cells[at] for at in kept], header, kept)


def _first_full_line(sample: list[Line], width: int) -> int:
    counts = [len(line.filled) for line in sample]
    typical = sorted(counts)[len(counts) // 2]
    for at, (line, count) in enumerate(zip(sample[:MAX_NOTE_LINES], counts, strict=False)):
        is_comment = line.cells[0].startswith("#") and len(line.cells) != width
        # pandas leaves its index unnamed, so a header of two columns may have one name.
        unnamed_index = len(line.cells) == width == 2 and not line.cells[0]
        if (count > typical / 2 and not is_comment) or unnamed_index:
            return at
    return 0


def _could_be_row(line: Line, width: int) -> bool:
    if len(line.cells) != width:
        return False
    return len(line.filled) > 1 or not line.cells[0].strip() or _is_numeric(line.cells[0])


def _is_numeric(cell: str) -> bool:
    return bool(is_number(pl.Series([cell.strip()]))[0]) or is_date(cell)


def _header_evidence(top: Line, body: list[Line]) -> tuple[list[bool], list[bool]]:
    """Whether each filled cell is unlike those below: text above numbers or dates, or a new
    category.
    """
    above_numbers: list[bool] = []
    above_categories: list[bool] = []
    if not body:
        return above_numbers, above_categories
    width = len(body[0].cells)
    padded = [*top.cells, *[""] * width][:width]
    cells = clean_cells(pl.Series([*padded, *chain.from_iterable(line.cells for line in body)]))
    texts = cells.str.to_lowercase().to_list()
    numeric = is_number(cells).to_numpy().copy()
    dates = set(filter(is_date, {texts[at] for at in np.flatnonzero(~numeric)} - {None}))
    numeric |= [text in dates for text in texts]
    for at, name in enumerate(texts[:width]):
        column = [text for text in texts[at + width :: width] if text is not None]
        if name is None or not column:
            continue
        if numeric[at + width :: width].sum() > len(column) / 2:
            above_numbers.append(not numeric[at])
        elif len(distinct := set(column)) <= len(column) / 2:
            above_categories.append(name not in distinct)
    return above_numbers, above_categories


def _is_units(line: Line, body: list[Line]) -> bool:
    if any(re.fullmatch(r"[\d\s.,+-]*\d\s*", cell) for cell in line.cells):
        return False
    above_numbers, above_categories = _header_evidence(line, body)
    return any(above_numbers) and all(above_numbers) and all(above_categories)


def _is_header(top: Line, body: list[Line]) -> bool:
    first = clean_cells(pl.Series(top.cells))
    above_numbers, above_categories = _header_evidence(top, body)
    if any(above_numbers):
        return sum(above_numbers) + sum(above_categories) >= above_categories.count(False)
    counts_from_zero = len(top.cells) > 3 and top.cells[:4] == ["0", "1", "2", "3"]
    if above_categories:
        # Numbers may be names, such as years, but then every category's name must be new.
        return all(above_categories) and (not above_numbers or _are_distinct_integers(first))
    return counts_from_zero or not (is_number(first).any() or any(map(is_date, top.cells)))


def _are_distinct_integers(names: pl.Series) -> bool:
    numbers = names.filter(is_number(names)).cast(pl.Int64, strict=False)
    return len(numbers) > 1 and not numbers.has_nulls() and bool((numbers.diff() > 0).all())


def _rows(
    lines: Iterable[Line], width: int, header: Line | None, skipped: list[Line]
) -> Iterator[list[str]]:
    """Below the last row, a total or a lone sentence is no row. Elsewhere it must pass as one."""
    held: list[Line] = []
    for line in lines:
        cells = line.cells
        if header is not None and cells == header.cells:
            skipped.append(line)
        elif len(held) < MAX_NOTE_LINES and _could_be_footer(cells, width):
            held.append(line)
        else:
            if held:
                yield from (_fitted(footer, width) for footer in held)
                held.clear()
            yield cells if len(cells) == width else _fitted(line, width)
    skipped += held


def _could_be_footer(cells: list[str], width: int) -> bool:
    lone_sentence = width > 2 and " " in cells[0].strip() and not any(cells[1:])
    return lone_sentence or cells[0].strip(" :").lower() in TOTALS


def _fitted(line: Line, width: int) -> list[str]:
    if len(line.cells) < width or any(map(str.strip, line.cells[width:])):
        raise InvalidInputError(
            f"Line {line.number} has {len(line.cells)} cell(s), but the table has {width} columns. "
            "Look for a missing or stray separator or quote, or name the separator with "
            "?delimiter=.",
            code="ragged_row",
        )
    return line.cells[:width]


def _columns(rows: Iterator[list[str]], width: int) -> list[pl.Series]:
    """In batches, since Python's strings take several times the memory of a column."""
    names = list(map(str, range(width)))
    batches = [pl.DataFrame(schema=dict.fromkeys(names, pl.String))]
    while batch := list(islice(rows, 1 + BATCH_CELLS // width)):
        cells = clean_cells(pl.Series(list(chain.from_iterable(batch)), dtype=pl.String))
        batches.append(cells.reshape((-1, width)).arr.to_struct(names).struct.unnest())
    return pl.concat(batches).rechunk().get_columns()
