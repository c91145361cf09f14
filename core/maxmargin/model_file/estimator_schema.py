"""What a stored model holds of its estimator. Whatever reaches compiled code is bounded here.

The sizes are "features" as the estimator takes them, "mapped" features as its kernel does,
"classes", "machines", "vectors" (its distinct support vectors) and "entries" (of all machines).
"""

from typing import Any

import numpy as np

from maxmargin.estimators.base import Estimator
from maxmargin.estimators.classifier import Classifier
from maxmargin.estimators.knn import KNN
from maxmargin.estimators.multilabel import MultiLabelClassifier
from maxmargin.estimators.online import OnlineClassifier
from maxmargin.estimators.rvm import RVR
from maxmargin.exchange.imported_estimators import RULES, ImportedClassifier
from maxmargin.fitted.machine import COLUMNS, KINDS
from maxmargin.fitted.multiclass import JOINT
from maxmargin.kernels.families import FAMILIES
from maxmargin.model_file.calibration_schema import CalibrationShape
from maxmargin.model_file.shapes import (
    LABEL,
    NOT_NEGATIVE,
    NOTICES,
    POSITIVE,
    Array,
    Count,
    Depending,
    Entries,
    Items,
    Json,
    Matrix,
    Optional,
    Where,
    field,
    one_of,
)

MAX_DEGREE = 1000

KERNEL = {
    "name": one_of(FAMILIES),
    "gamma": NOT_NEGATIVE,
    "coef0": float,
    "degree": Where(int, lambda degree: 0 <= degree <= MAX_DEGREE, f"from 0 to {MAX_DEGREE}"),
}
OPTIMALITY = {
    "converged": Optional(bool),
    "stop_reason": str,
    "iterations": Optional(int),
    **dict.fromkeys(("primal", "dual", "relative_gap", "kkt_violation"), Optional(float)),
    "approximate": bool,
}
SCALARS = {"intercept": float, "squared_norm": Optional(NOT_NEGATIVE), "epsilon": Optional(float)}
MACHINE = {
    "sides": Optional(Items(Optional(int), 2)),
    "n_support_vectors": Where(int, lambda count: count >= 0, "0 or more"),
    "optimality": OPTIMALITY,
    **SCALARS,
}


def _ascending(indices: Array) -> Where:
    return Where(indices, lambda values: (np.diff(values) > 0).all(), "ascending")


def _for_each_machine(one: Any) -> Depending:
    return Depending(
        lambda it: Items(one, "machines") if isinstance(it, list) else Array("real", "machines")
    )


MACHINE_TABLE = {
    "n_support_vectors": Array("whole", "machines", low=0),
    "sides": Array("whole", "machines", 2, low=-1),
    **{name: _for_each_machine(one) for name, one in (SCALARS | OPTIMALITY).items()},
}


def _functions(count: str, basis: str, width: str) -> Depending:
    """Linear functions take the rows before any learned map."""

    def describe(state: Any) -> dict[str, Any]:
        if field(state, "weights") is not None:
            return {"weights": Matrix(count, "features", is_sorted=False)}
        rows: Any = Matrix(basis, width)
        if field(state, "kernel", "name") == "precomputed":
            rows = Array("real", basis, 2, low=0, below="features")
        coefficients = Matrix(count, basis, is_sorted=False)
        return {"kernel": KERNEL, "basis": rows, "coefficients": coefficients}

    return Depending(describe)


def _width(solution: Any) -> str:
    is_mapped = field(solution, "feature_map") is not None
    return "mapped" if is_mapped and field(solution, "functions", "weights") is None else "features"


