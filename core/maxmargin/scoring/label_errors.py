"""Finds likely label errors: the rows whose labels a model contradicts most."""

from typing import Any

import numpy as np

from maxmargin.data.classes import class_numbers
from maxmargin.data.matrices import Floats, Indices
from maxmargin.data.targets import Labels, as_targets
from maxmargin.estimators.base import Estimator, Prediction
from maxmargin.estimators.classifier import Classifier
from maxmargin.scoring.curves import leads, row_margins

MAX_USUAL_ERROR_IN_MEDIANS = 4  # normal errors exceed this once in 140 rows


def label_error_scores(estimator: Estimator[Any], labels: Labels, prediction: Prediction) -> Floats:
    """Returns a regressor's absolute errors, or how far wrong answers lie beyond the boundary."""
    if not isinstance(estimator, Classifier):
        return np.asarray(np.abs(prediction.labels - as_targets(labels, len(labels))))
    if (margins := row_margins(estimator, labels, prediction)) is None:
        assert prediction.scores is not None
        truth = class_numbers(estimator.classes_, labels)
        margins = leads(prediction.scores)[np.arange(len(labels)), truth]
    is_wrong = estimator.is_multilabel_ or prediction.labels != labels
    return np.where(is_wrong, np.maximum(-margins, 0), 0)


def likely_label_errors(estimator: Estimator[Any], scores: Floats) -> Indices:
    """Returns the places of the rows whose scores stand out, the highest first."""
    least = MAX_USUAL_ERROR_IN_MEDIANS * np.median(scores) if estimator.task == "regression" else 0
    return np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > least)]
