"""Turns data into a file, and uploads that unless the service already has it."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from maxmargin.client.transport import Json, ServiceError, Transport
from maxmargin.data.frames import as_polars, column_labels, plain_cells
from maxmargin.errors import InvalidInputError
from maxmargin.runtime.files import rereadable, scratch_file
from maxmargin.runtime.progress import upload_bar

CHUNK_BYTES = 1 << 20
TARGET = "target"  # the column that a frame's `y` becomes


@dataclass(frozen=True)
class FileContent:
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


@contextmanager
def sending(data: Any, y: Any, reading: Json, *, shown: bool) -> Iterator[tuple[Json, FileContent]]:
    """Yields the query and the body with which the service reads this data."""
    with _as_file(data, y) as path:
        query = {"name": path.name} | {
            name: ",".join(value) if isinstance(value, list | tuple) else value
            for name, value in reading.items()
            if value is not None
        }
        yield query, FileContent(path, shown)


def upload(transport: Transport, data: Any, y: Any, reading: Json, *, shown: bool) -> Json:
    """The data set's id is a hash of all that it is made from."""
    with sending(data, y, reading, shown=shown) as (query, content):
        version = transport.json("GET", "/v2")["version"]  # a later one may read a file better
        digest = hashlib.sha256(orjson.dumps([version, query], option=orjson.OPT_SORT_KEYS))
        with content.path.open("rb") as file:
            dataset_id = hashlib.file_digest(file, lambda: digest).hexdigest()[:32]
        dataset = _unless("dataset_not_found", transport, "GET", f"/v1/datasets/{dataset_id}")
        if dataset is None:
            options = {"may_repeat": True, **content.options}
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
        with tempfile.TemporaryDirectory() as scratch:
            yield rereadable(Path(data), Path(scratch))
        return
    is_frame = column_labels(data) is not None
    with scratch_file("frame.parquet" if is_frame else "matrix.npz") as path:
        if is_frame:
            as_polars(data, None if y is None else (target_name(data), y)).write_parquet(path)
        else:
            _write_matrix(data, y, path)
        yield path


def target_name(frame: Any) -> str:
    name, taken = TARGET, {str(label).casefold() for label in column_labels(frame) or ()}
    while name in taken:
        name += "_"
    return name


def _write_matrix(x: Any, y: Any, path: Path) -> None:
    from maxmargin.data.matrices import as_array, is_sparse  # which loads SciPy

    if is_sparse(x):
        x = x.tocsr()
        arrays = {
            name: getattr(x, name) for name in ("format", "shape", "data", "indices", "indptr")
        }
    else:
        x = as_array(x, "The rows")
        arrays = {
            "x": x if x.dtype.kind in "biuf" else as_array(x, "Rows that are no frame", float)
        }
    if y is not None:
        arrays["y"] = as_array(plain_cells(y), "y")
        if arrays["y"].dtype.hasobject:
            raise InvalidInputError("y must have a number or a text for every row.")
    np.savez(path, **arrays)
