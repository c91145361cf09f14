"""The kernel functions. Their vector code is in `simd/kernel_values.h`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from maxmargin.data.matrices import Floats, Matrix, column_moments, float_type, is_sparse
from maxmargin.kernels.tiles import Rows


@dataclass(frozen=True)
class Kernel:
    name: str
    gamma: float = 1.0
    coef0: float = 0.0
    degree: int = 3

    @property
    def family(self) -> "Family":
        return FAMILIES[self.name]

    @property
    def positive_definite(self) -> bool:
        """Whether there is a feature space, and so a margin and a duality gap."""
        if self.name == "poly":
            return self.coef0 >= 0 or self.degree == 1
        return self.name != "sigmoid"

    def to_state(self) -> dict[str, Any]:
        return {"name": self.name, "gamma": self.gamma, "coef0": self.coef0, "degree": self.degree}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(state["name"], state["gamma"], state["coef0"], state["degree"])


class Family(NamedTuple):
    parameters: tuple[str, ...]
    # Whether moving all rows by one vector changes no more than the intercept.
    may_centre: bool
    # Bounds on a value, and on its error in units of the working precision, for rows of a
    # given squared norm.
    largest_value: Callable[[Kernel, float], float]
    rounding: Callable[[Kernel, float], float]


def _largest_power(kernel: Kernel, norm: float) -> float:
    try:
        return math.pow(kernel.gamma * norm + abs(kernel.coef0), kernel.degree)
    except OverflowError:
        return math.inf


FAMILIES = {
    "rbf": Family(("gamma",), True, lambda k, norm: 1.0, lambda k, norm: 1 + 2 * k.gamma * norm),
    "linear": Family((), True, lambda k, norm: norm, lambda k, norm: norm),
    "poly": Family(
        ("gamma", "degree", "coef0"),
        False,
        _largest_power,
        lambda k, norm: k.degree * _largest_power(k, norm),
    ),
    "sigmoid": Family(
        ("gamma", "coef0"), False, lambda k, norm: 1.0, lambda k, norm: 1 + k.gamma * norm
    ),
}


def scale_gamma(x: Matrix, weights: Floats) -> float:
    """1 / (features × the variance of all entries), or 1 where the entries are all the same."""
    with np.errstate(over="ignore", invalid="ignore"):
        mean, variance = _moments_of_all_entries(x, weights)
        only_rounding = not variance > 1e-28 * np.square(mean) + 1e-300
    return 1.0 if only_rounding else float(1 / (x.shape[1] * variance))


def _moments_of_all_entries(x: Matrix, weights: Floats) -> tuple[float, float]:
    if is_sparse(x):
        means, variances = column_moments(x, weights)
        return means.mean(), variances.mean() + means.var()
    x, shares = np.asarray(x, float_type(x.dtype)), weights / weights.sum()
    mean = (shares * np.einsum("ij->i", x, dtype=np.float64)).sum() / x.shape[1]
    near = x.dtype.type(mean)
    squares = (shares * Rows(x, np.full(x.shape[1], near)).norms).sum() / x.shape[1]
    return mean, squares - (mean - near) ** 2
