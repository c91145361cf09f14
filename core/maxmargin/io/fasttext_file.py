"""fastText's labelled text, as a table of `label` and `text`. Several labels become tags."""

import re
from dataclasses import replace

from maxmargin.io.reading import Reading, Request, as_table, open_text
from maxmargin.tables.cells import Cells
from maxmargin.tables.numbers import DecimalMark
from maxmargin.tables.row_lines import RowLines

LABEL = re.compile(r"(?<!\S)__label__([^\s,;|]+)(?!\S)")


def resembles(head: str) -> bool:
    """A table may have such labels in a column, but then its first line is a header."""
    top, *_ = lines = list(filter(str.strip, head.splitlines()))[:200] or [""]
    is_header = not LABEL.search(top) and any(mark in top for mark in "\t,;|")
    return not is_header and sum(bool(LABEL.search(line)) for line in lines) > len(lines) / 2


def read(request: Request) -> Reading:
    rows, row_lines = [], RowLines()
    with open_text(request) as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                row_lines.add(number)
                rows.append([",".join(LABEL.findall(line)), LABEL.sub("", line).strip()])
    cells = Cells.of_rows(rows, 2, request.scratch / "cells")
    decimal = request.decimal or DecimalMark(".")  # so that the labels 1 and 2 are no fraction
    request = replace(request, row_lines=row_lines.packed())
    table = as_table(request, ["label", "text"], cells, declared=[None, "text"], decimal=decimal)
    return Reading(table, {})
