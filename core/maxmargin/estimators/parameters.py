"""The one declaration of each parameter, which means the same in every estimator that has it.

The classes' defaults and docstrings, the checks, the service's schema and its console read it.
"""

import inspect
import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any, Literal, NamedTuple, TypeVar, dataclass_transform

import numpy as np

from maxmargin.data.checks import (
    invalid_parameter,
    is_finite_number,
    require_choice,
    require_count,
    require_flag,
    require_not_negative,
    require_positive,
)
from maxmargin.fitted.multiclass import SCHEMES
from maxmargin.formulations.feature_learning import FORMS
from maxmargin.formulations.schedule import NO_LIMIT
from maxmargin.formulations.solver_choice import LOSSES, PENALTIES, SOLVERS
from maxmargin.kernels.families import FAMILIES
from maxmargin.kernels.nystrom import MAX_COMPONENTS

Class = TypeVar("Class", bound=type)
DECLARED: Any = object()  # in a class, stands for the default that is declared here
MAX_COST = 1e30
LINEAR_ONLY = ("kernel", ["linear"])
MAX_MEMBERS, MIN_REGION_ROWS = 20, 100
MEMBER_PARAMETERS = (
    *("kernel", "gamma", "degree", "coef0", "C", "epsilon", "loss", "penalty"),
    *("feature_learning", "n_components", "region_rows", "solver", "tol", "seed"),
)


class Parameter(NamedTuple):
    default: Any
    kind: Any  # its type in a request; None if it only says how a fit is run
    check: Callable[[str, Any], None] | None  # None if only the data can tell
    description: str
    only_with: tuple[str, list[Any]] | None = None  # another parameter's values that give it effect
    only_for: Any = None  # its one value that `only_with` restricts, if the others always count


def one_of(choices: Collection[str]) -> Any:
    """Returns the type whose values are these."""
    return Literal.__getitem__(tuple(choices))


def _choice(default: str, choices: Collection[str], description: str) -> Parameter:
    return Parameter(
        default, one_of(choices), partial(require_choice, choices=choices), description
    )


def _kernels_with(constant: str) -> tuple[str, list[Any]]:
    return "kernel", [name for name, family in FAMILIES.items() if constant in family.parameters]


def _requires(is_valid: Callable[[Any], bool], expected: str) -> Callable[[str, Any], None]:
    def check(name: str, value: Any) -> None:
        if not (is_finite_number(value) and is_valid(value)):
            raise invalid_parameter(name, expected, value)

    return check


def _is_seed(value: Any) -> bool:
    return isinstance(value, Integral) and 0 <= int(value) < 2**64


def _gamma(name: str, value: Any) -> None:
    if not (isinstance(value, str) and value in ("scale", "auto")):
        require_positive(f'{name}, unless it is "scale" or "auto",', value)


def _n_components(name: str, value: Any) -> None:
    if not (isinstance(value, str) and value == "auto"):
        require_count(name, value, at_most=MAX_COMPONENTS)


def _region_rows(name: str, value: Any) -> None:
    require_count(name, value)
    if value < MIN_REGION_ROWS:
        raise invalid_parameter(name, f"at least {MIN_REGION_ROWS}", value)


def _max_iter(name: str, value: Any) -> None:
    if not (isinstance(value, Integral) and value == NO_LIMIT):
        require_count(name, value)


def _random_state(name: str, value: Any) -> None:
    if not (isinstance(value, np.random.RandomState) or _is_seed(value)):
        raise invalid_parameter(name, "a whole number from 0, or a RandomState", value)


def _kernel(name: str, value: Any) -> None:
    if not callable(value):
        require_choice(name, value, FAMILIES)


