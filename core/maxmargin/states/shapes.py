"""A shape says how a value is written as plain values and arrays, read back, and checked.

A description is a `Shape`, or shorthand for one: a type annotation, a dict of an object's keys, or
a list of the one description that all items share.
"""

import functools
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from types import NoneType, UnionType
from typing import Any, ClassVar, Literal, NamedTuple, Self, Union, get_args, get_origin

import numpy as np

from maxmargin.errors import listed, quoted
from maxmargin.states.sizes import Size, Sizes, field, require

NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
NOT_STORED = object()  # marks a field that is left out of the state


class Shape(ABC):
    converts = False  # whether the state differs from the value, so that each item needs a visit

    @abstractmethod
    def check(self, state: Any, sizes: Sizes, place: str) -> None:
        """Refuses a state from an untrusted file, unless it is safe to read."""

    def write(self, value: Any) -> Any:
        return value

    def read(self, state: Any) -> Any:
        return state


class Scalar(Shape):
    def __init__(self, kind: type) -> None:
        self.kind = kind

    def check(self, state: Any, sizes: Sizes, place: str) -> None:
        is_in_range = type(state) is not int or abs(state) < 2**64
        kinds = (int, float) if self.kind is float else (self.kind,)
        require(type(state) in kinds and is_in_range, place, NAMES[self.kind])


class Count(Shape):
    """A whole number that is a named size."""

    def __init__(self, size: str) -> None:
        self.size = size

    def check(self, state: Any, sizes: Sizes, place: str) -> None:
        Scalar(int).check(state, sizes, place)
        sizes.check(state, self.size, place)


class Json(Shape):
    """Any plain value, with no array in it."""

    def check(self, state: Any, sizes: Sizes, place: str) -> None:
        require(not isinstance(state, np.ndarray), place, "plain JSON")
        if isinstance(state, list | dict):
            for item in state.values() if isinstance(state, dict) else state:
                self.check(item, sizes, place)


class Wrapper(Shape):
    """A subclass changes some of what its inner shape does."""

    def __init__(self, inner: Any) -> None:
        self.inner = shape_of(inner)
        self.converts = self.inner.converts

    def check(self, state: Any, sizes: Sizes, place: str) -> None:
        self.inner.check(state, sizes, place)

    def write(self, value: Any) -> Any:
        return self.inner.write(value)

    def read(self, state: Any) -> Any:
        return self.inner.read(state)


class Nullable(Wrapper):
    def check(self, state: Any, sizes: Sizes, place: str) -> None:
        if state is not None:
            self.inner.check(state, sizes, place)

    def write(self, value: Any) -> Any:
        return None if value is None else self.inner.write(value)

    def read(self, state: Any) -> Any:
        return None if state is None else self.inner.read(state)


class Where(Wrapper):
    """The state must also pass a test."""

    def __init__(self, inner: Any, holds: Callable[[Any], Any], expected: str) -> None:
        super().__init__(inner)
        self.holds, self.expected = holds, expected

    def check(self, state: Any, sizes: Sizes, place: str) -> None:
        self.inner.check(state, sizes, place)
        require(self.holds(state), place, self.expected)


class Converted(Wrapper):
    """The inner shape describes what `before_write` returns, and `after_read` takes."""

    def __init__(
        self, inner: Any, before_write: Callable[[Any], Any], after_read: Callable[[Any], Any]
    ) -> None:
        super().__init__(inner)
        self.before_write, self.after_read, self.converts = before_write, after_read, True

    def write(self, value: Any) -> Any:
        return self.inner.write(self.before_write(value))

    def read(self, state: Any) -> Any:
        return self.after_read(self.inner.read(state))


class Aliased(Wrapper):
    """From here on, these names of sizes stand for other sizes."""

    def __init__(self, inner: Any, aliases: dict[str, Size]) -> None:
        super().__init__(inner)
        self.aliases = aliases

    def check(self, state: Any, sizes: Sizes, place: str) -> None:
        sizes.aliases |= self.aliases
        self.inner.check(state, sizes, place)


