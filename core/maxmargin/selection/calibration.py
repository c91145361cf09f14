"""Completes a model from its out-of-fold decision values, which costs no further fit.

A classifier gets its sigmoids. A regressor of a transformed target gets the variance that restores
the mean.
"""

import copy
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

from maxmargin.data.classes import ClassTargets, class_numbers
from maxmargin.data.matrices import Floats, Indices
from maxmargin.data.targets import RegressionTargets
from maxmargin.estimators.base import Estimator, Prediction
from maxmargin.estimators.classifier import Classifier
from maxmargin.fitted.multiclass import sides_of
from maxmargin.fitted.probabilities import (
    HeldOutValues,
    Sigmoids,
    fit_sigmoids,
    softmax_sigmoids,
    tempered,
)
from maxmargin.formulations.fit import FitPath
from maxmargin.monitor import Monitor
from maxmargin.pipeline import Pipeline, TargetScale
from maxmargin.scoring.evaluation import true_indicator
from maxmargin.selection.path import Path
from maxmargin.selection.sweep import Sweeper
from maxmargin.selection.trials import Params, Trial, key_of
from maxmargin.validation.examples import for_fold
from maxmargin.validation.folds import CrossValidation, Fold, OutOfFold

# A trial's merit is its metric less this multiple of the log loss, which is far less noisy.
LOG_LOSS_WEIGHTS = {"roc_auc": 0.2, "accuracy": 1.0, "balanced_accuracy": 0.2}
TIE_BREAK = 1e-3
KEPT_FITS = 5  # folds, for the importance


class Answerer(NamedTuple):
    """It turns decision values into answers. Its estimator has all the classes' machines."""

    estimator: Estimator[Any]
    target_scale: TargetScale

    def calibrated(self, held_out: OutOfFold, validation: CrossValidation) -> Self:
        estimator, scale, weights = (
            copy.copy(self.estimator),
            self.target_scale,
            _weights(held_out, validation),
        )
        if isinstance(estimator, Classifier):
            estimator.sigmoids_, estimator.probability = (
                _sigmoids(estimator, held_out, weights),
                True,
            )
        elif scale.transform and not (scale.transform == validation.target_transform == "log"):
            assert held_out.labels is not None
            misses = (
                scale.apply(held_out.labels) * scale.divisor + scale.shift - _values(held_out)[:, 0]
            )
            scale = scale._replace(variance=float(np.average(misses**2, weights=weights)))
        return type(self)(estimator, scale)

    def answered(self, held_out: OutOfFold) -> OutOfFold:
        values = _values(held_out)
        if isinstance(self.estimator, Classifier):
            return held_out._replace(prediction=self.estimator.answer_from(values))
        scale = self.target_scale._replace(shift=0.0, divisor=1.0)  # each fold has undone its own
        return held_out._replace(prediction=scale.restore(Prediction(values[:, 0], values)))


def _values(held_out: OutOfFold) -> Floats:
    assert held_out.prediction.decision_values is not None
    return held_out.prediction.decision_values


def _weights(held_out: OutOfFold, validation: CrossValidation) -> Floats:
    examples = validation.second or validation.examples
    return examples.weights[examples.rows.searchsorted(held_out.rows)]


def _sigmoids(estimator: Classifier, held_out: OutOfFold, weights: Floats) -> Sigmoids:
    """A machine that was not tried on both its sides gets the typical slope of the others."""
    values, pairs, classes = _values(held_out), estimator.solution_.pairs, estimator.classes_
    assert held_out.labels is not None
    if estimator.is_multilabel_:
        is_positive = true_indicator(classes, held_out.labels, len(values))
        counts = np.ones(values.shape, bool)
    else:
        codes = class_numbers(classes, held_out.labels)[:, None]
        is_positive = codes == [pair.positive for pair in pairs]
        negatives = np.array([-1 if pair.negative is None else pair.negative for pair in pairs])
        counts = is_positive | (codes == negatives) | (negatives < 0)
    counts &= (weights > 0)[:, None]
    is_tried = (counts & is_positive).any(axis=0) & (counts & ~is_positive).any(axis=0)
    slopes, offsets = np.full(len(pairs), 2.0), np.zeros(len(pairs))
    if is_tried.any():
        rows, machines = np.nonzero(counts[:, is_tried])
        cells = rows, np.flatnonzero(is_tried)[machines]
        sides = is_positive[cells].astype(np.float64)
        tried = HeldOutValues(machines, values[cells], sides, weights[rows])
        found, _ = fit_sigmoids(tried, int(is_tried.sum()), Monitor())
        slopes[:] = np.median(found.slopes)
        slopes[is_tried], offsets[is_tried] = found
    own = Sigmoids(slopes, offsets)
    if estimator.is_multilabel_ or len(pairs) == 1 or not weights.any():
        return own
    if pairs[0].negative is None:
        return _likelier(own, values, codes[:, 0], weights)
    return tempered(own, sides_of(pairs), values, codes[:, 0], weights)


