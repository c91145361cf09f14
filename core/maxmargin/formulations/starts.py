"""Feasible starting points, for duals whose variables must add up to a given total."""

from dataclasses import replace

import numpy as np

from maxmargin.data.matrices import Floats
from maxmargin.fitted.machine import Machine

ROUNDING = 1e-12
# A fold that starts from the fit on all rows forgets the held-out ones only as far as it converges.
MAX_START_TOL = 0.005
MANY_VECTORS, BOUNDED_SHARE = 500, 0.25


def repays_a_start(machine: Machine) -> bool:
    """A small machine whose vectors are mostly free is no help: they must all settle again."""
    if machine.slacks is None or len(machine.rows) >= MANY_VECTORS:
        return True
    return bool((machine.slacks > MAX_START_TOL).sum() > BOUNDED_SHARE * len(machine.rows))


def fill(caps: Floats, total: float) -> Floats:
    """The first variables at their caps, as many as make up the total."""
    return _snapped(total - (np.cumsum(caps) - caps), caps, total)


def adapt(earlier: Floats, caps: Floats, total: float) -> Floats:
    """Values near `earlier`, between 0 and their caps, that add up to the total."""
    values = np.clip(earlier, 0, caps)
    if values.sum() > total * (1 + ROUNDING):
        values *= total / values.sum()
    order = np.argsort(values == 0, kind="stable")  # support vectors grow before others join
    values[order] += fill((caps - values)[order], total - values.sum())
    return _snapped(values, caps, total)


def rebalanced(machine: Machine, costs: Floats) -> Machine:
    """A start from a machine that has lost some vectors, and whose rows' costs differ a little.

    What was at its bound stays so, and the vectors with the least slack make up for those lost.
    Scaling a side down would free all its variables, and each would have to move again.
    """
    assert machine.coefficients is not None
    assert machine.slacks is not None
    signs, caps = np.sign(machine.coefficients), costs[machine.rows]
    sizes = np.minimum(np.abs(machine.coefficients), caps)
    sizes = np.where(machine.slacks > MAX_START_TOL, caps, sizes)
    excess = float(sizes @ signs)
    heavier = np.flatnonzero(signs * excess > 0)
    heavier = heavier[np.argsort(machine.slacks[heavier], kind="stable")]
    sizes[heavier] -= fill(sizes[heavier], abs(excess))
    return replace(machine, coefficients=sizes * signs)


def _snapped(values: Floats, caps: Floats, total: float) -> Floats:
    """A variable that misses its bound only by rounding would count as free, and set the level."""
    near = ROUNDING * np.minimum(total, 1000 * caps)
    return np.where(values <= near, 0.0, np.where(values >= caps - near, caps, values))
