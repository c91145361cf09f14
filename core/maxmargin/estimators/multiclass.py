"""Schemes that make one classifier out of several machines."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from maxmargin.matrices import Floats, Indices


class Sides(NamedTuple):
    """A machine's two sides, as class numbers. No negative class means all the rest."""

    positive: int
    negative: int | None


def _pairs(n_classes: int, positive: int | None) -> list[Sides]:
    return [
        Sides(earlier, later) if earlier == positive else Sides(later, earlier)
        for earlier, later in combinations(range(n_classes), 2)
    ]


def _votes(values: Floats, sides: Sequence[Sides], n_classes: int) -> Floats:
    """Votes, plus the summed decision values squeezed into ±⅓, so that they only break ties."""
    votes, sums = np.zeros((2, n_classes, len(values)))
    pairs = np.array(sides)
    by_machine = np.ascontiguousarray(values.T)
    for number in range(n_classes):
        for side, sign in ((0, 1), (1, -1)):
            own = by_machine[pairs[:, side] == number]
            votes[number] += np.count_nonzero(own <= 0 if side else own > 0, axis=0)
            sums[number] += sign * own.sum(axis=0)
    scores: Floats = np.ascontiguousarray((votes + sums / (3 * (np.abs(sums) + 1))).T)
    return scores


def _each_against_rest(n_classes: int, positive: int | None) -> list[Sides]:
    return [Sides(number, None) for number in range(n_classes)]


JOINT = "weston_watkins"  # its machines are fitted as one problem, one for each class even of two
SCHEMES = {"ovo": _pairs, "ovr": _each_against_rest, JOINT: _each_against_rest}


def machine_sides(scheme: str, n_classes: int, positive: int | None) -> list[Sides]:
    return SCHEMES["ovo" if n_classes == 2 and scheme != JOINT else scheme](n_classes, positive)


def class_scores(values: Floats, sides: Sequence[Sides], n_classes: int) -> Floats:
    """One score for each class; the largest wins."""
    if sides[0].negative is None:
        return values
    if n_classes > 2:
        return _votes(values, sides, n_classes)
    return values * ([-1, 1] if sides[0].positive == 1 else [1, -1])


def winners(scores: Floats, sides: Sequence[Sides]) -> Indices:
    if len(sides) == 1:  # a value of exactly 0 goes to the negative class
        positive = sides[0].positive
        return np.where(scores[:, positive] > 0, positive, 1 - positive)
    best: Indices = scores.argmax(axis=1)
    return best
