from datetime import datetime
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BaseModel, Field

from maxmargin.data.fields import one_of
from maxmargin.io.formats import READERS
from maxmargin.io.reading import ReadOptions
from maxmargin.tables.schemas import Column
from maxmargin_service.web.schemas import Notice

MAX_NAME_LENGTH = 255

Format: TypeAlias = Annotated[str, one_of(READERS)]


class UploadQuery(ReadOptions):
    name: str | None = Field(None, max_length=MAX_NAME_LENGTH, description="By default the file's")
    format: Format | None = Field(None, description="By default it is detected")
    id: str | None = Field(
        None,
        pattern=r"^[0-9a-f]{16,64}$",
        description="An id of your own, such as the file's hash. If it is taken, the answer is 409",
    )


class DatasetSummary(BaseModel):
    """A data set and how it was read. Fields that do not apply to its format are null."""

    id: str
    name: str
    kind: Literal["table", "matrix"]
    format: Format
    n_rows: int
    n_columns: int
    warnings: list[Notice]
    created_at: datetime
    header: bool | None = None
    encoding: str | None = None
    delimiter: str | None = None
    quote: str | None = None
    escape: str | None = None
    missing: list[str] | None = Field(None, description="The markers, unless they are the default")
    case_sensitive: bool | None = None
    decimal: str | None = None
    sheet: str | None = Field(None, description="The sheet that was read")


class Dataset(DatasetSummary):
    columns: list[Column] | None = None
    preview: list[dict[str, Any]] | None = Field(None, description="A table's first rows")
    has_labels: bool | None = Field(None, description="Whether a matrix can be trained on")
    sheets: list[str] | None = Field(None, description="All the workbook's sheets")
    index_base: int | None = None
    n_features: int | None = None
