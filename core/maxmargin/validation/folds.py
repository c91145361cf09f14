"""The folds of a validation, and the loop that fits them."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from maxmargin.data.classes import exclusive_classes
from maxmargin.data.matrices import Indices, Matrix, first_non_finite
from maxmargin.data.splits import Partition, shuffled_strata
from maxmargin.data.targets import Labels, Targets
from maxmargin.estimators.base import Estimator, Prediction, join_predictions
from maxmargin.formulations.fit import FitPath
from maxmargin.kernels.cache import CacheView
from maxmargin.kernels.sharing import can_share, shared_cache
from maxmargin.monitor import Monitor, OutOfTimeError
from maxmargin.pipeline import Pipeline
from maxmargin.preprocessing.scaling import Scale
from maxmargin.validation.examples import Examples, encode, fit_pipeline, for_fold
from maxmargin.validation.reports import over_classes_of, predict_in_time

# Where samples stand in, folds are used until they hold out enough rows.
MIN_HELD_OUT, MAX_HELD_OUT = 2000, 5000
MIN_OF_A_CLASS = 20  # in a sample, if there are as many
FOLD_MARKS = (0, 0.6, 0.84, 1)  # a fold's progress, before its fit and after each later step


class OutOfFold(NamedTuple):
    """Predictions for rows that their fits did not train on, with those rows' labels."""

    labels: Labels | None
    prediction: Prediction
    rows: Indices  # their places in their data set


def join_folds(parts: Sequence[OutOfFold]) -> OutOfFold:
    labels, predictions, rows = zip(*parts, strict=True)
    truth = None if labels[0] is None else np.concatenate(labels)
    return OutOfFold(truth, join_predictions(list(predictions)), np.concatenate(rows))


class Fold(NamedTuple):
    source: "CrossValidation"
    training: Indices  # places among the source's examples
    held_out: Examples
    held_out_places: Indices | None  # None for a second data set, or where samples stand in

    @property
    def counted(self) -> Indices:
        """The training places whose weight is not 0."""
        return np.intersect1d(self.training, self.source.targets.rows)

    def fit(
        self,
        estimator: Estimator[Any],
        monitor: Monitor,
        scale: Scale,
        target_transform: str | None = None,
        path: FitPath | None = None,
    ) -> Pipeline:
        rows = self.source.examples.take(self.training)
        estimator = for_fold(estimator, self.source.classes, rows)
        return fit_pipeline(estimator, rows, scale, [], monitor, target_transform, path)[0]

    def predict(self, pipeline: Pipeline, monitor: Monitor) -> Prediction:
        """Predicts the held-out rows over the classes of all the data, which a fit may lack."""
        chunks = predict_in_time(pipeline, self.held_out.data, None, [], monitor)
        prediction = join_predictions([part for part, _ in chunks])
        return over_classes_of(pipeline.estimator, prediction, self.source.classes)

    def labelled(self, prediction: Prediction) -> OutOfFold:
        return OutOfFold(self.held_out.labels, prediction, self.held_out.rows)


@dataclass(frozen=True)
class CrossValidation:
    """It says which rows each fold trains on and holds out, and how a fold is preprocessed.

    With `max_rows`, a stratified sample stands in for each fold's training rows.
    """

    examples: Examples
    targets: Targets
    partitions: list[Partition]
    scale: Scale
    seed: int
    target_transform: str | None = None
    second: Examples | None = None  # a data set to validate on, in place of partitions

    @property
    def classes(self) -> Labels | None:
        return exclusive_classes(self.targets)

    @property
    def n_training_rows(self) -> int:
        """The most rows that a fold trains on."""
        n_left_out = min((len(part.left_out) for part in self.partitions), default=0)
        return len(self.targets.rows) - n_left_out

    def count(self, max_rows: int | None = None) -> int:
        return 1 if self.second else len(self._partitions(max_rows))

    def folds(self, max_rows: int | None = None) -> Iterator[Fold]:
        return (self.fold(number, max_rows) for number in range(self.count(max_rows)))

    def fold(self, number: int, max_rows: int | None = None) -> Fold:
        left_out: Indices
        if self.second:
            held_out, places, left_out = self.second, None, np.arange(0)
        else:
            places, left_out = self._partitions(max_rows)[number]
            held_out = self.examples.take(places)
        if max_rows is None:
            training = np.delete(np.arange(len(self.examples.rows)), left_out)
            return Fold(self, training, held_out, places)
        held_out = held_out.take(self.sample(len(held_out.rows), MAX_HELD_OUT))
        return Fold(self, self._stratified_sample(max_rows, left_out), held_out, None)

    def sample(self, n_rows: int, size: int) -> Indices:
        return np.sort(np.random.default_rng(self.seed).permutation(n_rows)[:size])

    def whole_cache(self, scale: Scale) -> CacheView | None:
        """Returns one cache of kernel values for all folds, if they would encode a row alike."""
        examples, targets = self.examples, self.targets
        learns_nothing = isinstance(scale, Mapping) or scale in ("none", "unit")
        if not (self.partitions and learns_nothing and can_share(targets, examples.data)):
            return None
        if examples.fences or first_non_finite(
            examples.data
        ):  # each fold would fill the gap with its own mean
            return None

        def encoded_rows() -> Matrix:
            x = encode(examples, targets, scale, [], Monitor()).x
            return x if len(targets.rows) == x.shape[0] else x[targets.rows]

        return shared_cache(targets, len(examples.rows), encoded_rows)

    def _partitions(self, max_rows: int | None) -> list[Partition]:
        parts = self.partitions
        if max_rows is None:
            return parts
        count = math.ceil(MIN_HELD_OUT / len(parts[0].held_out))
        return parts[:count] if self.examples.times is None else parts[-count:]  # the latest

    def _stratified_sample(self, size: int, left_out: Indices) -> Indices:
        strata = [self.targets.rows[places] for places in shuffled_strata(self.targets, self.seed)]
        strata = [rows[~np.isin(rows, left_out)] for rows in strata]
        share = size / sum(map(len, strata))
        parts = [rows[: max(MIN_OF_A_CLASS, round(share * len(rows)))] for rows in strata]
        return np.sort(np.concatenate(parts))


def cross_validate(
    folds: Iterable[Fold],
    fit: Callable[[Fold], Pipeline],
    uses: Sequence[Callable[[Fold, Pipeline, Monitor], Any]],
    monitor: Monitor,
    ends: Sequence[float] = (),
) -> Iterator[tuple[Fold, list[Any]]]:
    """Fits each fold, and yields it with what each of `uses` makes of that fit.

    Those results are checkpointed. `ends` has the progress before the first fold and after each.
    The time limit raises `OutOfTimeError`, since an unfinished fit must not be scored.
    """

    def begin(number: int, step: int) -> None:
        if ends:
            span = np.interp(FOLD_MARKS[step : step + 2], (0, 1), ends[number : number + 2])
            monitor.begin_stage("validation", *span.tolist())

    def run(number: int, fold: Fold) -> list[Any]:
        begin(number, 0)
        monitor.raise_if_out_of_time()
        pipeline, results = fit(fold), []
        if pipeline.estimator.optimality_["stop_reason"] == "time_limit":
            raise OutOfTimeError
        for step, use in enumerate(uses, start=1):
            begin(number, step)
            results.append(use(fold, pipeline, monitor))
        return results

    for number, fold in enumerate(folds):
        yield fold, monitor.journal.once(partial(run, number, fold))
