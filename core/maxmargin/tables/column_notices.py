"""Warnings about a column that may not mean what it was read as."""

import re
import unicodedata
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from maxmargin.data.tables import TAG_SEPARATOR, match_key
from maxmargin.errors import Notice, advised, listed, quoted
from maxmargin.tables.column_cells import ColumnCells
from maxmargin.tables.kinds import MIN_QUANTITIES
from maxmargin.tables.schemas import Column, ColumnType

MAX_PER_CODE = 20
MAX_NAMED_CELLS, MAX_MIXED_UNITS = 3, 6
NOUNS = {"numeric": "numbers", "date": "dates", "time": "times of day", "duration": "durations"}
DATE_NAME = re.compile(r"(?i:(^|[\W_])(date|datum|fecha|datetime)($|[\W_]))|[a-z]Date$")
SERIAL_DATES = (10_000, 73_000)  # 1927 to 2099, as spreadsheets count days
RECENT_SERIAL_DATES = (40_179, 47_483)  # 2010 to 2029, which few other columns keep within
USUAL_SENTINELS = frozenset({-99, -99.9, -99.99, -999, -999.9, -999.25, -9999, -99999, -999999})


def capped(notices: list[Notice]) -> list[Notice]:
    """A wide table may have one fault in thousands of columns."""
    kept, counts = [], Counter[str]()
    for notice in notices:
        counts[notice["code"]] += 1
        if counts[notice["code"]] <= MAX_PER_CODE:
            kept.append(notice)
    return kept + [
        Notice(
            code=code, detail=f"The same warning holds for {count - MAX_PER_CODE:,} more columns."
        )
        for code, count in counts.items()
        if count > MAX_PER_CODE
    ]


def of_numbers(column: Column, cells: ColumnCells) -> list[Notice]:
    notices = infinite_cells(name := column.name, cells)
    for form, row, _ in cells.forms:
        if form.is_guess and not np.isnan(cells.numbers[row]):
            return [*notices, type_guessed(column, cells, row)]
    n_distinct, _, lowest, second_lowest, highest = cells.summary
    first, last = SERIAL_DATES if DATE_NAME.search(name) else RECENT_SERIAL_DATES
    is_counter = highest - lowest == n_distinct - 1 and not DATE_NAME.search(name)
    if first <= lowest <= highest <= last and not is_counter:
        detail = (
            f"Column {quoted(name)} was read as numbers, but {quoted(cells.spellings[0])} looks "
            "like a spreadsheet's count of days. If so, format its cells as dates and save again."
        )
        notices.append(Notice(code="date_as_number", detail=detail))
    elif lowest in USUAL_SENTINELS and second_lowest > lowest / 2:
        cause = f"Column {quoted(name)} has {lowest:g}, far below its other numbers."
        remedy = f"If that stands for a missing value, upload the file with ?missing={lowest:g}."
        notices.append(advised("likely_marker", cause, remedy, suggested=[f"{lowest:g}"]))
    return notices


def infinite_cells(name: str, cells: ColumnCells) -> list[Notice]:
    if not cells.counts.infinite:
        return []
    row = int(cells.infinite.argmax())
    cause = (
        f"Column {quoted(name)} has {cells.counts.infinite} infinite cell(s), such as "
        f"{quoted(cells.texts[row])} in {cells.place(row)}. They count as missing."
    )
    remedy = 'Write a large number instead, or train with its type set to "categorical" in types.'
    return [advised("infinite_cell", cause, remedy, columns=[name], suggested=["categorical"])]


def type_guessed(column: Column, cells: ColumnCells, row: int = 0) -> Notice:
    """`row` has a cell that shows how the column was read."""
    other: ColumnType = "categorical"
    if column.type == "tags":
        cell = next(cell for cell in cells.spellings if TAG_SEPARATOR.search(cell))
        how = f"lists of tags, such as {quoted(cell)}"
    elif column.type == "time":
        how, other = f"times of day, such as {quoted(cells.texts[row])}", "duration"
    else:
        how = f"{NOUNS[column.type]}, so {quoted(cells.texts[row])} is {cells.numbers[row]:.12g}"
        if column.type == "duration":
            how, other = f"{how} seconds", "time" if ":" in cells.texts[row] else other
    cause = f"Column {quoted(column.name)} was read as {how}."
    remedy = f'If that is wrong, train with another type in types, such as "{other}".'
    return advised("type_guessed", cause, remedy, columns=[column.name], suggested=[other])


def padded_codes(column: Column, cells: ColumnCells) -> Notice:
    code = next(cell for cell in cells.spellings if cell.startswith("0") and len(cell) > 1)
    cause = (
        f"Column {quoted(column.name)} was read as codes, since {quoted(code)} has a leading zero."
    )
    remedy = 'If it is a quantity, train with its type set to "numeric" in types.'
    return advised("type_guessed", cause, remedy, columns=[column.name], suggested=["numeric"])


