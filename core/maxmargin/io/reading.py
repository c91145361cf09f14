"""What every reader is given and gives back."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TextIO

from pydantic import BeforeValidator, ConfigDict, Field

from maxmargin.data.fields import Fields
from maxmargin.data.tables import DateOrder
from maxmargin.errors import InvalidInputError, Notice
from maxmargin.io.contents import Contents
from maxmargin.io.decoding import decoded, encoding_of
from maxmargin.runtime.limits import Limits
from maxmargin.tables.building import distinct_names, infer_table
from maxmargin.tables.cell_rules import CellRules
from maxmargin.tables.cells import Cells
from maxmargin.tables.columns import Heading
from maxmargin.tables.contents import TableContents
from maxmargin.tables.grid import Grid, read_grid
from maxmargin.tables.lines import Block, Line
from maxmargin.tables.numbers import DecimalMark, choose_decimal
from maxmargin.tables.schemas import ColumnType
from maxmargin.tables.typed_cells import with_decimal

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
    row_lines: str | None = None  # packed; a reader sets it if its format has lines

    @cached_property
    def rules(self) -> CellRules:
        markers = None if self.options.missing is None else self.options.missing.split(",")
        fields = {"missing": markers, "case_sensitive": self.options.case_sensitive}
        return CellRules.from_fields(fields)

    @property
    def decimal(self) -> DecimalMark | None:
        return DecimalMark(self.options.decimal) if self.options.decimal else None

    @cached_property
    def encoding(self) -> str:
        with self.path.open("rb") as file:
            return self.options.encoding or encoding_of(file)


class Reading(NamedTuple):
    contents: Contents
    inferred: dict[str, Any]  # reported, so that a wrong guess can be seen and overridden


def open_text(request: Request) -> AbstractContextManager[TextIO]:
    return decoded(encoding=request.encoding, file=request.path.open("rb"))


def read_text(request: Request, size: int = -1) -> str:
    with open_text(request) as file:
        return file.read(size)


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
    decimal: DecimalMark | None = None,
) -> TableContents:
    """Without a `delimiter` the cells are typed. With a `decimal` they already have that mark."""
    if not (cells.n_rows and cells.n_columns):
        raise InvalidInputError("The file has no rows.", code="empty_file")
    options, rules, notices = request.options, request.rules, request.notices
    distinct = distinct_names(names, rules, notices)
    if decimal is None:
        decimal = request.decimal or choose_decimal(distinct, cells, rules, delimiter, notices)
        cells = with_decimal(cells, decimal.mark) if delimiter is None else cells
    headings = [
        Heading(name, at == 0 and not names[0].strip(), kind, options.date_order)
        for at, (name, kind) in enumerate(zip_longest(distinct, declared))
    ]
    table = TableContents(cells, [], decimal, rules, row_lines=request.row_lines)
    return infer_table(headings, table, notices)
