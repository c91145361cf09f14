"""Probabilities as scikit-learn's `CalibratedClassifierCV` gives them: the mean over its folds."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, NamedTuple

import numpy as np
from scipy import special

from maxmargin.data.matrices import Floats
from maxmargin.fitted.member import WithOwnSizes
from maxmargin.fitted.solution import Solution
from maxmargin.states.arrays import Array
from maxmargin.states.shapes import Items, Stored, Tagged, Where, instances

KNOTS = Where(
    Array("real", 2, None),
    lambda it: it.size and (np.diff(it[0]) > 0).all() and ((it[1] >= 0) & (it[1] <= 1)).all(),
    "ascending scores with their probabilities",
)
CURVES = {
    "sigmoid": {"curves": Items(Array("real", 2), "curves")},
    "isotonic": {"curves": Items(KNOTS, "curves")},
    "temperature": {"curves": Items(Array("real", 1), 1)},
}


class Calibrator(NamedTuple):
    """It has a curve for each class, or for the second of two. A temperature serves all classes.

    A sigmoid's curve is its slope and offset, and an isotonic one is its knots, as x over y. A
    temperature's is the factor on the scores.
    """

    method: str
    curves: list[Floats]

    def __call__(self, scores: Floats) -> Floats:
        if self.method == "temperature":
            return np.asarray(special.softmax(self.curves[0] * scores, axis=1))
        columns = zip(scores.T[-len(self.curves) :], self.curves, strict=True)
        shares = np.column_stack([self._share(column, curve) for column, curve in columns])
        if len(self.curves) == 1:
            return np.hstack([1 - shares, shares])
        shares[~shares.any(axis=1)] = 1
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def _share(self, scores: Floats, curve: Floats) -> Any:
        if self.method == "isotonic":
            return np.interp(scores, curve[0], curve[1])
        return special.expit(curve[0] * scores + curve[1])


_CALIBRATOR = Tagged(
    "method",
    {name: instances(partial(Calibrator, name), curves) for name, curves in CURVES.items()},
    lambda calibrator: calibrator.method,
)


@dataclass(frozen=True)
class Calibration(Stored):
    calibrators: Annotated[list[Calibrator], Items(_CALIBRATOR)]  # one for each fold
    # The first fold's solution is the estimator's own.
    later_folds: Annotated[list[Solution], Items(WithOwnSizes(Solution))]

    @classmethod
    def state_shape(cls, state: Any) -> Any:
        return Where(
            cls.stored_fields(),
            lambda it: len(it["calibrators"]) == len(it["later_folds"]) + 1,
            "a calibrator for each fold",
        )