def _blend(name: str, value: Any) -> None:
    is_list = isinstance(value, list | tuple) and len(value) <= MAX_MEMBERS
    if not (is_list and all(isinstance(member, Mapping) for member in value)):
        raise invalid_parameter(name, f"a list of at most {MAX_MEMBERS} objects", value)
    for number, member in enumerate(value):
        require_positive(f"{name}[{number}].weight", member.get("weight"))
        for key in member:
            require_choice(f"A key of {name}[{number}]", key, ("weight", *MEMBER_PARAMETERS))
    if (total := sum(member["weight"] for member in value)) > 1 - 1e-9:
        raise invalid_parameter(f"The sum of {name}'s weights", "below 1, to leave a lead", total)


# fmt: off
PARAMETERS = {
    "C": Parameter(
        1.0, float, partial(require_positive, at_most=MAX_COST),
        "The cost of a unit of slack. Row and class weights multiply it", ("hard_margin", [False]),
    ),
    "hard_margin": Parameter(False, bool, require_flag, "Allow no slack, or fail as not separable"),
    "epsilon": Parameter(0.1, float, require_not_negative, "Errors up to this size cost nothing"),
    "nu": Parameter(
        0.5, float, _requires(lambda nu: 0 < nu <= 1, "above 0 and at most 1"),
        "At most this share of the rows are margin errors, and at least this share support vectors",
    ),
    "kernel": Parameter("rbf", one_of(FAMILIES), _kernel, "The kernel function"),
    "loss": _choice("hinge", LOSSES, "What a row's slack costs")._replace(
        only_with=LINEAR_ONLY, only_for="logistic",
    ),
    "penalty": _choice(
        "l2", PENALTIES, "On the weights. l1 keeps few columns, and needs another loss than hinge",
    )._replace(only_with=LINEAR_ONLY),
    "gamma": Parameter(
        "scale", float | Literal["scale", "auto"], _gamma,
        'How local the kernel is. "scale" is about 1 / the typical distance between rows, '
        'and "auto" is 1 / the number of features',
        _kernels_with("gamma"),
    ),
    "degree": Parameter(
        3, int, partial(require_count, at_most=1000), "The kernel's power", _kernels_with("degree"),
    ),
    "coef0": Parameter(
        0.0, float, _requires(lambda _: True, "a finite number"), "The kernel's constant term",
        _kernels_with("coef0"),
    ),
    "n_components": Parameter(
        None, int | Literal["auto"], _n_components,
        'Approximate the kernel on this many landmark rows, for a linear solver. "auto" adds '
        "landmarks while held-out rows gain from them",
    ),
    "region_rows": Parameter(
        None, int, _region_rows,
        "Halve the space until a region has about this many rows or fewer, and fit exact machines "
        "in each. The time then grows only as the rows do",
    ),
    "feature_learning": Parameter(
        None, one_of(FORMS), partial(require_choice, choices=FORMS),
        "Before the fit, learn a rising curve for each feature (curves), a weight for each "
        "(diagonal), or one for each direction (full)",
    ),
    "blend": Parameter(
        None, list[dict[str, int | float | str | None]], _blend,
        'Further fits to average with, each a weight and the parameters that differ: [{"weight": '
        '0.3, "kernel": "matern"}]. This fit has the rest of the weight',
    ),
    "tol": Parameter(
        1e-3, float, require_positive,
        "What counts as converged: the KKT violation for kernel solvers, the relative duality gap "
        "for dual_cd and the Newton solvers, the relative progress for sgd and subgradient, and "
        "the gain in log evidence for relevance vector machines, whose default is 0.0001",
    ),
    "max_iter": Parameter(
        None, int, _max_iter,
        "For each machine, the most pair updates of SMO, iterations of qp and the Newton solvers, "
        "or passes over the rows. -1 is no limit",
    ),
    "class_weight": Parameter(
        None, Literal["balanced"] | dict[str, float], None, '"balanced", or a weight by label',
    ),
    "intercept_shift": Parameter(
        None, float, _requires(lambda _: True, "a finite number"),
        "With two classes, added to the fitted intercept: above 0, more rows are called positive",
    ),
    "probability": Parameter(
        False, bool, require_flag,
        "Also fit probabilities, at the cost of five more fits. They then decide the labels",
    ),
    "positive_class": Parameter(
        None, bool | int | float | str, None,
        "The class on the positive side of its machines, instead of the later one",
    ),
    "multiclass": _choice(
        "ovo", SCHEMES, "Pairs of classes vote, each class stands against the rest, or all are one "
        "joint problem",
    ),
    "solver": _choice("auto", ("auto", *SOLVERS), "auto is the fastest that gives a certificate"),
    "batch_size": Parameter(None, int, require_count, "The rows in a step of sgd; by default 1"),
    "learning_rate": Parameter(
        None, float, partial(require_positive, at_most=1e6),
        "Multiplies the early steps of sgd and subgradient; by default 1",
    ),
    "averaged": Parameter(
        False, bool, require_flag,
        "Predict with the mean of all iterates, which is far steadier where classes overlap",
    ),
    "ridge": Parameter(
        0.0, float, require_not_negative, "The penalty on the squared weights, never on the bias",
    ),
    "k": Parameter(5, int, require_count, "The neighbours that vote"),
    "p": Parameter(
        2.0, float, _requires(lambda p: p >= 1, "a finite number from 1"),
        "The power of the distance (Σ |a − b|ᵖ)^(1/p), from 1",
    ),
    "seed": Parameter(
        0, None, _requires(_is_seed, "a whole number from 0"),
        "For what is random: the order of rows, the landmarks, the probabilities' folds",
    ),
    "random_state": Parameter(None, None, _random_state, "If given, it takes the place of seed"),
    "warm_start": Parameter(
        False, None, require_flag, "Start from the last fit's α, as when stepping along C",
    ),
    "threads": Parameter(None, None, require_count, "By default, all the usable CPUs"),
    "memory_mb": Parameter(
        2048, None, require_positive, "Working memory, as for kernel values. Less is only slower",
    ),
}
# fmt: on
RUN_PARAMETERS = tuple(name for name, declared in PARAMETERS.items() if declared.kind is None)


