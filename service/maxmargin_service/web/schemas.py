"""Shapes that several resources share."""

from typing import Any, Generic, TypeAlias, TypeVar

from fastapi.openapi.models import Example
from pydantic import BaseModel, Field

Item = TypeVar("Item")
Label: TypeAlias = bool | int | float | str
RowLabel: TypeAlias = Label | list[Label]  # a list from a multi-label model
ROWS_HELP = (
    "Each row is an array in the order of the features, an object by name, a sparse row "
    '`{"indices": [3], "values": [0.5]}` counting from 0, or a LIBSVM line. Null is imputed.'
)
# These document routes that read or write their own bodies.
BINARY = {"schema": {"type": "string", "format": "binary"}}


def file_form(*optional: str) -> dict[str, Any]:
    files = dict.fromkeys(("file", *optional), BINARY["schema"])
    return {"schema": {"type": "object", "properties": files, "required": ["file"]}}


def own_body(schema: Any, form: Any = None, **examples: Any) -> dict[str, Any]:
    """Returns the `openapi_extra` of a route that reads JSON, bytes or a form by itself."""
    content = {"application/json": {"schema": schema, **examples}}
    content |= {"multipart/form-data": form} if form else {}
    content["application/octet-stream"] = BINARY
    return {"requestBody": {"required": True, "content": content}}


def example(summary: str, **body: Any) -> Example:
    return {"summary": summary, "value": body}


def if_any(description: str) -> Any:
    return Field(None, description=description, exclude_if=lambda value: value is None)


class Notice(BaseModel):
    code: str = Field(description="A stable name for programs to match on")
    detail: str = Field(description="The cause, its place and the remedy")
    cause: str | None = if_any("The detail without its remedy, which names this API's fields")
    columns: list[str] | None = if_any("The columns that the remedy is for")
    suggested: list[str] | None = if_any("Values for the setting that the remedy changes")


class Page(BaseModel, Generic[Item]):
    total: int
    items: list[Item]
