"""What every reader is given and gives back, how bytes become text, and text a table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import chardet
import polars as pl

from maxmargin.errors import InvalidInputError, Notice, quoted
from maxmargin.table import match_key
from maxmargin_service.datasets.columns import infer_column
from maxmargin_service.datasets.contents import Contents, TableContents
from maxmargin_service.datasets.numbers import EXACT_POINT, choose_decimal
from maxmargin_service.datasets.schemas import LabelType, ReadOptions
from maxmargin_service.settings import Settings

# What spreadsheets save. Among all that chardet knows, short files are often mistaken.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp932", "cp949", "gb18030", "big5"),
)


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
    """Settles the decimal mark and each column's type, by the same rules for every format."""
    if not (cells and len(cells[0])):
        raise InvalidInputError("The file has no rows.", code="empty_file")
    options, notices = request.options, request.notices
    names = _distinct([name.replace(EXACT_POINT, ".").strip() for name in names])
    decimal = options.decimal or choose_decimal(names, cells, delimiter)
    cells = [own.str.replace(EXACT_POINT, decimal, literal=True) for own in cells]
    columns = [
        infer_column(name, own, decimal, options.date_order, notices)
        for name, own in zip(names, cells, strict=True)
    ]
    for column, label_type in zip(columns, label_types, strict=False):
        if label_type == "boolean" or column.type == "numeric":
            column.label_type = label_type
    return TableContents(cells, columns, decimal)


def _distinct(names: list[str]) -> list[str]:
    names = [name or f"column_{at + 1}" for at, name in enumerate(names)]
    seen: dict[str, int] = {}
    for at, name in enumerate(names):
        if (first := seen.setdefault(match_key(name), at)) != at:
            raise InvalidInputError(
                f"Columns {first + 1} and {at + 1} are both named {quoted(name)}. Rename one, or "
                "add ?header=false if the first line is a row.",
                code="duplicate_column",
            )
    return names
