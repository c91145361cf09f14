"""Checks of single parameters. A name means the same in every estimator that has it."""

import json
import math
from collections.abc import Callable, Collection, Mapping
from numbers import Integral, Real
from typing import Any, Protocol

import numpy as np

from maxmargin.data.matrices import Floats, Matrix
from maxmargin.errors import InvalidInputError, listed, quoted
from maxmargin.kernels.families import FAMILIES, Kernel, make_kernel
from maxmargin.kernels.gamma import scale_gamma

DEFAULT_MEMORY_MB = 2048


def invalid_parameter(name: str, expected: str, value: object) -> InvalidInputError:
    return InvalidInputError(
        f"{name} must be {expected}, not {quoted(value)}.", code="invalid_parameter"
    )


def is_finite_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def require_positive(name: str, value: Any) -> None:
    if not (is_finite_number(value) and value > 0):
        raise invalid_parameter(name, "a finite number above 0", value)


def require_count(name: str, value: Any) -> None:
    if not (is_finite_number(value) and isinstance(value, Integral) and 1 <= int(value) < 2**62):
        raise invalid_parameter(name, "a whole number from 1", value)


def require_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not (isinstance(value, str) and value in choices):
        raise invalid_parameter(name, f"one of {listed(choices)}", value)


def require_not_negative(name: str, value: Any) -> None:
    if not (is_finite_number(value) and value >= 0):
        raise invalid_parameter(name, "a finite number, 0 or more", value)


def require_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise invalid_parameter(name, "true or false", value)


def _optional_count(name: str, value: Any) -> None:
    if value is not None:
        require_count(name, value)


def _cost(name: str, value: Any) -> None:
    require_positive(name, value)
    if value > 1e30:
        raise invalid_parameter(name, "at most 1e30", value)


def _gamma(name: str, value: Any) -> None:
    if not (isinstance(value, str) and value == "scale"):
        require_positive(f'{name}, unless it is "scale",', value)


def _degree(name: str, value: Any) -> None:
    require_count(name, value)
    if value > 1000:
        raise invalid_parameter(name, "at most 1000", value)


def _finite(name: str, value: Any) -> None:
    if not is_finite_number(value):
        raise invalid_parameter(name, "a finite number", value)


def _share(name: str, value: Any) -> None:
    if not (is_finite_number(value) and 0 < value <= 1):
        raise invalid_parameter(name, "above 0 and at most 1", value)


def _seed(name: str, value: Any) -> None:
    if not (is_finite_number(value) and isinstance(value, Integral) and 0 <= int(value) < 2**64):
        raise invalid_parameter(name, "a whole number from 0", value)


CHECKS: dict[str, Callable[[str, Any], None]] = {
    "C": _cost,
    "coef0": _finite,
    "degree": _degree,
    "epsilon": require_not_negative,
    "gamma": _gamma,
    "hard_margin": require_flag,
    "kernel": lambda name, value: require_choice(name, value, FAMILIES),
    "max_iter": _optional_count,
    "memory_mb": require_positive,
    "n_components": _optional_count,
    "nu": _share,
    "probability": require_flag,
    "seed": _seed,
    "threads": _optional_count,
    "tol": require_positive,
    "warm_start": require_flag,
}


class KernelParameters(Protocol):
    kernel: str
    gamma: float | str
    degree: int
    coef0: float


def resolve_kernel(given: KernelParameters, x: Matrix, row_weights: Floats) -> Kernel:
    if "gamma" not in FAMILIES[given.kernel].parameters:
        return make_kernel(given.kernel)
    gamma = scale_gamma(x, row_weights) if isinstance(given.gamma, str) else float(given.gamma)
    return make_kernel(given.kernel, gamma, float(given.coef0), int(given.degree))


def describe_kernel(kernel: Kernel) -> dict[str, Any]:
    return {
        name: getattr(kernel, name) if name in kernel.parameters else None
        for name in ("gamma", "degree", "coef0")
    }


def plain(value: Any) -> Any:
    """A parameter's value as JSON can hold it."""
    if isinstance(value, Mapping):
        keys = (key if isinstance(key, str) else json.dumps(key) for key in map(plain, value))
        return dict(zip(keys, map(plain, value.values()), strict=True))
    return value.item() if isinstance(value, np.generic) else value
