"""Excel workbooks, xlsx and xls. A sheet's cells go through the same rules as a CSV file's."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import IO

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from maxmargin.data.cell_values import cell_text
from maxmargin.data.tables import match_key
from maxmargin.errors import InvalidInputError, advised, listed, quoted
from maxmargin.io.reading import Reading, Request, as_grid, as_table
from maxmargin.io.unpacking import check_unpacked_size, zip_names
from maxmargin.runtime.memory import MB
from maxmargin.tables.lines import Line
from maxmargin.tables.schemas import ColumnType
from maxmargin.tables.typed_cells import check_extent

WORKBOOK = "xl/workbook.xml"  # which every xlsx holds
XLS_START = b"\xd0\xcf\x11\xe0"
READ_ERRORS = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)
# A row's or a cell's opening tag: its name, its column and row if stated, and its other attributes.
TAG = re.compile(
    rb"<(?:\w{1,20}:)?(row|c)(?=[\s/>])"
    rb"""(?:[^<>]*?\sr\s*=\s*["']([A-Za-z]{0,9})(\d{0,12})["'])?([^<>]*)>"""
)


def read(request: Request) -> Reading:
    sheet, names = _open(request)
    check_extent(sheet.height, sheet.width, request.limits, f"The sheet {quoted(sheet.name)}")
    typed: dict[type, set[int]] = {bool: set(), timedelta: set()}
    grid = as_grid(request, _lines(sheet, typed), request.notices)
    declared: list[ColumnType | None] = [
        "duration" if at in typed[timedelta] else None for at in grid.places
    ]
    request = replace(request, row_lines=grid.row_lines)
    table = as_table(request, grid.names, grid.cells, declared=declared)
    for at, cells, column in zip(grid.places, table.each_column(), table.columns, strict=True):
        if at in typed[bool] and {*cells.spellings} <= {"true", "false"}:
            column.label_type = "boolean"
    return Reading(table, {"header": grid.header, "sheet": sheet.name, "sheets": names})


def _open(request: Request) -> tuple[CalamineSheet, list[str]]:
    try:
        with request.path.open("rb") as file:
            if file.read(len(XLS_START)) != XLS_START:
                _check_archive(request)
            file.seek(0)
            with CalamineWorkbook.from_filelike(file) as book:
                return _choose_sheet(book, request)
    except READ_ERRORS as error:
        raise _unreadable(str(error)) from None
    except BaseException as error:
        # Rust's panic on a damaged file has no class that could be imported.
        if type(error).__name__ != "PanicException":
            raise
        raise _unreadable("it is damaged") from None


def _check_archive(request: Request) -> None:
    """calamine allocates the whole rectangle around a sheet's values, however few they are."""
    if WORKBOOK not in zip_names(request.path):
        raise _unreadable("it is of another kind, or cut short")
    with zipfile.ZipFile(request.path) as archive:
        members = archive.infolist()
        check_unpacked_size(sum(member.file_size for member in members), request.limits)
        for member in members:
            if member.filename.lower().endswith(".xml"):
                with archive.open(member) as part:
                    what = f"The workbook's {quoted(Path(member.filename).stem)}"
                    for n_rows, n_columns in _extents(part):
                        check_extent(n_rows, n_columns, request.limits, what)


def _extents(part: IO[bytes]) -> Iterator[tuple[int, int]]:
    """Returns how far the filled cells reach so far. A sheet's own `dimension` is often wrong."""
    row = column = n_rows = n_columns = 0
    rest = b""
    while chunk := part.read(MB):
        text = rest + chunk
        cut = text.rfind(b"<")
        rest = text[cut:] if cut > text.rfind(b">") and len(text) - cut < MB else b""
        for name, letters, digits, attributes in TAG.findall(text):
            if name == b"row":
                row, column = int(digits or row + 1), 0
                continue
            column = _column_number(letters) if letters else column + 1
            if not attributes.endswith(b"/"):  # else it is only formatted
                n_rows, n_columns = max(n_rows, int(digits or row)), max(n_columns, column)
        yield n_rows, n_columns


@lru_cache(maxsize=1 << 14)
def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters.upper():
        number = 26 * number + letter - ord("A") + 1
    return number


def _choose_sheet(book: CalamineWorkbook, request: Request) -> tuple[CalamineSheet, list[str]]:
    sheets = [info for info in book.sheets_metadata if info.typ == SheetTypeEnum.WorkSheet]
    if not (names := [info.name for info in sheets]):
        raise _unreadable("it has no sheet of cells")
    if (asked := request.options.sheet) is not None:
        numbered = {str(number): name for number, name in enumerate(names, 1)}
        named = numbered | {match_key(name): name for name in names}
        if (name := named.get(match_key(asked))) is None:
            raise InvalidInputError(
                f"There is no sheet {quoted(asked)}. Give a number from 1 to {len(names)}, or one "
                f"of {listed(names, 30)}.",
                code="unknown_sheet",
            )
        return book.get_sheet_by_name(name), names
    visible = [info.name for info in sheets if info.visible == SheetVisibleEnum.Visible] or names
    sheet = max(
        map(book.get_sheet_by_name, visible),
        key=lambda candidate: candidate.height * candidate.width,
    )
    if others := [name for name in names if name != sheet.name]:
        cause = (
            f"Read the largest sheet, {quoted(sheet.name)}. The workbook also has "
            f"{listed(others, 30)}."
        )
        remedy = "Choose one with ?sheet=."
        request.notices.append(advised("other_sheets", cause, remedy, suggested=others[:30]))
    return sheet, names


def _lines(sheet: CalamineSheet, typed: dict[type, set[int]]) -> Iterator[Line]:
    """Cells merged down a column all have its value. Notes the columns with `typed` cells."""
    left = sheet.start[1] if sheet.start else 0
    merges: dict[int, list[tuple[int, int]]] = {}
    for (top, column), (bottom, right) in sheet.merged_cell_ranges or ():
        if column == right and 0 <= column - left < sheet.width:
            merges.setdefault(top, []).append((column - left, bottom))
    held: dict[int, tuple[str, int]] = {}
    for row, values in enumerate(sheet.iter_rows()):
        cells = list(map(cell_text, values))
        for kind in typed.keys() & map(type, values):
            typed[kind].update(at for at, value in enumerate(values) if isinstance(value, kind))
        if held:
            held = {at: merge for at, merge in held.items() if row <= merge[1]}
            for at, (text, _) in held.items():
                cells[at] = text
        held.update((at, (cells[at], bottom)) for at, bottom in merges.get(row, ()))
        yield Line(row + 1, cells)


def _unreadable(reason: str) -> InvalidInputError:
    return InvalidInputError(
        f"The file cannot be read as an Excel workbook: {reason}. Save it as xlsx, with no "
        "password.",
        code="invalid_file",
    )
