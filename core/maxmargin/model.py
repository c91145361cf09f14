"""A trained model: preprocessing and estimator together, with what it takes to inspect them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from maxmargin.errors import Notice, warn
from maxmargin.estimators.classes import Labels
from maxmargin.estimators.svc import SVC
from maxmargin.matrices import Floats, Indices
from maxmargin.monitor import Monitor
from maxmargin.preprocessing.instances import RowReader
from maxmargin.preprocessing.preprocessor import Preprocessor
from maxmargin.table import Data

BATCH_COST = 1e10  # multiply-adds between two looks at the monitor
BATCH_CELLS = 1 << 24


class Prediction(NamedTuple):
    labels: Labels
    decision_values: Floats  # a column for each machine
    scores: Floats  # a column for each class


@dataclass(frozen=True)
class Origin:
    """What the training data was like, beyond its features, so that new rows are read alike."""

    target: str | None = None
    other_columns: tuple[str, ...] = ()
    index_base: int | None = None  # of a LIBSVM file


@dataclass(frozen=True)
class Pipeline:
    preprocessor: Preprocessor
    estimator: SVC

    @property
    def row_cost(self) -> float:
        return self.estimator.fitted_.expansion.row_cost

    def apply(
        self, data: Data, notices: list[Notice], monitor: Monitor | None = None
    ) -> Prediction:
        # Batches bound the memory of sparse rows that scaling makes dense.
        width = self.estimator.n_features_in_ if self.preprocessor.numbers.shifts else 1
        height = max(1, int(min(BATCH_COST / max(1, self.row_cost), BATCH_CELLS / width)))
        n_rows, parts = data.shape[0], []
        found: list[Notice] = []
        for top in range(0, n_rows, height):
            if monitor is not None:
                monitor.raise_if_cancelled()
            batch = data if n_rows <= height else data[top : top + height]
            parts.append(self.estimator.decision_values(self.preprocessor.transform(batch, found)))
        notices += {notice["detail"]: notice for notice in found}.values()
        values = np.concatenate(parts)
        scores = self.estimator.scores_from(values)
        return Prediction(self.estimator.labels_from(scores), values, scores)


@dataclass(frozen=True)
class Model(Pipeline):
    origin: Origin
    support_data: Data  # the support vectors as the user gave them, in `support_` order
    support_rows: Indices  # and their places in the data set
    metrics: dict[str, Any]
    warnings: list[Notice]

    @cached_property
    def reader(self) -> RowReader:
        own = self.preprocessor
        return RowReader(
            own.n_features, own.names, frozenset(own.categories), self.origin.other_columns
        )

    @property
    def features(self) -> list[str]:
        return self.preprocessor.features

    @property
    def classes_(self) -> Labels:
        return self.estimator.classes_

    def predict(self, rows: Any) -> Labels:
        """`rows` is a matrix, or a list of arrays, of objects by name, or of sparse rows."""
        return self._answer(rows).labels

    def decision_values(self, rows: Any) -> Floats:
        return self._answer(rows).decision_values

    def _answer(self, rows: Any) -> Prediction:
        notices: list[Notice] = []
        prediction = self.apply(self.reader.read(rows, notices), notices)
        warn(notices, stacklevel=3)
        return prediction