def mixed_units(column: Column, cells: ColumnCells) -> list[Notice]:
    """Capital letters alone, as in seats 12A and 14C, are seldom units."""
    rows = {form.unit or form.magnitude: row for form, row, _ in cells.forms}
    are_most = sum(count for _, _, count in cells.forms) > cells.counts.present / 2
    if not (are_most and 1 < len(rows) <= MAX_MIXED_UNITS):
        return []
    examples = cells.texts.gather(sorted(rows.values())).to_list()
    are_few = column.n_distinct < MIN_QUANTITIES and not cells.counts.finite
    if are_few or all(re.fullmatch(r"\d+[A-Z]", text) for text in examples):
        return []
    detail = (
        f"Column {quoted(column.name)} was read as {column.type}, since its numbers have several "
        f"units, as in {listed(examples)}. To use it as a quantity, convert them to one."
    )
    return [Notice(code="units_in_cells", detail=detail)]


def of_words(column: Column, cells: ColumnCells) -> list[Notice]:
    if column.type != "categorical":
        return []
    return _similar_categories(column.name, cells.values) + _merged_markers(column.name, cells)


def odd_cell(column: Column, cells: ColumnCells) -> Notice:
    """Words a column that has too many odd cells to be numbers or dates."""
    row = column.first_odd_row or 0
    kind = "numeric" if cells.mostly_numbers else "date"
    cause = (
        f"Column {quoted(column.name)} is mostly {NOUNS[kind]}, but {cells.place(row)} has "
        f"{quoted(cells.texts[row])}, so it was read as {column.type}."
    )
    remedy = (
        f'Correct the data. If it is not the target, you can also set its type to "{kind}" in '
        "types, which makes such cells missing."
    )
    if kind == "numeric" and cells.counts.finite < cells.counts.present / 2:
        cause += (
            f" The file's decimal mark is {quoted(cells.group.decimal)}, but this has the other."
        )
    return advised("odd_cell", cause, remedy, columns=[column.name], suggested=[kind])


def named_cells(cells: ColumnCells, marked: NDArray[np.bool_]) -> str:
    rows = np.flatnonzero(marked)[: MAX_NAMED_CELLS + 1].tolist()
    named = [f"{quoted(cells.texts[row])} in {cells.place(row)}" for row in rows]
    return ", ".join(named[:MAX_NAMED_CELLS] + ["..."] * (len(rows) > MAX_NAMED_CELLS))


def stray_cells(name: str, kind: ColumnType, cells: ColumnCells, odd: NDArray[np.bool_]) -> Notice:
    cause = (
        f"Column {quoted(name)} has {odd.sum()} cell(s) that are not {NOUNS[kind]}, and count as "
        f"missing: {named_cells(cells, odd)}."
    )
    remedy = 'If they are values, train with its type set to "categorical" in types.'
    return advised("odd_cell", cause, remedy, columns=[name], suggested=["categorical"])


def merged_spellings(name: str, cells: ColumnCells) -> list[Notice]:
    """An accent may be one character or two. That is no difference of spelling."""
    if cells.group.rules.case_sensitive:
        return []
    by_key: dict[str, dict[str, None]] = {}
    for spelling in cells.spellings:
        by_key.setdefault(match_key(spelling), {})[unicodedata.normalize("NFC", spelling)] = None
    if not (merged := [spellings for spellings in by_key.values() if len(spellings) > 1]):
        return []
    others = f", as do the spellings of {len(merged) - 1} other(s)" * (len(merged) > 1)
    cause = f"In column {quoted(name)}, {listed(merged[0])} count as one value{others}."
    remedy = (
        "If letter case or spacing tells values apart, upload the file with ?case_sensitive=true."
    )
    return [advised("merged_spellings", cause, remedy, suggested=["case_sensitive"])]


def merged_numbers(name: str, cells: ColumnCells) -> list[Notice]:
    """As classes, 1.2 and 1.20 may be two codes."""
    first_of: dict[float, str] = {}
    for number, text in zip(cells.numbers.tolist(), cells.texts, strict=True):
        if text is not None and (first := first_of.setdefault(number, text)) != text:
            cause = (
                f"In column {quoted(name)}, {listed([first, text])} count as one class, since they "
                "are one number."
            )
            remedy = 'If they are two, set its type to "categorical" in types.'
            return [
                advised(
                    "merged_spellings", cause, remedy, columns=[name], suggested=["categorical"]
                )
            ]
    return []


def _merged_markers(name: str, cells: ColumnCells) -> list[Notice]:
    """Beside empty cells, NA may well be North America, or "no alley"."""
    if cells.counts.present >= len(cells) - 1 or cells.group.rules.missing is not None:
        return []
    if len(markers := cells.markers) < 2:
        return []
    cause = f"In column {quoted(name)}, {listed(markers)} all count as missing."
    remedy = "If one of them is a value, upload the file with only the others in ?missing=."
    return [advised("merged_markers", cause, remedy)]


def _similar_categories(name: str, categories: list[str]) -> list[Notice]:
    first_of: dict[str, str] = {}
    for category in categories:
        first = first_of.setdefault(category.strip(".,;:'\" ").lower(), category)
        if first != category and match_key(first) != match_key(category):
            detail = (
                f"Column {quoted(name)} has {listed([first, category])}, which count as different "
                "categories. Correct the data if they are one."
            )
            return [Notice(code="similar_categories", detail=detail)]
    return []
