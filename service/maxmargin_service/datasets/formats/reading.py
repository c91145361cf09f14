"""What every reader is given and gives back, and how bytes become text."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import chardet
import polars as pl
from fastapi import Query

from maxmargin.data.tables import DateOrder
from maxmargin.errors import InvalidInputError, Notice, quoted
from maxmargin_service.datasets.contents import Contents
from maxmargin_service.settings import Settings
from maxmargin_service.tables.building import infer_table
from maxmargin_service.tables.contents import TableContents
from maxmargin_service.tables.schemas import LabelType

# What spreadsheets save. Among all that chardet knows, short files are often mistaken.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp932", "cp949", "gb18030", "big5"),
)


@dataclass(frozen=True)
class ReadOptions:
    """Overrides for what is otherwise inferred from the file."""

    header: Annotated[bool | None, Query(description="Whether a table names its columns")] = None
    encoding: Annotated[str | None, Query(pattern=r"^[\w -]{1,40}$", description="As cp1252")] = (
        None
    )
    delimiter: Annotated[str | None, Query(description="One character, or `tab`")] = None
    decimal: Annotated[Literal[".", ","] | None, Query(description="The decimal mark")] = None
    date_order: Annotated[DateOrder | None, Query(description="Of a date like 01/02/03")] = None
    sheet: Annotated[str | None, Query(description="A sheet's name, or number from 1")] = None
    index_base: Annotated[int | None, Query(ge=0, le=1, description="LIBSVM's first index")] = None
    n_features: Annotated[int | None, Query(ge=1, description="A LIBSVM file's width")] = None


@dataclass(frozen=True)
class Request:
    path: Path
    options: ReadOptions
    settings: Settings
    notices: list[Notice] = field(default_factory=list)


class Reading(NamedTuple):
    contents: Contents
    inferred: dict[str, Any]  # reported, so that a wrong guess can be seen and overridden


def detect_encoding(content: bytes) -> str:
    found = chardet.detect(
        content, max_bytes=len(content) + 1, include_encodings=ENCODINGS, compat_names=False
    )
    if found["encoding"] is None:
        raise InvalidInputError(
            "The file is neither text (CSV, JSON, LIBSVM) nor Excel, Parquet or npz.",
            code="unknown_format",
        )
    return found["encoding"]


def read_text(request: Request) -> tuple[str, str]:
    """The file's text, and its encoding."""
    content = request.path.read_bytes()
    encoding = request.options.encoding or detect_encoding(content)
    try:
        return content.decode(encoding).removeprefix("\ufeff"), encoding
    except (LookupError, ValueError) as error:
        raise InvalidInputError(
            f"The file cannot be read as {quoted(encoding)} ({error}). Name its encoding with "
            "?encoding=, or save it as UTF-8.",
            code="invalid_encoding",
        ) from None


def as_table(
    request: Request,
    names: Sequence[str],
    cells: list[pl.Series],
    label_types: Sequence[LabelType | None] = (),
    delimiter: str = "",
) -> TableContents:
    decimal, order = request.options.decimal, request.options.date_order
    return infer_table(names, cells, label_types, decimal, order, delimiter, request.notices)
