"""The standard errors of scores, by the delta method.

A row's influence is the derivative of a score by that row's weight, and the score's variance is
the sum of the squared influences. For the ROC AUC this is DeLong's formula.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from maxmargin.data.classes import class_numbers
from maxmargin.data.label_sets import indicator_of
from maxmargin.data.matrices import Floats, Indices
from maxmargin.data.targets import Labels, as_labels, as_targets
from maxmargin.estimators.base import Estimator, Prediction
from maxmargin.estimators.classifier import Classifier
from maxmargin.scoring.evaluation import has_novelty_labels, true_indicator, weights_of_classes
from maxmargin.scoring.goals import Goal
from maxmargin.scoring.metrics import MIN_PROBABILITY

# By metric. Each may be called only where its score is defined.
Influences: TypeAlias = dict[str, Callable[[], Any]]


def with_standard_errors(
    scores: dict[str, Any],
    estimator: Estimator[Any],
    labels: Labels | None,
    prediction: Prediction,
    classes: Labels | None = None,
    goal: Goal | None = None,
    units: Indices | None = None,
) -> dict[str, Any]:
    """Adds the `standard_errors` to the scores of this prediction."""
    if scores.get("threshold") is not None and isinstance(estimator, Classifier):
        prediction = estimator.at_threshold(prediction, scores["threshold"])
    found = influences(estimator, labels, prediction, classes, goal)
    defined = [name for name in found if scores.get(name) is not None and scores["n_rows"] > 1]
    errors = {name: standard_error(found[name](), units) for name in defined}
    return scores | {"standard_errors": errors}


def standard_error(influence: Floats, units: Indices | None = None) -> float:
    """Rows with the same number in `units` are not independent, so their influences add up."""
    sums = influence if units is None else np.bincount(units, influence)
    # A few units can cancel out by chance.
    return float(max(np.hypot.reduce(sums), np.hypot.reduce(influence)))


def influences(
    estimator: Estimator[Any],
    labels: Labels | None,
    prediction: Prediction,
    classes: Labels | None = None,
    goal: Goal | None = None,
) -> Influences:
    if estimator.task == "regression":
        return _of_quantities(as_targets(labels, len(prediction.labels)), prediction.labels)
    if isinstance(estimator, Classifier):
        classes = estimator.classes_ if classes is None else classes
        if not estimator.is_multilabel_:
            return _of_classifier(estimator, labels, prediction, classes, goal)
        actual = true_indicator(classes, labels, len(prediction.labels))
        return _of_label_sets(actual, indicator_of(prediction.labels, classes))
    is_outlier, values = prediction.labels < 0, prediction.decision_values
    found: Influences = {"outlier_share": lambda: _of_mean(is_outlier)}
    if values is None or not has_novelty_labels(labels):
        return found
    truth, predicted = np.asarray(labels == 1, np.intp), (~is_outlier).astype(np.intp)
    found |= _of_classes(truth, predicted, 2)
    return found | _of_positive(truth == 0, is_outlier, -values[:, 0])


def _of_mean(values: Any) -> Floats:
    return np.asarray((values - values.mean()) / len(values))


def of_ratio(parts: Any, wholes: Any) -> Floats:
    return np.asarray((parts - parts.sum() / wholes.sum() * wholes) / wholes.sum())


def _of_quantities(truth: Floats, predicted: Floats) -> Influences:
    squares = (predicted - truth) ** 2
    return {
        "rmse": lambda: _of_mean(squares) / (2 * squares.mean() ** 0.5 or 1),
        "mae": lambda: _of_mean(abs(predicted - truth)),
        "r2": lambda: -of_ratio(squares, (truth - truth.mean()) ** 2),
    }


def _of_label_sets(actual: Any, claimed: Any) -> Influences:
    n_hits, n_named = (actual & claimed).sum(axis=1), actual.sum(axis=1) + claimed.sum(axis=1)
    used = np.flatnonzero((actual | claimed).any(axis=0))
    return {
        "accuracy": lambda: _of_mean(2 * n_hits == n_named),
        "micro_f1": lambda: of_ratio(2 * n_hits, n_named),
        "hamming_loss": lambda: _of_mean((n_named - 2 * n_hits) / actual.shape[1]),
        "macro_f1": lambda: sum(_of_f1(actual[:, at], claimed[:, at]) / len(used) for at in used),
    }


def _of_classifier(
    estimator: Classifier,
    labels: Labels | None,
    prediction: Prediction,
    classes: Labels,
    goal: Goal | None,
) -> Influences:
    truth = class_numbers(classes, as_labels(labels, len(prediction.labels)))
    predicted = class_numbers(classes, prediction.labels)
    found = _of_classes(truth, predicted, len(classes))

    def weighted_accuracy() -> Floats:
        weights = weights_of_classes(estimator, classes)
        return of_ratio(weights[truth] * (truth == predicted), weights[truth])

    found["weighted_accuracy"] = weighted_accuracy
    if (probabilities := prediction.probabilities) is not None:
        of_truth = probabilities[np.arange(len(truth)), truth]
        found["log_loss"] = lambda: _of_mean(-np.log(np.maximum(of_truth, MIN_PROBABILITY)))
    positive, scores = estimator.positive_number_, prediction.scores
    if len(classes) == 2 and positive is not None and scores is not None:
        values = scores[:, positive] - scores[:, 1 - positive]
        found |= _of_positive(truth == positive, predicted == positive, values)
        if goal and (costs := goal.costs):
            at_stake = np.where(truth == positive, costs["false_negative"], costs["false_positive"])
            found["expected_cost"] = lambda: _of_mean(at_stake * (truth != predicted))
    return found


def _of_classes(truth: Indices, predicted: Indices, n_classes: int) -> Influences:
    is_hit = truth == predicted
    actual, hits = np.bincount(truth, None, n_classes), np.bincount(truth, is_hit, n_classes)
    named = actual + np.bincount(predicted, None, n_classes)
    recall, f1 = hits[truth] / actual[truth], 2 * hits / np.maximum(1, named)
    of_f1s = (2 * is_hit - f1[truth]) / named[truth] - f1[predicted] / named[predicted]
    return {
        "accuracy": lambda: _of_mean(is_hit),
        "balanced_accuracy": lambda: (is_hit - recall) / actual[truth] / np.count_nonzero(actual),
        "macro_f1": lambda: of_f1s / np.count_nonzero(named),
    }


def _of_f1(actual: Any, claimed: Any) -> Floats:
    return of_ratio(2 * (actual & claimed), actual.astype(int) + claimed)


def _of_positive(actual: Any, claimed: Any, values: Floats) -> Influences:
    _, rank = np.unique(-values, return_inverse=True)
    rows, positives = np.bincount(rank), np.bincount(rank, actual)
    negatives, found = rows - positives, positives.cumsum()

    def roc_auc() -> Floats:
        # These are the shares of the other class that a row is rightly ordered against.
        of_positive = 1 - (negatives.cumsum() - negatives / 2)[rank] / negatives.sum()
        of_negative = (found - positives / 2)[rank] / found[-1]
        return of_ratio(of_positive * actual, actual) + of_ratio(of_negative * ~actual, ~actual)

    def average_precision() -> Floats:
        precision, steps = found / rows.cumsum(), positives / rows.cumsum()
        # A row also changes the precision at each positive that ranks no higher.
        gained, lost = (some[::-1].cumsum()[::-1][rank] for some in (steps, steps * precision))
        own = of_ratio(precision[rank] * actual, actual)
        return np.asarray(own + (actual * gained - lost) / found[-1])

    return {
        "precision": lambda: of_ratio(actual & claimed, claimed),
        "recall": lambda: of_ratio(actual & claimed, actual),
        "f1": lambda: _of_f1(actual, claimed),
        "roc_auc": roc_auc,
        "average_precision": average_precision,
    }
