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
MIN_GAIN, SURE_GAIN = 0.01, 0.2  # over the constant model; between them, the uncertainty decides
CLEAR_LOSS = 0.03  # against the linear model, in a score from 0 to 1
MIN_MISSED = 5  # rows of a class; fewer can all be missed by chance
NEAR_MARGIN = 0.1
BALANCE = 'set estimator.class_weight to "balanced"'
DEFAULT_MODEL = "Leave out the estimator's fields and search, to get the default model"


def usefulness_notices(
    estimator: Estimator[Any], scores: Scores, baselines: Scores | None, *, is_set: bool = True
) -> list[Notice]:
    """Warns from `scores`, which are those of validation, or else of training.

    `is_set` tells that the user chose the estimator. Otherwise only the data can be at fault.
    """
    if estimator.task == "novelty":
        return []
    notices = _never_predicted(estimator, scores) if is_set else []
    if baselines is None:
        return notices
    name, constant, linear = (
        _main_score(estimator, scores),
        baselines["constant"],
        baselines["linear"],
    )
    noise = STANDARD_ERRORS * scores.get("standard_errors", {}).get(name, 0)
    if not _beats_constant(scores, constant, name, min(max(MIN_GAIN, noise), SURE_GAIN)):
        cause = (
            "On held-out rows the model is not clearly better than giving every row the same "
            f"answer{_compared(name, scores, constant)}."
        )
        remedy = f"{DEFAULT_MODEL}. If that does no better, add" if is_set else "Add"
        remedy += " columns that tell the target, or more rows."
        notices.append(
            advised("no_better_than_constant", cause, remedy, suggested=["default"] * is_set)
        )
    rivals = scores[name], constant[name]
    can_compare = is_set and linear and None not in (*rivals, linear[name])
    if can_compare and linear[name] > max(rivals) + max(CLEAR_LOSS, noise):
        cause = (
            "On held-out rows a plain linear model does clearly "
            f"better{_compared(name, scores, linear)}."
        )
        notices.append(
            advised("worse_than_linear", cause, f"{DEFAULT_MODEL}.", suggested=["default"])
        )
    return notices


def is_near_chance(scores: Scores) -> bool:
    if "r2" in scores:
        return bool((scores["r2"] or 0) < MIN_GAIN)
    if scores.get("balanced_accuracy") is None:
        return False
    if (auc := scores["roc_auc"]) is not None:
        return bool(auc < 0.5 + CLEAR_LOSS)
    return bool(scores["balanced_accuracy"] < 1 / len(scores["per_class"]) + CLEAR_LOSS)


def _compared(name: str, scores: Scores, baseline: Scores) -> str:
    if None in (scores[name], baseline[name]):
        return ""
    return f" ({name.replace('_', ' ')} {scores[name]:.3f}, against its {baseline[name]:.3f})"


def _main_score(estimator: Estimator[Any], scores: Scores) -> str:
    for name in ("r2", "micro_f1"):
        if name in scores:
            return name
    if scores["roc_auc"] is not None:
        return "roc_auc"
    return "accuracy" if estimator.get_params().get("class_weight") is None else "balanced_accuracy"


def _never_predicted(estimator: Estimator[Any], scores: Scores) -> list[Notice]:
    unnamed = (row for row in scores.get("per_class", ()) if row["precision"] is None)
    if not (rows := [row for row in unnamed if row["support"] >= MIN_MISSED]):
        return []
    balances = estimator.get_params().get("class_weight", "balanced") != "balanced"
    remedy = f"{DEFAULT_MODEL}, or {BALANCE if balances else 'add rows of such a class'}."
    cause = (
        f"The model never predicts {listed(row['label'] for row in rows)}, so it finds none of "
        f"those {sum(row['support'] for row in rows)} rows."
    )
    suggested = ["default"] + ["balanced"] * balances
    return [advised("class_never_predicted", cause, remedy, suggested=suggested)]


def _beats_constant(scores: Scores, constant: Scores, name: str, margin: float) -> bool:
    if name in ("r2", "micro_f1", "roc_auc"):
        # Other folds' means are worse than the mean of all, but later rows allow no better one.
        least = constant[name] if "time" in scores else max(0, constant[name] or 0)
        return scores[name] is None or bool(scores[name] > least + margin)
    confusion = np.array(scores["confusion_matrix"])
    counts, n_rows = confusion.sum(axis=1), confusion.sum()
    if (present := counts > 0).sum() < 2 or scores["accuracy"] == 1:
        return True  # or these rows cannot tell
    # Answers that ignore the rows find each class as often as they name it.
    shares = (confusion.sum(axis=0) / n_rows)[present]
    noise = math.sqrt((shares * (1 - shares) / counts[present]).sum()) / present.sum()
    finds = scores["balanced_accuracy"] > shares.mean() + STANDARD_ERRORS * noise + 1e-9
    return bool(finds) or _ranks_classes(scores)


def _ranks_classes(scores: Scores) -> bool:
    """Tells whether the classes' AUCs are above chance, by the Mann-Whitney test of each."""
    n_rows = scores["n_rows"]
    leads = [
        (row["roc_auc"] - 0.5) * math.sqrt(12 * row["support"] * (1 - row["support"] / n_rows))
        for row in scores["per_class"]
        if row.get("roc_auc") is not None
    ]
    # The classes share their rows, which at most doubles the variance of the sum.
    return bool(sum(leads) > STANDARD_ERRORS * math.sqrt(2 * len(leads)))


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
    remedy = f'{DEFAULT_MODEL}, or set estimator.loss to "logistic".'
    return [advised("margin_collapsed", cause, remedy, suggested=["default", "logistic"])]
