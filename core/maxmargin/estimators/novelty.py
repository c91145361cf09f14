"""What all novelty detectors share: no target, and one machine that is negative on outliers."""

from typing import Any

import numpy as np

from maxmargin.data.matrices import Floats
from maxmargin.data.targets import Labels, Targets, weighted_rows
from maxmargin.estimators.base import Estimator, Prediction


class NoveltyDetector(Estimator[Targets]):
    task = "novelty"

    def _targets_of(self, y: Any, sample_weight: Any, n_rows: int) -> Targets:
        return weighted_rows(sample_weight, n_rows)

    def answer(self, X: Any) -> Prediction:
        values = self.decision_values(X)
        return Prediction(np.where(values[:, 0] > 0, 1, -1), values)

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Labels:
        return self.fit(X, y, sample_weight).predict(X)

    def decision_function(self, X: Any) -> Floats:
        return self.decision_values(X)[:, 0]

    def score_samples(self, X: Any) -> Floats:
        """Returns the decision value before `offset_` is taken from it."""
        return self.decision_function(X) + self.offset_

    @property
    def offset_(self) -> float:
        return -self.machines_[0].intercept
