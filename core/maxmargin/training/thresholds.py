"""Gives a fitted model another threshold, with no new fit."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from maxmargin.data.checks import invalid_parameter, is_finite_number
from maxmargin.errors import InvalidInputError
from maxmargin.estimators.classifier import Classifier
from maxmargin.model import Model
from maxmargin.scoring.goals import OF_A_THRESHOLD
from maxmargin.scoring.metrics import POSITIVE_SCORES, classification_metrics

OF_THE_OLD_THRESHOLD = (
    "threshold_chosen",
    "old_threshold",
    "goal_not_met",
    "class_never_predicted",
)
OF_LABELS = (*OF_A_THRESHOLD, "per_class", "confusion_matrix")


def at_threshold(model: Model, threshold: float) -> Model:
    """The threshold replaces any goal. Scores of the old one's answers are dropped."""
    estimator, validation = copy.copy(model.estimator), model.metrics["validation"]
    curves = (model.curves.get("validation") or {}).get("per_class")
    if not (
        isinstance(estimator, Classifier) and estimator.positive_number_ is not None and curves
    ):
        raise InvalidInputError(
            "A threshold needs a model of two classes that was validated.", code="invalid_parameter"
        )
    is_likely = estimator.has_probabilities
    if not is_finite_number(threshold) or (is_likely and not 0 <= threshold <= 1):
        raise invalid_parameter("threshold", "from 0 to 1" if is_likely else "a number", threshold)
    estimator.threshold_ = float(threshold)
    scores = _without_labels(validation) | {"threshold": estimator.threshold_}
    scores["standard_errors"] = _without_labels(validation.get("standard_errors") or {})
    if threshold in (curve := curves[0]["precision_recall"]).get("thresholds", ()):
        at = curve["thresholds"].index(threshold)
        scores |= _scores_at(estimator, validation, curve["x"][at], curve["y"][at])
    metrics = {"training": None, "validation": scores, "baselines": model.metrics.get("baselines")}
    warnings = [one for one in model.warnings if one["code"] not in OF_THE_OLD_THRESHOLD]
    return replace(model, estimator=estimator, goal=None, metrics=metrics, warnings=warnings)


def _without_labels(scores: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in scores.items() if name not in OF_LABELS}


def _scores_at(
    estimator: Classifier, validation: dict[str, Any], recall: float, precision: float
) -> dict[str, Any]:
    """Counts the answers at a point of the validation's curve."""
    if not (recall and precision) or (positive := estimator.positive_number_) is None:
        return {}
    n_positive = validation["per_class"][positive]["support"]
    n_negative, hits = validation["n_rows"] - n_positive, round(recall * n_positive)
    alarms = min(n_negative, round(hits / precision) - hits)
    counts, negative = [hits, n_positive - hits, alarms, n_negative - alarms], 1 - positive
    truth = np.repeat([positive, positive, negative, negative], counts)
    predicted = np.repeat([positive, negative, positive, negative], counts)
    found = classification_metrics(estimator.classes_.tolist(), truth, predicted, None)
    found |= {name: found["per_class"][positive][name] for name in POSITIVE_SCORES}
    return {name: value for name, value in found.items() if name in OF_LABELS}
