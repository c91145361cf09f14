"""An estimator that answers for machines in LIBSVM's layout, which is scikit-learn's too."""

from typing import Any

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import Floats, Indices
from maxmargin.estimators.base import Estimator
from maxmargin.exchange.imported_estimators import IMPORTED_ESTIMATORS, UNKNOWN, ImportedClassifier
from maxmargin.exchange.libsvm.layout import SVM_TYPES, LibsvmModel, class_pairs, coefficient_column
from maxmargin.fitted.decision import DecisionFunctions, KernelFunctions, LinearFunctions
from maxmargin.fitted.machine import Machine
from maxmargin.fitted.multiclass import ClassPair, class_pairs_of
from maxmargin.fitted.probabilities import Sigmoids
from maxmargin.fitted.solution import Solution


def estimator_of(file: LibsvmModel, n_features: int | None = None) -> Estimator[Any]:
    """Its machines have our order and signs. Rows are as wide as the vectors, unless it is told."""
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
    """Sets what a classifier knows of its classes. Returns its machines, in our order and signs."""
    assert file.labels is not None
    assert file.class_sizes is not None
    n_classes, ranks = len(file.labels), np.argsort(file.labels)
    estimator.classes_, estimator.ranks_ = file.labels[ranks], ranks
    estimator.class_weight_ = np.ones(n_classes)
    estimator.support_classes_ = np.repeat(np.argsort(ranks), file.class_sizes)
    estimator.sigmoids_ = None
    if n_classes == 1:  # LIBSVM has no machine for it, so it gets one that beats the rest anywhere
        estimator.rule_, estimator.softmax_ = "scores", file.prob_a is not None
        return [_machine(np.arange(0), np.zeros(0), 1.0, ClassPair(0, None))]

    members = np.split(np.arange(file.vectors.shape[0]), np.cumsum(file.class_sizes)[:-1])
    place_of = {pair: place for place, pair in enumerate(class_pairs(n_classes))}
    machines, places, signs = [], [], []
    for pair in class_pairs_of("ovo", n_classes, None):
        first, second = sorted(ranks[np.array(pair)].tolist())
        places.append(place_of[first, second])
        signs.append(1 if first == ranks[pair.positive] else -1)
        coefficients = np.concatenate(
            [
                file.coefficients[members[side], coefficient_column(side, rival)]
                for side, rival in ((first, second), (second, first))
            ]
        )
        rows = np.concatenate([members[first], members[second]])
        intercept = -signs[-1] * file.rho[places[-1]]
        machines.append(_machine(rows, signs[-1] * coefficients, intercept, pair))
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
    vectors, n_vectors = file.vectors, file.vectors.shape[0]
    entries = (
        np.concatenate([machine.columns()["coefficients"] for machine in machines]),
        np.concatenate([machine.rows for machine in machines]),
        np.cumsum([0, *(len(machine.rows) for machine in machines)]),
    )
    coefficients = sparse.csr_array(entries, shape=(len(machines), n_vectors))
    functions: DecisionFunctions = (
        LinearFunctions(coefficients @ vectors)
        if file.kernel.is_linear
        else KernelFunctions(file.kernel, vectors, coefficients)
    )
    return Solution(functions, machines, np.arange(n_vectors), vectors, UNKNOWN)