class Items(Wrapper):
    def __init__(self, inner: Any, count: Size = None) -> None:
        super().__init__(inner)
        self.count = count

    def check(self, state: Any, sizes: Sizes, place: str) -> None:
        require(isinstance(state, list), place, "a list")
        sizes.check(len(state), self.count, place)
        for number, item in enumerate(state):
            self.inner.check(item, sizes, f"{place}[{number}]")

    def write(self, value: Any) -> Any:
        return list(map(self.inner.write, value)) if self.converts else value

    def read(self, state: Any) -> Any:
        return list(map(self.inner.read, state)) if self.converts else state


class Values(Wrapper):
    """An object with any keys."""

    def check(self, state: Any, sizes: Sizes, place: str) -> None:
        require(isinstance(state, dict), place, "an object")
        for key, item in state.items():
            self.inner.check(item, sizes, f"{place}[{quoted(key)}]")

    def write(self, value: Any) -> Any:
        return {key: self.inner.write(item) for key, item in value.items()}

    def read(self, state: Any) -> Any:
        return {key: self.inner.read(item) for key, item in state.items()}


class Since(NamedTuple):
    """Marks a field that files have from this format version on."""

    version: int


class Field(NamedTuple):
    name: str
    shape: Shape
    since: int = 1


class Object(Shape):
    """An object with exactly these keys. A `Field` may give a key's value another name."""

    def __init__(self, described: Mapping[str, Any]) -> None:
        self.fields = {
            key: one if isinstance(one, Field) else Field(key, shape_of(one))
            for key, one in described.items()
        }
        self.converts = any(one.shape.converts for one in self.fields.values())

    def check(self, state: Any, sizes: Sizes, place: str) -> None:
        keys = [key for key, one in self.fields.items() if one.since <= sizes.format_version]
        if not (isinstance(state, dict) and state.keys() == set(keys)):
            require(False, place, f"an object of {listed(keys, 30)}")
        for key in keys:
            self.fields[key].shape.check(state[key], sizes, f"{place}.{key}")

    def write(self, value: Any) -> dict[str, Any]:
        return {key: one.shape.write(value[one.name]) for key, one in self.fields.items()}

    def read(self, state: Any) -> dict[str, Any]:
        """Leaves out what an older format lacks."""
        fields = self.fields.items()
        return {one.name: one.shape.read(state[key]) for key, one in fields if key in state}


class Depending(Shape):
    """A plain value whose description follows from its content. The choice must expect anything."""

    def __init__(self, choose: Callable[[Any], Any]) -> None:
        self.choose = choose

    def check(self, state: Any, sizes: Sizes, place: str) -> None:
        shape_of(self.choose(state)).check(state, sizes, place)


class Either(Depending):
    """`choose` picks the description for a state, and `of_value` that for a value."""

    converts = True

    def __init__(self, choose: Callable[[Any], Any], of_value: Callable[[Any], Any] = type) -> None:
        self.choose, self.of_value = choose, of_value

    def write(self, value: Any) -> Any:
        return shape_of(self.of_value(value)).write(value)

    def read(self, state: Any) -> Any:
        return shape_of(self.choose(state)).read(state)


class Tagged(Shape):
    """An object whose other keys follow from the text under `key`."""

    converts = True

    def __init__(self, key: str, kinds: Mapping[str, Any], tag_of: Callable[[Any], str]) -> None:
        self.key, self.kinds, self.tag_of = key, kinds, tag_of

    def check(self, state: Any, sizes: Sizes, place: str) -> None:
        one_of(self.kinds).check(tag := field(state, self.key), sizes, f"{place}.{self.key}")
        rest = {key: item for key, item in state.items() if key != self.key}
        shape_of(self.kinds[tag]).check(rest, sizes, place)

    def write(self, value: Any) -> Any:
        return {self.key: (tag := self.tag_of(value)), **shape_of(self.kinds[tag]).write(value)}

    def read(self, state: Any) -> Any:
        return shape_of(self.kinds[state[self.key]]).read(state)


