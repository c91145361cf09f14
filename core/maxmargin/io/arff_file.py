"""Weka's ARFF, dense or sparse, and KEEL's variant of it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

import numpy as np

from maxmargin.data.tables import MISSING_MARKERS, match_key
from maxmargin.errors import InvalidInputError, Notice, advised, quoted
from maxmargin.io.reading import Reading, Request, as_table, open_text
from maxmargin.tables.cells import Cells
from maxmargin.tables.column_notices import capped
from maxmargin.tables.contents import TableContents
from maxmargin.tables.row_lines import RowLines
from maxmargin.tables.schemas import ColumnType
from maxmargin.tables.typed_cells import check_extent, check_width

START = re.compile(r"(?i)(?:\s*+%.*+)*+\s*+@(relation|attribute)\s")
QUOTED = r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+\""""
ATTRIBUTE = re.compile(rf"(?i)@attribute\s*+({QUOTED}|[^\s{{]++)\s*+(.*)")
NOMINAL = re.compile(rf"\{{((?:{QUOTED}|[^}}])*+)\}}")
# One value and what ends it. Weka quotes a value that holds spaces, but other programs do not.
VALUE = re.compile(rf"\s*+(?:({QUOTED})\s*+|([^,]*?))(,|(?<=[\s'\"])%.*|\Z)")
# As Weka reads a line: commas, spaces and tabs all end a value. A comment gives an empty group.
TOKEN = re.compile(rf"%.*|({QUOTED}|[^\s,]++)")
SPACE_BY_QUOTE = re.compile(r"""['"]\s++[^,%]|[^,\s]\s++['"]""")
DATE_PATTERN = re.compile(rf"\s*+({QUOTED}(?=\s*+(?:%|\Z))|[^%]*+)")
ENTRY = re.compile(rf"[\s,]*+([0-9]{{1,9}})[\s,]++({QUOTED}|[^\s,}}]++)")
WEIGHT = re.compile(r"[,\s]\{[\s0-9.eE+-]++\}\Z")
ESCAPED = re.compile(r"\\(.)")
ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
TYPES: dict[str, ColumnType] = {
    **dict.fromkeys(("numeric", "real", "integer"), "numeric"),
    "string": "text",
    "date": "date",
}
# The letters of Java's SimpleDateFormat as strptime has them: written once, twice, and so on.
DATE_FIELDS = {"y": "yyYY", "M": "mmbB", "d": "dd", "E": "aaaA", "a": "p", "X": "zzz"}
DATE_FIELDS |= {"H": "HH", "h": "II", "m": "MM", "s": "SS", "S": "fff", "Z": "z"}
DATE_PART = re.compile(r"'([^']*)'|([A-Za-z])\2*|%")
SHORT_YEAR_APART = re.compile(r"(?<!%[A-Za-z])%y(?!%)")  # from other fields, so of any length
YEARS_BACK = 80  # where Java starts the century that a two-digit year falls in

Lines = Iterator[tuple[int, str]]


@dataclass(frozen=True)
class Attribute:
    name: str
    type: ColumnType
    values: tuple[str, ...] = ()  # of a nominal one
    date_format: str | None = None  # for strptime

    @cached_property
    def zero(self) -> str:
        """Returns what a sparse row means by leaving the attribute out."""
        return "0" if self.type == "numeric" else next(iter(self.values), "")


def resembles(head: str) -> bool:
    return START.match(head.replace("\r", "\n")) is not None


def read(request: Request) -> Reading:
    with open_text(request) as file:
        numbered = ((number, line.strip()) for number, line in enumerate(file, 1))
        lines = ((number, line) for number, line in numbered if line[:1] not in "%\x1a")
        attributes = _attributes(lines, request.limits.max_columns)
        rows = _rows(lines, attributes, request, row_lines := RowLines())
        cells = Cells.of_rows(rows, len(attributes), request.scratch / "cells")
    names = [attribute.name for attribute in attributes]
    declared = [a.type if a.type in ("categorical", "text") else None for a in attributes]
    request = replace(_with_declared_values(request, attributes), row_lines=row_lines.packed())
    table = as_table(request, names, cells, delimiter=",", declared=declared)
    request.notices.extend(capped(list(_undeclared_values(table, attributes))))
    return Reading(table, {})


