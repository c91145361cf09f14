"""JSON Lines: one record after another."""

import re
from collections.abc import Iterator
from typing import Any

from maxmargin.io.json_file import DECODER, read_decoded
from maxmargin.io.reading import Reading, Request

NOT_BLANK = re.compile(r"[^\s\x1a\x1e]")


def resembles(head: str) -> bool:
    """Tells whether a second value follows the first, which one JSON document never has."""
    try:
        _, end = DECODER.raw_decode(head := head.lstrip())
    except (ValueError, RecursionError):
        return False
    return head[end:].lstrip().startswith(("{", "["))


def read(request: Request) -> Reading:
    return read_decoded(request, lambda text: list(_values(text)))


def _values(text: str) -> Iterator[Any]:
    end = 0
    while start := NOT_BLANK.search(text, end):
        value, end = DECODER.raw_decode(text, start.start())
        yield value
