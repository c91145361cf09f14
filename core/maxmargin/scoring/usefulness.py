"""Warnings that a model, though it solves its problem, is of little use."""

import math
from typing import Any

import numpy as np

from maxmargin.data.classes import ClassTargets
from maxmargin.data.matrices import Floats, Indices
from maxmargin.errors import Notice, advised, listed
from maxmargin.estimators.base import Estimator
from maxmargin.fitted.multiclass import ClassPair

Scores = dict[str, Any]

STANDARD_ERRORS = 2  # by which a score must differ to count
MIN_GAIN = 0.01  # in R² or F1, over the constant model
CLEAR_LOSS = 0.03  # against the linear model, in a score from 0 to 1
NEAR_MARGIN = 0.1
BALANCE = 'set estimator.class_weight to "balanced"'
BEST = '"search": "best"'


def usefulness_notices(
    estimator: Estimator[Any], scores: Scores, baselines: Scores | None
) -> list[Notice]:
    """Warns from `scores`, which are those of validation, or else of training."""
    if estimator.task == "novelty":
        return []
    notices = _never_predicted(estimator, scores)
    if baselines is None:
        return notices
    if not _beats_constant(scores, baselines["constant"]):
        name = next(name for name in ("r2", "micro_f1", "balanced_accuracy") if name in scores)
        balances = bool(notices) and _could_balance(estimator)
        cause = (
            "On held-out rows the model is no better than giving every row the same answer"
            f"{_compared(name, scores, baselines['constant'])}."
        )
        remedy = (
            f"Try {BEST}{f', or {BALANCE}' * balances}. If that does no better, these columns or "
            "so few rows do not tell the target."
        )
        suggested = ["best"] + ["balanced"] * balances
        notices.append(advised("no_better_than_constant", cause, remedy, suggested=suggested))
    if linear := baselines["linear"]:
        main, n_rows = _main_score(estimator, scores)
        margin = max(CLEAR_LOSS, STANDARD_ERRORS * 0.5 / math.sqrt(max(1, n_rows)))
        rivals = scores[main], baselines["constant"][main]
        if None not in (*rivals, linear[main]) and linear[main] > max(rivals) + margin:
            cause = (
                "On held-out rows a plain linear model does clearly "
                f"better{_compared(main, scores, linear)}."
            )
            notices.append(advised("worse_than_linear", cause, f"Try {BEST}.", suggested=["best"]))
    return notices


def _compared(name: str, scores: Scores, baseline: Scores) -> str:
    if None in (scores[name], baseline[name]):
        return ""
    return f" ({name.replace('_', ' ')} {scores[name]:.3f}, against its {baseline[name]:.3f})"


def _main_score(estimator: Estimator[Any], scores: Scores) -> tuple[str, int]:
    """Names a score to compare by, and the rows on which an accuracy would be about as sure."""
    for name in ("r2", "micro_f1"):
        if name in scores:
            return name, scores["n_rows"]
    n_rarest = min(row["support"] for row in scores["per_class"] if row["support"])
    if scores["roc_auc"] is not None:
        return "roc_auc", 4 * n_rarest
    if estimator.get_params().get("class_weight") is not None:
        return "balanced_accuracy", n_rarest * len(scores["per_class"]) ** 2
    return "accuracy", scores["n_rows"]


def _could_balance(estimator: Estimator[Any]) -> bool:
    return bool(estimator.get_params().get("class_weight", "balanced") != "balanced")


def _never_predicted(estimator: Estimator[Any], scores: Scores) -> list[Notice]:
    per_class = scores.get("per_class", ())
    if not (rows := [row for row in per_class if row["support"] and row["precision"] is None]):
        return []
    balances = _could_balance(estimator)
    action = BALANCE if balances else "add rows of it, or merge it with another"
    remedy = f"If such a class matters, {action}."
    cause = (
        f"The model never predicts {listed(row['label'] for row in rows)}, so it finds none of "
        f"those {sum(row['support'] for row in rows)} rows."
    )
    return [advised("class_never_predicted", cause, remedy, suggested=["balanced"] * balances)]


def _beats_constant(scores: Scores, constant: Scores) -> bool:
    for name in ("r2", "micro_f1"):
        if name in scores:
            return scores[name] is None or bool(scores[name] > max(0, constant[name]) + MIN_GAIN)
    confusion = np.array(scores["confusion_matrix"])
    counts, n_rows = confusion.sum(axis=1), confusion.sum()
    if (present := counts > 0).sum() < 2 or scores["accuracy"] == 1:
        return True  # or these rows cannot tell
    # Answers that ignore the rows find each class as often as they name it.
    shares = (confusion.sum(axis=0) / n_rows)[present]
    noise = math.sqrt((shares * (1 - shares) / counts[present]).sum()) / present.sum()
    return bool(scores["balanced_accuracy"] > shares.mean() + STANDARD_ERRORS * noise + 1e-9)


def collapsed_hinge(
    targets: ClassTargets, places: Indices, pairs: list[ClassPair], values: Floats
) -> list[Notice]:
    """Warns of a collapsed linear model, from the decision values of the rows at `places`.

    Where no hyperplane pays, the hinge loss is least at w = 0 and b = ±1. The lighter side's rows
    then lie on the other side's margin, in an order that means nothing.
    """
    part, collapsed = targets.take(places), []
    for pair, column in zip(pairs, values.T, strict=True):
        has_it = part.has_class(pair.positive)
        lacks_it = ~has_it if pair.negative is None else part.has_class(pair.negative)
        for side, margin, number in ((has_it, -1, pair.positive), (lacks_it, 1, pair.negative)):
            n_near = (abs(column[side] - margin) < NEAR_MARGIN).sum()
            if number is not None and n_near > side.sum() / 2:
                collapsed.append(targets.classes.item(number))
    if not collapsed:
        return []
    cause = (
        f"The linear model has collapsed: most rows of {listed(dict.fromkeys(collapsed))} get the "
        "same decision value as the other side, so it neither finds nor ranks them."
    )
    remedy = f'Set estimator.loss to "logistic", or {BALANCE}.'
    return [advised("margin_collapsed", cause, remedy, suggested=["logistic", "balanced"])]