def check_parameters(given: Mapping[str, Any]) -> None:
    for name, declared in PARAMETERS.items():
        value = given.get(name, declared.default)
        if declared.check and value is not declared.default:
            declared.check(name, value)


def without_effect(given: Mapping[str, Any]) -> set[str]:
    """Returns the parameters that these others leave unused. One that is absent or None has its
    default."""
    return {
        name
        for name, declared in PARAMETERS.items()
        for other, values in filter(None, [declared.only_with])
        if (given.get(other) or PARAMETERS[other].default) not in values
        and declared.only_for in (None, given.get(name))
    }


@dataclass_transform(kw_only_default=True, eq_default=False)
def with_parameters(cls: Class) -> Class:
    """Gives a class an `__init__` for its annotated fields, and lists them in its docstring."""
    for name in [name for name, value in vars(cls).items() if value is DECLARED]:
        setattr(cls, name, PARAMETERS[name].default)
    lines = [inspect.cleandoc(cls.__doc__ or ""), "", "Parameters", "----------"]
    signature = inspect.signature(dataclass(kw_only=True, eq=False, repr=False)(cls)).parameters
    for name in filter(signature.__contains__, PARAMETERS):
        lines += [name, f"    {PARAMETERS[name].description}."]
    cls.__doc__ = "\n".join(lines)
    return cls


def plain(value: Any) -> Any:
    """Returns a parameter's or a field's value as JSON can hold it."""
    if isinstance(value, Mapping):
        keys = (key if isinstance(key, str) else json.dumps(key) for key in map(plain, value))
        return dict(zip(keys, map(plain, value.values()), strict=True))
    if isinstance(value, list | tuple | range):
        return list(map(plain, value))
    return value.tolist() if hasattr(value, "tolist") else value
