"""The intercept that gives good labels to a classifier that was chosen for its ranking."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from maxmargin.data.matrices import Floats
from maxmargin.estimators.classifier import Classifier
from maxmargin.validation.folds import OutOfFold

ACCURACY_FORGONE = 0.003  # at most, to call the rarer class nearer to as often as it occurs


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


def accurate_shift(is_positive: NDArray[np.bool_], values: Floats) -> float:
    """Returns the shift that makes the signs of these decision values most often right."""
    order, n_rows = np.argsort(-values, kind="stable"), len(values)
    # Each number of rows called positive has a gain. Averaging them keeps noise from deciding.
    gains = np.append(0, np.where(is_positive[order], 1.0, -1.0).cumsum()) / n_rows
    reach = min(math.isqrt(n_rows), int(min(is_positive.sum(), (~is_positive).sum())) // 2)
    gains = uniform_filter1d(gains, 2 * reach + 1, mode="nearest")
    counts = np.flatnonzero(gains >= gains.max() - ACCURACY_FORGONE)
    count = int(np.clip(counts[np.abs(counts - is_positive.sum()).argmin()], 1, n_rows - 1))
    return float(f"{-values[order[count - 1 : count + 1]].mean():.6g}")
