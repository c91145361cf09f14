"""The `estimator` of a request. The library checks the values; this checks that each applies."""

from typing import Any, Literal

from pydantic import Field

from maxmargin.errors import InvalidInputError, quoted
from maxmargin.estimators import ESTIMATORS
from maxmargin.estimators.svc import SVC
from maxmargin.kernels.functions import FAMILIES
from maxmargin_service.settings import Settings
from maxmargin_service.web.schemas import Body, Label

KERNEL_FIELDS = ("gamma", "degree", "coef0")


def _default(value: object, text: str) -> Any:
    return Field(None, description=f"{text}. Default: {value}")


class EstimatorFields(Body):
    """Null is the same as leaving a field out."""

    type: Literal["svc"] | None = None
    C: float | None = _default(1, "The cost of a unit of slack")
    hard_margin: bool | None = _default("false", "Allow no slack")
    kernel: Literal["rbf", "linear", "poly", "sigmoid"] | None = _default("rbf", "The kernel")
    gamma: float | Literal["scale"] | None = _default("scale", "For rbf, poly and sigmoid")
    degree: int | None = _default(3, "For poly")
    coef0: float | None = _default(0, "For poly and sigmoid")
    tol: float | None = _default(0.001, "The largest KKT violation that counts as converged")
    max_iter: int | None = _default("no limit", "Pair updates for each machine")
    class_weight: Literal["balanced"] | dict[str, float] | None = _default(1, "By label")
    positive_class: Label | None = _default("the later one", "The class on the positive side")
    multiclass: Literal["ovo", "ovr"] | None = _default("ovo", "The scheme for 3 or more classes")
    solver: Literal["auto", "smo"] | None = _default("auto", "The optimiser")


def build_estimator(fields: EstimatorFields, type_name: str, settings: Settings) -> SVC:
    given = fields.model_dump(exclude={"type"}, exclude_none=True)
    estimator = ESTIMATORS[type_name](
        **given, threads=settings.threads, memory_mb=settings.memory_mb
    )
    for name in KERNEL_FIELDS:
        if name in given and name not in FAMILIES[estimator.kernel].parameters:
            users = " or ".join(own for own, kind in FAMILIES.items() if name in kind.parameters)
            raise _unused(name, f"the kernel {quoted(estimator.kernel)}", f"use {users}")
    if fields.hard_margin and "C" in given:
        raise _unused("C", "a hard margin", "leave out hard_margin")
    return estimator


def _unused(name: str, setting: str, remedy: str) -> InvalidInputError:
    return InvalidInputError(
        f"estimator.{name} has no effect with {setting}. Leave it out, or {remedy}.",
        code="invalid_parameter",
    )
