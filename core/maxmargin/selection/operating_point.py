"""How well the decision values of two classes keep to their own sides."""

import numpy as np
from numpy.typing import NDArray

from maxmargin.data.matrices import Floats
from maxmargin.estimators.classifier import Classifier
from maxmargin.validation.folds import OutOfFold


def sides(estimator: Classifier, held_out: OutOfFold) -> tuple[NDArray[np.bool_], Floats]:
    """Returns which rows are of the positive class of two, and their decision values."""
    is_positive = held_out.labels == estimator.classes_[estimator.positive_number_]
    return np.asarray(is_positive), estimator.positive_lead(held_out.prediction)


def mean_margin(is_positive: NDArray[np.bool_], values: Floats) -> float:
    """Measures how far each class lies on its own side, up to the margin: from -1 to 1.

    With a tiny C it is near 0. Such a model may rank well, but the scale of its decision values
    grows with the rows, so that a threshold found on folds does not suit the final fit.
    """
    values = values.clip(-1, 1)
    return float(values[is_positive].mean() - values[~is_positive].mean()) / 2
