"""Scores of predictions. Each row counts once, and what is undefined is None."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from maxmargin.data.matrices import Floats, Indices

MIN_PROBABILITY = float(np.finfo(np.float64).eps)  # keeps the log loss finite
MAX_RANKED_CLASSES = 20
POSITIVE_SCORES = ("precision", "recall", "f1")


def classification_metrics(
    classes: list[Any],
    truth: Indices,
    predicted: Indices,
    positive: tuple[int, Floats] | None,
    probabilities: Floats | None = None,
) -> dict[str, Any]:
    """`truth` and `predicted` are class numbers; `positive` is that class and its scores."""
    n_classes = len(classes)
    confusion = np.bincount(truth * n_classes + predicted, minlength=n_classes**2)
    confusion = confusion.reshape(n_classes, n_classes)
    hits, actual, claimed = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    per_class = _per_class(classes, hits, actual, claimed)
    roc_auc, average_precision = (
        _ranking_scores(truth == positive[0], positive[1]) if positive else (None, None)
    )
    return {
        "n_rows": len(truth),
        "accuracy": _ratio(hits.sum(), len(truth)),
        "balanced_accuracy": _mean([scores["recall"] for scores in per_class]),
        "macro_f1": _mean([scores["f1"] for scores in per_class]),
        **{name: per_class[positive[0]][name] for name in POSITIVE_SCORES if positive},
        "roc_auc": roc_auc,
        "average_precision": average_precision,
        "log_loss": None if probabilities is None else _log_loss(truth, probabilities),
        "per_class": per_class,
        "confusion_matrix": confusion.tolist(),
    }


def weighted_accuracy(confusion: list[list[int]], class_weights: Floats) -> float | None:
    """Returns the accuracy when each row counts by its class's weight."""
    counts = np.array(confusion)
    return _ratio(class_weights @ counts.diagonal(), class_weights @ counts.sum(axis=1))


def class_rankings(truth: Indices, scores: Floats) -> dict[int, dict[str, float | None]]:
    """Scores how well each of the rarest classes is ranked above the rest by its own column."""
    counts = np.bincount(truth, minlength=scores.shape[1])
    rankings = {}
    for number in np.argsort(counts, kind="stable")[:MAX_RANKED_CLASSES].tolist():
        roc_auc, average_precision = _ranking_scores(truth == number, scores[:, number])
        rankings[number] = {"roc_auc": roc_auc, "average_precision": average_precision}
    return rankings


def label_set_metrics(
    classes: list[Any], truth: NDArray[np.bool_], predicted: NDArray[np.bool_]
) -> dict[str, Any]:
    """The arrays are rows by labels. A row counts as accurate only if all its labels are right."""
    hits, actual, claimed = (flags.sum(axis=0) for flags in (truth & predicted, truth, predicted))
    per_class = _per_class(classes, hits, actual, claimed)
    return {
        "n_rows": len(truth),
        "accuracy": float((truth == predicted).all(axis=1).mean()),
        "micro_f1": _ratio(2 * hits.sum(), actual.sum() + claimed.sum()),
        "macro_f1": _mean([scores["f1"] for scores in per_class]),
        "hamming_loss": float((truth != predicted).mean()),
        "per_class": per_class,
    }


def _per_class(
    classes: list[Any], hits: Indices, actual: Indices, claimed: Indices
) -> list[dict[str, Any]]:
    return [
        {
            "label": label,
            "precision": _ratio(hits[at], claimed[at]),
            "recall": _ratio(hits[at], actual[at]),
            "f1": _ratio(2 * hits[at], actual[at] + claimed[at]),
            "support": int(actual[at]),
        }
        for at, label in enumerate(classes)
    ]


def regression_metrics(truth: Floats, predicted: Floats) -> dict[str, Any]:
    errors = predicted - truth
    squared = float(np.mean(errors**2))
    return {
        "n_rows": len(truth),
        "rmse": squared**0.5,
        "mae": float(np.abs(errors).mean()),
        "r2": 1 - squared / spread if np.ptp(truth) and (spread := float(truth.var())) else None,
    }


def novelty_metrics(is_outlier: NDArray[np.bool_]) -> dict[str, Any]:
    return {
        "n_rows": len(is_outlier),
        "n_outliers": int(is_outlier.sum()),
        "outlier_share": float(is_outlier.mean()),
    }


def _log_loss(truth: Indices, probabilities: Floats) -> float:
    of_truth = probabilities[np.arange(len(truth)), truth]
    return float(-np.log(np.maximum(of_truth, MIN_PROBABILITY)).mean())


def _ranking_scores(is_positive: Any, scores: Floats) -> tuple[float | None, float | None]:
    """Returns the ROC AUC and the average precision. Tied scores share one threshold."""
    _, rank = np.unique(-scores, return_inverse=True)
    rows, positives = np.bincount(rank), np.bincount(rank, is_positive)
    negatives, found = rows - positives, np.cumsum(positives)
    return (
        _ratio((negatives * (found - positives / 2)).sum(), found[-1] * negatives.sum()),
        _ratio((positives * found / np.cumsum(rows)).sum(), found[-1]),
    )


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _mean(values: list[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return _ratio(sum(defined), len(defined))
