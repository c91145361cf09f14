"""Converts tensors to arrays and back, as JSON or as the binary extension's bytes."""

import io
import math
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maxmargin.errors import InvalidInputError, InvalidRequestError, quoted
from maxmargin_service.open_inference.schemas import DTYPES, InputTensor

SIZE = "binary_data_size"
LENGTH = struct.Struct("<I")  # before each element of a BYTES tensor
DATATYPES = {"b": "BOOL", "i": "INT64", "u": "INT64", "f": "FP64", "U": "BYTES"}  # by dtype kind


def decode(tensor: InputTensor, binary: io.BytesIO) -> NDArray[Any]:
    """Reads a tensor's bytes, if any, from the front of `binary`. JSON stays as Python objects."""
    size, count = (tensor.parameters or {}).get(SIZE), math.prod(tensor.shape)
    if (size is None) == (tensor.data is None):
        raise _invalid(tensor, f"needs either data or the parameter {SIZE}")
    if tensor.data is not None:
        values = _flattened(tensor.data, len(tensor.shape))
        flat = np.fromiter(values, dtype=object, count=len(values))
    elif type(size) is not int or not 0 <= size < 2**40 or len(content := binary.read(size)) < size:
        raise _invalid(tensor, f"has the {SIZE} {quoted(size)}, and fewer bytes follow the JSON")
    elif tensor.datatype == "BYTES":
        flat = np.array(_strings(tensor, content), dtype=object)
    elif size % np.dtype(DTYPES[tensor.datatype]).itemsize:
        raise _invalid(tensor, f"has {size} bytes, which is no whole number of {tensor.datatype}")
    else:
        flat = np.frombuffer(bytearray(content), DTYPES[tensor.datatype])
    if len(flat) != count or not count:
        raise _invalid(tensor, f"has {len(flat)} values for the shape {tensor.shape}")
    return flat.reshape(tensor.shape)


def _flattened(data: list[Any], n_axes: int) -> list[Any]:
    for _ in range(n_axes - 1):
        if data and all(type(row) is list for row in data):
            data = [value for row in data for value in row]
    return data


def _strings(tensor: InputTensor, content: bytes) -> list[str]:
    strings, at = [], 0
    try:
        while at < len(content):
            (length,) = LENGTH.unpack_from(content, at)
            (raw,) = struct.unpack_from(f"{length}s", content, at + LENGTH.size)
            strings.append(raw.decode())
            at += LENGTH.size + length
    except (struct.error, UnicodeDecodeError):
        raise _invalid(tensor, "must be UTF-8 strings, each after its length in 4 bytes") from None
    return strings


def encode(name: str, array: NDArray[Any], binary: io.BytesIO | None) -> dict[str, Any]:
    """Describes a tensor, and appends its bytes to `binary`, if that is given."""
    datatype = DATATYPES[array.dtype.kind]
    tensor: dict[str, Any] = {"name": name, "datatype": datatype, "shape": list(array.shape)}
    if binary is None:
        return tensor | {"data": array.ravel().tolist()}
    if datatype == "BYTES":
        raws = (text.encode() for text in array.ravel().tolist())
        content = b"".join(LENGTH.pack(len(raw)) + raw for raw in raws)
    else:
        content = array.astype(DTYPES[datatype]).tobytes()
    return tensor | {"parameters": {SIZE: binary.write(content)}}


def _invalid(tensor: InputTensor, fault: str) -> InvalidInputError:
    return InvalidRequestError(f"The input {quoted(tensor.name)} {fault}.")
