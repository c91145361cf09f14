"""JSON: an array of records, or another shape that can mean only one table."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import compress
from operator import not_
from typing import Any

from maxmargin.data.cell_values import are_tag_lists, cell_text
from maxmargin.errors import InvalidInputError, InvalidRequestError, Notice, listed, quoted
from maxmargin.io.reading import Reading, Request, as_table, read_text
from maxmargin.tables.contents import TableContents
from maxmargin.tables.grid import SAMPLE_ROWS, find_layout
from maxmargin.tables.lines import Line
from maxmargin.tables.schemas import ColumnType
from maxmargin.tables.typed_cells import (
    cells_of,
    check_extent,
    label_type_of,
    leave_out_nested,
    record_columns,
    set_label_types,
)

SHAPE = 'Send an array of records, as [{"size": 1, "kind": "a"}, ...].'
Columns = Sequence[tuple[str, list[Any]]]  # whose names may repeat


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise InvalidInputError(
            f"An object has the key {quoted(key)} twice. Rename one.", code="duplicate_column"
        )
    return found


# Not orjson, since Python writes a missing number as NaN, which only this parser takes.
DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)


def read(request: Request) -> Reading:
    with reading_json(request) as text:
        return _table_of(DECODER.decode(text), request)


@contextmanager
def reading_json(request: Request) -> Iterator[str]:
    """Yields the file's text, and words the errors of decoding it."""
    text = read_text(request)
    try:
        yield text
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        found = quoted(text[max(0, error.pos - 10) : error.pos + 20])
        raise _invalid(f"The file is not JSON: {error.msg} at {place}, in {found}.") from None
    except InvalidInputError:
        raise
    except (RecursionError, ValueError) as error:  # endless digits, or half a surrogate pair
        raise _invalid(f"The file's JSON cannot be read: {str(error)[:100]}.") from None


def read_rows(rows: list[Any], request: Request) -> Reading:
    """Objects, or arrays as a sheet would hold them. An empty one is skipped, like a blank line."""
    rows = [row for row in rows if row not in (None, {}, [])]
    if not rows:
        raise InvalidInputError("The file has no rows.", code="empty_file")
    kind = list if isinstance(rows[0], list) else dict
    for number, row in enumerate(rows):
        if not isinstance(row, kind):
            raise _invalid(f"Row {number} (counting from 0) is {quoted(row)}. {SHAPE}")
    if kind is list:
        return _read_arrays(rows, request)
    place = "Row {} (counting from 0)"
    columns = record_columns(rows, place, request.rules, request.limits, request.notices)
    return _read_columns(list(columns.items()), request)


def _table_of(value: Any, request: Request) -> Reading:
    if isinstance(value, list):
        return read_rows(value, request)
    if not (isinstance(value, dict) and value):
        raise _invalid(f"The file holds only {quoted(value)}. {SHAPE}")
    names, rows = value.get("columns"), value.get("data", value.get("rows"))
    if _all_of(names, str) and _all_of(rows, list):
        return _read_columns(_transposed(names, rows), request)
    if len(wrapped := dict(_record_arrays(value, ""))) > 1 and "schema.fields" in wrapped:
        del wrapped["schema.fields"]  # a Table Schema, as pandas writes beside the data
    if len(wrapped) > 1:
        raise _invalid(f"The file has several arrays of records: {listed(wrapped)}. Send only one.")
    if wrapped:
        [(key, records)] = wrapped.items()
        if len(value) > 1:
            detail = f"Read the records under {quoted(key)}, and passed over the rest of the file."
            request.notices.append(Notice(code="skipped_keys", detail=detail))
        return read_rows(records, request)
    return _read_object(value, request)


