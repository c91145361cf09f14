"""Parameters and input checks that all estimators share."""

import inspect
import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from maxmargin.errors import InvalidInputError, listed, quoted
from maxmargin.estimators.sklearn_bridge import not_fitted_error
from maxmargin.matrices import Floats, Matrix, as_matrix


class Estimator:
    """A subclass's `__init__` only stores its arguments; `fit` checks them."""

    n_features_in_: int

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        return {name: p.default for name, p in inspect.signature(cls).parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **params: Any) -> Self:
        for name, value in params.items():
            if name not in self._defaults():
                raise InvalidInputError(
                    f"{type(self).__name__} has no parameter {quoted(name)}; it has "
                    f"{listed(self._defaults(), most=30)}.",
                    code="invalid_parameter",
                )
            setattr(self, name, value)
        return self

    def unfitted_copy(self) -> Self:
        return type(self)(**self.get_params())

    def __repr__(self) -> str:
        changed = (
            f"{name}={getattr(self, name)!r}"
            for name, default in self._defaults().items()
            if repr(getattr(self, name)) != repr(default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_features_in_")

    def _queries(self, x: Any) -> Matrix:
        if not self.__sklearn_is_fitted__():
            raise not_fitted_error(self)
        x = as_matrix(x)
        if x.shape[1] != self.n_features_in_:
            raise InvalidInputError(
                f"X has {x.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return x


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


def as_row_weights(weights: Any, n_rows: int) -> Floats:
    if weights is None:
        return np.ones(n_rows)
    checked = np.asarray(weights, dtype=np.float64)
    if checked.shape != (n_rows,):
        raise InvalidInputError(
            f"There are {n_rows} rows, but the weights have shape {checked.shape}: give one "
            "weight for each row.",
            code="invalid_weight",
        )
    if len(bad := np.flatnonzero(~((checked >= 0) & (checked < 1e100)))):
        found = "missing" if np.isnan(checked[bad[0]]) else checked[bad[0]]
        raise InvalidInputError(
            f"The weight of row {bad[0]} is {found}: a weight is a finite number, 0 or more.",
            code="invalid_weight",
        )
    if not checked.any():
        raise InvalidInputError(
            "Every weight is zero: give some rows a weight above 0.", code="invalid_weight"
        )
    return checked
