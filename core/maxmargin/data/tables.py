"""Data with named columns, in plain arrays. A `Data` is either this or a matrix."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.data.notation import TableNotation

SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!")
MISSING_MARKERS = frozenset({"", "?", "na", "n/a", "nan", "null", "<na>", *SPREADSHEET_ERRORS})
INVISIBLE = dict.fromkeys(map(ord, "\0\u00ad\u200b\u200e\u200f\u2060\ufeff"))
YES = ("true", "t", "yes", "y", "1", "1.0", "ja", "j", "wahr", "oui", "vrai", "si", "sí", "sim")
NO = ("false", "f", "no", "n", "0", "0.0", "nein", "nee", "nej", "falsch", "non", "faux", "não")
TRUTHS = dict.fromkeys(YES, True) | dict.fromkeys(NO, False)
TAG_SEPARATOR = re.compile(r"[,;|]")


def match_key(text: str) -> str:
    """Names and categories match whatever their letter case, spacing and Unicode form."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFKC", text.translate(INVISIBLE))
    return " ".join(text.split()).casefold()


def exact_key(text: str) -> str:
    """With `case_sensitive`, only what no reader can tell apart is the same."""
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def truth_of(value: object) -> bool | None:
    """Returns what a spelling of yes or no means, and None for any other value."""
    return TRUTHS.get(match_key(str(value)))


def split_tags(cell: str) -> list[str]:
    """Splits `a, b`, `a;b`, `a|b` or `['a', 'b']`. A repeated tag counts once."""
    tags = (tag.strip(" \t\r\n'\"").rstrip(".") for tag in TAG_SEPARATOR.split(cell.strip(" []{}")))
    return list({match_key(tag): tag for tag in tags if tag}.values())


class NameIndex:
    """Finds a name as it is written, or else the only one with the same `match_key`."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact = dict.fromkeys(names)

    @cached_property
    def _folded(self) -> dict[str, str | None]:
        folded: dict[str, str | None] = {}
        for name in self._exact:
            key = match_key(name)
            folded[key] = None if key in folded else name
        return folded

    def find(self, name: str) -> str | None:
        return name if name in self._exact else self._folded.get(match_key(name))


@dataclass(frozen=True)
class Categorical:
    codes: Indices  # -1 where the cell is missing
    categories: list[str]  # no two with the same `match_key`, unless case_sensitive
    case_sensitive: bool = False  # a model of such a column matches its categories as written

    @classmethod
    def from_cells(cls, cells: Iterable[str | None], case_sensitive: bool = False) -> Self:
        """Each category keeps its first spelling."""
        key = exact_key if case_sensitive else match_key
        code_by_key: dict[str, int] = {}
        code_of: dict[str | None, int] = {None: -1}
        categories: list[str] = []
        codes = []
        for cell in cells:
            if cell is not None and cell not in code_of:
                code_of[cell] = code_by_key.setdefault(key(cell), len(categories))
                if code_of[cell] == len(categories):
                    categories.append(cell if case_sensitive else cell.strip())
            codes.append(code_of[cell])
        return cls(np.array(codes, dtype=np.int32), categories, case_sensitive)

    def __getitem__(self, rows: Indices | slice) -> Self:
        return type(self)(self.codes[rows], self.categories, self.case_sensitive)

    def __len__(self) -> int:
        return len(self.codes)


class Tags(Categorical):
    """Each category is a whole cell, which `split_tags` takes apart."""


DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]


@dataclass(frozen=True)
class Dates:
    days: Floats  # since 1970-01-01 00:00 UTC; NaN where the cell is missing
    order: DateOrder | None = None  # how 01/02/03 was read, if the cells were spelled so

    def __getitem__(self, rows: Indices | slice) -> Self:
        return type(self)(self.days[rows], self.order)

    def __len__(self) -> int:
        return len(self.days)


class Times(Dates):
    """These are times of day, so all lie within the first day."""


Column: TypeAlias = Any  # Floats with NaN for a missing number, Categorical, Dates, ...
Markers: TypeAlias = tuple[str, ...] | None  # of missing cells, in place of MISSING_MARKERS


def marker_keys(markers: Markers) -> frozenset[str]:
    return MISSING_MARKERS if markers is None else frozenset(["", *map(match_key, markers)])


@dataclass(frozen=True)
class Table:
    columns: dict[str, Column]
    missing: Markers = None  # a model keeps them, for the rows that it is asked about
    notation: TableNotation | None = None  # likewise
    lines: Indices | None = None  # on which the rows start in their file

    @property
    def shape(self) -> tuple[int, int]:
        return len(next(iter(self.columns.values()))), len(self.columns)

    def __getitem__(self, rows: Indices | slice) -> Self:
        columns = {name: cells[rows] for name, cells in self.columns.items()}
        return replace(
            self, columns=columns, lines=None if self.lines is None else self.lines[rows]
        )


Data: TypeAlias = Table | Matrix


def row_place(lines: Indices | None, row: int) -> str:
    """Names a row for a message, by its line in the file if it has one."""
    return f"row {row} (counting from 0)" if lines is None else f"line {lines[row]}"


def place_of(data: Data, row: int) -> str:
    return row_place(data.lines if isinstance(data, Table) else None, row)
