"""Finds the table in rows of text cells: below any title, with or without a header."""

from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from maxmargin.data.cell_values import EXACT_POINT
from maxmargin.errors import InvalidInputError, Notice, advised, listed, quoted
from maxmargin.tables.body import MAX_NOTE_LINES, Body, Layout, fitted
from maxmargin.tables.cell_rules import CellRules
from maxmargin.tables.cells import Cells
from maxmargin.tables.dates import is_date
from maxmargin.tables.header import PLAIN_NUMBER, Verdict, could_name_rows, is_second_header, judge
from maxmargin.tables.lines import Block, Line, usual_width
from maxmargin.tables.typed_cells import check_width

SAMPLE_ROWS = 200
SAMPLE_CELLS = 20_000  # compared with the first line
MIN_COMPARED_ROWS = 20
MAX_COMMENT_LINES = 1000
MAX_SECOND_HEADERS = 2


class Grid(NamedTuple):
    names: list[str]  # the first is empty if the header leaves it so
    cells: Cells
    header: bool
    places: list[int]  # of the columns among a line's cells
    row_lines: str  # packed


def read_grid(
    lines: Iterable[Line | Block],
    header: bool | None,
    rules: CellRules,
    *,
    max_columns: int,
    spill: Path,
    notices: list[Notice],
) -> Grid:
    sample: list[Line] = []
    n_comments = 0  # at the top
    for part in (rest := iter(lines)):
        sample += (line for line in part.lines() if not line.is_blank)
        if len(sample) == n_comments + 1 <= MAX_COMMENT_LINES and _is_comment(sample[-1]):
            n_comments += 1
        if len(sample) >= n_comments + SAMPLE_ROWS:
            break
    layout = find_layout(sample, header, rules, max_columns, notices)
    body = Body(layout, rules)
    cells = Cells.of_rows(body.rows(rest), layout.width, spill)
    if skipped := sorted(body.skipped):
        detail = (
            f"Skipped line {listed(line.number for line in skipped)} as not a row, but a title, "
            f"units, a total or a note. The first reads {quoted(' '.join(skipped[0].filled))}."
        )
        notices.append(Notice(code="skipped_lines", detail=detail))
    if not cells.n_rows:
        cause, remedy = (
            "The file has a header but no rows.",
            "If its first line is a row, add ?header=false.",
        )
        raise InvalidInputError.of(advised("empty_file", cause, remedy, suggested=["false"]))
    kept = _used_columns(layout, cells)
    names = [layout.names[at] if layout.names[at].strip() else f"column_{at + 1}" for at in kept]
    if layout.header is not None and kept[0] == 0:
        names[0] = layout.names[0]
    return Grid(names, cells.select(kept), layout.header is not None, kept, body.row_lines.packed())


def find_layout(
    sample: list[Line],
    header: bool | None,
    rules: CellRules,
    max_columns: int,
    notices: list[Notice],
) -> Layout:
    """`sample` has the file's first lines that are not blank."""
    if not sample:
        raise InvalidInputError("The file has no rows.", code="empty_file")
    width, _ = usual_width([line for line in sample if not _is_comment(line)] or sample)
    check_width(width, max_columns)
    start = first = _first_full_line(sample, width)
    # Without a header, a thinly filled line of the right width is a row, not a title.
    while first and _could_be_row(sample[first - 1], width):
        first -= 1
    if first < start and header is None and len(sample[start].cells) == width:
        # A survey's header is thin, since it names each question once for all its answers.
        body = _compared_rows(sample[start:], width)
        is_header = [judge(sample[at].cells, body, rules).is_header for at in (first, start)]
        start = first if is_header == [True, False] else start
    body = _compared_rows(sample[start:], width)
    min_width = width
    while min_width > 1 and not any(_has_cell(line, min_width - 1) for line in sample[start:]):
        min_width -= 1
    top = sample[start].cells
    is_short = len(top) == min_width - 1 and header is not False and bool(body)
    if is_short and is_second_header(body[0], body[1:], rules):  # so `top` is a title
        start, top, is_short = start + 1, body.pop(0), False
    elif is_short := is_short and could_name_rows(body):
        top = ["", *top]
    padded = [*top, *[""] * (width - len(top))][:width]
    verdict = judge(padded, body, rules) if header is None else Verdict(header)
    if not verdict.is_certain:
        notices.append(_doubtful_header(sample[start], verdict))
    if not verdict.is_header:
        return Layout(width, min_width, None, [""] * width, sample[first:], sample[:first])

    names = fitted(Line(sample[start].number, top), width, min_width)
    if is_short and not all(row[0].strip().isdigit() for row in body):
        notices.append(_short_header(sample[start], body[0][0]))
    rows, skipped = sample[start + 1 :], sample[:start]
    for at, cells in enumerate(body[:MAX_SECOND_HEADERS]):
        if rows[0].cells is not cells or not is_second_header(cells, body[at + 1 :], rules, at + 1):
            break
        skipped.append(rows.pop(0))
    return Layout(width, min_width, sample[start], names, rows, skipped)


