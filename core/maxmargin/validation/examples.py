"""Labelled rows, and the steps from them to a fitted pipeline."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from maxmargin.data.classes import ClassTargets, class_index
from maxmargin.data.label_sets import as_label_sets, has_label_sets
from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.data.tables import Data, Table, row_place
from maxmargin.data.targets import Labels, RegressionTargets, Targets
from maxmargin.errors import InvalidInputError, Notice
from maxmargin.estimators.base import Estimator
from maxmargin.formulations.fit import FitPath
from maxmargin.monitor import Monitor
from maxmargin.pipeline import Pipeline, TargetScale
from maxmargin.preprocessing.columns import data_to_state
from maxmargin.preprocessing.fences import Fence, blanked
from maxmargin.preprocessing.preprocessor import Preprocessor
from maxmargin.preprocessing.scaling import Scale
from maxmargin.validation.copies import first_copies, joined_by_copies

VARIANCE_ROWS = 1000  # on which a root's training errors are measured

N_SPANS = 50  # of time, whose rows count as dependent


@dataclass(frozen=True)
class Examples:
    data: Data
    labels: Labels | None  # None where there is no target
    weights: Floats
    rows: Indices  # their places in the data set
    groups: Indices | None = None  # rows with the same number stay together in validation
    times: Floats | None = None  # with them, validation is always on later rows
    fences: tuple[Fence, ...] = ()  # of the columns that have extreme cells

    def __post_init__(self) -> None:
        if has_label_sets(self.labels):
            object.__setattr__(self, "labels", as_label_sets(self.labels, len(self.rows)))

    @cached_property
    def units(self) -> Indices:
        """Numbers the rows alike that are not independent: copies, a group, or a span of time."""
        if self.times is not None:
            return np.searchsorted(np.sort(self.times), self.times) * N_SPANS // len(self.times)
        firsts, counted = np.arange(len(self.rows)), np.flatnonzero(self.weights)
        firsts[counted] = counted[first_copies(self.take(counted).data)]
        return firsts if self.groups is None else joined_by_copies(self.groups, firsts)

    def places_of(self, rows: Indices) -> Indices:
        """Finds the rows with these places in the data set."""
        order = np.argsort(self.rows)
        return order[np.searchsorted(self.rows, rows, sorter=order)]

    def units_of(self, rows: Indices) -> Indices:
        return self.units[self.places_of(rows)]

    def take(self, index: Indices) -> "Examples":
        if np.array_equal(index, np.arange(len(self.rows))):
            return self
        labels = self.labels_at(index)
        groups = None if self.groups is None else self.groups[index]
        times = None if self.times is None else self.times[index]
        weights, rows = self.weights[index], self.rows[index]
        return Examples(self.data[index], labels, weights, rows, groups, times, self.fences)

    @property
    def usual_data(self) -> Data:
        """Returns the data with its extreme cells missing."""
        return blanked(self.data, self.fences)

    def place(self, at: int) -> str:
        """Names one of the rows for a message: by its line, or else its place in the data set."""
        if isinstance(self.data, Table) and self.data.lines is not None:
            return row_place(self.data.lines, at)
        return row_place(None, self.rows.item(at))

    def labels_at(self, index: Indices) -> Labels | None:
        return None if self.labels is None else self.labels[index]

    def describe(self) -> list[Any]:
        """Returns plain arrays and values, which hash quickly and alike in every process."""
        labels = self.labels
        if labels is not None and labels.dtype.hasobject:
            labels = np.array(list(map(str, labels)))
        return [data_to_state(self.usual_data), labels, self.weights, self.groups, self.times]


class Encoded(NamedTuple):
    """Examples as the estimator sees them, and what made them so."""

    preprocessor: Preprocessor
    target_scale: TargetScale
    x: Matrix
    labels: Labels | None


def for_fold(estimator: Estimator[Any], classes: Labels | None, fold: Examples) -> Estimator[Any]:
    """Returns a copy whose parameters name none of the `classes` that the fold's rows lack."""
    given = estimator.get_params()
    weights, positive = given.get("class_weight"), given.get("positive_class")
    names_classes = isinstance(weights, Mapping) or positive is not None
    if classes is None or fold.labels is None or not names_classes:
        return estimator.unfitted_copy()
    lost = np.setdiff1d(classes, fold.labels[fold.weights > 0])

    def is_lost(label: Any) -> bool:
        with suppress(InvalidInputError):
            return class_index(lost, label, "") >= 0
        return False

    if isinstance(weights, Mapping):
        weights = {label: weight for label, weight in weights.items() if not is_lost(label)}
    positive = None if is_lost(positive) else positive
    return estimator.unfitted_copy(class_weight=weights, positive_class=positive)


def encode(
    examples: Examples,
    targets: Targets,
    scale: Scale,
    notices: list[Notice],
    monitor: Monitor,
    target_transform: str | None = None,
) -> Encoded:
    """Fit the preprocessing on the rows that count, and apply it to all."""
    data = examples.take(targets.rows).usual_data
    preprocessor = Preprocessor.fit(data, targets.row_weights, scale, notices, targets, monitor)
    if isinstance(targets, RegressionTargets | ClassTargets):  # else extremes are what it must find
        preprocessor = replace(preprocessor, fences=examples.fences)
    if not preprocessor.width:
        raise InvalidInputError(
            "The training rows give no features: their texts have no words, or are all missing.",
            code="no_features",
        )
    target_scale, labels = TargetScale(), examples.labels
    if isinstance(targets, RegressionTargets) and labels is not None:
        target_scale = TargetScale.fit(targets, scale, target_transform)
        labels = target_scale.apply(labels)
    monitor.raise_if_cancelled()
    x = preprocessor.transform(examples.data, [], monitor)
    monitor.raise_if_cancelled()
    return Encoded(preprocessor, target_scale, x, labels)


def fit_pipeline(
    estimator: Estimator[Any],
    examples: Examples,
    scale: Scale,
    notices: list[Notice],
    monitor: Monitor,
    target_transform: str | None = None,
    path: FitPath | None = None,
) -> tuple[Pipeline, float]:
    """Fits a copy of the estimator. Also returns the seconds of that fit alone."""
    estimator = estimator.unfitted_copy()
    targets = estimator.check(examples.data.shape, examples.labels, examples.weights)
    encoded = encode(examples, targets, scale, notices, monitor, target_transform)
    path = replace(path or FitPath(), numbers=examples.rows)
    estimator.kernel_family.check_rows(encoded.x, examples.rows, encoded.preprocessor.encoded_name)
    started = time.perf_counter()
    estimator.fit_on_path(path, encoded.x, encoded.labels, examples.weights, monitor)
    fit_seconds = time.perf_counter() - started
    target_scale = encoded.target_scale
    if target_scale.is_root and encoded.labels is not None:  # or the answers would be too low
        rows = np.random.default_rng(0).permutation(targets.rows)[:VARIANCE_ROWS]
        errors = estimator.decision_values(encoded.x[rows])[:, 0] - encoded.labels[rows]
        variance = np.average(errors**2, weights=examples.weights[rows]) * target_scale.divisor**2
        target_scale = target_scale._replace(variance=float(variance))
    return Pipeline(encoded.preprocessor, estimator, target_scale), fit_seconds
