"""What all classifiers share: classes, scores, labels and probabilities."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from maxmargin.data.checks import invalid_parameter, is_finite_number
from maxmargin.data.classes import (
    ClassTargets,
    class_index,
    classify_rows,
)
from maxmargin.data.matrices import Floats, Indices
from maxmargin.data.targets import Labels, as_labels
from maxmargin.errors import InvalidInputError
from maxmargin.estimators.base import Estimator, Prediction, join_predictions
from maxmargin.fitted.multiclass import ClassPair, class_pairs_of, class_scores, winners
from maxmargin.fitted.probabilities import Sigmoids, class_probabilities
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.calibration import fit_calibrated
from maxmargin.formulations.fit import Fit
from maxmargin.runtime.chunks import row_chunks
from maxmargin.states.arrays import Array
from maxmargin.states.shapes import LABEL, Converted, Items


class Classifier(Estimator[ClassTargets]):
    """One with the parameter `probability` gets Platt's sigmoids, and needs a `seed`."""

    task = "classification"

    # These hold for a classifier that lacks the parameter.
    class_weight: str | Mapping[Any, float] | None = None
    positive_class: Any = None
    multiclass: str = "ovr"
    probability: bool = False

    classes_: Annotated[
        Labels, "classes", Converted(Items(LABEL, "classes"), np.ndarray.tolist, np.array)
    ]
    class_weight_: Annotated[Floats, "class_weights", Array("real", "classes", low=0)]
    support_classes_: Annotated[
        Indices, "support_classes", Array("whole", "vectors", low=0, below="classes")
    ]
    sigmoids_: Annotated[Sigmoids | None, "sigmoids"] = None
    # A row is positive where its `positive_values` reach this threshold.
    threshold_: Annotated[float | None, "threshold"] = None
    is_multilabel_ = False

    def _targets_of(self, y: Any, sample_weight: Any, n_rows: int) -> ClassTargets:
        classified = classify_rows(as_labels(y, n_rows), sample_weight, self.class_weight)
        self._class_pairs(classified.classes)
        return classified

    def _check_rows(self, targets: ClassTargets, n_features: int) -> None:
        if self.probability and len(targets.rows) == len(targets.members):
            raise InvalidInputError(
                "Probabilities are fitted on held-out rows, and with one row for each class none "
                "can be held out. Add rows, or leave probability off.",
                code="too_few_rows",
            )

    def _solve(self, fit: Fit[ClassTargets]) -> Solution:
        def fit_fold(fold: Fit[ClassTargets], whole: Solution, places: Indices) -> Solution:
            starts = self.starts_for(whole, places).items()
            fold.path.starts = {
                pair: replace(m, rows=fold.targets.rows[m.rows]) for pair, m in starts
            }
            return self.with_gamma(whole.functions.kernel.gamma)._fit_machines(fold)

        self.threshold_ = None
        if self.probability:
            solution, self.sigmoids_ = fit_calibrated(
                self._fit_machines, fit_fold, fit, self._seed, self._threads
            )
        else:
            solution, self.sigmoids_ = self._fit_machines(fit), None
        return solution

    def _class_pairs(self, classes: Labels) -> list[ClassPair]:
        """Returns a pair for each machine to fit."""
        positive = None
        if self.positive_class is not None:
            if len(classes) > 2 and self.multiclass != "ovo":
                raise InvalidInputError(
                    f'With multiclass "{self.multiclass}" every class is positive in its own '
                    "machine: leave positive_class out.",
                    code="invalid_parameter",
                )
            positive = class_index(classes, self.positive_class, "positive_class")
        return class_pairs_of(self.multiclass, len(classes), positive)

    def _keep(self, solution: Solution, targets: ClassTargets) -> None:
        super()._keep(solution, targets)
        self.classes_ = targets.classes
        self.class_weight_ = targets.class_weights
        self.support_classes_ = targets.codes[solution.support]

    @property
    def has_probabilities(self) -> bool:
        return bool(self.probability)

    @property
    def labels_follow_probabilities(self) -> bool:
        return self.has_probabilities

    def _probabilities(self, decision_values: Floats) -> Floats | None:
        if self.sigmoids_ is None:
            return None
        log_odds = decision_values * self.sigmoids_.slopes + self.sigmoids_.offsets
        return class_probabilities(log_odds, self.solution_.pairs, len(self.classes_))

    def answer(self, X: Any) -> Prediction:
        return self.answer_from(self.decision_values(X))

    @property
    def row_cells(self) -> int:
        return max(super().row_cells, len(self.classes_))

    def _answer_only(self, X: Any, *fields: str) -> Prediction:
        """Answers in chunks, since a row has a decision value for every pair of classes."""
        if not self.__sklearn_is_fitted__() or len(self.classes_) == 2:
            return self.answer(X)
        x = self._queries(X)
        if len(parts := row_chunks(x.shape[0], cells=self.row_cells)) == 1:
            return self.answer(x)
        return join_predictions([self.answer(x[rows]).only(fields) for rows in parts])

    def predict(self, X: Any) -> Labels:
        return self._answer_only(X).labels

    def answer_from(self, values: Floats) -> Prediction:
        """Returns the answer for rows with these decision values."""
        pairs = self.solution_.pairs
        scores = class_scores(values, pairs, len(self.classes_))
        probabilities = self._probabilities(values)
        if probabilities is None:
            best = winners(scores, pairs)
        else:
            best = (probabilities * self.class_weight_).argmax(axis=1)
        return self._decided(Prediction(self.classes_[best], values, scores, probabilities))

    def _decided(self, prediction: Prediction) -> Prediction:
        if self.threshold_ is None:
            return prediction
        return self.at_threshold(prediction, self.threshold_)

    def with_threshold(self, prediction: Prediction, threshold: float) -> Prediction:
        """`at_threshold`, for a caller's own. A model with neither probabilities nor a stored
        threshold takes none, since it would most likely be meant as a probability."""
        if prediction.probabilities is None and self.threshold_ is not None:
            if not is_finite_number(threshold):
                raise invalid_parameter("threshold", "a decision value", threshold)
        elif not (is_finite_number(threshold) and 0 <= threshold <= 1):
            raise invalid_parameter("threshold", "from 0 to 1", threshold)
        elif prediction.probabilities is None or self.positive_number_ is None:
            raise InvalidInputError(
                "A threshold needs a model with two classes, and with probabilities or a goal: "
                "leave it out, or train with probability.",
                code="invalid_parameter",
            )
        return self.at_threshold(prediction, threshold)

    def positive_values(self, prediction: Prediction) -> Floats:
        """Returns what a threshold applies to: the positive class's probability, or else its
        lead."""
        if prediction.probabilities is None:
            return self.positive_lead(prediction)
        return prediction.probabilities[:, self.positive_number_]

    def positive_lead(self, prediction: Prediction) -> Floats:
        """Returns half the positive class's lead in score: with one machine, its decision value."""
        scores, positive = prediction.scores, self.positive_number_
        assert scores is not None
        assert positive is not None
        return scores[:, positive] / 2 - scores[:, 1 - positive] / 2

    @property
    def positive_signs(self) -> Floats:
        """Returns 1 for a machine whose positive side is the positive class, and else -1."""
        sides = np.array([pair.positive for pair in self.solution_.pairs])
        return np.where(sides == self.positive_number_, 1.0, -1.0)

    def at_threshold(self, prediction: Prediction, threshold: float) -> Prediction:
        """Label as positive the rows whose `positive_values` are at least `threshold`."""
        is_positive, positive = self.positive_values(prediction) >= threshold, self.positive_number_
        assert positive is not None
        return prediction._replace(
            labels=self.classes_[np.where(is_positive, positive, 1 - positive)]
        )

    def decision_function(self, X: Any) -> Floats:
        """Returns the lead of `classes_[1]` for two classes, and else each class's score."""
        return self.as_decision_function(self._answer_only(X, "scores"))

    def as_decision_function(self, prediction: Prediction) -> Floats:
        scores = prediction.scores
        assert scores is not None
        return scores[:, 1] / 2 - scores[:, 0] / 2 if len(self.classes_) == 2 else scores

    @property
    def predict_proba(self) -> Callable[[Any], Floats]:
        if not self.has_probabilities:
            raise AttributeError(f"{self!r} gives no probabilities.")
        return self._predict_proba

    def _predict_proba(self, X: Any) -> Floats:
        probabilities = self._answer_only(X, "probabilities").probabilities
        if probabilities is None:
            raise InvalidInputError("It was fitted without probabilities: fit it again.")
        return probabilities

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        predicted = self.predict(X)
        return float(np.average(predicted == as_labels(y, len(predicted)), weights=sample_weight))

    @property
    def positive_number_(self) -> int | None:
        """Returns the positive class's place in `classes_`, if there are two."""
        if len(self.classes_) > 2 or self.is_multilabel_:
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

    @classmethod
    def stored_fields(cls) -> dict[str, Any]:
        fields = dict(super().stored_fields())
        if "probability" not in cls._defaults():
            del fields["sigmoids"]
        return fields
