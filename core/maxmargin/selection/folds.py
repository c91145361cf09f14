"""The folds of a search, each preprocessed once for all the candidates."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from maxmargin.data.matrices import Indices, Matrix, is_sparse
from maxmargin.estimators.base import Estimator, Prediction
from maxmargin.estimators.parameters import PARAMETERS
from maxmargin.fitted.feature_map import FeatureMap
from maxmargin.formulations.fit import FitPath
from maxmargin.kernels.cache import CacheView, KernelCache
from maxmargin.kernels.sharing import can_share
from maxmargin.monitor import Monitor
from maxmargin.preprocessing.scaling import Scale
from maxmargin.validation.examples import Encoded, Examples, encode, for_fold
from maxmargin.validation.folds import CrossValidation, Fold
from maxmargin.validation.reports import over_classes_of, predict_encoded

TRAINING_ROWS_SCORED = 1000  # in each fold
KEPT_SHARE = 0.25  # of the estimator's working memory, for folds that are kept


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
    feature_maps: dict[Hashable, FeatureMap] = field(default_factory=dict)

    @property
    def queries(self) -> list[Matrix]:
        """The rows that a fit is scored on: some that it trained on, and those held out."""
        return [self.encoded.x[self.sampled], self.held_out]

    def fit(self, estimator: Estimator[Any], monitor: Monitor, path: FitPath) -> None:
        x, labels = self.encoded.x, self.encoded.labels
        path.numbers, path.feature_maps = self.examples.rows, self.feature_maps
        estimator.fit_on_path(path, x, labels, self.examples.weights, monitor)

    def predict(self, estimator: Estimator[Any], x: Matrix, monitor: Monitor) -> Prediction:
        return self.restore(estimator, predict_encoded(estimator, x, monitor))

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
    _kept: dict[tuple[int | None, int, str], EncodedFold] = field(default_factory=dict)

    def each(
        self, max_rows: int | None, monitor: Monitor, scale: Scale | None = None
    ) -> Iterator[EncodedFold]:
        """Folds that do not fit in the memory are made again for each pass."""
        memory_mb = self.estimator.get_params().get("memory_mb", PARAMETERS["memory_mb"].default)
        room, validation = KEPT_SHARE * memory_mb * 2**20, self.validation
        self._kept = {key: fold for key, fold in self._kept.items() if key[0] == max_rows}
        for number in range(validation.count(max_rows)):
            if (fold := self._kept.get(key := (max_rows, number, repr(scale)))) is None:
                fold = self._encode(validation.fold(number, max_rows), scale, monitor)
                if fold.n_bytes + sum(kept.n_bytes for kept in self._kept.values()) <= room:
                    self._kept[key] = fold
            yield fold

    def release(self) -> None:
        self._kept = {}

    def _encode(self, fold: Fold, scale: Scale | None, monitor: Monitor) -> EncodedFold:
        source = self.validation
        training = source.examples.take(fold.training)
        # Only which rows count is wanted here; a candidate's limits are met when it is fitted.
        targets = for_fold(self.estimator, source.classes, training)._targets_of(
            training.labels, training.weights, len(training.rows)
        )
        scale = scale or source.scale
        encoded = encode(training, targets, scale, [], monitor, source.target_transform)
        sampled = targets.rows[source.sample(len(targets.rows), TRAINING_ROWS_SCORED)]
        held_out = encoded.preprocessor.transform(fold.held_out.data, [])
        return EncodedFold(fold, training, encoded, sampled, held_out)
