"""The metrics that a model can be chosen and judged by, and the default ones."""

from collections.abc import Mapping
from typing import Any

from maxmargin.data.classes import ClassTargets
from maxmargin.data.targets import Labels, Targets
from maxmargin.errors import InvalidInputError, listed, quoted
from maxmargin.estimators.base import Estimator
from maxmargin.estimators.classifier import Classifier
from maxmargin.scoring.evaluation import has_novelty_labels

LABEL_METRICS = ("accuracy", "balanced_accuracy", "macro_f1")
RANKING_METRICS = ("roc_auc", "average_precision")
TWO_CLASS_METRICS = (*RANKING_METRICS, "f1")
LOSSES = ("rmse", "mae", "log_loss", "hamming_loss", "expected_cost", "outlier_share")
REGRESSION_METRICS = ("rmse", "mae", "r2")
LABEL_SET_METRICS = ("micro_f1", "macro_f1", "hamming_loss", "accuracy")
NEEDS = dict.fromkeys(TWO_CLASS_METRICS, "needs two classes") | {
    "log_loss": "needs a classifier with probability",
    "weighted_accuracy": "needs one class_weight by label for all the candidates",
}
METRICS = tuple(dict.fromkeys((*LABEL_METRICS, *NEEDS, *REGRESSION_METRICS, *LABEL_SET_METRICS)))


def gain(metric: str, change: float) -> float:
    """Returns a change of the metric, signed so that more is better."""
    return -change if metric in LOSSES else change


def usual_metric(estimator: Estimator[Any]) -> str:
    """Returns the metric that judges a fitted estimator when none was named."""
    if not isinstance(estimator, Classifier):
        return "r2" if estimator.task == "regression" else "outlier_share"
    if estimator.is_multilabel_:
        return "micro_f1"
    if estimator.positive_number_ is not None:
        return "roc_auc"
    return "accuracy" if estimator.class_weight is None else "balanced_accuracy"


def choose_metric(
    asked: str | None,
    candidates: list[Estimator[Any]],
    targets: Targets,
    held_out_labels: Labels | None,
    preferred: tuple[str, ...] = (),
) -> str:
    """Checks the asked metric, or picks one that follows the class weights, or is preferred."""
    metrics = _applicable(candidates, targets, held_out_labels)
    if asked is None:
        if _shared_class_weight(candidates) is not None:
            preferred = ("weighted_accuracy", "balanced_accuracy", "macro_f1", *preferred)
        if "roc_auc" in metrics and held_out_labels is not None and len(set(held_out_labels)) < 2:
            metrics = LABEL_METRICS  # one class cannot be ranked
        return next(name for name in (*preferred, *metrics) if name in metrics)
    if asked not in metrics:
        fault = NEEDS.get(asked, "is for another task" if asked in METRICS else "is unknown")
        raise InvalidInputError(
            f"The metric {quoted(asked)} {fault}. These rows allow {listed(metrics)}.",
            code="invalid_metric",
        )
    return asked


def _shared_class_weight(candidates: list[Estimator[Any]]) -> Any:
    first, *others = (candidate.get_params().get("class_weight") for candidate in candidates)
    return first if all(other == first for other in others) else None


def _applicable(
    candidates: list[Estimator[Any]], targets: Targets, labels: Labels | None
) -> tuple[str, ...]:
    if candidates[0].task == "novelty":
        if not has_novelty_labels(labels):
            raise InvalidInputError(
                "A search needs scores, and a one_class model has them only on rows labelled 1 "
                "for normal and -1 for outliers. Validate on such a data set.",
                code="invalid_metric",
            )
        return LABEL_METRICS + RANKING_METRICS
    if not isinstance(targets, ClassTargets):
        return REGRESSION_METRICS
    if targets.is_multilabel:
        return LABEL_SET_METRICS
    metrics = LABEL_METRICS + TWO_CLASS_METRICS * (len(targets.classes) == 2)
    if all(getattr(candidate, "has_probabilities", False) for candidate in candidates):
        metrics += ("log_loss",)
    return metrics + ("weighted_accuracy",) * isinstance(_shared_class_weight(candidates), Mapping)
