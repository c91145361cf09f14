"""What a constant and a linear model score on the rows that validated a model."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from maxmargin.data.classes import ClassTargets
from maxmargin.data.label_sets import LabelSetTargets, as_lists
from maxmargin.data.matrices import is_sparse
from maxmargin.data.tables import Data, Table
from maxmargin.data.targets import RegressionTargets
from maxmargin.errors import InvalidInputError
from maxmargin.estimators.base import Estimator, Prediction
from maxmargin.monitor import Monitor, MonitorPart, OutOfTimeError
from maxmargin.pipeline import Pipeline
from maxmargin.preprocessing.columns.text import Texts
from maxmargin.scoring.goals import Goal, evaluate_at_best
from maxmargin.validation.baseline_models import Logistic, Ridge
from maxmargin.validation.folds import CrossValidation, Fold, OutOfFold, cross_validate, join_folds

MAX_ROWS = 5000  # that a linear baseline trains on
MIN_ROWS = 500
MAX_COST = 5e6  # rows × entries in a row × machines, beyond which fewer rows stand in
WORDS_IN_TEXT = 200  # about a text's entries
MAX_ITERATIONS = 30
TOLERANCE = 0.01


@dataclass(frozen=True)
class Baselines:
    validation: CrossValidation
    estimator: Estimator[Any]  # the fitted model's, whose class weights they take
    goal: Goal | None  # for which each gets a threshold of its own

    def scores(
        self,
        folds: Callable[[], Iterable[Fold]],
        own: dict[str, Any],
        linear: dict[str, Any] | None,
        monitor: Monitor,
    ) -> dict[str, Any] | None:
        """`own` are the model's scores, and `linear` those of a linear rival that it has beaten.

        The linear baseline is None if it cannot be fitted, or not in time.
        """
        if self.estimator.task == "novelty":
            return None
        kernel, data = self.estimator.kernel_family, self.validation.examples.data
        constant = self._score([fold.labelled(self._constant(fold)) for fold in folds()])
        if linear or (kernel.is_linear and self.estimator.machines_ and _is_wide(data)):
            linear = {name: (linear or own).get(name) for name in constant}
        elif not kernel.is_precomputed:
            with suppress(InvalidInputError, OutOfTimeError):
                linear = self._score(self._linear(folds(), monitor))
        # A confusion matrix grows with the square of the classes.
        return {
            name: some and {key: some[key] for key in some if key != "confusion_matrix"}
            for name, some in (("linear", linear), ("constant", constant))
        }

    def _score(self, parts: list[OutOfFold]) -> dict[str, Any]:
        labels, prediction, _ = join_folds(parts)
        return evaluate_at_best(self.goal, self.estimator, labels, prediction)

    def _constant(self, fold: Fold) -> Prediction:
        """Predicts the mean, the class of most weight, or the labels that most rows have."""
        targets, n_rows = self.validation.targets, len(fold.held_out.rows)
        weights = targets.row_weights * np.isin(targets.rows, fold.training)
        if isinstance(targets, RegressionTargets):
            return Prediction(np.full(n_rows, np.average(targets.values, weights=weights)))
        if isinstance(targets, LabelSetTargets):
            are_common = weights @ targets.indicator > weights.sum() / 2
            return Prediction(as_lists(np.tile(are_common, (n_rows, 1)), targets.classes))
        assert isinstance(targets, ClassTargets)
        totals = np.bincount(targets.codes, weights, len(targets.classes)) * targets.class_weights
        scores = np.broadcast_to(0.0, (n_rows, len(totals)))
        return Prediction(targets.classes[[totals.argmax()]].repeat(n_rows), scores=scores)

    def _linear(self, folds: Iterable[Fold], whole: Monitor) -> list[OutOfFold]:
        whole.begin_fit(1)
        monitor, fits = MonitorPart(whole, 0), dict[bytes, Pipeline]()
        scale = "maxabs" if is_sparse(self.validation.examples.data) else "standard"

        def fit(fold: Fold) -> Pipeline:
            if (sample := fold.training.tobytes()) not in fits:
                fits.clear()
                fits[sample] = fold.fit(self._estimator(), monitor, scale)
            return fits[sample]

        results = cross_validate(self._sampled(folds), fit, [Fold.predict], monitor)
        return [fold.labelled(prediction) for fold, (prediction,) in results]

    def _estimator(self) -> Estimator[Any]:
        if not isinstance(self.validation.targets, ClassTargets):
            return Ridge()
        given = self.estimator.get_params()
        shared = {name: given[name] for name in ("class_weight", "threads") if name in given}
        estimator = Logistic(kernel="linear", loss="logistic", multiclass="ovr", tol=TOLERANCE)
        return estimator.set_params(max_iter=MAX_ITERATIONS, **shared)

    def _sampled(self, folds: Iterable[Fold]) -> Iterator[Fold]:
        """One sample, and so one fit, serves each later fold that trains on all of it."""
        examples, targets = self.validation.examples, self.validation.targets
        are_alike = examples.groups is None and examples.times is None  # the rows of any two folds
        n_machines = len(targets.classes) if isinstance(targets, ClassTargets) else 1
        was_left_out, sample = np.zeros(len(examples.rows), bool), None
        for fold in folds:
            training = fold.counted
            if not (are_alike and sample is not None and np.isin(sample, training).all()):
                size = MAX_COST // (n_machines * _entries_in_row(fold.held_out.data))
                rows = np.random.default_rng(self.validation.seed).permutation(training)
                # Rows that earlier folds left out come first, since later folds train on them.
                rows = rows[np.argsort(~was_left_out[rows], kind="stable")]
                sample = np.sort(rows[: int(np.clip(size, MIN_ROWS, MAX_ROWS))])
            if are_alike:
                was_left_out |= ~np.isin(np.arange(len(examples.rows)), training)
            yield fold._replace(training=sample)


def _n_texts(data: Data) -> int:
    columns = data.columns.values() if isinstance(data, Table) else ()
    return sum(isinstance(column, Texts) for column in columns)


def _entries_in_row(data: Data) -> float:
    if isinstance(data, Table):
        return data.shape[1] + WORDS_IN_TEXT * _n_texts(data)
    return max(1.0, float(data.size / data.shape[0]))


def _is_wide(data: Data) -> bool:
    """Tells whether a second linear fit would cost as much as the model's own."""
    return bool(_n_texts(data)) or data.shape[1] > MAX_ROWS
