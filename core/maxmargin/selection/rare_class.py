"""Makes the default model of two classes find the rarer one, and report on it."""

from typing import Any

import numpy as np

from maxmargin.data.classes import ClassTargets
from maxmargin.data.tables import truth_of
from maxmargin.data.targets import Labels, label_text
from maxmargin.errors import Notice, advised, quoted
from maxmargin.estimators.base import Prediction
from maxmargin.estimators.classifier import Classifier

MIN_RECALL = 0.25


def usual_positive(targets: ClassTargets) -> Any:
    """Returns yes, true or 1 of such a pair of labels, and else the rarer class."""
    classes = targets.classes.tolist()
    spelled = [label_text(label).strip().removesuffix(".0") for label in classes]
    truths = [text != "-1" and truth_of(text) for text in spelled]
    if set(truths) == {False, True}:
        return classes[truths.index(True)]
    totals = np.bincount(targets.codes, targets.row_weights)
    return classes[int(totals[1] <= totals[0])]


def rare_class_threshold(
    estimator: Classifier, labels: Labels, prediction: Prediction, notices: list[Notice]
) -> float | None:
    """Returns the threshold with the best F1 for the rarer class, if it is else seldom found."""
    if (positive := estimator.positive_number_) is None:
        return None
    is_positive = labels == estimator.classes_[positive]
    sign = 1 if is_positive.mean() <= 0.5 else -1
    is_rare, rare = (
        is_positive == (sign > 0),
        estimator.classes_[positive if sign > 0 else 1 - positive],
    )
    if not is_rare.any() or (recall := np.mean(prediction.labels[is_rare] == rare)) >= MIN_RECALL:
        return None
    order = np.argsort(values := -sign * estimator.positive_values(prediction), kind="stable")
    values, n_called = values[order], np.arange(1, len(order) + 1)
    f1 = (is_rare[order].cumsum() / (n_called + is_rare.sum()))[:-1] * (np.diff(values) > 0)
    if not f1.any():
        return None
    threshold = float(-sign * values[f1.argmax() :][:2].mean())
    cause = (
        f"The likelier class would find only {recall:.0%} of the rows of {quoted(rare)}, so the "
        f"model has the threshold with the best F1 for that class, {threshold:.3g}."
    )
    notices.append(
        advised("threshold_chosen", cause, "To weigh the mistakes yourself, set a goal.")
    )
    return threshold
