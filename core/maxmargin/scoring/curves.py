"""Computes the plots of a model's predictions, as plain values of bounded size."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from maxmargin.data.classes import class_numbers
from maxmargin.data.label_sets import Indicator
from maxmargin.data.matrices import Floats
from maxmargin.data.targets import Labels, as_labels, as_targets
from maxmargin.estimators.base import Estimator, Prediction
from maxmargin.estimators.classifier import Classifier
from maxmargin.fitted.multiclass import JOINT
from maxmargin.scoring.evaluation import true_indicator

MAX_CURVE_POINTS = 100
MAX_SCATTER_POINTS = 500
MAX_CLASSES = 20  # the most frequent ones
CALIBRATION_BINS = 10
MARGIN_BINS = 40
ON_MARGIN = 0.005  # a solver leaves its support vectors about this near to 1
DECIMALS = 4  # of shares and probabilities


def prediction_curves(
    estimator: Estimator[Any],
    labels: Labels | None,
    prediction: Prediction,
    classes: Labels | None = None,
    margins: Floats | None = None,
) -> dict[str, Any]:
    """Returns the curves that suit the task, from the arguments that `evaluate` takes.

    The `row_margins` can stand in for the prediction's decision values.
    """
    n_rows = len(prediction.labels)
    curves: dict[str, Any] = {"n_rows": n_rows}
    if isinstance(estimator, Classifier):
        classes = estimator.classes_ if classes is None else classes
        truth = _truth(estimator, classes, labels, n_rows)
        positive = estimator.positive_number_ if len(classes) == 2 else None
        curves["per_class"] = _class_curves(classes, positive, truth, prediction)
    elif estimator.task == "regression":
        curves["scatter"] = scatter(as_targets(labels, n_rows), prediction.labels)
    if margins is None:
        margins = row_margins(estimator, labels, prediction)
    return curves if margins is None else curves | {"margins": histogram(margins)}


def row_margins(
    estimator: Estimator[Any], labels: Labels | None, prediction: Prediction
) -> Floats | None:
    """Returns each row's functional margin, where the task and the prediction give one."""
    if (values := prediction.decision_values) is None or estimator.task == "regression":
        return None
    if not isinstance(estimator, Classifier):
        return values[:, 0]
    truth = _truth(estimator, estimator.classes_, labels, len(values))
    if estimator.is_multilabel_:
        return np.asarray(np.where(truth, values, -values).min(axis=1))
    return class_margins(estimator, values)[truth]


def _truth(
    classifier: Classifier, classes: Labels, labels: Labels | None, n_rows: int
) -> Indicator:
    if classifier.is_multilabel_:
        return true_indicator(classes, labels, n_rows)
    numbers = class_numbers(classes, as_labels(labels, n_rows))
    return np.equal.outer(numbers, np.arange(len(classes)))


def class_margins(classifier: Classifier, values: Floats) -> Floats:
    """Returns for each row and class the least y·f(x) of the machines, if it had that class."""
    if classifier.multiclass == JOINT:
        return leads(values) / 2  # its margin is a lead of 2
    pairs = classifier.solution_.pairs
    if pairs[0].negative is None:
        least: Floats = np.minimum(values, -_best_of_others(values))
        return least
    sides = zip(*classifier.solution_.machines_by_class, strict=True)
    return np.column_stack([(values[:, machines] * signs).min(axis=1) for machines, signs in sides])


def leads(scores: Floats) -> Floats:
    """Returns how far each column is ahead of the best of the others."""
    return scores - _best_of_others(scores)


def _best_of_others(scores: Floats) -> Floats:
    top = np.partition(scores, -2, axis=1)
    second, first = top[:, -2:-1], top[:, -1:]
    best: Floats = np.where(scores == first, second, first)
    return best


def _class_curves(
    classes: Labels, positive: int | None, truth: Indicator, prediction: Prediction
) -> list[dict[str, Any]]:
    """Returns the curves of the positive class, or else of each against the rest."""
    scores, probabilities = prediction.scores, prediction.probabilities
    counts = truth.sum(axis=0)
    numbers = np.sort(np.argsort(-counts, kind="stable")[:MAX_CLASSES]).tolist()
    ranking = scores if probabilities is None else probabilities
    if positive is not None and scores is not None:
        numbers, ranking = [positive], leads(scores) / 2  # as the metrics rank them
    if ranking is None:
        return []
    units = ranking if probabilities is None else probabilities
    return [
        {
            "label": classes.item(number),
            **ranking_curves(truth[:, number], ranking[:, number], units[:, number]),
            "calibration": None
            if probabilities is None
            else calibration(truth[:, number], probabilities[:, number]),
        }
        for number in numbers
        if 0 < counts[number] < len(truth)
    ]