def _compared_rows(lines: list[Line], width: int) -> list[list[str]]:
    """Returns the rows below the first line, without its copies that follow a title."""
    rows = [
        line.cells
        for above, line in pairwise(lines)
        if len(line.cells) == width
        and not (line.cells == lines[0].cells and len(above.filled) == 1 < len(line.filled))
    ]
    return rows[: max(MIN_COMPARED_ROWS, SAMPLE_CELLS // width)]


def _doubtful_header(line: Line, verdict: Verdict) -> Notice:
    taken, other = ("names", "false") if verdict.is_header else ("a row", "true")
    cells = listed(cell.replace(EXACT_POINT, ".") for cell in line.cells)
    cause = f"Line {line.number} ({cells}) could be a header or a row, and was read as {taken}."
    remedy = f"If that is wrong, upload the file with ?header={other}."
    return advised("header_guessed", cause, remedy, suggested=[other])


def _short_header(line: Line, first_cell: str) -> Notice:
    detail = (
        f"The header in line {line.number} is one name short, so the first column, with "
        f"{quoted(first_cell)}, was taken to name the rows. If another column lacks its name, add "
        "that to the header."
    )
    return Notice(code="short_header", detail=detail)


def _has_cell(line: Line, at: int) -> bool:
    return at < len(line.cells) and bool(line.cells[at].strip())


def _is_comment(line: Line) -> bool:
    return line.cells[0].startswith("#")


def _first_full_line(sample: list[Line], width: int) -> int:
    lines = [
        (at, line.cells, len(line.filled))
        for at, line in enumerate(sample)
        if not (_is_comment(line) and len(line.cells) != width)
    ]
    typical = sorted(count for _, _, count in lines)[len(lines) // 2] if lines else 0
    for at, cells, count in lines[:MAX_NOTE_LINES]:
        # pandas leaves its index unnamed, so a header of two columns may have one name.
        unnamed_index = len(cells) == width == 2 and not cells[0]
        is_caption = count == 2 < typical and cells[0].rstrip().endswith(":")  # as `Site:,North`
        if (count > typical / 2 and not is_caption) or unnamed_index:
            return at
    return 0


def _could_be_row(line: Line, width: int) -> bool:
    if len(line.cells) != width:
        return False
    first = line.cells[0].strip()
    return (
        len(line.filled) > 1 or not first or bool(PLAIN_NUMBER.fullmatch(first)) or is_date(first)
    )


def _used_columns(layout: Layout, cells: Cells) -> list[int]:
    """Leaves out the columns with neither a name nor a value, such as a sheet's margin."""
    unused = {
        at
        for at, name in enumerate(layout.names)
        if not (name.strip() or any(_has_cell(line, at) for line in layout.rows[:1]))
    }
    for columns in cells.groups():
        if not unused.isdisjoint(columns):
            filled = (cells.read(columns).str.strip_chars() != "").fill_null(False).to_numpy()
            is_used = filled.reshape(len(columns), -1).any(axis=1)
            unused.difference_update((columns.start + np.flatnonzero(is_used)).tolist())
    return [at for at in range(layout.width) if at not in unused] or [0]
