"""Scores of a classifier. Each row counts once, and what is undefined is None."""

from typing import Any

import numpy as np

from maxmargin.matrices import Floats, Indices


def classification_metrics(
    classes: list[Any], truth: Indices, predicted: Indices, positive: tuple[int, Floats] | None
) -> dict[str, Any]:
    """`truth` and `predicted` are class numbers; `positive` is that class and its scores."""
    n_classes = len(classes)
    confusion = np.bincount(truth * n_classes + predicted, minlength=n_classes**2)
    confusion = confusion.reshape(n_classes, n_classes)
    hits, actual, claimed = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    per_class = [
        {
            "label": label,
            "precision": _ratio(hits[at], claimed[at]),
            "recall": _ratio(hits[at], actual[at]),
            "f1": _ratio(2 * hits[at], actual[at] + claimed[at]),
            "support": int(actual[at]),
        }
        for at, label in enumerate(classes)
    ]
    roc_auc, average_precision = (
        _ranking_scores(truth == positive[0], positive[1]) if positive else (None, None)
    )
    return {
        "n_rows": len(truth),
        "accuracy": _ratio(hits.sum(), len(truth)),
        "balanced_accuracy": _mean([own["recall"] for own in per_class]),
        "macro_f1": _mean([own["f1"] for own in per_class]),
        "roc_auc": roc_auc,
        "average_precision": average_precision,
        "log_loss": None,
        "per_class": per_class,
        "confusion_matrix": confusion.tolist(),
    }


def _ranking_scores(is_positive: Any, scores: Floats) -> tuple[float | None, float | None]:
    """The areas under the ROC curve and under the precision-recall steps. Ties move together."""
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