def ranking_curves(
    is_positive: NDArray[np.bool_], scores: Floats, values: Floats | None = None
) -> dict[str, Any]:
    """Returns the ROC and precision-recall curves. Tied scores share one threshold.

    The thresholds are on the `values`, by default the scores. The first is just above them all.
    """
    _, rank = np.unique(-scores, return_inverse=True)
    found, claimed = np.cumsum(np.bincount(rank, is_positive)), np.cumsum(np.bincount(rank))
    recall, precision = np.r_[0, found / found[-1]], found / claimed
    false_alarms = np.r_[0, (claimed - found) / (claimed[-1] - found[-1])]
    falling = np.sort(scores if values is None else values)[::-1]
    halfway = np.append(falling[:-1] / 2 + falling[1:] / 2, falling[-1])
    thresholds = np.r_[np.nextafter(falling[0], np.inf), halfway[claimed - 1]]
    return {
        "roc": _thinned(false_alarms, recall, thresholds),
        "precision_recall": _thinned(recall, np.r_[precision[0], precision], thresholds),
    }


def _thinned(x: Floats, y: Floats, thresholds: Floats | None = None) -> dict[str, list[float]]:
    """Keeps points evenly spaced along the line, so that a steep part keeps its shape."""
    kept = np.arange(len(x))
    if len(x) > MAX_CURVE_POINTS:
        along = np.r_[0, np.cumsum(np.hypot(np.diff(x), np.diff(y)))]
        kept = np.unique(np.searchsorted(along, np.linspace(0, along[-1], MAX_CURVE_POINTS)))
    line = {"x": x[kept].round(DECIMALS).tolist(), "y": y[kept].round(DECIMALS).tolist()}
    return line if thresholds is None else line | {"thresholds": thresholds[kept].tolist()}


def calibration(is_positive: NDArray[np.bool_], probabilities: Floats) -> dict[str, Any]:
    """Returns the mean probability and the share of positives, in bins of equal counts.

    Equal probabilities share a bin.
    """
    n_below = np.sort(probabilities).searchsorted(probabilities)
    bins = n_below * CALIBRATION_BINS // len(probabilities)
    _, bins, counts = np.unique(bins, return_inverse=True, return_counts=True)
    x, y = (np.bincount(bins, values) / counts for values in (probabilities, is_positive))
    return {**_thinned(x, y), "counts": counts.tolist()}


def scatter(actual: Floats, predicted: Floats) -> dict[str, list[float]]:
    """Samples rows evenly in the order of their actual values, both extremes among them."""
    places = np.linspace(0, len(actual) - 1, min(len(actual), MAX_SCATTER_POINTS))
    kept = np.argsort(actual, kind="stable")[places.round().astype(np.intp)]
    return {"actual": actual[kept].tolist(), "predicted": predicted[kept].tolist()}


def histogram(margins: Floats) -> dict[str, Any]:
    """Counts in equal bins that include their upper edges, which are round numbers like 0 and 1.

    The outermost bins also take the farthest 0.5% of rows, which would squeeze the rest.
    """
    margins = np.where(np.abs(margins - 1) < ON_MARGIN, 1, margins)
    low, high = np.quantile(margins, [0.005, 0.995])
    low, high = min(low, 0), max(high, 1)
    least = (high - low) / (MARGIN_BINS - 3)
    widths = 10 ** np.floor(np.log10(least)) * np.array([1, 2, 2.5, 5, 10])
    width = widths[min(np.searchsorted(widths, least), len(widths) - 1)]
    edges = (np.arange(np.ceil(low / width) - 1, high // width + 2) * width).round(10)
    bins = np.searchsorted(edges[1:-1], margins)
    return {"edges": edges.tolist(), "counts": np.bincount(bins, None, len(edges) - 1).tolist()}