def _attributes(lines: Lines, max_columns: int) -> list[Attribute]:
    attributes: list[Attribute] = []
    for number, line in lines:
        keyword = line.split(maxsplit=1)[0].lower()
        if keyword == "@data" and attributes:
            check_width(len(attributes), max_columns)
            return attributes
        if match := ATTRIBUTE.match(line):
            attributes.append(_attribute(_unquoted(match[1]), match[2], number, lines))
        elif keyword not in ("@relation", "@inputs", "@input", "@outputs", "@output"):
            raise _invalid(f"Line {number}, {quoted(line)}, should declare an @attribute.")
    raise _invalid("The file has no line @data, so it is not ARFF, or is cut short.")


def _attribute(name: str, kind: str, number: int, lines: Lines) -> Attribute:
    if kind.startswith("{"):
        parts = [kind]
        while not NOMINAL.match("{" + parts[-1]):  # a long list may go on over several lines
            if (following := next(lines, (0, "@"))[1]).startswith("@"):
                break
            parts.append(following)
        if not (match := NOMINAL.match(" ".join(parts))):
            raise _invalid(f"Line {number} opens a list of values, which is never closed.")
        # Other programs mean one value by `New York`, and Weka two, so both readings are declared.
        values = [*_spaced_values(match[1], missing="?"), *_values(match[1], missing="?")]
        return Attribute(name, "categorical", tuple(dict.fromkeys(filter(None, values))))
    word = re.split(r"[\s\[%]", kind, maxsplit=1)[0].lower()
    if word not in TYPES:
        raise _invalid(
            f"Line {number} gives {quoted(name)} the type {quoted(word)}. Only numeric, nominal, "
            "string and date attributes can be read."
        )
    given = DATE_PATTERN.match(kind, len(word)) if word == "date" else None
    pattern = given[1].strip() if given else ""
    return Attribute(name, TYPES[word], date_format=_date_format(_unquoted(pattern)))


def _date_format(pattern: str) -> str | None:
    """Returns None if strptime has no such format. The cells are then read as any dates are."""

    def translated(part: re.Match[str]) -> str:
        if part[2]:
            return "%" + DATE_FIELDS[part[2]][len(part[0]) - 1]
        return (part[1] or part[0]).replace("%", "%%")

    try:
        return DATE_PART.sub(translated, pattern) or None
    except LookupError:
        return None


def _rows(
    lines: Lines, attributes: list[Attribute], request: Request, row_lines: RowLines
) -> Iterator[list[str]]:
    zeros = [attribute.zero for attribute in attributes]
    dates = [(at, a.date_format) for at, a in enumerate(attributes) if a.date_format]
    weighted = None
    for n_rows, (number, line) in enumerate(lines, 1):
        if line.endswith("}") and (weight := WEIGHT.search(line, 1)):
            line, weighted = line[: weight.start()].rstrip(", \t"), weighted or number
        if line.startswith("{"):
            check_extent(n_rows, len(zeros), request.limits)
            row = _sparse_row(line, zeros, number)
        else:
            row = _dense_row(line, len(zeros), number)
        for at, date_format in dates:
            row[at] = row[at] and _iso_date(row[at], date_format, number)
        row_lines.add(number)
        yield row
    if weighted:
        detail = (
            f"Passed over the rows' weights, as on line {weighted}. To use them, make them an "
            "attribute, and name it in weight."
        )
        request.notices.append(Notice(code="skipped_weights", detail=detail))


def _dense_row(line: str, width: int, number: int) -> list[str]:
    row = _values(line)
    if len(row) == width + 1 and line.endswith(","):
        row.pop()
    may_be_spaced = len(row) != width or SPACE_BY_QUOTE.search(line)
    if may_be_spaced and (len(spaced := _spaced_values(line)) == width or len(row) == 1 < width):
        row = spaced
    if len(row) != width:
        raise InvalidInputError(
            f"Line {number} has {len(row)} value(s), but the file declares {width} attributes.",
            code="ragged_row",
        )
    return row


