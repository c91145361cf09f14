"""Reads the data that a Python caller gives: a file's path, a frame, a matrix or a list of rows."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from maxmargin.data.cell_values import plain_rows
from maxmargin.data.fields import validated
from maxmargin.data.frames import as_polars, column_labels, plain_cells
from maxmargin.errors import InvalidInputError, MaxmarginError, Notice, listed, quoted, warn
from maxmargin.estimators.parameters import plain
from maxmargin.io.contents import Dataset, Source
from maxmargin.io.formats import CELLS, READERS, read_file
from maxmargin.io.npz_file import checked_labels, checked_matrix
from maxmargin.io.parquet_file import read_frame, without_nested
from maxmargin.io.reading import ReadOptions, Request
from maxmargin.runtime.files import rereadable
from maxmargin.runtime.limits import Limits
from maxmargin.tables.contents import TableContents
from maxmargin.tables.typed_cells import check_width

# The remedies are worded for an upload, whose query takes the keywords of `read_table`.
OPTION = "|".join(ReadOptions.model_fields)
QUERY = re.compile(rf"(?<= )\?({OPTION})=(-?\d+(?:\.\d+)?|\w+|(?<=decimal=)[.,]|['\"])?")
IN_PYTHON = {
    r"upload (it|the file) (again|with)": r"read \1 \2",
    r"add (?=read_table)": "use ",
    r"The upload is empty\..*": "The file is empty.",
}


def read_table(source: Any, *, format: str | None = None, **options: Any) -> Dataset:  # noqa: A002
    """Reads a file, or a pandas or polars frame, as the service reads an upload.

    The options are an upload's, such as `decimal=","`, `header=False` or `missing=["-999"]`.
    `train` and a model's methods take the result in place of the file.
    """
    with reporting(stacklevel=2) as notices:
        dataset = _read(source, format, options)
        notices += dataset.warnings
    return dataset


def as_source(data: Any, reading: Mapping[str, Any] | None, notices: list[Notice]) -> Source:
    """`reading` holds the keywords of `read_table`."""
    if isinstance(data, str | os.PathLike) or column_labels(data) is not None:
        options = dict(reading or {})
        dataset = _read(data, options.pop("format", None), options)
        notices += dataset.warnings
        return dataset
    if reading:
        raise InvalidInputError("reading is for a file or a frame. Leave it out.")
    if isinstance(data, Dataset):
        return data
    if isinstance(data, list | tuple) and len(data):
        return plain_rows(data)
    if isinstance(data, Mapping) or getattr(data, "dtype", None) == np.dtype(object):
        raise InvalidInputError("Give a table as a pandas or polars frame, or as a list of dicts.")
    return Dataset(checked_matrix(data, Limits()))


def as_dataset(data: Any, reading: Mapping[str, Any] | None, notices: list[Notice]) -> Dataset:
    if isinstance(source := as_source(data, reading, notices), list):
        raise InvalidInputError("This takes a file, a frame or a matrix. For a list, use predict.")
    return source


def as_y(y: Any) -> Any:
    """Returns an array of numbers, or else a list of JSON values with None where one is missing."""
    if y is None:
        return None
    is_table = column_labels(y) is not None
    if isinstance(y, np.ndarray) or is_table:
        if (array := np.asarray(y)).dtype.kind in "biuf":
            return checked_labels(array, len(array))
        y = array[:, 0] if array.shape[1:] == (1,) else array
    return plain(plain_cells(y))


@contextmanager
def reporting(stacklevel: int) -> Iterator[list[Notice]]:
    """Raises the notices that it collects as warnings, and words remedies for a Python caller."""
    notices: list[Notice] = []
    try:
        yield notices
    except MaxmarginError as error:
        error.args = (detail := _in_python(error.detail),)
        error.detail = detail
        raise
    warn(_reworded(notices), stacklevel=stacklevel + 2)


def _reworded(notices: Iterable[Notice]) -> list[Notice]:
    distinct = {notice["detail"]: notice["code"] for notice in notices}
    return [Notice(code=code, detail=_in_python(detail)) for detail, code in distinct.items()]


def _as_call(query: re.Match[str]) -> str:
    option, value = query.groups()
    if value is None:
        return f"read_table's {option}"
    return f"read_table({option}={value.title() if value in ('true', 'false') else repr(value)})"


def _in_python(detail: str) -> str:
    detail = QUERY.sub(_as_call, detail)
    for pattern, replacement in IN_PYTHON.items():
        detail = re.sub(pattern, replacement, detail)
    return detail


def _read(source: Any, chosen: str | None, options: dict[str, Any]) -> Dataset:
    if chosen not in (None, *READERS):
        raise InvalidInputError(f"format must be one of {listed(READERS)}, not {quoted(chosen)}.")
    if isinstance(markers := options.get("missing"), list | tuple):
        options = options | {"missing": ",".join(map(str, markers))}
    checked = validated(ReadOptions, options)
    if (labels := column_labels(source)) is not None:
        if unused := [name for name, value in checked if value is not None and name not in CELLS]:
            raise InvalidInputError(f"{unused[0]} is for a file, not a frame. Leave it out.")
        if not len(frame := as_polars(source)):
            raise InvalidInputError("The frame has no rows.", code="empty_file")
        request = Request(Path(), checked, Limits(), Path())  # a frame needs no file
        check_width(len(labels), request.limits.max_columns)
        table = read_frame(request, without_nested(frame.lazy(), request).collect())
        return Dataset(table, {"format": "frame", "warnings": request.notices})
    if not isinstance(source, str | os.PathLike):
        raise InvalidInputError(f"Give a file's path or a frame, not {type(source).__name__}.")
    with tempfile.TemporaryDirectory() as folder:
        path = rereadable(Path(source), scratch := Path(folder))
        dataset = read_file(Request(path, checked, Limits(), scratch), chosen, path.name)
        if isinstance(dataset.contents, TableContents):  # whose cells may be in scratch
            table = dataset.contents
            return replace(dataset, contents=replace(table, cells=table.cells.in_memory()))
        return dataset
