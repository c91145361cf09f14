"""The kernel functions, a file for each. `base.py` lists what a family must say of itself."""

from pkgutil import resolve_name
from typing import Any

from maxmargin.kernels.families.base import Kernel

__all__ = ["FAMILIES", "Kernel", "kernel_from_state", "make_kernel"]

_CLASSES = (
    "rbf:Rbf",
    "linear:Linear",
    "poly:Polynomial",
    "sigmoid:Sigmoid",
    "cosine:Cosine",
)
FAMILIES: dict[str, type[Kernel]] = {
    family.name: family for family in (resolve_name(f"{__name__}.{path}") for path in _CLASSES)
}


def make_kernel(name: str, gamma: float = 1.0, coef0: float = 0.0, degree: int = 3) -> Kernel:
    return FAMILIES[name](gamma, coef0, degree)


def kernel_from_state(state: dict[str, Any]) -> Kernel:
    return make_kernel(state["name"], state["gamma"], state["coef0"], state["degree"])
