"""How strongly a model contradicts each row's label."""

from typing import Any

import numpy as np

from maxmargin.data.classes import class_numbers
from maxmargin.data.matrices import Floats, Indices
from maxmargin.data.targets import Labels, as_targets
from maxmargin.estimators.base import Estimator, Prediction
from maxmargin.estimators.classifier import Classifier
from maxmargin.scoring.curves import leads, row_margins

USUAL_ERRORS = 4  # times the median, which normal errors pass once in 140 rows


def doubts(estimator: Estimator[Any], labels: Labels, prediction: Prediction) -> Floats:
    """A regressor's error; else how far a wrong answer is beyond the boundary, or 0."""
    if not isinstance(estimator, Classifier):
        return np.asarray(np.abs(prediction.labels - as_targets(labels, len(labels))))
    if (margins := row_margins(estimator, labels, prediction)) is None:
        assert prediction.scores is not None
        truth = class_numbers(estimator.classes_, labels)
        margins = leads(prediction.scores)[np.arange(len(labels)), truth]
    is_wrong = estimator.is_multilabel_ or prediction.labels != labels
    return np.where(is_wrong, np.maximum(-margins, 0), 0)


def likely_errors(estimator: Estimator[Any], doubt: Floats) -> Indices:
    """The places of the rows that stand out, the most doubtful first."""
    least = USUAL_ERRORS * np.median(doubt) if estimator.task == "regression" else 0
    return np.argsort(-doubt, kind="stable")[: np.count_nonzero(doubt > least)]
