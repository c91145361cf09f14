"""The folds of a search, each preprocessed once for all the candidates."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from maxmargin.data.classes import class_numbers
from maxmargin.data.matrices import Floats, Indices, Matrix, is_sparse
from maxmargin.data.targets import Labels
from maxmargin.estimators.base import Estimator, Prediction
from maxmargin.estimators.classifier import Classifier
from maxmargin.estimators.feature_learner import FeatureLearner
from maxmargin.estimators.parameters import PARAMETERS
from maxmargin.fitted.feature_map import FeatureMap
from maxmargin.formulations.fit import FitPath
from maxmargin.kernels.cache import CacheView, KernelCache
from maxmargin.kernels.sharing import can_share
from maxmargin.monitor import Monitor
from maxmargin.runtime.blas import serial_blas
from maxmargin.runtime.chunks import chunks, row_chunks
from maxmargin.runtime.threads import map_chunks
from maxmargin.selection.trials import PREPARING, Params
from maxmargin.validation.examples import Encoded, Examples, encode, for_fold
from maxmargin.validation.folds import CrossValidation, Fold
from maxmargin.validation.reports import over_classes_of, predict_encoded

TRAINING_ROWS_SCORED = 1000  # in each fold
KEPT_SHARE = 0.25  # of the estimator's working memory, for folds that are kept


ALL_ROWS = -1  # in the place of a fold's number

FeatureMaps = dict[Hashable, FeatureMap]


class SharedValues(NamedTuple):
    cache: CacheView
    queries: Indices  # the places in its store of a fold's `sampled` rows, then of those held out


@dataclass(frozen=True)
class EncodedFold:
    rows: Fold
    examples: Examples  # to train on
    encoded: Encoded
    sampled: Indices  # the places among those that give the training score
    held_out: Matrix
    feature_maps: FeatureMaps
    keeps_values: bool  # whether a classifier's prediction is its decision values alone

    @property
    def queries(self) -> list[Matrix]:
        """The rows that a fit is scored on: some that it trained on, and those held out."""
        return [self.encoded.x[self.sampled], self.held_out]

    def fit(self, estimator: Estimator[Any], monitor: Monitor, path: FitPath) -> None:
        x, labels = self.encoded.x, self.encoded.labels
        path.numbers, path.feature_maps = self.examples.rows, self.feature_maps
        estimator.fit_on_path(path, x, labels, self.examples.weights, monitor)

    def predict(self, estimator: Estimator[Any], x: Matrix, monitor: Monitor) -> Prediction:
        if not (self.keeps_values and isinstance(estimator, Classifier)):
            return self.restore(estimator, predict_encoded(estimator, x, monitor))
        chunks = row_chunks(x.shape[0], cells=estimator.row_cells, cost=estimator.row_cost)
        values = [estimator.decision_values(x[rows]) for rows in monitor.in_time(chunks)]
        return self.answer(estimator, np.concatenate(values))

    def answer(self, estimator: Classifier, values: Floats) -> Prediction:
        """A machine that the fold lacks sides with the class that the fold has."""
        if not self.keeps_values:
            return self.restore(estimator, estimator.answer_from(values))
        classes = self.rows.source.classes
        if classes is not None and len(estimator.classes_) < len(classes):
            values = _over_all_machines(values, estimator, classes)
        return Prediction(values[:, 0], values)

    def restore(self, estimator: Estimator[Any], prediction: Prediction) -> Prediction:
        """Returns the prediction in the units and over the classes of all the data."""
        restored = self.encoded.target_scale.restore(prediction)
        return over_classes_of(estimator, restored, self.rows.source.classes)

    def shared_values(self, whole: CacheView | None) -> SharedValues | None:
        """A sweep's fits share kernel values: those of all folds, or else those of this one."""
        x, labels, places = self.encoded.x, self.examples.labels, self.rows.held_out_places
        if whole is not None and places is not None:
            store, training, held_out = (
                whole.store,
                whole.rows[self.rows.training],
                whole.rows[places],
            )
        elif labels is not None and can_share(self.rows.source.targets, x):
            training, held_out = np.split(np.arange(len(x) + len(self.held_out)), [len(x)])
            codes = np.unique(labels, return_inverse=True)[1]
            codes = np.append(
                codes, np.full(len(held_out), codes.max() + 1)
            )  # a group of their own
            store = KernelCache(lambda: np.vstack([x, self.held_out]), codes)
        else:
            return None
        return SharedValues(CacheView(store, training), np.append(training[self.sampled], held_out))

    @property
    def n_bytes(self) -> int:
        """Each matrix counts twice, for the rows as they were given."""
        matrices = (self.encoded.x, self.held_out)
        return 2 * sum(12 * x.nnz if is_sparse(x) else x.nbytes for x in matrices)


