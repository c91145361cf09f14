"""Whether a column's missing cells deserve a feature of their own."""

import numpy as np
from scipy import special

from maxmargin.data.classes import ClassTargets
from maxmargin.data.matrices import Floats
from maxmargin.data.targets import RegressionTargets, Targets

SUFFIX = ":missing"
SIGNIFICANCE = 0.05  # lenient, since a needless 0/1 feature costs less than a lacking one


def is_informative(values: Floats, targets: Targets) -> bool:
    """Tells whether being NaN goes with the target, by the score test: n R² against χ².

    For classes that is Pearson's test of independence. Without a target there is no telling.
    """
    missing = np.isnan(values)
    if missing.all() or not missing.any():
        return False
    shares = targets.row_weights / targets.row_weights.sum()
    deviations = missing - shares @ missing
    if isinstance(targets, ClassTargets):
        sizes = np.bincount(targets.codes, shares)
        sums = np.bincount(targets.codes, shares * deviations)
        explained = (sums[sizes > 0] ** 2 / sizes[sizes > 0]).sum()
        freedom = int(np.count_nonzero(sizes)) - 1
    elif isinstance(targets, RegressionTargets) and targets.values.max() > targets.values.min():
        centred = targets.values / np.abs(targets.values).max()  # whose squares cannot overflow
        centred -= shares @ centred
        explained, freedom = (shares @ (centred * deviations)) ** 2 / (shares @ centred**2), 1
    else:
        return False
    statistic = len(values) * explained / (shares @ deviations**2)
    return bool(special.chdtrc(freedom, statistic) < SIGNIFICANCE)
