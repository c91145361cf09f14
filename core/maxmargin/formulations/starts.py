"""Feasible starting points, for duals whose variables must add up to a given total."""

import numpy as np

from maxmargin.data.matrices import Floats

ROUNDING = 1e-12


def fill(caps: Floats, total: float) -> Floats:
    """The first variables at their caps, as many as make up the total."""
    return _snapped(total - (np.cumsum(caps) - caps), caps, total)


def adapt(earlier: Floats, caps: Floats, total: float) -> Floats:
    """Values near `earlier`, between 0 and their caps, that add up to the total."""
    values = np.clip(earlier, 0, caps)
    if values.sum() > total:
        values *= total / values.sum()
    order = np.argsort(values == 0, kind="stable")  # support vectors grow before others join
    values[order] += fill((caps - values)[order], total - values.sum())
    return _snapped(values, caps, total)


def _snapped(values: Floats, caps: Floats, total: float) -> Floats:
    """A variable that misses its bound only by rounding would count as free, and set the level."""
    near = ROUNDING * np.minimum(total, 1000 * caps)
    return np.where(values <= near, 0.0, np.where(values >= caps - near, caps, values))
