"""Exact line searches on a sum of hinges: for the best intercept, and the best multiple of (w, b).

A variable with the box [lower, upper] in the dual is the hinge max(−lower·g, −upper·g) in the
primal, where g is its gradient.
"""

import numpy as np

from maxmargin.data.matrices import Floats

FLAT = 1e-12  # a slope below this share of its terms is rounding
PAST_THE_KINK = 1 + 1e-13  # so that rounding leaves no slack for a huge cost to multiply


def hinge_sum(gradient: Floats, lower: Floats, upper: Floats) -> float:
    bounds = np.where(gradient < 0, upper, np.where(gradient > 0, lower, 0))
    return float(-(bounds * gradient).sum())


def best_shift(gradient: Floats, lower: Floats, upper: Floats) -> float:
    """The b that minimises the hinges at gradient + b; the middle, if an interval does."""
    order = np.argsort(-gradient)
    slopes = np.cumsum((upper - lower)[order])
    level, rounding = upper.sum(), FLAT * slopes[-1]
    ends = np.searchsorted(slopes, [level - rounding, level + rounding])
    return float(-gradient[order[np.minimum(ends, len(order) - 1)]].mean())


def best_multiple(
    squared_norm: float, values: Floats, linear: Floats, lower: Floats, upper: Floats
) -> float:
    """The t ≥ 0 that minimises ½t²·squared_norm plus the hinges at t·values + linear."""
    falling = np.where(linear == 0, values, linear) < 0
    slope = -(np.where(falling, upper, lower) * values).sum()
    crossing = np.flatnonzero((values * linear < 0) & (np.abs(values) > 1e-100))
    kinks = -linear[crossing] / values[crossing]
    order = np.argsort(kinks)
    kinks, crossing = kinks[order], crossing[order]
    jumps = (upper[crossing] - lower[crossing]) * np.abs(values[crossing])
    slopes = slope + np.append(0, np.cumsum(jumps))  # before each kink, and after the last
    passed = np.count_nonzero(kinks * squared_norm + slopes[:-1] < -FLAT * abs(slope))
    t = kinks[passed - 1] * PAST_THE_KINK if passed else 0.0
    if squared_norm > 0 and slopes[passed] < -FLAT * abs(slope):
        t = max(t, -slopes[passed] / squared_norm)
    return float(t)
