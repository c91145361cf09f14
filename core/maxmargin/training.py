"""From labelled rows to a validated model."""

import time
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from maxmargin.errors import InvalidInputError, Notice
from maxmargin.estimators.base import Estimator, Prediction
from maxmargin.estimators.rows import CountedRows, Labels, TargetRows
from maxmargin.evaluation import check_labels, evaluate
from maxmargin.matrices import Floats, Indices
from maxmargin.model import Model, Origin, Pipeline, TargetScale, join_predictions
from maxmargin.monitor import Monitor
from maxmargin.preprocessing.preprocessor import Preprocessor
from maxmargin.preprocessing.scaling import Scale, fit_scale, uneven_ranges
from maxmargin.splits import Folds, Holdout, default_split, held_out_rows
from maxmargin.table import Data, Table

TRAINING_METRICS_COST = 3e10  # multiply-adds, above which a sample stands in
SMALLEST_SAMPLE = 2000


@dataclass(frozen=True)
class Examples:
    data: Data
    labels: Labels | None  # None where there is no target
    weights: Floats
    rows: Indices  # their places in the data set
    groups: Indices | None = None  # rows with the same number stay together in validation

    def take(self, index: Indices) -> "Examples":
        if len(index) == len(self.rows):
            return self
        labels = self.labels_at(index)
        groups = None if self.groups is None else self.groups[index]
        return Examples(self.data[index], labels, self.weights[index], self.rows[index], groups)

    def labels_at(self, index: Indices) -> Labels | None:
        return None if self.labels is None else self.labels[index]


class Trained(NamedTuple):
    model: Model
    fit_seconds: float


@dataclass
class Training:
    """Constructing it checks all that can be checked without fitting."""

    examples: Examples
    estimator: Estimator[Any]
    scale: Scale | None = None  # standard for a table, none for a matrix
    validation: Folds | Holdout | Examples | Literal["auto", "none"] = "auto"
    seed: int = 0
    origin: Origin = field(default_factory=Origin)
    notices: list[Notice] = field(default_factory=list)

    def __post_init__(self) -> None:
        examples, split = self.examples, self.validation
        self.estimator = self.estimator.unfitted_copy(seed=self.seed)
        self._counted = self.estimator.check(examples.data.shape, examples.labels, examples.weights)
        if isinstance(split, Examples):
            check_labels(self.estimator.task, self._counted, split.labels, len(split.rows))
        chosen = default_split(self._counted, self.notices) if split == "auto" else split
        self._split = chosen if isinstance(chosen, Folds | Holdout) else None
        self._held_out = (
            held_out_rows(self._split, self._counted, self.seed, self.notices)
            if self._split
            else []
        )

    def run(self, monitor: Monitor) -> Trained:
        """The final fit comes first, so that a time limit costs the validation, not the model."""
        examples, notices = self.examples, list(self.notices)
        if self.scale is None and not isinstance(examples.data, Table):
            notices += uneven_ranges(examples.data)
        costs = [1.0] + [(1 - len(rows) / len(examples.rows)) ** 2 for rows in self._held_out]
        ends = (0.95 * np.cumsum(costs) / sum(costs)).tolist()

        pipeline, fit_seconds = self._fit(examples, notices, monitor, ("fit", 0.0, ends[0]))
        notices += pipeline.estimator.warnings_
        validation = self._validate(pipeline, notices, monitor, ends)
        monitor.begin_stage("metrics", ends[-1], 1.0)
        training = training_metrics(pipeline, examples, self._counted.rows, self.seed, monitor)
        metrics = {"training": training, "validation": validation}
        return Trained(assemble(pipeline, examples, self.origin, metrics, notices), fit_seconds)

    def _fit(
        self,
        examples: Examples,
        notices: list[Notice],
        monitor: Monitor,
        stage: tuple[str, float, float],
    ) -> tuple[Pipeline, float]:
        monitor.begin_stage(*stage)
        estimator = self.estimator.unfitted_copy()
        counted = estimator.check(examples.data.shape, examples.labels, examples.weights)
        scale = self.scale or ("standard" if isinstance(examples.data, Table) else "none")
        preprocessor = Preprocessor.fit(
            examples.take(counted.rows).data, counted.row_weights, scale, notices
        )
        target_scale, labels = _scale_target(counted, scale, examples.labels)
        monitor.raise_if_cancelled()
        x = preprocessor.transform(examples.data, [])
        monitor.raise_if_cancelled()
        started = time.perf_counter()
        estimator.fit(x, labels, examples.weights, monitor=monitor)
        return Pipeline(preprocessor, estimator, target_scale), time.perf_counter() - started

    def _validate(
        self, final: Pipeline, notices: list[Notice], monitor: Monitor, ends: list[float]
    ) -> dict[str, Any] | None:
        try:
            if isinstance(self.validation, Examples):
                monitor.begin_stage("validation", ends[0], ends[0])
                prediction = final.apply(self.validation.data, notices, monitor)
                scores = evaluate(final.estimator, self.validation.labels, prediction)
                return {"method": "dataset", **scores}
            if self._split is None:
                return None
            predictions = self._predict_held_out(monitor, ends)
        except InvalidInputError as error:
            detail = f"The model was fitted, but there are no validation scores. {error.detail}"
            notices.append(Notice(code="no_validation", detail=detail))
            return None
        labels = self.examples.labels_at(np.concatenate(self._held_out))
        scores = evaluate(final.estimator, labels, join_predictions(predictions))
        method = self._split.describe()
        return {"method": next(iter(method)), **method, **scores}

    def _predict_held_out(self, monitor: Monitor, ends: list[float]) -> list[Prediction]:
        examples, predictions = self.examples, []
        out_of_time = InvalidInputError("The time limit came first.")
        for held_out, start, end in zip(self._held_out, ends, ends[1:], strict=False):
            if monitor.seconds_left <= 0:
                raise out_of_time
            rest = examples.take(np.delete(np.arange(len(examples.rows)), held_out))
            pipeline, _ = self._fit(rest, [], monitor, ("validation", start, end))
            if pipeline.estimator.optimality_["stop_reason"] == "time_limit":
                raise out_of_time
            predictions.append(pipeline.apply(examples.data[held_out], [], monitor))
        return predictions


