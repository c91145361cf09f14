from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal, TypeAlias

from fastapi import Query
from pydantic import BaseModel, Field

from maxmargin.table import DateOrder
from maxmargin_service.tables.schemas import Column
from maxmargin_service.web.schemas import Notice

Format: TypeAlias = Literal["csv", "excel", "parquet", "json", "jsonl", "libsvm", "npz"]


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


class DatasetSummary(BaseModel):
    id: str
    name: str
    kind: Literal["table", "matrix"]
    format: Format
    n_rows: int
    n_columns: int
    warnings: list[Notice]
    created_at: datetime


class Dataset(DatasetSummary):
    """A data set and how it was read. Fields that do not apply to its format are null."""

    columns: list[Column] | None = None
    preview: list[dict[str, Any]] | None = Field(None, description="A table's first rows")
    has_labels: bool | None = Field(None, description="Whether a matrix can be trained on")
    header: bool | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    sheet: str | None = Field(None, description="The sheet that was read")
    sheets: list[str] | None = Field(None, description="All the workbook's sheets")
    index_base: int | None = None
    n_features: int | None = None