def _likelier(own: Sigmoids, values: Floats, codes: Indices, weights: Floats) -> Sigmoids:
    """Chooses by Akaike's criterion between a sigmoid for each class and a softmax."""
    shared = softmax_sigmoids(values, codes, weights)

    def loss(sigmoids: Sigmoids) -> float:
        logs = special.log_expit(values * sigmoids.slopes + sigmoids.offsets)
        losses = special.logsumexp(logs, axis=1) - logs[np.arange(len(codes)), codes]
        return float(np.average(losses, weights=weights)) * len(codes)

    return shared if loss(shared) + 1 <= loss(own) + 2 * values.shape[1] else own


@dataclass(frozen=True)
class CalibratingSweeper(Sweeper):
    """Scores each candidate as it would be served, and keeps its out-of-fold decision values."""

    is_asked: bool = False  # whether the request names the metric, which then decides alone
    # By candidate, its fits on the first folds.
    fits: dict[str, list[tuple[Fold, Pipeline]]] = field(default_factory=dict)
    _sketches: dict[str, Estimator[Any]] = field(default_factory=dict)

    def _accept(self, path: Path, params: Params) -> None:
        path.accept()
        if len(kept := self.fits.setdefault(key_of(params), [])) < KEPT_FITS:
            encoded, estimator = path.fold.encoded, copy.copy(path.estimator)
            kept.append(
                (path.fold.rows, Pipeline(encoded.preprocessor, estimator, encoded.target_scale))
            )

    def _served(
        self, params: Params, estimator: Estimator[Any], held_out: OutOfFold, *others: OutOfFold
    ) -> tuple[Estimator[Any], list[OutOfFold]]:
        answerer = self._stand_in(params, estimator).calibrated(held_out, self.folds.validation)
        return answerer.estimator, list(map(answerer.answered, (held_out, *others)))

    def _stand_in(self, params: Params, estimator: Estimator[Any]) -> Answerer:
        """Answers for decision values as the final fit will, though a fold may lack a class."""
        validation = self.folds.validation
        if not isinstance(targets := validation.targets, ClassTargets):
            assert isinstance(targets, RegressionTargets)
            transform = params.get("target_transform", validation.target_transform)
            return Answerer(estimator, TargetScale.fit(targets, "none", transform))
        assert isinstance(estimator, Classifier)
        if len(estimator.classes_) == len(targets.classes):
            return Answerer(estimator, TargetScale())
        whole, first = self.build(params), estimator.solution_.machines[0]
        assert isinstance(whole, Classifier)
        machines = [replace(first, pair=pair) for pair in whole._class_pairs(targets.classes)]
        whole.solution_ = replace(estimator.solution_, machines=machines)
        whole.classes_, whole.class_weight_ = targets.classes, targets.class_weights
        return Answerer(whole, TargetScale())

    def can_blend(self, trial: Trial) -> bool:
        return "out_of_fold" in trial

    def rescored(self, lead: Trial, changes: Params, values: Floats) -> Trial:
        """Returns the trial of a blend, which has these decision values on the lead's rows."""
        held_out = lead["out_of_fold"]._replace(prediction=Prediction(values[:, 0], values))
        trial = lead | {"params": lead["params"] | changes, "training": None, "bonus": 0.0}
        self._score(trial, self._fitted(lead), held_out)
        return trial | {"out_of_fold": held_out}

    def completed(self, trial: Trial) -> Trial:
        self._complete(trial, self._fitted(trial), trial["out_of_fold"])
        return trial

    def _fitted(self, trial: Trial) -> Estimator[Any]:
        """A resumed search lacks the trial's fits, but one step of a fit has the same machines."""
        key = key_of(params := trial["params"], ["blend"])
        if kept := self.fits.get(key):
            return kept[0][1].estimator
        if key not in self._sketches:
            fold = next(self.folds.each(None, monitor := Monitor(), params))
            sketch = for_fold(self.build(params), self.folds.validation.classes, fold.examples)
            self._sketches[key] = sketch.set_params(feature_learning=None, blend=None, max_iter=1)
            fold.fit(sketch, monitor, FitPath())
        return self._sketches[key]

    def _refine(self, trial: Trial, estimator: Estimator[Any], held_out: OutOfFold) -> None:
        super()._refine(trial, estimator, held_out)
        scores, goal = trial["scores"] or {}, self.goal
        if goal and goal.has_threshold and self.metric == goal.score:
            # A score at one threshold is noisy, and the ranking tells of all.
            bonus = goal.unit(scores) * (scores["roc_auc"] or 0)
        else:
            weight = TIE_BREAK if self.is_asked else LOG_LOSS_WEIGHTS.get(self.metric, TIE_BREAK)
            bonus = -weight * (scores.get("log_loss") or 0)
        trial["bonus"] = trial.get("bonus", 0) + bonus
