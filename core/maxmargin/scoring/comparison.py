"""The difference between two models' scores on the same rows, and how sure it is."""

from collections.abc import Callable

import numpy as np
from scipy import special

from maxmargin.data.matrices import Indices

N_GROUPS = 40
CONFIDENCE = 0.95


def paired_difference(
    difference_on: Callable[[Indices], float | None], n_rows: int
) -> tuple[float | None, tuple[float, float] | None]:
    """Returns the difference on all rows, and its interval by a jackknife over groups of rows.

    Either is None where a score is undefined, as for rows of one class.
    """
    rows, n_groups = np.arange(n_rows), min(N_GROUPS, n_rows)
    if (difference := difference_on(rows)) is None or n_groups < 2:
        return difference, None
    groups = np.random.default_rng(0).permutation(n_rows) % n_groups
    without = np.array([difference_on(rows[groups != left]) for left in range(n_groups)], float)
    if np.isnan(without).any():
        return difference, None
    error = np.sqrt((n_groups - 1) * without.var())
    reach = float(special.stdtrit(n_groups - 1, (1 + CONFIDENCE) / 2) * error)
    return difference, (difference - reach, difference + reach)
