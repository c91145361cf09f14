"""Nested random samples of a large problem, each twice the one before, to be solved in turn.

Where classes overlap, nearly all support vectors end at a bound, and SMO from zero moves each there
and back several times. A sample's solution already tells which bound for most of the next one's new
rows, so they go straight there. A sample is the problem with the other variables set aside at 0, so
every point on the way is feasible.
"""

import numpy as np
from numpy.typing import NDArray

from maxmargin.data.matrices import Floats
from maxmargin.solvers.dual.problem import Variables
from maxmargin.solvers.dual.shrinking import ActiveSet

FROM_VARIABLES = 32_000
SMALLEST = 4000
TRIAL_DEPTH = 3  # from an eighth of the rows on, a sample with many free variables ends them
MAX_FREE_SHARE = 0.25  # of the support vectors
REDUCTION = 0.05  # of the first gap, at which a sample counts as solved


def take_samples(active: ActiveSet) -> int:
    """If samples suit the problem, leave the smallest active. Returns how many there are."""
    whole = active.whole
    if len(whole) < FROM_VARIABLES or whole.beta.any() or len(whole.groups) > 1:
        return 0
    if not np.isfinite(whole.upper - whole.lower).all():
        return 0
    draws = np.random.default_rng(0).random(whole.rows.max() + 1)
    while len(active.variables) >= 2 * SMALLEST:
        active.keep(draws[active.variables.rows] < 0.5 ** (active.depth + 1))
    return active.depth


def is_mostly_bounded(variables: Variables) -> bool:
    beta = variables.beta
    n_free = np.count_nonzero((variables.lower < beta) & (beta < variables.upper))
    return bool(n_free < MAX_FREE_SHARE * np.count_nonzero(beta))


def guessed_beta(variables: Variables, is_new: NDArray[np.bool_]) -> Floats:
    """The new variables, now at 0, go to the bounds that their gradients point to.

    Their sum must stay 0: the first rise, the last fall, and one between makes up the rest.
    """
    new = np.flatnonzero(is_new)
    new = new[np.argsort(variables.gradient[new], kind="stable")]
    lower, upper = variables.lower[new], variables.upper[new]
    turn = min(int(np.searchsorted(np.cumsum(upper - lower), -lower.sum())), len(new) - 1)
    values = np.concatenate([upper[:turn], [0], lower[turn + 1 :]])
    values[turn] = np.clip(-values.sum(), lower[turn], upper[turn])
    beta = variables.beta.copy()
    beta[new] = values
    return beta