def _read_object(value: dict[str, Any], request: Request) -> Reading:
    parts = list(value.values())
    if len(parts) == 1 and _all_of(parts[0], list):
        return read_rows(parts[0], request)
    if _all_of(parts, list):
        if len(lengths := {len(part): name for name, part in value.items()}) > 1:
            told = ", ".join(f"{quoted(name)} has {n}" for n, name in list(lengths.items())[:2])
            raise _invalid(f"The columns differ in their number of values: {told}.")
        return _read_columns(list(value.items()), request)
    if _all_of(parts, dict):
        # Rows by number, or columns that each hold their values by row number.
        inner = dict.fromkeys(key for part in parts for key in part)
        outer_numbered, inner_numbered = (all(map(str.isdigit, keys)) for keys in (value, inner))
        if outer_numbered and not inner_numbered:
            return read_rows(parts, request)
        if inner_numbered and not outer_numbered:
            check_extent(len(inner), len(parts), request.limits)
            columns = [(name, [part.get(key) for key in inner]) for name, part in value.items()]
            return _read_columns(columns, request)
    if not any(isinstance(part, list | dict) for part in parts):
        return read_rows([value], request)
    raise _invalid(f"It is not clear what the rows of the object {listed(value)} are. {SHAPE}")


def _record_arrays(value: dict[str, Any], path: str) -> Iterator[tuple[str, list[Any]]]:
    for key, part in value.items():
        if isinstance(part, dict):
            yield from _record_arrays(part, f"{path}{key}.")
        elif isinstance(part, list) and part and isinstance(part[0], dict):
            yield path + key, part


def _all_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, kind) for item in value)


def _transposed(names: Any, rows: Any) -> Columns:
    for number, row in enumerate(rows):
        if len(row) != len(names):
            raise InvalidInputError(
                f"Row {number} (counting from 0) has {len(row)} values, but the table has "
                f"{len(names)} columns.",
                code="ragged_row",
            )
    return list(zip(names, map(list, zip(*rows, strict=True)), strict=True))


def _read_arrays(rows: list[list[Any]], request: Request) -> Reading:
    """Only the header is decided from text, so that the values keep their types."""
    lines = [Line(at + 1, list(map(cell_text, row))) for at, row in enumerate(rows[:SAMPLE_ROWS])]
    if (header := request.options.header) is None:
        header = _all_of(rows[0], str) and _has_header(lines, request)
    numbered = [f"column_{at + 1}" for at in range(len(rows[0]))]
    if header and len(rows) == 1:
        raise InvalidInputError("The file has a header but no rows.", code="empty_file")
    columns = _transposed(list(map(cell_text, rows[0])) if header else numbered, rows[header:])
    return Reading(_typed_table(columns, request), {"header": header})


def _has_header(lines: list[Line], request: Request) -> bool:
    sample, limit = [line for line in lines if not line.is_blank], request.limits.max_columns
    return find_layout(sample, None, request.rules, limit, request.notices).header is not None


def _read_columns(columns: Columns, request: Request) -> Reading:
    if request.options.header is not None:
        raise InvalidRequestError(
            "header does not apply to this file, whose keys name the columns. Leave it out."
        )
    return Reading(_typed_table(columns, request), {})


def _typed_table(columns: Columns, request: Request) -> TableContents:
    check_extent(len(columns[0][1]), len(columns), request.limits)
    are_nested = [not {list, dict}.isdisjoint(map(type, values)) for _, values in columns]
    kinds: list[ColumnType | None] = [None] * len(columns := list(columns))
    for at, (name, values) in compress(enumerate(columns), are_nested):
        if are_tag_lists(values):
            columns[at] = name, [", ".join(tags or ()) for tags in values]
            are_nested[at], kinds[at] = False, "tags"
    nested = [name for name, _ in compress(columns, are_nested)]
    leave_out_nested(nested, len(columns), request.notices)
    names, plain = zip(*compress(columns, map(not_, are_nested)), strict=True)
    declared = list(compress(kinds, map(not_, are_nested)))
    table = as_table(request, names, cells_of(plain), declared=declared)
    set_label_types(table.columns, map(label_type_of, plain, table.each_column()))
    return table


def _invalid(detail: str) -> InvalidInputError:
    return InvalidInputError(detail, code="invalid_file")
