"""Reads an array in NumPy's format from a file that nobody vouches for."""

import math
import tokenize
from typing import IO, Any

from numpy.lib import format as npy
from numpy.typing import NDArray

from maxmargin.errors import InvalidInputError

HEADER_READERS = {(1, 0): npy.read_array_header_1_0, (2, 0): npy.read_array_header_2_0}


def read_npy(file: IO[bytes], size: int, what: str) -> NDArray[Any]:
    """The header is checked against `size` first, since it could claim any shape."""
    try:
        shape, _, dtype = HEADER_READERS[npy.read_magic(file)](file)
        if dtype.hasobject:
            raise ValueError(
                "it holds Python objects; convert it with astype(float) or astype(str)"
            )
        if not dtype.itemsize or math.prod(shape) * dtype.itemsize > size - file.tell():
            raise ValueError("it is cut short")
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)
    except (ValueError, KeyError, OverflowError, tokenize.TokenError) as error:
        detail = f"{what} is not a readable npy array: {error}."
        raise InvalidInputError(detail, code="invalid_array") from None
