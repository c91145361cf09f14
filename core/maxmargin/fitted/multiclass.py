"""Schemes that make one classifier out of several machines."""

from collections.abc import Sequence
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np

from maxmargin.data.matrices import Floats, Indices
from maxmargin.fitted.voting import count_votes

SIGNS = np.array([[1.0, -1.0], [-1.0, 1.0]])  # of two classes' scores, by the positive class


class ClassPair(NamedTuple):
    """A machine's two classes, by number. No negative class means all the rest."""

    positive: int
    negative: int | None


def _pairs(n_classes: int, positive: int | None) -> list[ClassPair]:
    return [
        ClassPair(earlier, later) if earlier == positive else ClassPair(later, earlier)
        for earlier, later in combinations(range(n_classes), 2)
    ]


def _each_against_rest(n_classes: int, positive: int | None) -> list[ClassPair]:
    return [ClassPair(number, None) for number in range(n_classes)]


JOINT = "weston_watkins"  # its machines are fitted as one problem, one for each class even of two
SCHEMES = {"ovo": _pairs, "ovr": _each_against_rest, JOINT: _each_against_rest}


def class_pairs_of(scheme: str, n_classes: int, positive: int | None) -> list[ClassPair]:
    return SCHEMES["ovo" if n_classes == 2 and scheme != JOINT else scheme](n_classes, positive)


def sides_of(pairs: Sequence[ClassPair]) -> Indices:
    """Returns pairs that have both classes as two columns, ten times as fast as `np.array`."""
    return np.fromiter(chain.from_iterable(pairs), np.intp, 2 * len(pairs)).reshape(-1, 2)


def class_scores(values: Floats, pairs: Sequence[ClassPair], n_classes: int) -> Floats:
    """Returns one score for each class; the largest wins."""
    if pairs[0].negative is None:
        return values
    if n_classes > 2:
        return count_votes(values, pairs, n_classes)
    scores: Floats = values * SIGNS[pairs[0].positive]
    return scores


def winners(scores: Floats, pairs: Sequence[ClassPair]) -> Indices:
    if len(pairs) == 1:  # a value of exactly 0 goes to the negative class
        is_later = scores[:, 1] > 0 if pairs[0].positive == 1 else scores[:, 0] <= 0
        return is_later.astype(np.intp)
    best: Indices = scores.argmax(axis=1)
    return best
