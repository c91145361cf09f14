"""JSON Lines: one record after another."""

import re
from dataclasses import replace

from maxmargin.io.json_file import DECODER, read_rows, reading_json
from maxmargin.io.reading import Reading, Request
from maxmargin.tables.row_lines import RowLines

NOT_BLANK = re.compile(r"[^\s\x1a\x1e]")


def resembles(head: str) -> bool:
    """Tells whether a second value follows the first, which one JSON document never has."""
    try:
        _, end = DECODER.raw_decode(head := head.lstrip())
    except (ValueError, RecursionError):
        return False
    return head[end:].lstrip().startswith(("{", "["))


def read(request: Request) -> Reading:
    with reading_json(request) as text:
        rows, row_lines = list[object](), RowLines()
        line, counted, end, has_lines = 1, 0, 0, True
        while start := NOT_BLANK.search(text, end):
            row, end = DECODER.raw_decode(text, start.start())
            n_breaks, counted = text.count("\n", counted, start.start()), start.start()
            # An empty record is skipped, and an array may be the header.
            has_lines = has_lines and isinstance(row, dict) and bool(row and (n_breaks or not rows))
            if has_lines:
                row_lines.add(line := line + n_breaks)
            rows.append(row)
        return read_rows(
            rows, replace(request, row_lines=row_lines.packed() if has_lines else None)
        )
