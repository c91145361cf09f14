"""A classifier that also takes any number of labels for a row, and then has a machine for each."""

from typing import Annotated, Any

import numpy as np
from scipy import special

from maxmargin.data.checks import invalid_parameter, is_finite_number
from maxmargin.data.classes import ClassTargets
from maxmargin.data.label_sets import (
    LabelSetTargets,
    as_label_sets,
    as_lists,
    has_label_sets,
    indicator_of,
    is_indicator,
)
from maxmargin.data.matrices import Floats
from maxmargin.data.targets import Labels
from maxmargin.errors import InvalidInputError
from maxmargin.estimators.base import Prediction
from maxmargin.estimators.classifier import Classifier
from maxmargin.fitted.multiclass import JOINT, ClassPair
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.fit import FitPath
from maxmargin.monitor import Monitor


class MultiLabelClassifier(Classifier):
    is_multilabel_: Annotated[bool, "multilabel"] = False
    _predicts_indicator = False  # as scikit-learn's tools expect after a fit on one

    def _targets_of(self, y: Any, sample_weight: Any, n_rows: int) -> ClassTargets:
        if not has_label_sets(y):
            return super()._targets_of(y, sample_weight, n_rows)
        if self.positive_class is not None or self.multiclass == JOINT:
            raise InvalidInputError(
                "With several labels for a row, each has a machine in which it is positive: leave "
                "positive_class and multiclass out.",
                code="invalid_parameter",
            )
        return LabelSetTargets.of(as_label_sets(y, n_rows), sample_weight, self.class_weight)

    def _pairs_for(self, targets: ClassTargets) -> list[ClassPair]:
        if not targets.is_multilabel:
            return self._class_pairs(targets.classes)
        return [ClassPair(number, None) for number in range(len(targets.classes))]

    def fit_on_path(
        self, path: FitPath, X: Any, y: Any, sample_weight: Any, monitor: Monitor
    ) -> None:
        super().fit_on_path(path, X, y, sample_weight, monitor)
        self._predicts_indicator = self.is_multilabel_ and is_indicator(y)

    def _keep(self, solution: Solution, targets: ClassTargets) -> None:
        super()._keep(solution, targets)
        self.is_multilabel_ = targets.is_multilabel
        if isinstance(targets, LabelSetTargets):
            self.class_weight_ = targets.class_weights / targets.other_weights

    def answer_from(self, values: Floats) -> Prediction:
        if not self.is_multilabel_:
            return super().answer_from(values)
        if self.sigmoids_ is None:
            return Prediction(as_lists(values > 0, self.classes_), values, values)
        log_odds = values * self.sigmoids_.slopes + self.sigmoids_.offsets
        labels = as_lists(log_odds + np.log(self.class_weight_) > 0, self.classes_)
        return Prediction(labels, values, values, special.expit(log_odds))

    def with_threshold(self, prediction: Prediction, threshold: float) -> Prediction:
        if not self.is_multilabel_ or prediction.probabilities is None:
            return super().with_threshold(prediction, threshold)
        if not (is_finite_number(threshold) and 0 <= threshold <= 1):
            raise invalid_parameter("threshold", "from 0 to 1", threshold)
        labels = as_lists(prediction.probabilities >= threshold, self.classes_)
        return prediction._replace(labels=labels)

    def predict(self, X: Any) -> Labels:
        labels = super().predict(X)
        return (
            indicator_of(labels, self.classes_).astype(int) if self._predicts_indicator else labels
        )

    def decision_function(self, X: Any) -> Floats:
        """Returns the lead of `classes_[1]` for two classes, and else each class's score."""
        return self.decision_values(X) if self.is_multilabel_ else super().decision_function(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Returns the accuracy. With several labels, a row counts only if all of them are right."""
        if not self.is_multilabel_:
            return super().score(X, y, sample_weight)
        predicted = indicator_of(self.answer(X).labels, self.classes_)
        truth = indicator_of(as_label_sets(y, len(predicted)), self.classes_)
        return float(np.average((predicted == truth).all(axis=1), weights=sample_weight))

    def resolved_parameters(self) -> dict[str, Any]:
        return super().resolved_parameters() | (
            {"multiclass": "ovr"} if self.is_multilabel_ else {}
        )
