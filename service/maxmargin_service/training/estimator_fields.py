"""The `estimator` of a request. The library checks the values; this checks that each applies."""

from typing import Any, Literal

from pydantic import Field

from maxmargin.errors import InvalidInputError, listed, quoted
from maxmargin.estimators import ESTIMATORS
from maxmargin.estimators.base import RUN_PARAMETERS, Estimator
from maxmargin.kernels.families import FAMILIES
from maxmargin_service.settings import Settings
from maxmargin_service.web.schemas import Body, Label

KERNEL_FIELDS = ("gamma", "degree", "coef0")
FIELDS_OF = {
    type_name: [name for name in kind().get_params() if name not in RUN_PARAMETERS]
    for type_name, kind in ESTIMATORS.items()
}


def _types_with(name: str) -> list[str]:
    return [type_name for type_name, fields in FIELDS_OF.items() if name in fields]


def _field(name: str, text: str) -> Any:
    return Field(None, description=f"{text}. For {', '.join(_types_with(name))}")


class EstimatorFields(Body):
    """Null is the same as leaving a field out. One that does not apply is refused."""

    type: (
        Literal[
            "svc",
            "svr",
            "nu_svc",
            "nu_svr",
            "one_class",
            "rvc",
            "rvr",
            "perceptron",
            "least_squares",
            "knn",
        ]
        | None
    ) = Field(None, description="By default svr if the target looks like a quantity, else svc")
    C: float | None = _field("C", "The cost of a unit of slack (1)")
    hard_margin: bool | None = _field("hard_margin", "Allow no slack")
    epsilon: float | None = _field("epsilon", "Errors up to this size cost nothing (0.1)")
    nu: float | None = _field("nu", "Bounds the share of rows that are margin errors (0.5)")
    kernel: Literal["rbf", "linear", "poly", "sigmoid"] | None = _field("kernel", "By default rbf")
    gamma: float | Literal["scale"] | None = _field("gamma", "Of rbf, poly and sigmoid (scale)")
    degree: int | None = _field("degree", "Of poly (3)")
    coef0: float | None = _field("coef0", "Of poly and sigmoid (0)")
    n_components: int | None = _field("n_components", "Approximate the kernel on this many rows")
    tol: float | None = _field("tol", "What counts as converged (0.001; RVMs 0.0001)")
    max_iter: int | None = _field("max_iter", "Pair updates for SMO, else passes over the data")
    class_weight: Literal["balanced"] | dict[str, float] | None = _field("class_weight", "By label")
    probability: bool | None = _field("probability", "Also fit probabilities")
    positive_class: Label | None = _field("positive_class", "By default the later class")
    multiclass: Literal["ovo", "ovr", "weston_watkins"] | None = _field("multiclass", "The scheme")
    solver: Literal["auto", "smo", "platt", "qp", "dual_cd", "sgd", "subgradient"] | None = _field(
        "solver", "auto picks the fastest that gives a certificate"
    )
    batch_size: int | None = _field("batch_size", "Rows in a step of sgd (1)")
    learning_rate: float | None = _field("learning_rate", "Multiplies the early steps (1)")
    averaged: bool | None = _field("averaged", "Predict with the mean of all the weights")
    ridge: float | None = _field("ridge", "The penalty on the weights (0)")
    k: int | None = _field("k", "The neighbours that vote (5)")
    p: float | None = _field("p", "The power of the distance, from 1 (2)")


def build_estimator(fields: EstimatorFields, type_name: str, settings: Settings) -> Estimator[Any]:
    given = fields.model_dump(exclude={"type"}, exclude_none=True)
    for name in given:
        if name not in FIELDS_OF[type_name]:
            guessed = "" if fields.type else ", which the target suggested"
            raise InvalidInputError(
                f"estimator.{name} is a field of {listed(_types_with(name), 10)}, but not of "
                f"{quoted(type_name)}{guessed}. Its fields are {listed(FIELDS_OF[type_name], 30)}.",
                code="invalid_parameter",
            )
    kernel = given.get("kernel", "rbf")
    for name in KERNEL_FIELDS:
        if name in given and name not in FAMILIES[kernel].parameters:
            users = " or ".join(own for own, kind in FAMILIES.items() if name in kind.parameters)
            raise _unused(name, f"the kernel {quoted(kernel)}", f"use {users}")
    if fields.hard_margin and "C" in given:
        raise _unused("C", "a hard margin", "leave out hard_margin")
    estimator = ESTIMATORS[type_name](**given)
    return estimator.unfitted_copy(threads=settings.threads, memory_mb=settings.memory_mb)


def _unused(name: str, setting: str, remedy: str) -> InvalidInputError:
    return InvalidInputError(
        f"estimator.{name} has no effect with {setting}. Leave it out, or {remedy}.",
        code="invalid_parameter",
    )
