"""The folds of a search, each preprocessed once for all the candidates."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from maxmargin.data.classes import exclusive_classes
from maxmargin.data.matrices import Indices, Matrix, is_sparse
from maxmargin.data.splits import Partition, shuffled_strata
from maxmargin.data.targets import Labels, Targets
from maxmargin.estimators.base import Estimator, Prediction
from maxmargin.estimators.parameters import PARAMETERS
from maxmargin.fitted.feature_map import FeatureMap
from maxmargin.formulations.fit import FitPath
from maxmargin.monitor import Monitor
from maxmargin.preprocessing.scaling import Scale
from maxmargin.validation.examples import Encoded, Examples, Validated, encode, for_fold
from maxmargin.validation.reports import over_classes_of, predict_encoded

TRAINING_ROWS_SCORED = 1000  # in each fold
# Where samples stand in, folds are used until they hold out enough rows.
MIN_HELD_OUT, MAX_HELD_OUT = 2000, 5000
MIN_OF_A_CLASS = 20  # in a sample, if there are as many
MACHINE_ROWS = 60  # that take as long to fit as a machine does to set up and to score
KEPT_SHARE = 0.25  # of the estimator's working memory, for folds that are kept


class Scored(NamedTuple):
    x: Matrix
    truth: Labels | None
    places: Indices  # among the fold's examples for training rows, else in their own data set


@dataclass(frozen=True)
class Fold:
    examples: Examples  # to train on
    encoded: Encoded
    training: Scored
    validation: Scored
    classes: Labels | None  # of all the data
    left_out: Indices  # places among all the examples
    is_as_given: bool  # whether its rows are dense, and preprocessing changed none
    feature_maps: dict[Hashable, FeatureMap] = field(default_factory=dict)

    def fit(self, estimator: Estimator[Any], monitor: Monitor, path: FitPath) -> None:
        x, labels = self.encoded.x, self.encoded.labels
        path.numbers, path.feature_maps = self.examples.rows, self.feature_maps
        estimator.fit_on_path(path, x, labels, self.examples.weights, monitor)

    def predict(self, estimator: Estimator[Any], x: Matrix, monitor: Monitor) -> Prediction:
        return self.restore(estimator, predict_encoded(estimator, x, monitor))

    def restore(self, estimator: Estimator[Any], prediction: Prediction) -> Prediction:
        """The prediction in the units and over the classes of all the data."""
        return over_classes_of(
            estimator, self.encoded.target_scale.restore(prediction), self.classes
        )

    @property
    def n_bytes(self) -> int:
        matrices = (self.encoded.x, self.training.x, self.validation.x)
        # Twice, for the rows as they were given.
        return 2 * sum(12 * x.nnz if is_sparse(x) else x.nbytes for x in matrices)


@dataclass
class FoldSource:
    examples: Examples
    targets: Targets
    held_out: list[Partition] | Examples
    estimator: Estimator[Any]  # any one of the candidates
    scale: Scale
    seed: int
    target_transform: str | None = None
    _kept: dict[tuple[int | None, int, str], Fold] = field(default_factory=dict)

    @property
    def classes(self) -> Labels | None:
        return exclusive_classes(self.targets)

    @property
    def n_training_rows(self) -> int:
        """The most rows that a fold trains on."""
        parts = [] if isinstance(self.held_out, Examples) else self.held_out
        return len(self.targets.rows) - min((len(part.left_out) for part in parts), default=0)

    def count(self, max_rows: int | None) -> int:
        return 1 if isinstance(self.held_out, Examples) else len(self._parts(max_rows))

    def cost(self, max_rows: int | None) -> int:
        """Roughly what a candidate takes, in rows fitted."""
        n_classes = 2 if self.classes is None else len(self.classes)
        overhead = MACHINE_ROWS * math.comb(n_classes, 2)
        return self.count(max_rows) * ((max_rows or self.n_training_rows) + overhead)

    def _parts(self, max_rows: int | None) -> list[Partition]:
        parts = self.held_out
        assert not isinstance(parts, Examples)
        if max_rows is None:
            return parts
        count = math.ceil(MIN_HELD_OUT / len(parts[0].held_out))
        return parts[:count] if self.examples.times is None else parts[-count:]  # the latest

    def each(
        self, max_rows: int | None, monitor: Monitor, scale: Scale | None = None
    ) -> Iterator[Fold]:
        """Folds that do not fit in the memory are made again for each pass."""
        memory_mb = self.estimator.get_params().get("memory_mb", PARAMETERS["memory_mb"].default)
        room = KEPT_SHARE * memory_mb * 2**20
        self._kept = {key: fold for key, fold in self._kept.items() if key[0] == max_rows}
        for number in range(self.count(max_rows)):
            if (fold := self._kept.get((max_rows, number, repr(scale)))) is None:
                fold = self._make(number, max_rows, scale or self.scale, monitor)
                if fold.n_bytes + sum(kept.n_bytes for kept in self._kept.values()) <= room:
                    self._kept[max_rows, number, repr(scale)] = fold
            yield fold

    def validated(self, max_rows: int | None, n_scored: int) -> Iterator[Validated]:
        """The rows behind a trial's validation score."""
        for number in range(self.count(max_rows)):
            if n_scored > 0:
                training, validation, _ = self._rows(number, max_rows)
                n_scored -= len(validation.rows)
                yield Validated(np.intersect1d(training, self.targets.rows), validation)

    def release(self) -> None:
        self._kept = {}

    def _rows(self, number: int, max_rows: int | None) -> tuple[Indices, Examples, Indices]:
        """A fold's training places, its validation rows, and the places that it leaves out."""
        left_out: Indices
        if isinstance(self.held_out, Examples):
            validation, left_out = self.held_out, np.arange(0)
        else:
            held_out, left_out = self._parts(max_rows)[number]
            validation = self.examples.take(held_out)
        if max_rows is None:
            return np.delete(np.arange(len(self.examples.rows)), left_out), validation, left_out
        validation = validation.take(self._sample(len(validation.rows), MAX_HELD_OUT))
        return self._stratified_sample(max_rows, left_out), validation, left_out

    def _make(self, number: int, max_rows: int | None, scale: Scale, monitor: Monitor) -> Fold:
        places, validation, left_out = self._rows(number, max_rows)
        training = self.examples.take(places)
        # Only which rows count is wanted here; a candidate's limits are met when it is fitted.
        targets = for_fold(self.estimator, self.classes, training)._targets_of(
            training.labels, training.weights, len(training.rows)
        )
        encoded = encode(training, targets, scale, [], monitor, self.target_transform)
        scored = targets.rows[self._sample(len(targets.rows), TRAINING_ROWS_SCORED)]
        held_out = encoded.preprocessor.transform(validation.data, [])
        return Fold(
            training,
            encoded,
            Scored(encoded.x[scored], training.labels_at(scored), scored),
            Scored(held_out, validation.labels, validation.rows),
            self.classes,
            left_out,
            _is_unchanged(training.data, encoded.x) and _is_unchanged(validation.data, held_out),
        )

    def _sample(self, n_rows: int, most: int) -> Indices:
        return np.sort(np.random.default_rng(self.seed).permutation(n_rows)[:most])

    def _stratified_sample(self, size: int, left_out: Indices) -> Indices:
        strata = [self.targets.rows[places] for places in shuffled_strata(self.targets, self.seed)]
        strata = [rows[~np.isin(rows, left_out)] for rows in strata]
        share = size / sum(map(len, strata))
        parts = [rows[: max(MIN_OF_A_CLASS, round(share * len(rows)))] for rows in strata]
        return np.sort(np.concatenate(parts))


def _is_unchanged(given: Any, x: Matrix) -> bool:
    return isinstance(given, np.ndarray) and not is_sparse(x) and np.array_equal(given, x)
