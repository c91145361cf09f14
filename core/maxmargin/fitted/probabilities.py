"""From decision values to probabilities: a sigmoid for each machine, then one figure a class."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
from scipy import special

from maxmargin.data.matrices import Floats, Indices
from maxmargin.fitted.multiclass import ClassPair, sides_of
from maxmargin.monitor import Monitor
from maxmargin.runtime.chunks import row_chunks
from maxmargin.states.arrays import Array

MAX_NEWTON_STEPS = 100
MAX_HALVINGS = 30
SETTLED = 1e-10  # of the mean loss, which a further step could still gain
RIDGE = 1e-10
FLAT_SLOPE = 1e-6  # for each standard deviation: enough to keep the order of the values
FAR_LOG_ODDS = 30
MIN_PAIRWISE = 1e-7  # keeps the coupling's equations well posed


class Sigmoids(NamedTuple):
    """The log odds of each machine's positive side are slope · decision value + offset."""

    slopes: Annotated[Floats, Array("real", "machines")]
    offsets: Annotated[Floats, Array("real", "machines")]


class HeldOutValues(NamedTuple):
    """Decision values out of fold: one for each row and each machine that knows its class."""

    machines: Indices
    values: Floats
    positive: Floats  # 1 or 0
    weights: Floats


def fit_sigmoids(
    held_out: HeldOutValues, n_machines: int, monitor: Monitor
) -> tuple[Sigmoids, Indices]:
    """Platt's fit, by damped Newton steps on all machines at once.

    Also returns the machines whose values were no guide. Their sigmoids are flat at the base rate,
    since a falling one would turn noise into reversed answers.
    """
    machine, values, positive, weights = held_out

    def total(terms: Floats) -> Floats:
        return np.bincount(machine, terms, n_machines).astype(np.float64)

    # Platt's targets stop short of 0 and 1 by one imagined row, however small the weights are.
    n_positive, n_negative = (
        np.maximum(total(side * weights), total(side)) for side in (positive, 1 - positive)
    )
    targets = np.where(positive, 1 - 1 / (n_positive + 2)[machine], 1 / (n_negative + 2)[machine])
    weights = weights / total(weights)[machine]
    centres = total(weights * values)
    spreads = np.sqrt(total(weights * (values - centres[machine]) ** 2))
    spreads[spreads <= 1e-12 * np.abs(centres)] = np.inf
    values = (values - centres[machine]) / spreads[machine]

    def loss(at: Floats) -> Floats:
        odds = at[0, machine] * values + at[1, machine]
        softplus = np.maximum(odds, 0) + np.log1p(np.exp(-np.abs(odds)))
        return total(weights * (softplus - targets * odds))

    base_rate = special.logit(total(weights * targets))
    point = np.stack([np.zeros(n_machines), base_rate])
    reached = loss(point)
    for _ in range(MAX_NEWTON_STEPS):
        monitor.raise_if_cancelled()
        fitted = special.expit(point[0, machine] * values + point[1, machine])
        misses, curvature = weights * (fitted - targets), weights * fitted * (1 - fitted)
        gradient = np.stack([total(misses * values), total(misses)])
        a, b = total(curvature * values**2) + RIDGE, total(curvature * values)
        c = total(curvature) + RIDGE
        step = np.stack([b * gradient[1] - c * gradient[0], b * gradient[0] - a * gradient[1]])
        step /= a * c - b * b
        descent = (step * gradient).sum(axis=0)
        length = np.where(descent < -SETTLED, 1.0, 0.0)
        if not length.any():
            break
        for _ in range(MAX_HALVINGS):
            monitor.raise_if_cancelled()
            tried = loss(point + length * step)
            if not (too_far := tried > reached + 1e-4 * length * descent).any():
                break
            length[too_far] /= 2
        point, reached = point + length * step, tried

    flat = np.flatnonzero(point[0] < FLAT_SLOPE)
    point[0, flat], point[1, flat] = FLAT_SLOPE, base_rate[flat]
    slopes = point[0] / spreads
    return Sigmoids(slopes, point[1] - slopes * centres), flat


