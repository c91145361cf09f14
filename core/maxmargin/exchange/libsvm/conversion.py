"""Converts between our machines and a `LibsvmModel`, whose arrangement scikit-learn shares."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from maxmargin.data.matrices import Floats, Indices, Matrix, to_dense
from maxmargin.errors import InvalidInputError
from maxmargin.estimators.base import Estimator
from maxmargin.exchange.imported_estimators import IMPORTED_ESTIMATORS, UNKNOWN, ImportedClassifier
from maxmargin.exchange.libsvm.model_format import SVM_TYPES, LibsvmModel
from maxmargin.exchange.refusal import not_exportable
from maxmargin.fitted.decision import DecisionFunctions, KernelFunctions, LinearFunctions
from maxmargin.fitted.machine import Machine
from maxmargin.fitted.multiclass import ClassPair, class_pairs_of, sides_of
from maxmargin.fitted.probabilities import Sigmoids
from maxmargin.fitted.solution import Solution, coefficient_matrix
from maxmargin.kernels.families import Kernel

MAX_CELLS = 1 << 26  # in a file that repeats its vectors
CERTAIN_LOG_ODDS = 50.0


class Expansion(NamedTuple):
    """Each machine's value is Σ coefficient · k(vector, x) + intercept."""

    kernel: Kernel
    vectors: Matrix
    coefficients: Matrix  # sparse, with a row for each machine and a column for each vector
    intercepts: Floats
    classes: Indices | None  # the class of each vector, if they are the support vectors


class ClassOrder(NamedTuple):
    """Relates a classifier's classes to LIBSVM's labels. A label of no class loses every vote."""

    labels: Indices
    ranks: Indices  # each class's place in `labels`
    pairs: Sequence[ClassPair]
    sigmoids: Sigmoids | None


def refusal(cause: str, remedy: str = "Export it as onnx or joblib") -> InvalidInputError:
    return not_exportable("LIBSVM's format", cause, remedy)


def libsvm_model_of(
    svm_type: str, expansion: Expansion, classes: ClassOrder | None
) -> tuple[LibsvmModel, Indices]:
    """Returns the model, and the place of each of its vectors among the expansion's."""
    parts: dict[str, Any]
    if classes is None:
        order, coefficients = np.arange(expansion.vectors.shape[0]), expansion.coefficients
        parts = {"coefficients": to_dense(coefficients).T, "rho": 0.0 - expansion.intercepts}
    else:
        order, parts = _grouped_by_class(expansion, classes)
    vectors = expansion.vectors[order]
    return LibsvmModel(svm_type=svm_type, kernel=expansion.kernel, vectors=vectors, **parts), order


