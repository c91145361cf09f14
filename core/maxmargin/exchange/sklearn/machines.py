"""Reads the attributes of scikit-learn's fitted machines, without importing it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import is_sparse, to_dense
from maxmargin.errors import InvalidInputError, Notice, listed
from maxmargin.estimators.base import Estimator
from maxmargin.estimators.classifier import Classifier
from maxmargin.exchange.imported_estimators import IMPORTED_ESTIMATORS, UNKNOWN, ImportedClassifier
from maxmargin.exchange.libsvm.conversion import estimator_of
from maxmargin.exchange.libsvm.model_format import LibsvmModel
from maxmargin.exchange.refusal import not_convertible
from maxmargin.fitted.decision import LinearFunctions
from maxmargin.fitted.machine import Machine
from maxmargin.fitted.multiclass import ClassPair, class_pairs_of
from maxmargin.fitted.probabilities import Sigmoids
from maxmargin.fitted.solution import Solution
from maxmargin.kernels.families import Kernel, make_kernel
from maxmargin.kernels.families.precomputed import places_of

KERNEL_MACHINES = ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM")
LINEAR_CLASSIFIERS = (
    *("LinearSVC", "LogisticRegression", "LogisticRegressionCV", "SGDClassifier", "Perceptron"),
    *("RidgeClassifier", "RidgeClassifierCV", "PassiveAggressiveClassifier"),
)
LINEAR_REGRESSORS = (
    "LinearSVR",
    "LinearRegression",
    "Ridge",
    "Lasso",
    "ElasticNet",
    "SGDRegressor",
)


def kernel_of(machine: Any) -> Kernel:
    name = "precomputed" if callable(machine.kernel) else machine.kernel
    return make_kernel(name, float(machine._gamma), float(machine.coef0), int(machine.degree))


def libsvm_model_in(machine: Any) -> LibsvmModel:
    """Reads a fitted machine, with class numbers as labels. It takes the private attributes, which
    have LIBSVM's signs: scikit-learn reverses the public ones for two classes."""
    kernel, vectors, parts = kernel_of(machine), machine.support_vectors_, {}
    if kernel.is_precomputed:
        vectors = places_of(machine.support_, machine.support_)
    elif is_sparse(vectors):
        vectors = sparse.csr_array(vectors)
    if hasattr(machine, "classes_"):
        parts = {"labels": np.arange(len(machine.classes_)), "class_sizes": machine._n_support}
        if len(machine._probA):
            parts |= {"prob_a": machine._probA, "prob_b": machine._probB}
    return LibsvmModel(
        svm_type=machine._impl,
        kernel=kernel,
        vectors=vectors,
        coefficients=to_dense(machine._dual_coef_).T,
        rho=-machine._intercept_,
        **parts,
    )


def class_name(step: Any) -> str | None:
    """Names a class of scikit-learn or a drop-in. A subclass may do anything, so it has None."""
    module = type(step).__module__
    is_known = module.startswith("sklearn.") or module == "maxmargin.svm"
    return type(step).__name__ if is_known else None


def cannot_take(step: Any, cause: str) -> InvalidInputError:
    return not_convertible(f"The step {type(step).__name__} cannot be converted: {cause}.")


def convert_estimator(machine: Any, notices: list[Notice]) -> Estimator[Any]:
    name = class_name(machine)
    if name not in (names := (*KERNEL_MACHINES, *LINEAR_CLASSIFIERS, *LINEAR_REGRESSORS)):
        known = listed(names, 30)
        raise cannot_take(machine, f"the last step must be one of {known}, calibrated or not")
    if not hasattr(machine, "intercept_"):
        raise cannot_take(machine, "it is not fitted")
    estimator = _kernel_machine(machine) if name in KERNEL_MACHINES else _linear(machine, notices)
    if isinstance(estimator, Classifier):
        estimator.classes_ = np.array(machine.classes_.tolist())
    return estimator


def _kernel_machine(machine: Any) -> Estimator[Any]:
    if callable(machine.kernel):
        cause = 'its kernel is a function. Fit it on the values, as "precomputed"'
        raise cannot_take(machine, cause)
    estimator = estimator_of(libsvm_model_in(machine), machine.n_features_in_)
    if isinstance(estimator, ImportedClassifier):
        estimator.rule_ = "scores" if machine.break_ties and len(machine.classes_) > 2 else "votes"
    return estimator


def _linear(machine: Any, notices: list[Notice]) -> Estimator[Any]:
    weights = np.atleast_2d(to_dense(machine.coef_)).astype(np.float64)
    intercepts = np.broadcast_to(machine.intercept_, len(weights)).tolist()
    is_classifier = class_name(machine) in LINEAR_CLASSIFIERS
    estimator = IMPORTED_ESTIMATORS["svc" if is_classifier else "svr"]().set_params(kernel="linear")
    pairs: Sequence[ClassPair | None] = [None]
    if isinstance(estimator, ImportedClassifier):
        pairs = class_pairs_of("ovr", n_classes := len(machine.classes_), None)
        estimator.rule_, estimator.ranks_ = "scores", np.arange(n_classes)
        estimator.class_weight_, estimator.support_classes_ = np.ones(n_classes), np.arange(0)
        binarizer = getattr(machine, "_label_binarizer", None)
        if binarizer is not None and binarizer.y_type_.startswith("multilabel"):
            pairs = [ClassPair(number, None) for number in range(n_classes)]
            estimator.rule_, estimator.is_multilabel_ = "signs", True
        is_logistic = str(class_name(machine)).startswith("Logistic")
        estimator.probability = is_logistic or getattr(machine, "loss", None) == "log_loss"
        estimator.softmax_ = is_logistic and n_classes > 2
        if estimator.probability:
            estimator.sigmoids_ = Sigmoids(np.ones(len(pairs)), np.zeros(len(pairs)))
        elif hasattr(machine, "predict_proba"):
            detail = f"The probabilities of the loss {machine.loss} were left out."
            notices.append(Notice(code="probabilities_dropped", detail=detail))
    if len(pairs) != len(weights):
        raise cannot_take(machine, "it predicts several targets")
    machines = [
        Machine(intercept=float(intercept), optimality=UNKNOWN, pair=pair)
        for intercept, pair in zip(intercepts, pairs, strict=True)
    ]
    estimator.solution_ = Solution.of(LinearFunctions(weights), machines, weights[:0], UNKNOWN)
    estimator.n_features_in_, estimator.warnings_ = weights.shape[1], []
    return estimator