def softmax_sigmoids(values: Floats, codes: Indices, weights: Floats) -> Sigmoids:
    """Fits one slope for all one-vs-rest machines, so that the classes get a softmax.

    Far below 0, a sigmoid is an exponential. The offset puts all the log odds there.
    """
    slope = _softmax_slope(values - values[np.arange(len(codes)), codes, None], weights)
    offset = -slope * float(np.abs(values).max()) - FAR_LOG_ODDS
    return Sigmoids(np.full(values.shape[1], slope), np.full(values.shape[1], offset))


def tempered(
    own: Sigmoids, sides: Indices, values: Floats, codes: Indices, weights: Floats
) -> Sigmoids:
    """Multiplies all one-vs-one log odds by the factor that makes the true classes likeliest.

    Platt's fit leaves each pair a doubt of about one row. Coupling adds up those of all a class's
    rivals, so that 30 classes of 40 rows would never get more than 0.7.
    """
    leads = np.zeros((len(codes), sides.max() + 1))
    for side, sign in enumerate((-1, 1)):
        rows, machines = np.nonzero(codes[:, None] == sides[:, side])
        log_odds = values[rows, machines] * own.slopes[machines] + own.offsets[machines]
        leads[rows, sides[machines, 1 - side]] = sign * log_odds
    factor = _softmax_slope(leads, weights)
    return Sigmoids(factor * own.slopes, factor * own.offsets)


def _softmax_slope(leads: Floats, weights: Floats) -> float:
    """`leads` are each class's over the row's true one."""
    slope, shares = 1.0, weights / weights.sum()
    doubt = 1 / (len(leads) + 2)  # as in Platt's targets
    wanted = doubt * shares @ leads.mean(axis=1)
    for _ in range(MAX_NEWTON_STEPS):
        probabilities = special.softmax(slope * leads, axis=1)
        means = np.einsum("nk,nk->n", probabilities, leads)
        variances = np.einsum("nk,nk,nk->n", probabilities, leads, leads) - means**2
        step = float((wanted - shares @ means) / (shares @ variances + RIDGE))
        if abs(step) <= 1e-3 * slope:
            break
        slope += min(max(step, -slope / 2), 4 * slope)
    return slope


def class_probabilities(log_odds: Floats, pairs: Sequence[ClassPair], n_classes: int) -> Floats:
    """Turns the machines' log odds into a probability for each class."""
    probabilities: Floats
    if pairs[0].negative is None:
        probabilities = special.softmax(special.log_expit(log_odds), axis=1)
    elif n_classes == 2:
        probabilities = special.expit(log_odds * ([-1, 1] if pairs[0].positive else [1, -1]))
    else:
        ends, parts = sides_of(pairs), row_chunks(len(log_odds), cells=n_classes**2, in_cache=True)
        probabilities = np.concatenate([_couple(log_odds[part], ends, n_classes) for part in parts])
    return probabilities


def _couple(log_odds: Floats, pairs: Indices, n_classes: int) -> Floats:
    """Wu, Lin and Weng's second method: minimise Σ (rⱼᵢ pᵢ − rᵢⱼ pⱼ)² = pᵀQp with Σp = 1.

    Adding 1 to every entry of Q keeps the minimiser and makes Q invertible, so p is a multiple of
    Q⁻¹1.
    """
    wins = np.zeros((len(log_odds), n_classes, n_classes))
    pairwise = np.clip(special.expit(log_odds), MIN_PAIRWISE, 1 - MIN_PAIRWISE)
    wins[:, pairs[:, 0], pairs[:, 1]] = pairwise
    wins[:, pairs[:, 1], pairs[:, 0]] = 1 - pairwise
    q, diagonal = 1 - wins * wins.transpose(0, 2, 1), np.arange(n_classes)
    q[:, diagonal, diagonal] += np.einsum("nji,nji->ni", wins, wins)
    multiples = np.maximum(np.linalg.solve(q, np.ones((n_classes, 1)))[:, :, 0], 0)
    probabilities: Floats = multiples / multiples.sum(axis=1, keepdims=True)
    return probabilities
