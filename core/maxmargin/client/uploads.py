"""Turns data into a file, and uploads that unless the service already has it."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from scipy import sparse

from maxmargin.client.progress import upload_bar
from maxmargin.client.transport import Json, ServiceError, Transport
from maxmargin.data.frames import column_cells, column_labels
from maxmargin.data.matrices import as_array, is_sparse
from maxmargin.errors import InvalidInputError, listed
from maxmargin.runtime.files import scratch_file

CHUNK_BYTES = 1 << 20
PLAIN_CELLS = (str, int, float, date, Decimal, list)
TARGET = "target"  # the column that a frame's `y` becomes


@dataclass(frozen=True)
class _FileContent:
    """A request's body, which is read afresh for each try."""

    path: Path
    shown: bool

    @property
    def options(self) -> Json:
        size = self.path.stat().st_size
        headers = {"Content-Length": str(size), "Content-Type": "application/octet-stream"}
        return {"content": self, "headers": headers}

    def __iter__(self) -> Iterator[bytes]:
        with (
            self.path.open("rb") as file,
            upload_bar(self.path.stat().st_size, shown=self.shown) as bar,
        ):
            while chunk := file.read(CHUNK_BYTES):
                yield chunk
                bar.update(len(chunk))


def upload(transport: Transport, data: Any, y: Any, reading: Json, *, shown: bool) -> Json:
    """The data set's id is a hash of all that it is made from."""
    with _as_file(data, y) as path:
        query = {"name": path.name} | {
            name: ",".join(value) if isinstance(value, list | tuple) else value
            for name, value in reading.items()
            if value is not None
        }
        version = transport.json("GET", "/v2")["version"]  # a later one may read a file better
        digest = hashlib.sha256(orjson.dumps([version, query], option=orjson.OPT_SORT_KEYS))
        with path.open("rb") as file:
            dataset_id = hashlib.file_digest(file, lambda: digest).hexdigest()[:32]
        dataset = _unless("dataset_not_found", transport, "GET", f"/v1/datasets/{dataset_id}")
        if dataset is None:
            options = {"may_repeat": True, **_FileContent(path, shown).options}
            query |= {"id": dataset_id}
            dataset = _unless("dataset_exists", transport, "POST", "/v1/datasets", query, **options)
    found: Json = dataset or transport.json("GET", f"/v1/datasets/{dataset_id}")
    transport.warn(found["warnings"])
    return found


def _unless(code: str, transport: Transport, *request: Any, **options: Any) -> Any:
    try:
        return transport.json(*request, **options)
    except ServiceError as error:
        if error.code != code:
            raise
        return None


@contextmanager
def _as_file(data: Any, y: Any) -> Iterator[Path]:
    if isinstance(data, str | os.PathLike):
        if y is not None:
            raise InvalidInputError("A file has its own labels: name their column as `target`.")
        if Path(data).is_file():
            yield Path(data)
            return
        with (
            Path(data).open("rb") as pipe,
            scratch_file("piped") as path,
        ):  # it can be read only once
            with path.open("wb") as file:
                shutil.copyfileobj(pipe, file)
            yield path
        return
    is_frame = column_labels(data) is not None
    with scratch_file("frame.parquet" if is_frame else "matrix.npz") as path:
        (_write_frame if is_frame else _write_matrix)(data, y, path)
        yield path


def target_name(frame: Any) -> str:
    name, taken = TARGET, {str(label).casefold() for label in column_labels(frame) or ()}
    while name in taken:
        name += "_"
    return name


def _write_frame(frame: Any, y: Any, path: Path) -> None:
    import polars as pl

    names = list(map(str, column_labels(frame) or ()))
    if len(set(names)) < len(names):
        repeated = listed({name for name in names if names.count(name) > 1})
        raise InvalidInputError(f"The frame has several columns named {repeated}.")
    if not isinstance(frame, pl.DataFrame):
        frame = pl.DataFrame(
            [_series(name, column_cells(frame, at)) for at, name in enumerate(names)]
        )
    if y is not None:
        if len(y) != len(frame):
            raise InvalidInputError(f"There are {len(frame)} rows, but y has {len(y)} labels.")
        frame = frame.with_columns(_series(target_name(frame), _cells(y)))
    frame.write_parquet(path)


def _cells(values: Any) -> Any:
    if hasattr(values, "to_frame"):
        return column_cells(values.to_frame(), 0)
    return values.tolist() if hasattr(values, "tolist") else list(values)


def _series(name: str, cells: Any) -> Any:
    """Cells of mixed kinds become text, which the service reads as it would a file's."""
    import polars as pl

    if isinstance(cells, list):
        cells = [cell.item() if isinstance(cell, np.generic) else cell for cell in cells]
        cells = [None if cell != cell else cell for cell in cells]
        kinds = set(map(type, cells)) - {type(None)}
        if kinds == {int, float}:
            return pl.Series(name, cells, pl.Float64, strict=False)
        if len(kinds) != 1 or not issubclass(kinds.pop(), PLAIN_CELLS):
            cells = [None if cell is None else str(cell) for cell in cells]
    return pl.Series(name, cells)


def _write_matrix(x: Any, y: Any, path: Path) -> None:
    if is_sparse(x):
        x = sparse.csr_array(x)
        arrays = {
            name: getattr(x, name) for name in ("format", "shape", "data", "indices", "indptr")
        }
    else:
        x = as_array(x, "The rows")
        arrays = {
            "x": x if x.dtype.kind in "biuf" else as_array(x, "Rows that are no frame", float)
        }
    if y is not None:
        arrays["y"] = as_array(_cells(y), "y")
        if arrays["y"].dtype.hasobject:
            raise InvalidInputError("y must have a number or a text for every row.")
    np.savez(path, **arrays)
