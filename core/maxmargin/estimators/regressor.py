"""What all regressors share: one machine, whose decision value is the answer."""

from typing import Any

import numpy as np

from maxmargin.data.matrices import Floats
from maxmargin.data.targets import RegressionTargets, as_row_weights, as_targets, weighted_rows
from maxmargin.estimators.base import Estimator, Prediction


class Regressor(Estimator[RegressionTargets]):
    task = "regression"

    def _targets_of(self, y: Any, sample_weight: Any, n_rows: int) -> RegressionTargets:
        values, weighted = as_targets(y, n_rows), weighted_rows(sample_weight, n_rows)
        return RegressionTargets(weighted.rows, weighted.row_weights, values[weighted.rows])

    def answer(self, X: Any) -> Prediction:
        values = self.decision_values(X)
        return Prediction(values[:, 0], values)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        return r_squared(y, self.predict(X), sample_weight)


def r_squared(y: Any, predicted: Floats, sample_weight: Any) -> float:
    """For a constant target, R² is 1 if that is met exactly, and else 0."""
    truth, weights = as_targets(y, len(predicted)), as_row_weights(sample_weight, len(predicted))
    missed = weights @ (truth - predicted) ** 2
    spread = weights @ (truth - np.average(truth, weights=weights)) ** 2
    return float(1 - missed / spread if spread else missed == 0)
