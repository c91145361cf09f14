"""Fits with LIBSVM's settings, and returns the result as a `LibsvmModel`."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.estimators import ESTIMATORS
from maxmargin.estimators.base import Estimator
from maxmargin.estimators.classifier import Classifier
from maxmargin.estimators.one_class import OneClassSVM
from maxmargin.estimators.parameters import MAX_COST, PARAMETERS
from maxmargin.exchange.libsvm.conversion import (
    ClassOrder,
    Expansion,
    libsvm_model_of,
)
from maxmargin.exchange.libsvm.model_format import SVM_TYPES, LibsvmModel
from maxmargin.fitted.solution import coefficient_matrix
from maxmargin.kernels.families import Kernel
from maxmargin.monitor import Monitor

TINY_GAMMA = 1e-100  # stands for 0, which LIBSVM allows and our kernels do not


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
        """Fits. A classifier's `y` holds class numbers from 0, which index `class_weights`."""
        estimator = self._estimator()
        if class_weights is not None and self.svm_type == "c_svc" and (class_weights != 1).any():
            present = np.unique(y if weights is None else y[weights > 0]).tolist()
            estimator.set_params(class_weight={code: class_weights[code] for code in present})
        estimator.fit(x, y, weights, monitor=Monitor())
        solution, classes, sides = estimator.solution_, None, None
        if isinstance(estimator, Classifier):
            assert class_weights is not None
            labels, sides = np.arange(len(class_weights)), estimator.support_classes_
            classes = ClassOrder(labels, estimator.classes_, solution.pairs, estimator.sigmoids_)
        matrix = coefficient_matrix(solution.machines, solution.support)
        expansion = Expansion(self.kernel, solution.vectors, matrix, solution.intercepts, sides)
        model, order = libsvm_model_of(self.svm_type, expansion, classes)
        return LibsvmFit(model, solution.support[order], estimator)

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