@dataclass
class EncodedFolds:
    validation: CrossValidation
    estimator: Estimator[Any]  # any one of the candidates
    keeps_values: bool = False
    _maps: dict[tuple[Any, ...], FeatureMaps] = field(default_factory=dict)
    _kept: dict[tuple[Any, ...], EncodedFold] = field(default_factory=dict)

    def each(
        self, max_rows: int | None, monitor: Monitor, params: Params | None = None
    ) -> Iterator[EncodedFold]:
        """Folds that do not fit in the memory are made again for each pass.

        A candidate's `params` may name its own scale and transform.
        """
        memory_mb = self.estimator.get_params().get("memory_mb", PARAMETERS["memory_mb"].default)
        room, validation = KEPT_SHARE * memory_mb * 2**20, self.validation
        self._kept = {key: fold for key, fold in self._kept.items() if key[0] == max_rows}
        for number in range(validation.count(max_rows)):
            if (fold := self._kept.get(key := self._key(max_rows, number, params))) is None:
                fold = self._encode(validation.fold(number, max_rows), key, params or {}, monitor)
                if fold.n_bytes + sum(kept.n_bytes for kept in self._kept.values()) <= room:
                    self._kept[key] = fold
            yield fold

    def release(self) -> None:
        self._kept = {}

    def learn_features(
        self, estimator: Estimator[Any], monitor: Monitor, params: Params
    ) -> list[FeatureMap]:
        """Learns the folds' features side by side, since each takes one thread.

        A thread that would be idle learns those of all the rows, for the final fit.
        """
        assert isinstance(estimator, FeatureLearner)
        source, threads = self.validation, estimator._threads

        def folds() -> Iterator[EncodedFold]:
            yield from self.each(None, monitor, params)
            if source.count() % threads:
                whole = Fold(
                    source,
                    np.arange(len(source.examples.rows)),
                    source.examples.take(np.arange(1)),
                    None,
                )
                yield self._encode(whole, self._key(None, ALL_ROWS, params), params, monitor)

        def learn(fold: EncodedFold) -> FeatureMap:
            learner, (_, _, x, labels) = (
                for_fold(estimator, source.classes, fold.examples),
                fold.encoded,
            )
            assert isinstance(learner, FeatureLearner)
            targets = learner.check(x.shape, labels, fold.examples.weights)
            path = FitPath(numbers=fold.examples.rows, feature_maps=fold.feature_maps)
            return learner.learn_features(learner._prepare_fit(x, targets, monitor, path))

        maps, waiting = list[FeatureMap](), folds()
        with serial_blas():
            while some := list(islice(waiting, threads)):
                maps += map_chunks(lambda at: learn(some[at.start]), chunks(len(some), 1), threads)
        return maps[: source.count()]

    def final_maps(self, params: Params) -> FeatureMaps:
        return self._maps.get(self._key(None, ALL_ROWS, params), {})

    @staticmethod
    def _key(max_rows: int | None, number: int, params: Params | None) -> tuple[Any, ...]:
        return max_rows, number, *(repr((params or {}).get(name)) for name in PREPARING)

    def _encode(
        self, fold: Fold, key: tuple[Any, ...], params: Params, monitor: Monitor
    ) -> EncodedFold:
        source = self.validation
        training = source.examples.take(fold.training)
        # Only which rows count is wanted here; a candidate's limits are met when it is fitted.
        targets = for_fold(self.estimator, source.classes, training)._targets_of(
            training.labels, training.weights, len(training.rows)
        )
        scale, transform = (params.get(name) or getattr(source, name) for name in PREPARING)
        encoded = encode(training, targets, scale, [], monitor, transform)
        sampled = targets.rows[source.sample(len(targets.rows), TRAINING_ROWS_SCORED)]
        held_out = encoded.preprocessor.transform(fold.held_out.data, [])
        maps = self._maps.setdefault(key, {})
        return EncodedFold(fold, training, encoded, sampled, held_out, maps, self.keeps_values)


def _over_all_machines(values: Floats, estimator: Classifier, classes: Labels) -> Floats:
    """Widens a fold's decision values to the machines of all the classes."""
    numbers = class_numbers(classes, estimator.classes_).tolist()
    columns: dict[tuple[Any, ...], Floats] = {}
    for at, (positive, negative) in enumerate(estimator.solution_.pairs):
        sides = numbers[positive], None if negative is None else numbers[negative]
        columns |= {sides: values[:, at], sides[::-1]: -values[:, at]}
        if len(numbers) == 2:  # its one machine also stands each class against the rest
            columns |= {(sides[0], None): values[:, at], (sides[1], None): -values[:, at]}
    pairs = estimator.unfitted_copy(positive_class=None)._class_pairs(classes)
    absent = [
        (positive in numbers) - (negative in (*numbers, None)) for positive, negative in pairs
    ]
    return np.column_stack(
        [
            columns.get(pair, np.full(len(values), side, float))
            for pair, side in zip(pairs, absent, strict=True)
        ]
    )
