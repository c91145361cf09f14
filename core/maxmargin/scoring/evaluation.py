"""Scores a model's prediction against the true labels, in the way that suits its task."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from maxmargin.data.classes import class_numbers
from maxmargin.data.label_sets import Indicator, as_label_sets, has_label_sets, indicator_of
from maxmargin.data.matrices import Floats
from maxmargin.data.targets import Labels, as_labels, as_targets
from maxmargin.errors import InvalidInputError
from maxmargin.estimators.base import Estimator, Prediction, Task
from maxmargin.estimators.classifier import Classifier
from maxmargin.scoring.metrics import (
    class_rankings,
    classification_metrics,
    label_set_metrics,
    novelty_metrics,
    regression_metrics,
    weighted_accuracy,
)


def evaluate(
    estimator: Estimator[Any],
    labels: Labels | None,
    prediction: Prediction,
    classes: Labels | None = None,
) -> dict[str, Any]:
    """Returns the metrics. It refuses labels that cannot be this estimator's, such as new ones.

    Give the `classes` of a prediction that `over_classes` has widened.
    """
    if isinstance(estimator, Classifier):
        classes = estimator.classes_ if classes is None else classes
        return _score_classes(estimator, labels, prediction, classes)
    if estimator.task == "regression":
        return regression_metrics(as_targets(labels, len(prediction.labels)), prediction.labels)
    return _score_novelty(labels, prediction)


def scored_fields(estimator: Estimator[Any]) -> tuple[str, ...]:
    """Names the fields that scoring needs. A classifier's decision values may be far too many."""
    is_classifier = estimator.task == "classification"
    return ("scores", "probabilities") if is_classifier else ("decision_values",)


def over_classes(prediction: Prediction, known: Labels, classes: Labels) -> Prediction:
    """Widens the scores and probabilities of a fold from its `known` classes to all `classes`."""

    def widened(values: Floats | None, absent: float) -> Floats | None:
        if values is None or len(known) == len(classes):
            return values
        wide = np.full((len(values), len(classes)), absent)
        wide[:, class_numbers(classes, known)] = values
        return wide

    scores = widened(prediction.scores, -np.inf)
    return Prediction(prediction.labels, None, scores, widened(prediction.probabilities, 0))


def check_labels(task: Task, targets: Any, labels: Labels | None, n_rows: int) -> None:
    """Raises what `evaluate` would, for a model that is yet to be fitted on `targets`."""
    if task == "regression":
        as_targets(labels, n_rows)
    elif task == "classification" and targets.is_multilabel:
        true_indicator(targets.classes, labels, n_rows)
    elif task == "classification":
        class_numbers(targets.classes, as_labels(labels, n_rows))


def true_indicator(classes: Labels, labels: Labels | None, n_rows: int) -> Indicator:
    if not has_label_sets(labels):
        raise InvalidInputError(
            "This model gives a row any number of labels, so each row needs a list of them.",
            code="invalid_label",
        )
    return indicator_of(as_label_sets(labels, n_rows), classes)


def _score_classes(
    estimator: Classifier, labels: Labels | None, prediction: Prediction, classes: Labels
) -> dict[str, Any]:
    if estimator.is_multilabel_:
        actual = true_indicator(classes, labels, len(prediction.labels))
        return label_set_metrics(classes.tolist(), actual, indicator_of(prediction.labels, classes))
    scores, ranking = prediction.scores, None
    positive = estimator.positive_number_ if len(classes) == 2 else None
    if positive is not None and scores is not None:
        ranking = (positive, scores[:, positive] - scores[:, 1 - positive])
    truth = class_numbers(classes, as_labels(labels, len(prediction.labels)))
    predicted = class_numbers(classes, prediction.labels)
    metrics = classification_metrics(
        classes.tolist(), truth, predicted, ranking, prediction.probabilities
    )
    if scores is not None:
        by_class = scores if prediction.probabilities is None else prediction.probabilities
        by_class = scores - scores[:, ::-1] if positive is not None else by_class
        for number, ranked in class_rankings(truth, by_class).items():
            metrics["per_class"][number] |= ranked
    if isinstance(estimator.class_weight, Mapping):
        weights = weights_of_classes(estimator, classes)
        metrics["weighted_accuracy"] = weighted_accuracy(metrics["confusion_matrix"], weights)
    return metrics


def weights_of_classes(estimator: Classifier, classes: Labels) -> Floats:
    """Returns the fitted class weights, since `class_weight` also names the classes of weight 0."""
    weights = np.ones(len(classes))
    weights[class_numbers(classes, estimator.classes_)] = estimator.class_weight_
    return weights


def has_novelty_labels(labels: Labels | None) -> bool:
    """Tells whether the labels are 1 for normal rows and -1 for outliers, with some of each."""
    return labels is not None and not has_label_sets(labels) and set(labels.tolist()) == {-1, 1}


def _score_novelty(labels: Labels | None, prediction: Prediction) -> dict[str, Any]:
    is_outlier, values = np.asarray(prediction.labels < 0), prediction.decision_values
    metrics = novelty_metrics(is_outlier)
    if values is None or not has_novelty_labels(labels):
        return metrics
    truth, predicted = np.asarray(labels == 1, np.intp), (~is_outlier).astype(np.intp)
    return metrics | classification_metrics([-1, 1], truth, predicted, (0, -values[:, 0]))
