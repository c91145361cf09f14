"""Fits with LIBSVM's settings, and lays the result out as LIBSVM does."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.estimators import ESTIMATORS
from maxmargin.estimators.base import Estimator
from maxmargin.estimators.classifier import Classifier
from maxmargin.estimators.one_class import OneClassSVM
from maxmargin.estimators.parameters import MAX_COST, PARAMETERS
from maxmargin.exchange.libsvm.layout import SVM_TYPES, LibsvmModel, class_pairs, coefficient_column
from maxmargin.kernels.families import Kernel
from maxmargin.monitor import Monitor

TINY_GAMMA = 1e-100  # in place of 0, which LIBSVM takes
CERTAIN = 50.0  # as log odds


class LibsvmFit(NamedTuple):
    model: LibsvmModel  # a classifier's labels are the classes' numbers
    support: Indices  # the row of each of its vectors
    estimator: Estimator[Any]


class _OneClass(OneClassSVM):
    _includes_boundary = False


@dataclass(frozen=True, kw_only=True)
class LibsvmSettings:
    svm_type: str
    kernel: Kernel
    C: float
    nu: float
    epsilon: float
    tol: float
    probability: bool
    cache_mb: float  # can only raise the memory, since LIBSVM's default would slow every large fit
    max_iter: int | None = None
    seed: int = 0
    threads: int | None = None

    def fit(
        self,
        x: Matrix,
        y: Any,
        weights: Floats | None = None,
        class_weights: Floats | None = None,
    ) -> LibsvmFit:
        """For a classifier, `y` numbers the classes from 0, and each has one of `class_weights`."""
        estimator = self._estimator()
        if class_weights is not None and self.svm_type == "c_svc":
            present = np.unique(y if weights is None else y[weights > 0]).tolist()
            estimator.set_params(class_weight={code: class_weights[code] for code in present})
        estimator.fit(x, y, weights, monitor=Monitor())
        if isinstance(estimator, Classifier):
            assert class_weights is not None
            order, parts = _by_class(estimator, len(class_weights))
        else:
            (machine,), order = estimator.machines_, np.arange(len(estimator.support_))
            coefficients = machine.columns()["coefficients"][:, None]
            parts = {"coefficients": coefficients, "rho": np.array([0.0 - machine.intercept])}
        vectors = estimator.support_vectors_[order]
        model = LibsvmModel(svm_type=self.svm_type, kernel=self.kernel, vectors=vectors, **parts)
        return LibsvmFit(model, estimator.support_[order], estimator)

    def _estimator(self) -> Estimator[Any]:
        kernel, name = self.kernel, SVM_TYPES[self.svm_type]
        is_constant = kernel.name == "poly" and kernel.degree == 0
        return (_OneClass if name == "one_class" else ESTIMATORS[name])().unfitted_copy(
            kernel=kernel.name,
            gamma=TINY_GAMMA if is_constant else kernel.gamma or TINY_GAMMA,
            degree=kernel.degree or 1,
            coef0=1 if is_constant else kernel.coef0,
            solver="smo",  # for which `tol` and `max_iter` mean what they do in LIBSVM
            C=min(self.C, MAX_COST),
            nu=self.nu,
            epsilon=self.epsilon,
            tol=self.tol,
            probability=self.probability,
            max_iter=self.max_iter,
            seed=self.seed,
            threads=self.threads,
            memory_mb=max(self.cache_mb, PARAMETERS["memory_mb"].default),
        )


def _by_class(estimator: Classifier, n_classes: int) -> tuple[Indices, dict[str, Any]]:
    """An order of its vectors, and the rest of a `LibsvmModel`. Our machines have the later class
    on their positive side, and LIBSVM's the earlier. A class with no weight loses every vote."""
    present, sides = estimator.classes_, estimator.classes_[estimator.support_classes_]
    pairs, order = class_pairs(n_classes), np.argsort(sides, kind="stable")
    place_of, line_of = {pair: place for place, pair in enumerate(pairs)}, np.argsort(order)
    coefficients = np.zeros((len(sides), n_classes - 1))
    rho = np.where(np.isin([first for first, _ in pairs], present), -1.0, 1.0)
    prob_a, prob_b, places = np.zeros(len(pairs)), CERTAIN * rho, []
    for machine, pair in zip(estimator.machines_, estimator.solution_.pairs, strict=True):
        second, first = present[np.array(pair)].tolist()
        at = estimator.support_.searchsorted(machine.rows)
        columns = coefficient_column(sides[at], first + second - sides[at])
        coefficients[line_of[at], columns] = -machine.columns()["coefficients"]
        places.append(place_of[first, second])
    rho[places] = estimator.intercept_
    parts = {
        "coefficients": coefficients,
        "rho": rho,
        "labels": np.arange(n_classes),
        "class_sizes": np.bincount(sides, minlength=n_classes),
    }
    if (sigmoids := estimator.sigmoids_) is not None:
        prob_a[places], prob_b[places] = -sigmoids.slopes, sigmoids.offsets
        parts |= {"prob_a": prob_a, "prob_b": prob_b}
    return order, parts