def _solution(state: Any) -> dict[str, Any]:
    width, is_basis = _width(state), field(state, "vectors") is None
    is_given = field(state, "functions", "kernel", "name") == "precomputed"
    factors = Depending(lambda it: Array("real", *["mapped"] * (1 + (np.ndim(it) > 1))))
    kept = _ascending(Array("whole", "mapped", low=0, below="features"))
    columns = {name: Optional(Array("real", "entries")) for name in COLUMNS}
    columns["kinds"] = Optional(Array("whole", "entries", low=0, below=len(KINDS)))
    return {
        "feature_map": Optional({"kept": kept, "factors": factors, "rounds": int}),
        "support": _ascending(Array("whole", "vectors", low=0)),
        "functions": _functions("machines", "vectors" if is_basis else "landmarks", width),
        "vectors": Optional(Matrix("vectors", 2 if is_given else width, is_sorted=False)),
        "optimality": OPTIMALITY,
        "machines": MACHINE_TABLE
        if isinstance(field(state, "machines"), dict)
        else Items(MACHINE, "machines"),
        "columns": {"rows": Optional(Array("whole", "entries")), **columns},
    }


def _memory(state: Any) -> Optional:
    is_joint = field(state, "parameters", "multiclass") == JOINT
    n_outputs, has_landmarks = "classes" if is_joint else 1, field(state, "memory", "whitener")
    width = "features" if has_landmarks is None else "components"
    weights, intercepts = Matrix(n_outputs, width), Array("real", n_outputs)
    checkpoint = {
        "weights": weights,
        "mean_weights": weights,
        "centre": Matrix(1, width),
        "intercepts": intercepts,
        "mean_intercepts": intercepts,
        "mean_norm": NOT_NEGATIVE,
        "total_cost": POSITIVE,
        "violations": NOT_NEGATIVE,
        "visits": Where(int, lambda visits: 0 < visits < 2**53, "above 0"),
    }
    nystrom = {
        "landmarks": Matrix("landmarks", "features"),
        "whitener": Array("float", "landmarks", "components"),
    }
    return Optional(
        {
            **(dict.fromkeys(nystrom) if has_landmarks is None else nystrom),
            "checkpoints": Items(Optional(checkpoint), 1 if is_joint else "machines"),
        }
    )


def describe_estimator(kind: type[Estimator[Any]], state: Any) -> dict[str, Any]:
    described = {"type": str, "parameters": Entries(Json()), "warnings": NOTICES}
    described |= {"n_features": Count("features"), "solution": _solution(field(state, "solution"))}
    if issubclass(kind, Classifier):
        described |= {
            "classes": Items(LABEL, "classes"),
            "class_weights": Array("real", "classes", low=0),
            "support_classes": Array("whole", "vectors", low=0, below="classes"),
            "threshold": Optional(float),
        }
    if "probability" in kind().get_params() and issubclass(kind, Classifier):
        sigmoids = dict.fromkeys(("slopes", "offsets"), Array("real", "machines"))
        described["sigmoids"] = Optional(sigmoids)
    if issubclass(kind, MultiLabelClassifier):
        described["multilabel"] = bool
    if issubclass(kind, OnlineClassifier):
        described["memory"] = _memory(state)
    if issubclass(kind, ImportedClassifier):
        ranks = Array("whole", "classes", low=0, below="classes")
        described["ranks"] = Where(ranks, lambda it: len(np.unique(it)) == len(it), "an order")
        described |= {"rule": one_of(RULES), "softmax": bool}
        if field(state, "calibration") is not None:
            described["calibration"] = CalibrationShape(Depending(_solution))
    if kind is KNN:
        described["voters"] = {
            "x": Matrix("voters", "features"),
            "codes": Array("whole", "voters", low=0, below="classes"),
            "weights": Where(Array("real", "voters", low=1e-300), len, "of one row or more"),
            "k": Where(int, lambda k: 0 < k < 2**31, "above 0"),
            "p": Where(float, lambda p: p >= 1, "1 or more"),
        }
    if kind is RVR:
        described["error_bars"] = {
            "bases": _functions("bases", "bases", _width(field(state, "solution"))),
            "centre": Array("real", "bases"),
            "whitener": Array("real", "bases", "bases"),
            "least_std": NOT_NEGATIVE,
            "noise_std": NOT_NEGATIVE,
        }
    return described
