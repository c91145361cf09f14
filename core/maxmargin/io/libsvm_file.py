"""LIBSVM's sparse text, as a file or as single lines in a request."""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from maxmargin.data.label_sets import object_array
from maxmargin.data.libsvm_text import invalid_libsvm, line_of, parse_rows
from maxmargin.data.matrices import Floats
from maxmargin.data.tables import Data
from maxmargin.data.targets import Labels
from maxmargin.errors import InvalidInputError, Notice
from maxmargin.io.contents import MatrixContents
from maxmargin.io.reading import Reading, Request, read_text
from maxmargin.preprocessing.instances import MAX_INDEX, RowReader
from maxmargin.runtime.file_formats import USUAL_BASE

ROW = re.compile(r"([\d.,eE+-]++\s++)?(qid:\S++\s++)?(-?\d++:[^\s:,;]*+(\s++|$))++")
SERIAL = re.compile(r"(?:^|\s)0:\S*")  # of a row of kernel values


def resembles(head: str) -> bool:
    """Tells whether the first lines, comments and lone labels aside, are mostly rows.

    A time such as 5:05 looks like an index and a value. So the whole line must be a row, and the
    first must not be a header, with a name for each word of the next.
    """
    head = head.rstrip("0123456789")  # it may end inside an index
    lines = [line.partition("#")[0].strip() for line in head.splitlines()[:200]]
    lines = [line for line in lines if not re.fullmatch(r"[\s\d.+-]*", line)]
    if len(lines) > 1 and ":" not in lines[0] and _n_names(lines[0]) == len(lines[1].split()):
        return False
    return sum(bool(ROW.fullmatch(line)) for line in lines) > 0.5 * len(lines)


def _n_names(line: str) -> int:
    """Returns 0 for a row that has only labels, as 1,3."""
    return len(line.split("\t" if "\t" in line else None)) * any(map(str.isalpha, line))


def read(request: Request) -> Reading:
    options, max_features = request.options, request.limits.max_features
    if (options.n_features or 0) > max_features:
        raise invalid_libsvm(
            f"n_features is above {max_features}, the limit that MAXMARGIN_MAX_FEATURES sets."
        )
    text = read_text(request)
    contents = as_matrix(
        text, max_features, "Line {}".format, options.index_base, options.n_features
    )
    return Reading(contents, {})


def as_matrix(
    text: str,
    largest_index: int,
    place: Callable[[int], str],
    index_base: int | None = None,
    n_features: int | None = None,
) -> MatrixContents:
    """Unless the base is given, indices count from 1 where none is 0."""
    x, labels, lines, several = parse_rows(text, largest_index, place)
    if not x.nnz and not (n_features and len(lines)):
        raise InvalidInputError("There are no index:value pairs in the data.", code="empty_file")
    base = int(x.indices.min(initial=1) > 0) if index_base is None else index_base
    width = n_features or x.shape[1] - base
    if (outside := (x.indices < base) | (x.indices >= base + width)).any():
        entry = int(outside.argmax())
        raise invalid_libsvm(
            f"{place(line_of(entry, x, lines))} has the index {x.indices[entry]}, but index_base "
            f"and n_features allow {base} to {base + width - 1}."
        )
    x = sparse.csr_array((x.data, x.indices - base, x.indptr), shape=(len(lines), width))
    y = label_lists(labels, several) if several else None if np.isnan(labels).all() else labels
    return MatrixContents(x, y, base, index_base is not None)


def label_lists(labels: Floats, several: dict[int, list[float]]) -> Labels:
    """Where rows have sets of labels, one that has none is not unlabelled: its set is empty."""
    rows = [
        several.get(row, [] if math.isnan(label) else [label])
        for row, label in enumerate(labels.tolist())
    ]
    if not any(label % 1 or abs(label) >= 2**53 for row in rows for label in row):
        return object_array([list(dict.fromkeys(map(int, row))) for row in rows])
    return object_array([list(dict.fromkeys(row)) for row in rows])


def read_rows(
    reader: RowReader,
    rows: Any,
    index_base: int | None,
    notices: list[Notice],
    *,
    has_serials: bool,
) -> Data:
    """Reads a request's rows. A string is a LIBSVM line, unless the model takes only text."""
    if isinstance(rows, list) and not reader.takes_bare_text:
        if has_serials and index_base != 0:
            rows = [SERIAL.sub(" ", row) if isinstance(row, str) else row for row in rows]
        rows = lines_as_sparse_rows(rows, index_base, notices, reader.place)
    return reader.read(rows, notices)


def lines_as_sparse_rows(
    rows: list[Any], index_base: int | None, notices: list[Notice], place: str = "instances"
) -> list[Any]:
    """Turns each LIBSVM line among the rows into indices and values, without its label."""
    numbers = [number for number, row in enumerate(rows) if isinstance(row, str)]
    if not numbers:
        return rows
    base = USUAL_BASE if index_base is None else index_base
    texts = [single_line(rows[number], f"{place}[{number}]") for number in numbers]
    may_be_values = not any(isinstance(row, list | dict) for row in rows) and not all(
        ":" in text for text in texts
    )
    remedy = f"If {place} is one row's values, put them in a list of their own: [[...]]."
    try:
        x = parse_rows("\n".join(texts), MAX_INDEX, lambda line: f"{place}[{numbers[line - 1]}]").x
    except InvalidInputError as error:
        if not may_be_values:
            raise
        raise invalid_libsvm(f"{error.detail} {remedy}") from None
    if may_be_values and not x.nnz:
        detail = f"Each text was read as a LIBSVM line with a label and no features. {remedy}"
        notices.append(Notice(code="empty_rows", detail=detail))
    if (x.indices < base).any():
        detail = "Ignored the entries at index 0: this model's LIBSVM indices count from 1."
        notices.append(Notice(code="extra_features", detail=detail))
        x = sparse.csr_array((x.data * (x.indices > 0), x.indices, x.indptr), shape=x.shape)
        x.eliminate_zeros()
    rows = list(rows)
    indices, values, starts = (x.indices - base).tolist(), x.data.tolist(), x.indptr.tolist()
    for number, start, end in zip(numbers, starts, starts[1:], strict=False):
        rows[number] = {"indices": indices[start:end], "values": values[start:end]}
    return rows


def single_line(row: str, place: str) -> str:
    """Returns a line that is sure to parse as exactly one row."""
    line = row.partition("#")[0].strip()
    if "\n" in line or "\r" in line:
        raise invalid_libsvm(f"{place} has several lines. Send each row as a string of its own.")
    return line or "qid:0"
