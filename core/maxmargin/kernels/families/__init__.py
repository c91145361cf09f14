"""The kernel functions, a file for each. `base.py` lists what a family must say of itself."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from maxmargin.kernels.families.base import Kernel
from maxmargin.kernels.families.function import Function
from maxmargin.states.shapes import NOT_NEGATIVE, Converted, Depending, Where, one_of

__all__ = ["FAMILIES", "STORED_KERNEL", "Kernel", "make_kernel"]

_CLASSES = (
    "rbf:Rbf",
    "linear:Linear",
    "poly:Polynomial",
    "sigmoid:Sigmoid",
    "laplacian:Laplacian",
    "exponential:Exponential",
    "matern:Matern",
    "chi2:ChiSquared",
    "intersection:Intersection",
    "tanimoto:Tanimoto",
    "cosine:Cosine",
    "precomputed:Precomputed",
)
FAMILIES: dict[str, type[Kernel]] = {
    family.name: family for family in (resolve_name(f"{__name__}.{path}") for path in _CLASSES)
}
MAX_DEGREE = 1000
_CONSTANTS = {
    "name": one_of(FAMILIES),
    "gamma": NOT_NEGATIVE,
    "coef0": float,
    "degree": Where(int, lambda degree: 0 <= degree <= MAX_DEGREE, f"from 0 to {MAX_DEGREE}"),
}


def make_kernel(
    name: str | Callable[..., Any], gamma: float = 1.0, coef0: float = 0.0, degree: int = 3
) -> Kernel:
    return Function(function=name) if callable(name) else FAMILIES[name](gamma, coef0, degree)


def _from_state(state: dict[str, Any]) -> Kernel:
    name = state.get("function", state["name"])
    return make_kernel(name, state["gamma"], state["coef0"], state["degree"])


STORED_KERNEL = Converted(
    Depending(lambda _: _CONSTANTS),  # so that a callable kernel's function passes through
    lambda kernel: kernel.to_state(),
    _from_state,
)
