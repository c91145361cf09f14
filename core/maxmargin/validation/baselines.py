"""What a constant and a linear model score on the rows that validated a model."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maxmargin.data.classes import ClassTargets, exclusive_classes
from maxmargin.data.label_sets import LabelSetTargets, as_lists
from maxmargin.data.matrices import Indices, is_sparse
from maxmargin.data.tables import Data, Table
from maxmargin.data.targets import RegressionTargets, Targets
from maxmargin.errors import InvalidInputError
from maxmargin.estimators.base import Estimator, Prediction, join_predictions
from maxmargin.kernels.families.precomputed import Precomputed
from maxmargin.monitor import Monitor, MonitorPart, OutOfTimeError
from maxmargin.pipeline import Pipeline
from maxmargin.preprocessing.columns.text import Texts
from maxmargin.scoring.goals import Goal, evaluate_at_best
from maxmargin.validation.baseline_models import Logistic, Ridge
from maxmargin.validation.examples import Examples, Validated, fit_pipeline, for_fold
from maxmargin.validation.reports import predict_held_out

MAX_ROWS = 5000  # that a linear baseline trains on
MIN_ROWS = 500
MAX_COST = 5e6  # rows × entries in a row × machines, beyond which fewer rows stand in
WORDS_IN_TEXT = 200  # about a text's entries
MAX_ITERATIONS = 30
TOLERANCE = 0.01


@dataclass(frozen=True)
class Baselines:
    examples: Examples
    targets: Targets
    estimator: Estimator[Any]  # the fitted model's, whose class weights they take
    seed: int
    goal: Goal | None  # for which each gets a threshold of its own

    def scores(
        self, validated: Iterable[Validated], validation: dict[str, Any], monitor: Monitor
    ) -> dict[str, Any] | None:
        """`linear` is None where it cannot be fitted, or not in the time left."""
        if self.estimator.task == "novelty":
            return None
        kernel = self.estimator.kernel_family
        is_own_baseline = (
            kernel.is_linear and bool(self.estimator.machines_) and _is_wide(self.examples.data)
        )
        labels, constant, linear = [], [], list[Prediction]()
        is_wanted = not (is_own_baseline or isinstance(kernel, Precomputed))
        fits = _LinearFits(self, monitor, np.zeros(len(self.examples.rows), bool))
        for training, held_out in validated:
            labels.append(held_out.labels)
            constant.append(self._constant(training, len(held_out.rows)))
            with suppress(InvalidInputError, OutOfTimeError):
                if is_wanted and len(linear) == len(constant) - 1:
                    linear.append(fits.predict(training, held_out.data))
        truth = np.concatenate([some for some in labels if some is not None])
        scores: dict[str, Any] = {"linear": None}
        for name, parts in (("constant", constant), ("linear", linear)):
            if len(parts) == len(labels):
                prediction = join_predictions(parts)
                scores[name] = evaluate_at_best(self.goal, self.estimator, truth, prediction)
        if is_own_baseline:
            scores["linear"] = {name: validation.get(name) for name in scores["constant"]}
        # Their size goes with the square of the classes.
        return {
            name: some and {key: some[key] for key in some if key != "confusion_matrix"}
            for name, some in scores.items()
        }

    def _constant(self, training: Indices, n_rows: int) -> Prediction:
        """The mean, the class of most weight, or the labels that most rows have."""
        targets = self.targets
        weights = targets.row_weights * np.isin(targets.rows, training)
        if isinstance(targets, RegressionTargets):
            return Prediction(np.full(n_rows, np.average(targets.values, weights=weights)))
        if isinstance(targets, LabelSetTargets):
            are_common = weights @ targets.indicator > weights.sum() / 2
            return Prediction(as_lists(np.tile(are_common, (n_rows, 1)), targets.classes))
        assert isinstance(targets, ClassTargets)
        totals = np.bincount(targets.codes, weights, len(targets.classes)) * targets.class_weights
        scores = np.broadcast_to(0.0, (n_rows, len(totals)))
        return Prediction(targets.classes[[totals.argmax()]].repeat(n_rows), scores=scores)


@dataclass
class _LinearFits:
    """One fit serves each later fold that trains on all of its sample."""

    baselines: Baselines
    monitor: Monitor
    was_left_out: NDArray[np.bool_]
    _last: tuple[Indices, Pipeline] | None = None

    def predict(self, training: Indices, data: Data) -> Prediction:
        whole, examples = self.monitor, self.baselines.examples
        whole.raise_if_out_of_time()
        whole.begin_fit(1)
        monitor, classes = MonitorPart(whole, 0), exclusive_classes(self.baselines.targets)
        are_alike = examples.groups is None and examples.times is None  # the rows of any two folds
        if not (are_alike and self._last and np.isin(self._last[0], training).all()):
            estimator, chosen = self._estimator(), self._sample(training, data)
            sample, scale = examples.take(chosen), "maxabs" if is_sparse(data) else "standard"
            estimator = for_fold(estimator, classes, sample)
            self._last = chosen, fit_pipeline(estimator, sample, scale, [], monitor)[0]
        if are_alike:
            self.was_left_out |= ~np.isin(np.arange(len(examples.rows)), training)
        whole.raise_if_out_of_time()
        return predict_held_out(self._last[1], data, classes, monitor)

    def _estimator(self) -> Estimator[Any]:
        if not isinstance(self.baselines.targets, ClassTargets):
            return Ridge()
        given = self.baselines.estimator.get_params()
        shared = {name: given[name] for name in ("class_weight", "threads") if name in given}
        estimator = Logistic(kernel="linear", loss="logistic", multiclass="ovr", tol=TOLERANCE)
        return estimator.set_params(max_iter=MAX_ITERATIONS, **shared)

    def _sample(self, training: Indices, data: Data) -> Indices:
        """Rows that earlier folds left out come first, since later folds train on them."""
        targets = self.baselines.targets
        n_machines = len(targets.classes) if isinstance(targets, ClassTargets) else 1
        size = np.clip(MAX_COST // (n_machines * _entries_in_row(data)), MIN_ROWS, MAX_ROWS)
        rows = np.random.default_rng(self.baselines.seed).permutation(training)
        return np.sort(rows[np.argsort(~self.was_left_out[rows], kind="stable")[: int(size)]])


def _n_texts(data: Data) -> int:
    columns = data.columns.values() if isinstance(data, Table) else ()
    return sum(isinstance(column, Texts) for column in columns)


def _entries_in_row(data: Data) -> float:
    if isinstance(data, Table):
        return data.shape[1] + WORDS_IN_TEXT * _n_texts(data)
    return max(1.0, float(data.size / data.shape[0]))


def _is_wide(data: Data) -> bool:
    """Whether a second linear fit would cost as much as the model's own."""
    return bool(_n_texts(data)) or data.shape[1] > MAX_ROWS
