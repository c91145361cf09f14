"""Reads a fitted `CalibratedClassifierCV`, without importing scikit-learn."""

from typing import Any

import numpy as np

from maxmargin.estimators.base import Estimator
from maxmargin.estimators.classifier import Classifier
from maxmargin.exchange.imported_calibration import Calibration, Calibrator
from maxmargin.exchange.imported_estimators import ImportedNuSVC, ImportedSVC
from maxmargin.exchange.sklearn.machines import cannot_take

CURVES = {
    "sigmoid": lambda fitted: [-fitted.a_, -fitted.b_],
    "isotonic": lambda fitted: [fitted.X_thresholds_, fitted.y_thresholds_],
    "temperature": lambda fitted: [fitted.beta_],
}


def calibrated(step: Any, machine: Any, folds: list[Estimator[Any]]) -> Estimator[Any]:
    """Joins `folds`, the converted classifiers of the step. `machine` is the first's original."""
    first, n_classes = folds[0], len(step.classes_)
    if not (isinstance(first, Classifier) and first.machines_):
        raise cannot_take(step, "its classifier has no decision function")
    if any(len(fold.estimator.classes_) != n_classes for fold in step.calibrated_classifiers_):
        raise cannot_take(step, "a fold lacks a class. Use stratified folds, or ensemble=False")
    if any(fold.solution_.pairs != first.solution_.pairs for fold in folds):
        raise cannot_take(step, "its folds have different kinds of machines. Use ensemble=False")
    if n_classes > 2 and getattr(machine, "decision_function_shape", None) == "ovo":
        cause = 'it takes pairs of classes for classes. Use decision_function_shape="ovr"'
        raise cannot_take(step, cause)
    estimator = (ImportedNuSVC if first.type_name == "nu_svc" else ImportedSVC)()
    estimator.set_params(kernel=first.solution_.functions.kernel.name, probability=True)
    estimator.solution_, estimator.support_classes_ = first.solution_, first.support_classes_
    estimator.n_features_in_, estimator.warnings_ = first.n_features_in_, []
    estimator.classes_ = np.array(step.classes_.tolist())
    estimator.class_weight_ = np.ones(n_classes)
    estimator.rule_, estimator.ranks_ = "scores", np.arange(n_classes)
    estimator.calibration_ = Calibration(
        list(map(_calibrator, step.calibrated_classifiers_)),
        [fold.solution_.without_support() for fold in folds[1:]],  # nothing lists their vectors
    )
    return estimator


def _calibrator(fold: Any) -> Calibrator:
    curves = map(CURVES[fold.method], fold.calibrators)
    return Calibrator(fold.method, [np.array(curve, np.float64) for curve in curves])
