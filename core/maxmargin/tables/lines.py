"""Rows of text cells, as a reader hands them to `grid`."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl


class Line(NamedTuple):
    number: int  # in the file, from 1
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return list(filter(str.strip, self.cells))

    @property
    def is_blank(self) -> bool:
        return not any(map(str.strip, self.cells))

    def lines(self) -> Iterator["Line"]:
        yield self


class Block(NamedTuple):
    """Consecutive lines of one width, which need not pass through Python one by one."""

    number: int  # of the first
    frame: pl.DataFrame  # null where a cell is empty

    def lines(self) -> Iterator[Line]:
        for number, row in enumerate(self.frame.fill_null("").iter_rows(), self.number):
            yield Line(number, list(row))


def usual_width(lines: list[Line]) -> tuple[int, int]:
    """Returns the commonest width, and how many lines have it. Lone cells may be titles."""
    widths = Counter(len(line.cells) for line in lines)
    return max(widths.items(), key=lambda pair: (pair[1], pair[0] > 1), default=(0, 0))
