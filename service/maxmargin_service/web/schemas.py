"""Shapes that several resources share."""

from collections.abc import Iterable
from typing import Annotated, Any, Generic, TypeAlias, TypeVar

from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema, model_validator
from pydantic_core import core_schema

from maxmargin.errors import listed, nearest, quoted

Item = TypeVar("Item")
Label: TypeAlias = bool | int | float | str
RowLabel: TypeAlias = Label | list[Label]  # a list from a multi-label model
Id: TypeAlias = Annotated[str, Field(pattern=r"^[\w-]{1,64}$")]
ROWS_HELP = (
    "Each row is an array in the order of the features, an object by name, a sparse row "
    '`{"indices": [3], "values": [0.5]}` counting from 0, or a LIBSVM line. Null is imputed.'
)
Threshold: TypeAlias = Annotated[
    float | None,
    Field(
        allow_inf_nan=False,
        description="With two classes, the probability from which a row is positive, in place of "
        "the version's own. For a model with a goal and no probabilities, a decision value",
    ),
]
Interval: TypeAlias = Annotated[
    float | None,
    Field(gt=0, lt=1, description="Add a regressor's intervals, which hold this share of targets"),
]

# For the documentation of routes that read or write their own bodies.
BINARY = {"schema": {"type": "string", "format": "binary"}}


def file_form(*optional: str) -> dict[str, Any]:
    files = dict.fromkeys(("file", *optional), BINARY["schema"])
    return {"schema": {"type": "object", "properties": files, "required": ["file"]}}


def one_of(names: Iterable[str]) -> GetPydanticSchema:
    """`Annotated[str, one_of(TABLE)]` is a `Literal` of the table's keys."""
    return GetPydanticSchema(lambda *_: core_schema.literal_schema(list(names)))


def unknown_name(what: str, name: str, known: list[str]) -> str:
    if (near := nearest(name, known)) is not None:
        return f"Unknown {what} {quoted(name)}: did you mean {quoted(near)}?"
    choices = f"The choices are {listed(known, most=30)}" if known else "There are none"
    return f"Unknown {what} {quoted(name)}. {choices}."


class Body(BaseModel):
    """A request's body. Nothing in it is coerced or passed over."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _known_fields(cls, given: Any) -> Any:
        if isinstance(given, dict):
            for name in given:
                if name not in cls.model_fields:
                    raise ValueError(unknown_name("field", name, list(cls.model_fields)))
        return given


def _if_any(description: str) -> Any:
    return Field(None, description=description, exclude_if=lambda value: value is None)


class Notice(BaseModel):
    code: str = Field(description="Stable, for programs to match on")
    detail: str = Field(description="The cause, its place and the remedy")
    cause: str | None = _if_any("The detail less its remedy, where that names this API's fields")
    columns: list[str] | None = _if_any("Those that the remedy is for")
    suggested: list[str] | None = _if_any("Values for the setting that the remedy changes")


class Page(BaseModel, Generic[Item]):
    total: int
    items: list[Item]
