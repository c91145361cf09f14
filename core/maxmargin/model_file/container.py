"""Plain values and arrays as a zip: `model.json`, in which {"$array": NAME} stands for a member."""

import json
import os
import zipfile
import zlib
from typing import Any

import numpy as np
from numpy.lib import format as npy

from maxmargin.data.npy import read_npy
from maxmargin.errors import InvalidInputError
from maxmargin.exchange.refusal import not_exportable
from maxmargin.runtime.files import replacing
from maxmargin.states.sizes import invalid_archive

INDEX, ARRAY = "model.json", "$array"  # any other key that starts with $ gets a second one
MAX_INDEX_BYTES = 256 << 20  # JSON takes many times its size in memory
MAX_DEPTH = 32


def write_container(state: dict[str, Any], path: str | os.PathLike[str]) -> None:
    """The same state gives the same bytes."""
    arrays: dict[str, Any] = {}

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name := f"{len(arrays)}.npy"] = value
            return {ARRAY: name}
        if isinstance(value, dict):
            return {"$" * key.startswith("$") + key: plain(value[key]) for key in value}
        if isinstance(value, list | tuple):
            return list(map(plain, value))
        return value.item() if isinstance(value, np.generic) else value

    try:
        index = json.dumps(plain(state), allow_nan=False)
    except (TypeError, ValueError, AttributeError) as error:
        cause = f"it holds only numbers and text, and no function or other object ({error})"
        raise not_exportable("the maxmargin format", cause, "Save it with joblib") from None
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(zipfile.ZipInfo(INDEX), index, zipfile.ZIP_DEFLATED)
        for name, values in arrays.items():
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as file:
                npy.write_array(file, np.ascontiguousarray(values), allow_pickle=False)


def read_container(path: str | os.PathLike[str], max_bytes: float) -> Any:
    try:
        with zipfile.ZipFile(path) as archive:
            members = {member.filename: member for member in archive.infolist()}
            if INDEX not in members:
                raise invalid_archive(f"it is a zip without {INDEX}")
            size = sum(member.file_size for member in members.values())
            if size > max_bytes or members[INDEX].file_size > MAX_INDEX_BYTES:
                raise invalid_archive(f"it unpacks to {size:,} bytes, which is over the limit")
            index = json.loads(archive.read(members.pop(INDEX)))
            return _with_arrays(index, archive, members, MAX_DEPTH)
    except InvalidInputError as error:
        raise InvalidInputError(error.detail, code="invalid_model_file") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise invalid_archive(f"it is damaged, or is no such zip ({error})") from None


def _with_arrays(
    value: Any, archive: zipfile.ZipFile, unread: dict[str, zipfile.ZipInfo], depth: int
) -> Any:
    if isinstance(value, float) and not np.isfinite(value):
        raise invalid_archive("it has a number that is not finite")
    if not isinstance(value, list | dict):
        return value
    if not depth:
        raise invalid_archive("it is nested too deeply")
    if isinstance(value, list):
        return [_with_arrays(item, archive, unread, depth - 1) for item in value]
    if ARRAY not in value:
        return {
            key.removeprefix("$"): _with_arrays(item, archive, unread, depth - 1)
            for key, item in value.items()
        }
    if not (member := unread.pop(str(value[ARRAY]), None)):  # so that none is read many times
        raise invalid_archive("it names an array that it lacks, or names one twice")
    with archive.open(member) as file:
        values = read_npy(file, member.file_size, f"The member {member.filename}")
    return np.require(values, values.dtype.newbyteorder("="), "C")