def _scale_target(
    counted: CountedRows, scale: Scale, labels: Labels | None
) -> tuple[TargetScale, Labels | None]:
    if labels is None or scale != "standard" or not isinstance(counted, TargetRows):
        return TargetScale(), labels
    shift, divisor = fit_scale(scale, counted.targets[:, None], counted.row_weights)
    scaled = (labels.astype(np.float64) - shift) / divisor
    return TargetScale(float(shift[0]), float(divisor[0])), scaled


def training_metrics(
    pipeline: Pipeline, examples: Examples, rows: Indices, seed: int, monitor: Monitor
) -> dict[str, Any]:
    """The scores on these rows, or on a sample of them if that would cost too much."""
    affordable = max(SMALLEST_SAMPLE, int(TRAINING_METRICS_COST / max(1, pipeline.row_cost)))
    if sampled := affordable < len(rows):
        rows = np.sort(np.random.default_rng(seed).choice(rows, affordable, replace=False))
    sample = examples.take(rows)
    prediction = pipeline.apply(sample.data, [], monitor)
    return {"sampled": sampled, **evaluate(pipeline.estimator, sample.labels, prediction)}


def assemble(
    pipeline: Pipeline,
    examples: Examples,
    origin: Origin,
    metrics: dict[str, Any],
    notices: list[Notice],
) -> Model:
    """The model of a pipeline that was fitted on these examples."""
    support = pipeline.estimator.support_
    return Model(
        preprocessor=pipeline.preprocessor,
        estimator=pipeline.estimator,
        target_scale=pipeline.target_scale,
        origin=origin,
        support_data=examples.data[support],
        support_rows=examples.rows[support],
        support_labels=examples.labels_at(support),
        metrics=metrics,
        warnings=notices,
    )
