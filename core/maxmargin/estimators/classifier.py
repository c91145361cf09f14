"""What all classifiers share: classes, scores, labels, and learning from further rows."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np

from maxmargin.data.classes import (
    ClassTargets,
    class_index,
    class_numbers,
    classify_rows,
    resolve_class_weights,
)
from maxmargin.data.matrices import Floats, Indices, Matrix, as_matrix
from maxmargin.data.targets import Labels, as_labels, as_row_weights
from maxmargin.errors import InvalidInputError, Notice
from maxmargin.estimators.base import Estimator, Prediction
from maxmargin.estimators.parameters import invalid_parameter, is_finite_number, require_choice
from maxmargin.fitted.multiclass import SCHEMES, ClassPair, class_scores, machine_sides, winners
from maxmargin.fitted.solution import Solution
from maxmargin.monitor import Monitor


class Classifier(Estimator[ClassTargets]):
    """One with probabilities overrides `has_probabilities` and `_probabilities`. One that can
    learn from further rows overrides `can_continue` and `_continue`."""

    task = "classification"

    # These hold for a classifier that lacks the parameter.
    class_weight: str | Mapping[Any, float] | None = None
    positive_class: Any = None
    multiclass: str = "ovr"

    classes_: Labels
    class_weight_: Floats
    support_classes_: Indices

    def _check_parameters(self) -> None:
        super()._check_parameters()
        require_choice("multiclass", self.multiclass, SCHEMES)

    def _count_rows(self, y: Any, sample_weight: Any, n_rows: int) -> ClassTargets:
        classified = classify_rows(as_labels(y, n_rows), sample_weight, self.class_weight)
        self._plan_sides(classified.classes)
        return classified

    def _plan_sides(self, classes: Labels) -> list[ClassPair]:
        """The machines to fit."""
        positive = None
        if self.positive_class is not None:
            if len(classes) > 2 and self.multiclass != "ovo":
                raise InvalidInputError(
                    f'With multiclass "{self.multiclass}" every class is positive in its own '
                    "machine: leave positive_class out.",
                    code="invalid_parameter",
                )
            positive = class_index(classes, self.positive_class, "positive_class")
        return machine_sides(self.multiclass, len(classes), positive)

    def _keep(self, solution: Solution, counted: ClassTargets) -> None:
        super()._keep(solution, counted)
        self.classes_ = counted.classes
        self.class_weight_ = counted.class_weights
        self.support_classes_ = counted.codes[solution.support]

    @property
    def can_continue(self) -> bool:
        """Whether, with these parameters, there is a `partial_fit`."""
        return False

    def _continue(
        self, x: Matrix, counted: ClassTargets, monitor: Monitor, notices: list[Notice]
    ) -> Solution:
        """As `_fit`, but from the fitted state if there is one. A class may have no rows."""
        raise NotImplementedError

    @property
    def partial_fit(self) -> Callable[..., Self]:
        """Learn from further rows. The classes are the first call's `classes`, or else its labels.

        Support vectors are then listed among the latest rows alone.
        """
        if not self.can_continue:
            raise AttributeError(f"{self!r} cannot continue from a fitted state.")
        return self._partial_fit

    def _partial_fit(
        self,
        X: Any,
        y: Any,
        classes: Any = None,
        sample_weight: Any = None,
        *,
        monitor: Monitor | None = None,
    ) -> Self:
        x = self._queries(X) if self.__sklearn_is_fitted__() else as_matrix(X)
        classified = self.check_further(x.shape, y, sample_weight, classes)
        return self._learn(self._continue, x, classified, monitor)

    def check_further(
        self, shape: tuple[int, int], y: Any, sample_weight: Any = None, classes: Any = None
    ) -> ClassTargets:
        """As `check`, for `partial_fit`: classes and their weights stay as first fitted."""
        if classes is None and not self.__sklearn_is_fitted__():
            return self.check(shape, y, sample_weight)
        self._check_parameters()
        labels, weights = as_labels(y, shape[0]), as_row_weights(sample_weight, shape[0])
        if self.__sklearn_is_fitted__():
            known, by_class = self.classes_, self.class_weight_
            if classes is not None:
                class_numbers(known, np.asarray(classes))
        else:
            known = classify_rows(np.unique(classes), None, None).classes
            totals = np.bincount(class_numbers(known, labels), weights, len(known))
            by_class = resolve_class_weights(self.class_weight, known, totals.astype(np.float64))
            if not by_class.all():
                expected = "above 0 for every class, and so needs rows of each if it is balanced"
                raise invalid_parameter("class_weight", expected, self.class_weight)
        rows = np.flatnonzero(weights)
        codes = class_numbers(known, labels[rows])
        return ClassTargets(rows, weights[rows], known, codes, by_class)

    @property
    def has_probabilities(self) -> bool:
        return False

    def _probabilities(self, decision_values: Floats) -> Floats | None:
        return None

    def answer(self, X: Any) -> Prediction:
        return self.answer_from(self.decision_values(X))

    def answer_from(self, values: Floats) -> Prediction:
        """For rows with these decision values."""
        sides = self.solution_.sides
        scores = class_scores(values, sides, len(self.classes_))
        probabilities = self._probabilities(values)
        if probabilities is None:
            best = winners(scores, sides)
        else:
            best = (probabilities * self.class_weight_).argmax(axis=1)
        return Prediction(self.classes_[best], values, scores, probabilities)

    def with_threshold(self, prediction: Prediction, threshold: float) -> Prediction:
        """Label as positive the rows whose probability of that class is at least `threshold`."""
        if not (is_finite_number(threshold) and 0 <= threshold <= 1):
            raise invalid_parameter("threshold", "from 0 to 1", threshold)
        if prediction.probabilities is None or (positive := self.positive_number_) is None:
            raise InvalidInputError(
                "A threshold needs a model with two classes and with probabilities: leave it out, "
                "or train with probability.",
                code="invalid_parameter",
            )
        is_positive = prediction.probabilities[:, positive] >= threshold
        return prediction._replace(
            labels=self.classes_[np.where(is_positive, positive, 1 - positive)]
        )

    def decision_function(self, X: Any) -> Floats:
        """As in scikit-learn: the lead of `classes_[1]` for two classes, else each one's score."""
        scores = self.answer(X).scores
        assert scores is not None
        return scores[:, 1] / 2 - scores[:, 0] / 2 if len(self.classes_) == 2 else scores

    @property
    def predict_proba(self) -> Callable[[Any], Floats]:
        if not self.has_probabilities:
            raise AttributeError(f"{self!r} gives no probabilities.")
        return self._predict_proba

    def _predict_proba(self, X: Any) -> Floats:
        probabilities = self.answer(X).probabilities
        if probabilities is None:
            raise InvalidInputError("It was fitted without probabilities: fit it again.")
        return probabilities

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        predicted = self.predict(X)
        return float(np.average(predicted == as_labels(y, len(predicted)), weights=sample_weight))

    @property
    def positive_number_(self) -> int | None:
        """The positive class's place in `classes_`, if there are two."""
        if len(self.classes_) > 2:
            return None
        if self.positive_class is None:
            return 1
        return class_index(self.classes_, self.positive_class, "positive_class")

    @property
    def n_support_(self) -> Indices:
        return np.bincount(self.support_classes_, minlength=len(self.classes_))

    def resolved_parameters(self) -> dict[str, Any]:
        resolved, positive = super().resolved_parameters(), self.positive_number_
        if self.positive_class is not None:
            positive = class_index(self.classes_, self.positive_class, "positive_class")
        if "positive_class" in resolved and positive is not None:
            resolved["positive_class"] = self.classes_.tolist()[positive]
        return resolved

    def to_state(self) -> dict[str, Any]:
        return {
            **super().to_state(),
            "classes": self.classes_.tolist(),
            "class_weights": self.class_weight_,
            "support_classes": self.support_classes_,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        self = super().from_state(state)
        self.classes_ = np.array(state["classes"])
        self.class_weight_ = state["class_weights"]
        self.support_classes_ = state["support_classes"]
        return self
