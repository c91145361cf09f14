"""Warnings about a column that may not mean what it was read as."""

import re
import unicodedata
from collections import Counter

from maxmargin.data.tables import match_key
from maxmargin.errors import Notice, advised, listed, quoted
from maxmargin.tables.column_cells import ColumnCells
from maxmargin.tables.schemas import Column

MAX_PER_CODE = 20
MIN_QUANTITIES = 5  # fewer values, such as 3G, 4G and 5G, do as categories
NUMBER_AND_UNIT = re.compile(r"\s*[+-]?[0-9][0-9.,]* ?(?:[^\W\d_]|°)(?:[^\W\d_]|/){0,7}\s*")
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


def of_numbers(name: str, cells: ColumnCells) -> list[Notice]:
    notices = infinite_cells(name, cells)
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
        f"{quoted(cells.texts[row])} in row {row} (counting from 0). They count as missing."
    )
    remedy = 'Write a large number instead, or train with its type set to "categorical" in types.'
    return [advised("infinite_cell", cause, remedy, columns=[name], suggested=["categorical"])]


def of_words(column: Column, cells: ColumnCells) -> list[Notice]:
    name = column.name
    if column.n_distinct >= MIN_QUANTITIES and all(map(NUMBER_AND_UNIT.fullmatch, cells.spellings)):
        detail = (
            f"Column {quoted(name)} was read as {column.type}, since its numbers have units, as in "
            f"{quoted(cells.spellings[0])}. To use it as a quantity, put the unit in the header."
        )
        return [Notice(code="units_in_cells", detail=detail)]
    if column.type != "categorical":
        return []
    return _similar_categories(name, cells.values) + _merged_markers(name, cells)


def odd_cell(column: Column, cells: ColumnCells) -> Notice:
    row = column.first_odd_row or 0
    values, kind = ("numbers", "numeric") if cells.mostly_numbers else ("dates", "date")
    cause = (
        f"Column {quoted(column.name)} is mostly {values}, but row {row} (counting from 0) has "
        f"{quoted(cells.texts[row])}, so it was read as {column.type}."
    )
    remedy = (
        "Correct the data, upload it with that cell in ?missing=, or train with its type set to "
        f'"{kind}" in types, which makes such cells missing.'
    )
    return advised("odd_cell", cause, remedy, columns=[column.name], suggested=[kind])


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
