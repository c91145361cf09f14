"""Scores a model's prediction against the true labels, in the way that suits its task."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from maxmargin.data.classes import ClassTargets, class_numbers, resolve_class_weights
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
    """Raises if the labels cannot be this estimator's, as when training never saw one.

    Give the `classes` of a prediction that `over_classes` has widened.
    """
    if classes is not None and isinstance(estimator, Classifier):
        return _score_classes(estimator, labels, prediction, classes)
    return SCORERS[estimator.task].score(estimator, labels, prediction)


def scored_fields(estimator: Estimator[Any]) -> tuple[str, ...]:
    """What scoring needs of a prediction. A classifier's decision values may be far too many."""
    return (
        ("scores", "probabilities") if isinstance(estimator, Classifier) else ("decision_values",)
    )


def over_classes(prediction: Prediction, known: Labels, classes: Labels) -> Prediction:
    """All that scoring needs, from a fold whose `known` classes may be fewer than the data's."""

    def widened(values: Floats | None, absent: float) -> Floats | None:
        if values is None or len(known) == len(classes):
            return values
        wide = np.full((len(values), len(classes)), absent)
        wide[:, class_numbers(classes, known)] = values
        return wide

    scores, probabilities = (
        widened(prediction.scores, -np.inf),
        widened(prediction.probabilities, 0),
    )
    return Prediction(prediction.labels, scores=scores, probabilities=probabilities)


def check_labels(task: Task, targets: Any, labels: Labels | None, n_rows: int) -> None:
    """Raises what `evaluate` would, for a model that is yet to be fitted on `targets`."""
    SCORERS[task].check(targets, labels, n_rows)


def _check_classes(targets: ClassTargets, labels: Labels | None, n_rows: int) -> None:
    if targets.is_multilabel:
        true_indicator(targets.classes, labels, n_rows)
    else:
        class_numbers(targets.classes, as_labels(labels, n_rows))


def true_indicator(classes: Labels, labels: Labels | None, n_rows: int) -> Indicator:
    if not has_label_sets(labels):
        raise InvalidInputError(
            "This model gives a row any number of labels, so each row needs a list of them.",
            code="invalid_label",
        )
    return indicator_of(as_label_sets(labels, n_rows), classes)


def _score_classes(
    estimator: Classifier,
    labels: Labels | None,
    prediction: Prediction,
    classes: Labels | None = None,
) -> dict[str, Any]:
    classes = estimator.classes_ if classes is None else classes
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
        weights = resolve_class_weights(estimator.class_weight, classes, np.ones(len(classes)))
        metrics["weighted_accuracy"] = weighted_accuracy(metrics["confusion_matrix"], weights)
    return metrics


def _score_numbers(_: object, labels: Labels | None, prediction: Prediction) -> dict[str, Any]:
    return regression_metrics(as_targets(labels, len(prediction.labels)), prediction.labels)


def _score_novelty(_: object, labels: Labels | None, prediction: Prediction) -> dict[str, Any]:
    """Labels are optional, and say something only if they are 1 for normal and -1 for outliers."""
    is_outlier, values = np.asarray(prediction.labels < 0), prediction.decision_values
    metrics = novelty_metrics(is_outlier)
    if (
        labels is None
        or values is None
        or has_label_sets(labels)
        or set(labels.tolist()) != {-1, 1}
    ):
        return metrics
    truth, predicted = (labels == 1).astype(np.intp), (~is_outlier).astype(np.intp)
    return metrics | classification_metrics([-1, 1], truth, predicted, (0, -values[:, 0]))


class Scorer(NamedTuple):
    check: Callable[[Any, Labels | None, int], object]
    score: Callable[[Any, Labels | None, Prediction], dict[str, Any]]


SCORERS: dict[Task, Scorer] = {
    "classification": Scorer(_check_classes, _score_classes),
    "regression": Scorer(lambda _, labels, n_rows: as_targets(labels, n_rows), _score_numbers),
    "novelty": Scorer(lambda *_: None, _score_novelty),
}
