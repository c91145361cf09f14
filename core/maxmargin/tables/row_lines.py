"""Where in its file each row of a table starts, packed small enough for the description."""

import base64
import zlib
from dataclasses import dataclass, field

import numpy as np

from maxmargin.data.matrices import Indices


@dataclass
class RowLines:
    """Collects the line numbers, in ascending order."""

    _gaps: bytearray = field(default_factory=bytearray)  # the lines before each row that are none
    _next: int = 1

    def add(self, first: int, count: int = 1) -> None:
        self._gaps += (first - self._next).to_bytes(4, "little") + bytes(4 * (count - 1))
        self._next = first + count

    def packed(self) -> str:
        return base64.b64encode(zlib.compress(self._gaps)).decode()


def line_numbers(packed: str) -> Indices:
    """Unpacks the line on which each row starts, counting from 1."""
    gaps = np.frombuffer(zlib.decompress(base64.b64decode(packed)), "<u4")
    return (gaps.astype(np.int64) + 1).cumsum()
