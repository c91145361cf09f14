"""What every reader is given and gives back, and how bytes become text."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TextIO

import chardet
from pydantic import BeforeValidator, ConfigDict, Field

from maxmargin.data.fields import Fields
from maxmargin.data.tables import DateOrder
from maxmargin.errors import InvalidInputError, Notice, advised, quoted
from maxmargin.io.contents import Contents
from maxmargin.runtime.limits import Limits
from maxmargin.runtime.memory import MB
from maxmargin.tables.building import distinct_names, infer_table
from maxmargin.tables.cell_rules import CellRules
from maxmargin.tables.cells import Cells
from maxmargin.tables.columns import Heading
from maxmargin.tables.contents import TableContents
from maxmargin.tables.grid import Grid, read_grid
from maxmargin.tables.lines import Block, Line
from maxmargin.tables.numbers import choose_decimal
from maxmargin.tables.schemas import ColumnType
from maxmargin.tables.typed_cells import with_decimal

ENCODING_SAMPLE_BYTES = 4 * MB
BLANK_IS_UNSET = BeforeValidator(lambda value: None if value == "" else value)


class ReadOptions(Fields):
    """Each overrides what is otherwise inferred from the file."""

    model_config = ConfigDict(strict=False, coerce_numbers_to_str=True)  # a query has only text

    header: bool | None = Field(None, description="Whether a table names its columns")
    encoding: str | None = Field(None, pattern=r"^[\w -]{1,40}$", description="Such as cp1252")
    delimiter: str | None = Field(
        None, description="One character, `tab`, `space`, or `whitespace` for any run of both"
    )
    quote: str | None = Field(
        None, description="The character around a cell that holds the delimiter, or `none`"
    )
    escape: str | None = Field(
        None, description="The character that makes a quote or a delimiter plain text, or `none`"
    )
    missing: str | None = Field(
        None,
        max_length=2000,
        description="Markers of a missing cell in place of the default ones, as `-999,unknown`",
    )
    case_sensitive: Annotated[bool | None, BLANK_IS_UNSET] = Field(
        None, description="Whether letter case and spacing tell categories and labels apart"
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark")
    date_order: DateOrder | None = Field(None, description="How to read a date like 01/02/03")
    sheet: str | None = Field(None, description="A sheet's name, or its number from 1")
    index_base: int | None = Field(None, ge=0, le=1, description="LIBSVM's first index")
    n_features: int | None = Field(None, ge=1, description="A LIBSVM file's width")


@dataclass(frozen=True)
class Request:
    path: Path
    options: ReadOptions
    limits: Limits
    scratch: Path  # a folder for what is unpacked or spilled, which must outlast the cells
    notices: list[Notice] = field(default_factory=list)

    @cached_property
    def rules(self) -> CellRules:
        markers = None if self.options.missing is None else self.options.missing.split(",")
        fields = {"missing": markers, "case_sensitive": self.options.case_sensitive}
        return CellRules.from_fields(fields)

    @cached_property
    def encoding(self) -> str:
        return self.options.encoding or _detect_encoding(self.path)


class Reading(NamedTuple):
    contents: Contents
    inferred: dict[str, Any]  # reported, so that a wrong guess can be seen and overridden


def _detect_encoding(path: Path) -> str:
    """Parts that are plain ASCII tell nothing, so a large file need not be held in memory."""
    with path.open("rb") as file:
        sample = file.read(MB) + file.readline(MB)
        while len(sample) < ENCODING_SAMPLE_BYTES and (part := file.read(MB) + file.readline(MB)):
            if not part.isascii() or b"\0" in part:
                sample += part
    # Among all the encodings that chardet knows, DOS's, IBM's and Apple's often win by mistake.
    found = chardet.detect(
        sample,
        max_bytes=len(sample) + 1,
        encoding_era=chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO,
        prefer_superset=True,
        compat_names=False,
    )
    if found["encoding"] is None:
        raise InvalidInputError(
            "The file is neither text (CSV, JSON, ARFF, LIBSVM) nor Excel, Parquet or npz.",
            code="unknown_format",
        )
    return found["encoding"]


@contextmanager
def open_text(request: Request) -> Iterator[TextIO]:
    """Every reader gets its text here. Line ends stay as they are."""
    try:
        file = request.path.open(encoding=request.encoding, newline="")
    except LookupError as error:
        raise _undecodable(request.encoding, error) from None
    try:
        with file:
            if file.read(1) != "\ufeff":
                file.seek(0)
            yield file
    except UnicodeError as error:
        raise _undecodable(request.encoding, error) from None


def read_text(request: Request, size: int = -1) -> str:
    with open_text(request) as file:
        return file.read(size)


def _undecodable(encoding: str, error: Exception) -> InvalidInputError:
    reason = str(error)
    if isinstance(error, UnicodeDecodeError):  # whose position counts from the start of a buffer
        reason = f"{error.reason} in {error.object[max(0, error.start - 20) : error.end + 10]!r}"
    cause = f"The file cannot be read as {quoted(encoding)} ({reason})."
    remedy = "Name its encoding with ?encoding=, or save it as UTF-8."
    return InvalidInputError.of(advised("invalid_encoding", cause, remedy))


def as_grid(request: Request, lines: Iterable[Line | Block], notices: list[Notice]) -> Grid:
    return read_grid(
        lines,
        request.options.header,
        request.rules,
        max_columns=request.limits.max_columns,
        spill=request.scratch / "cells",
        notices=notices,
    )


def as_table(
    request: Request,
    names: Sequence[str],
    cells: Cells,
    *,
    delimiter: str | None = None,
    declared: Sequence[ColumnType | None] = (),
    decimal: str | None = None,
) -> TableContents:
    """Without a `delimiter` the cells are typed. With a `decimal` they already have that mark."""
    if not (cells.n_rows and cells.n_columns):
        raise InvalidInputError("The file has no rows.", code="empty_file")
    options, rules = request.options, request.rules
    distinct = distinct_names(names, rules, request.notices)
    if decimal is None:
        decimal = options.decimal or choose_decimal(distinct, cells, rules, delimiter or "")
        cells = with_decimal(cells, decimal) if delimiter is None else cells
    headings = [
        Heading(name, at == 0 and not names[0].strip(), kind, options.date_order)
        for at, (name, kind) in enumerate(zip_longest(distinct, declared))
    ]
    return infer_table(headings, cells, decimal, rules, request.notices)
