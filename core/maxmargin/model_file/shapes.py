"""Checks plain values and arrays against a description of their types, sizes and ranges.

A description is a `Shape`, or shorthand for one: a type, None, a dict of an object's keys, or a
list of the one description that all items share. A size is a number or a name. The first use of a
name fixes it for all later ones.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from maxmargin.data.matrices import checked_csr, first_non_finite
from maxmargin.errors import InvalidInputError, listed, quoted

Size: TypeAlias = int | str | None  # None is any
Sizes: TypeAlias = dict[str, int]
NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
DTYPES = {
    "real": ("float64",),
    "float": ("float32", "float64"),
    "whole": ("int8", "int32", "int64"),
}


def invalid_archive(cause: str) -> InvalidInputError:
    return InvalidInputError(
        f"The file is no model in the maxmargin format: {cause}. Export it again.",
        code="invalid_model_file",
    )


def require(holds: Any, place: str, expected: str) -> None:
    if not holds:
        raise invalid_archive(f"{place[:200]} must be {expected}")


def check(value: Any, description: Any, sizes: Sizes, place: str) -> None:
    if isinstance(description, Shape):
        description.check(value, sizes, place)
    elif isinstance(description, dict):
        is_whole = isinstance(value, dict) and value.keys() == description.keys()
        require(is_whole, place, f"an object of {listed(description, 30)}")
        for key, inner in description.items():
            check(value[key], inner, sizes, f"{place}.{key}")
    elif isinstance(description, list):
        Items(description[0]).check(value, sizes, place)
    elif description is None:
        require(value is None, place, "null")
    else:
        is_in_range = type(value) is not int or abs(value) < 2**64
        kinds = (int, float) if description is float else (description,)
        require(type(value) in kinds and is_in_range, place, NAMES[description])


def check_size(actual: int, size: Size, sizes: Sizes, place: str) -> None:
    expected = sizes.setdefault(size, actual) if isinstance(size, str) else size
    what = f", the number of {size}" * isinstance(size, str)
    require(expected in (None, actual), f"a size of {place}", f"{expected}{what}, not {actual}")


class Shape(ABC):
    @abstractmethod
    def check(self, value: Any, sizes: Sizes, place: str) -> None: ...


@dataclass
class Optional(Shape):
    inner: Any

    def check(self, value: Any, sizes: Sizes, place: str) -> None:
        if value is not None:
            check(value, self.inner, sizes, place)


@dataclass
class Where(Shape):
    """A value of some description, which also passes a test."""

    inner: Any
    holds: Callable[[Any], Any]
    expected: str

    def check(self, value: Any, sizes: Sizes, place: str) -> None:
        check(value, self.inner, sizes, place)
        require(self.holds(value), place, self.expected)


@dataclass
class Depending(Shape):
    """A value whose description follows from its content. The choice must expect anything."""

    choose: Callable[[Any], Any]

    def check(self, value: Any, sizes: Sizes, place: str) -> None:
        check(value, self.choose(value), sizes, place)


@dataclass
class Items(Shape):
    inner: Any
    count: Size = None

    def check(self, value: Any, sizes: Sizes, place: str) -> None:
        require(isinstance(value, list), place, "a list")
        check_size(len(value), self.count, sizes, place)
        for number, item in enumerate(value):
            check(item, self.inner, sizes, f"{place}[{number}]")


@dataclass
class Entries(Shape):
    """An object with any keys."""

    inner: Any

    def check(self, value: Any, sizes: Sizes, place: str) -> None:
        require(isinstance(value, dict), place, "an object")
        for key, item in value.items():
            check(item, self.inner, sizes, f"{place}[{quoted(key)}]")


@dataclass
class Count(Shape):
    size: str

    def check(self, value: Any, sizes: Sizes, place: str) -> None:
        check(value, int, sizes, place)
        check_size(value, self.size, sizes, place)


class Json(Shape):
    """Any plain value, with no array in it."""

    def check(self, value: Any, sizes: Sizes, place: str) -> None:
        require(not isinstance(value, np.ndarray), place, "plain JSON")
        if isinstance(value, list | dict):
            for item in value.values() if isinstance(value, dict) else value:
                self.check(item, sizes, place)


class Array(Shape):
    """`kind` is one of `DTYPES`, or "cells" for any numbers, among which NaN may stand."""

    def __init__(self, kind: str, *shape: Size, low: float = -math.inf, below: Size = None) -> None:
        self.kind, self.shape, self.low, self.below = kind, shape, low, below

    def check(self, value: Any, sizes: Sizes, place: str) -> None:
        is_array = isinstance(value, np.ndarray) and value.ndim == len(self.shape)
        require(is_array, place, f"an array of {len(self.shape)} dimension(s)")
        if self.kind == "cells":
            require(value.dtype.kind in "biuf" and value.itemsize <= 8, place, "numbers")
        else:
            require(value.dtype.name in DTYPES[self.kind], place, " or ".join(DTYPES[self.kind]))
        for actual, size in zip(value.shape, self.shape, strict=True):
            check_size(actual, size, sizes, place)
        if not value.size:
            return
        rows = value.reshape(len(value), -1)
        require(not first_non_finite(rows, allow_nan=self.kind == "cells"), place, "finite")
        require(self.low == -math.inf or value.min() >= self.low, place, f"at least {self.low:g}")
        if (end := sizes[self.below] if isinstance(self.below, str) else self.below) is not None:
            require(value.max() < end, place, f"below {end}")


@dataclass
class Matrix(Shape):
    """Dense or sparse, as `matrix_to_state` gives it."""

    rows: Size
    columns: Size
    kind: str = "float"
    is_sorted: bool = True  # whether a sparse row's columns must ascend

    def check(self, value: Any, sizes: Sizes, place: str) -> None:
        if not isinstance(value, dict):
            Array(self.kind, self.rows, self.columns).check(value, sizes, place)
            return
        indices = Array("whole", None)
        parts = {"values": Array(self.kind, None), "columns": indices, "row_starts": indices}
        check(value, parts | {"shape": Items(int, 2)}, sizes, place)
        try:
            x = checked_csr(*(value[name] for name in (*parts, "shape")))
        except (ValueError, TypeError, OverflowError) as error:
            raise invalid_archive(f"{place} is no sparse matrix ({error})") from None
        check_size(x.shape[0], self.rows, sizes, place)
        check_size(x.shape[1], self.columns, sizes, place)
        require(x.has_canonical_format or not self.is_sorted, place, "in the order of its columns")


def one_of(choices: Collection[Any]) -> Shape:
    return Where(Json(), lambda value: value in list(choices), f"one of {listed(choices)}")


def by_key(key: str, descriptions: Mapping[str, dict[str, Any]]) -> Shape:
    """An object whose other keys follow from the text under this one."""
    tag = {key: one_of(descriptions)}
    return Depending(lambda value: tag | descriptions.get(str(field(value, key)), {}))


def field(value: Any, *keys: str) -> Any:
    """What a value that is not yet checked has under these keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


POSITIVE = Where(float, lambda value: value > 0, "above 0")
NOT_NEGATIVE = Where(float, lambda value: value >= 0, "0 or more")
LABEL = Where(Json(), lambda value: isinstance(value, int | float | str), "a number or text")
ADVICE = {"cause": str, "columns": [str], "suggested": [str]}


def _notice(given: Any) -> dict[str, Any]:
    advice = {name: kind for name, kind in ADVICE.items() if field(given, name) is not None}
    return {"code": str, "detail": str, **advice}


NOTICES = [Depending(_notice)]