class Stored:
    """Derives its state from its annotations. A subclass may add to each of the three methods."""

    @classmethod
    def stored_fields(cls) -> dict[str, Any]:
        return fields_of(cls)  # type: ignore[arg-type]  # mypy doubts that a class is hashable

    @classmethod
    def state_shape(cls, state: Any) -> Any:
        """Describes the state, which is not yet checked."""
        return cls.stored_fields()

    def to_state(self) -> dict[str, Any]:
        fields = self.stored_fields().items()
        return {key: one.shape.write(getattr(self, one.name)) for key, one in fields}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**cls.read_fields(state))

    @classmethod
    def read_fields(cls, state: dict[str, Any]) -> dict[str, Any]:
        return Object(cls.stored_fields()).read(state)


class Record(Depending):
    converts = True

    def __init__(self, kind: type[Stored]) -> None:
        self.choose, self.kind = kind.state_shape, kind

    def write(self, value: Any) -> Any:
        return value.to_state()

    def read(self, state: Any) -> Any:
        return self.kind.from_state(state)


def instances(kind: Callable[..., Any], fields: Mapping[str, Any]) -> Shape:
    """Describes the attributes of a class that is not `Stored`, such as a named tuple."""
    described = Object(fields)
    names = [one.name for one in described.fields.values()]
    return Converted(
        described, lambda it: {name: getattr(it, name) for name in names}, lambda it: kind(**it)
    )


@functools.cache
def fields_of(kind: type, *, only_annotated: bool = False) -> dict[str, Field]:
    """Returns the class's stored fields by their keys, those of its bases first."""
    fields = {}
    for base in reversed(kind.__mro__):
        for name, hint in inspect.get_annotations(base).items():
            is_annotated = hasattr(hint, "__metadata__")
            described, *marks = get_args(hint) if is_annotated else (hint,)
            if ClassVar in (hint, get_origin(hint)) or NOT_STORED in marks:
                continue
            if only_annotated and not (is_annotated and base.__module__.startswith("maxmargin.")):
                continue
            key = next((mark for mark in marks if isinstance(mark, str)), name)
            shape = shape_of(next((mark for mark in marks if isinstance(mark, Shape)), described))
            since = next((mark.version for mark in marks if isinstance(mark, Since)), 1)
            fields[key] = Field(name, shape, since)
    return fields


def shape_of(description: Any) -> Shape:
    if isinstance(description, Shape):
        return description
    if isinstance(description, dict):
        return Object(description)
    if isinstance(description, list):
        return Items(description[0])
    origin, arguments = get_origin(description), get_args(description)
    if origin in (Union, UnionType):
        (inner,) = set(arguments) - {NoneType}
        return Nullable(inner)
    if origin is Literal:
        return one_of(arguments)
    if origin is list:
        return Items(arguments[0])
    if origin is tuple:
        return Converted(Items(arguments[0]), list, tuple)
    if origin is dict:
        return Values(arguments[1])
    if description is Any:
        return Json()
    if description in NAMES:
        return Scalar(description)
    if issubclass(description, Stored):
        return Record(description)
    return instances(description, fields_of(description))


def one_of(choices: Collection[Any]) -> Shape:
    return Where(Any, lambda value: value in list(choices), f"one of {listed(choices)}")


def _notice(given: Any) -> dict[str, Any]:
    advice = {name: kind for name, kind in ADVICE.items() if field(given, name) is not None}
    return {"code": str, "detail": str, **advice}


ADVICE = {"cause": str, "columns": [str], "suggested": [str]}
NOTICES = Items(Depending(_notice))
POSITIVE = Where(float, lambda value: value > 0, "above 0")
NOT_NEGATIVE = Where(float, lambda value: value >= 0, "0 or more")
LABEL = Where(Any, lambda value: isinstance(value, int | float | str), "a number or text")
DISTINCT_TEXTS = Where([str], lambda texts: len(set(texts)) == len(texts), "without repeats")
