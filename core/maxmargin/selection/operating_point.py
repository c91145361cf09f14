"""The intercept that gives good labels to a classifier that was chosen for its ranking."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from maxmargin.data.matrices import Floats

ACCURACY_FORGONE = 0.003  # at most, to call the rarer class nearer to as often as it occurs


def accurate_shift(is_positive: NDArray[np.bool_], values: Floats) -> float:
    """What to add to these held-out decision values, so that their signs are most often right."""
    order, n_rows = np.argsort(-values, kind="stable"), len(values)
    # For each number of rows called positive. Averaging neighbours keeps noise from deciding.
    gains = np.append(0, np.where(is_positive[order], 1.0, -1.0).cumsum()) / n_rows
    reach = min(math.isqrt(n_rows), int(min(is_positive.sum(), (~is_positive).sum())) // 2)
    gains = uniform_filter1d(gains, 2 * reach + 1, mode="nearest")
    counts = np.flatnonzero(gains >= gains.max() - ACCURACY_FORGONE)
    count = int(np.clip(counts[np.abs(counts - is_positive.sum()).argmin()], 1, n_rows - 1))
    return float(f"{-values[order[count - 1 : count + 1]].mean():.6g}")