def _values(text: str, missing: str = "") -> list[str]:
    if not any(mark in text for mark in "'\"%"):
        return [missing if value == "?" else value for value in map(str.strip, text.split(","))]
    values, end = [], 0
    while match := VALUE.match(text, end):
        values.append(_cell(match[1] or match[2].strip(), missing))
        if match[3] != ",":
            break
        end = match.end()
    return values


def _spaced_values(text: str, missing: str = "") -> list[str]:
    return [_cell(token, missing) for token in TOKEN.findall(text) if token]


def _sparse_row(line: str, zeros: list[str], number: int) -> list[str]:
    row, end, seen = zeros.copy(), 1, set()
    while entry := ENTRY.match(line, end):
        if (at := int(entry[1])) >= len(row) or at in seen:
            fault = "twice" if at in seen else f"but the last attribute's is {len(row) - 1}"
            raise _invalid(f"Line {number} has the index {at}, {fault}.")
        seen.add(at)
        row[at], end = _cell(entry[2]), entry.end()
    if not re.fullmatch(r"[\s,]*+\}[\s,]*+(%.*)?", line[end:]):
        raise _invalid(f"Line {number} has {quoted(line[end:])} in place of an index and a value.")
    return row


def _cell(value: str, missing: str = "") -> str:
    return missing if value == "?" else _unquoted(value)


def _unquoted(value: str) -> str:
    if len(value) < 2 or value[0] not in "'\"" or value[-1] != value[0]:
        return value
    return ESCAPED.sub(lambda match: ESCAPES.get(match[1], match[1]), value[1:-1])


def _iso_date(text: str, date_format: str, number: int) -> str:
    try:
        return _date(text, date_format).isoformat()
    except (ValueError, re.error):
        detail = f"Line {number} has {quoted(text)}, which is not a date in the declared format."
        raise _invalid(detail) from None


def _date(text: str, date_format: str) -> datetime:
    """As in Java, `yy` also takes a full year, and puts two digits within 80 years before today
    and 20 after."""
    try:
        date = datetime.strptime(text, date_format)
    except ValueError:
        return datetime.strptime(text, SHORT_YEAR_APART.sub("%Y", date_format))
    if "%y" not in date_format:
        return date
    now = datetime.now()
    first = now.year - YEARS_BACK + (date.timetuple()[1:6] < now.timetuple()[1:6])
    return date.replace(year=first + (date.year - first) % 100)


def _with_declared_values(request: Request, attributes: list[Attribute]) -> Request:
    """A value that the file declares is neither missing, nor the same as another."""
    options = request.options.model_copy(update={"decimal": request.options.decimal or "."})
    keys = [{*map(match_key, attribute.values)} for attribute in attributes]
    if options.missing is None and (taken := MISSING_MARKERS & set().union(*keys)):
        options = options.model_copy(update={"missing": ",".join(sorted(MISSING_MARKERS - taken))})
    if options.case_sensitive is None:
        counts = zip(keys, attributes, strict=True)
        would_merge = any(len(folded) < len({*attribute.values}) for folded, attribute in counts)
        options = options.model_copy(update={"case_sensitive": would_merge})
    return replace(request, options=options)


def _undeclared_values(table: TableContents, attributes: list[Attribute]) -> Iterator[Notice]:
    for at, attribute in enumerate(attributes):
        if not (declared := set(attribute.values)):
            continue
        cells = table.column(at)
        if (
            odd := next((text for text in cells.spellings if text not in declared), None)
        ) is not None:
            row = np.flatnonzero((cells.stored == odd).fill_null(False))[0]
            cause = (
                f"Column {quoted(table.columns[at].name)} has {quoted(odd)} in {table.place(row)}, "
                "which the file does not declare. It counts as a category."
            )
            yield advised("odd_cell", cause, "If it stands for no value, name it in ?missing=.")


def _invalid(detail: str) -> InvalidInputError:
    return InvalidInputError(detail, code="invalid_file")
