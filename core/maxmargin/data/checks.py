"""Checks of single arguments."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from maxmargin.errors import InvalidInputError, listed, quoted


def invalid_parameter(name: str, expected: str, value: object) -> InvalidInputError:
    return InvalidInputError(
        f"{name} must be {expected}, not {quoted(value)}.", code="invalid_parameter"
    )


def is_finite_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def require_positive(name: str, value: Any, at_most: float = math.inf) -> None:
    if not (is_finite_number(value) and value > 0):
        raise invalid_parameter(name, "a finite number above 0", value)
    if value > at_most:
        raise invalid_parameter(name, f"at most {at_most:g}".replace("e+", "e"), value)


def require_count(name: str, value: Any, at_most: float = math.inf) -> None:
    if not (is_finite_number(value) and isinstance(value, Integral) and 1 <= int(value) < 2**62):
        raise invalid_parameter(name, "a whole number from 1", value)
    require_positive(name, value, at_most)


def require_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not (isinstance(value, str) and value in choices):
        raise invalid_parameter(name, f"one of {listed(choices)}", value)


def require_not_negative(name: str, value: Any) -> None:
    if not (is_finite_number(value) and value >= 0):
        raise invalid_parameter(name, "a finite number, 0 or more", value)


def require_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise invalid_parameter(name, "true or false", value)