def _grouped_by_class(expansion: Expansion, classes: ClassOrder) -> tuple[Indices, dict[str, Any]]:
    labels, ranks, pairs, sigmoids = classes
    first, second, places, signs = _counterparts(ranks, pairs, len(labels))
    # A vector serves only the machines of its class, so one without a class goes with each
    # machine's first, and is written once for each class that needs it.
    entries, n_vectors = expansion.coefficients.tocoo(), max(1, expansion.vectors.shape[0])
    machine = entries.row
    side = first[machine] if expansion.classes is None else ranks[expansion.classes[entries.col]]
    rival = first[machine] + second[machine] - side
    lines, line_of = np.unique(side * n_vectors + entries.col, return_inverse=True)
    values_per_line = len(labels) + expansion.vectors.size / n_vectors
    if len(lines) > n_vectors and len(lines) * values_per_line > MAX_CELLS:
        cause = f"with its landmarks repeated for each class, it has over {MAX_CELLS:,} values"
        raise refusal(cause)
    coefficients = np.zeros((len(lines), len(labels) - 1))
    coefficients[line_of, _coefficient_column(side, rival)] = entries.data * signs[machine]
    # Where a pair has no machine, its first label wins if that is a class.
    rho = np.where(np.bincount(ranks, minlength=len(labels)), -1.0, 1.0)
    rho = rho.repeat(np.arange(len(labels))[::-1])
    prob_a, prob_b = np.zeros(len(rho)), CERTAIN_LOG_ODDS * rho
    rho[places] = -signs * expansion.intercepts
    sizes = np.bincount(lines // n_vectors, minlength=len(labels))
    parts = {"coefficients": coefficients, "rho": rho, "labels": labels, "class_sizes": sizes}
    if sigmoids is not None:
        prob_a[places], prob_b[places] = -sigmoids.slopes, -signs * sigmoids.offsets
        parts |= {"prob_a": prob_a, "prob_b": prob_b}
    return lines % n_vectors, parts


def _counterparts(
    ranks: Indices, pairs: Sequence[ClassPair], n_labels: int
) -> tuple[Indices, Indices, Indices, Indices]:
    """Finds each machine in LIBSVM: its first and second label, its place in `rho`, its sign."""
    positive, negative = ranks[sides_of(pairs).T]
    first, second = np.minimum(positive, negative), np.maximum(positive, negative)
    return first, second, pair_place(first, second, n_labels), np.where(positive == first, 1, -1)


def pair_place(first: Any, second: Any, n_labels: int) -> Any:
    """Returns the place of a pair of labels, by number, in `class_pairs`."""
    return first * (2 * n_labels - first - 3) // 2 + second - 1


def _coefficient_column(side: Any, rival: Any) -> Any:
    """Returns the column in which a vector of class `side` has its coefficient against `rival`."""
    return rival - (rival > side)


def estimator_of(
    file: LibsvmModel, n_features: int | None = None, *, probability: bool = True
) -> Estimator[Any]:
    """Returns an estimator that predicts as LIBSVM does, with or without the file's probabilities.

    Its machines have our order and signs. By default, its rows are as wide as the vectors.
    """
    file = file if probability else replace(file, prob_a=None, prob_b=None)
    estimator = IMPORTED_ESTIMATORS[SVM_TYPES[file.svm_type]]()
    estimator.set_params(kernel=file.kernel.name, probability=file.prob_a is not None)
    if isinstance(estimator, ImportedClassifier):
        machines = _adopt_classes(estimator, file)
    else:
        rows = np.arange(file.vectors.shape[0])
        machines = [_machine(rows, file.coefficients[:, 0], -file.rho[0])]
    estimator.solution_ = _solution(file, machines)
    estimator.n_features_in_, estimator.warnings_ = n_features or file.vectors.shape[1], []
    return estimator


def _adopt_classes(estimator: ImportedClassifier, file: LibsvmModel) -> list[Machine]:
    """Sets what a classifier knows of its classes, and returns its machines."""
    assert file.labels is not None
    assert file.class_sizes is not None
    n_classes, ranks = len(file.labels), np.argsort(file.labels)
    estimator.classes_, estimator.ranks_ = file.labels[ranks], ranks
    estimator.class_weight_ = np.ones(n_classes)
    estimator.support_classes_ = np.repeat(np.argsort(ranks), file.class_sizes)
    if n_classes == 1:  # LIBSVM has no machine for it, so it gets one that beats the rest anywhere
        estimator.rule_, estimator.softmax_ = "scores", file.prob_a is not None
        return [_machine(np.arange(0), np.zeros(0), 1.0, ClassPair(0, None))]

    members = np.split(np.arange(file.vectors.shape[0]), np.cumsum(file.class_sizes)[:-1])
    pairs, machines = class_pairs_of("ovo", n_classes, None), []
    firsts, seconds, places, signs = _counterparts(ranks, pairs, n_classes)
    for pair, first, second, place, sign in zip(pairs, firsts, seconds, places, signs, strict=True):
        rows = np.append(members[first], members[second])
        coefficients = np.append(
            file.coefficients[members[first], _coefficient_column(first, second)],
            file.coefficients[members[second], _coefficient_column(second, first)],
        )
        machines.append(_machine(rows, sign * coefficients, -sign * file.rho[place], pair))
    if file.prob_a is not None and file.prob_b is not None:
        estimator.sigmoids_ = Sigmoids(-file.prob_a[places], -file.prob_b[places] * signs)
    return machines


def _machine(
    rows: Indices, coefficients: Floats, intercept: float, pair: ClassPair | None = None
) -> Machine:
    used = coefficients != 0
    return Machine(
        intercept=float(intercept),
        optimality=UNKNOWN,
        pair=pair,
        rows=rows[used],
        coefficients=coefficients[used],
        alphas=np.abs(coefficients[used]),
    )


def _solution(file: LibsvmModel, machines: list[Machine]) -> Solution:
    vectors, support = file.vectors, np.arange(file.vectors.shape[0])
    coefficients = coefficient_matrix(machines, support)
    functions: DecisionFunctions = (
        LinearFunctions(coefficients @ vectors)
        if file.kernel.is_linear
        else KernelFunctions(file.kernel, vectors, coefficients)
    )
    return Solution(functions, machines, support, vectors, UNKNOWN)
