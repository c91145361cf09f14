"""Named options, as a request's body or a function's keywords give them."""

from collections.abc import Iterable
from typing import Annotated, Any, TypeAlias, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetPydanticSchema,
    ValidationError,
    model_validator,
)
from pydantic_core import core_schema

from maxmargin.data.faults import explain_faults
from maxmargin.errors import InvalidRequestError, listed, nearest, quoted

Id: TypeAlias = Annotated[str, Field(pattern=r"^[\w-]{1,64}$")]  # of a data set or a job
Shape = TypeVar("Shape", bound=BaseModel)


def one_of(names: Iterable[str]) -> GetPydanticSchema:
    """`Annotated[str, one_of(TABLE)]` is a `Literal` of the table's keys."""
    return GetPydanticSchema(lambda *_: core_schema.literal_schema(list(names)))


def unknown_name(what: str, name: str, known: list[str]) -> str:
    if (near := nearest(name, known)) is not None:
        return f"Unknown {what} {quoted(name)}: did you mean {quoted(near)}?"
    choices = f"The choices are {listed(known, most=30)}" if known else "There are none"
    return f"Unknown {what} {quoted(name)}. {choices}."


class Fields(BaseModel):
    """No field is coerced or passed over."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _known_fields(cls, given: Any) -> Any:
        if isinstance(given, dict):
            for name in given:
                if name not in cls.model_fields:
                    raise ValueError(unknown_name("field", name, list(cls.model_fields)))
        return given


def validated(kind: type[Shape], body: Any) -> Shape:
    """A refusal has the words that FastAPI's own validation gets."""
    try:
        return kind.model_validate(body)
    except ValidationError as error:
        faults = [{**fault, "loc": ("body", *fault["loc"])} for fault in error.errors()]
        raise InvalidRequestError(explain_faults(faults, body)) from None
