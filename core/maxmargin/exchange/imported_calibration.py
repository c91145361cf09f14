"""Probabilities as scikit-learn's `CalibratedClassifierCV` gives them: the mean over its folds."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

from maxmargin.data.matrices import Floats
from maxmargin.fitted.solution import Solution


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


@dataclass(frozen=True)
class Calibration:
    calibrators: list[Calibrator]  # one for each fold
    later_folds: list[Solution]  # the first fold's solution is the estimator's own

    def to_state(self) -> dict[str, Any]:
        return {
            "calibrators": [one._asdict() for one in self.calibrators],
            "later_folds": [solution.to_state() for solution in self.later_folds],
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        calibrators = [Calibrator(**one) for one in state["calibrators"]]
        return cls(calibrators, list(map(Solution.from_state, state["later_folds"])))
