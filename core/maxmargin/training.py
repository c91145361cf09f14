"""From labelled rows to a validated model."""

import time
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from maxmargin.errors import InvalidInputError, Notice, listed
from maxmargin.estimators.classes import Labels
from maxmargin.estimators.svc import SVC
from maxmargin.matrices import Floats, Indices
from maxmargin.metrics import classification_metrics
from maxmargin.model import Model, Origin, Pipeline, Prediction
from maxmargin.monitor import Monitor
from maxmargin.preprocessing.preprocessor import Preprocessor
from maxmargin.preprocessing.scaling import Scale, uneven_ranges
from maxmargin.splits import Folds, Holdout, default_split, held_out_rows
from maxmargin.table import Data, Table

TRAINING_METRICS_COST = 3e10  # multiply-adds, above which a sample stands in
SMALLEST_SAMPLE = 2000


@dataclass(frozen=True)
class Examples:
    data: Data
    labels: Labels
    weights: Floats
    rows: Indices  # their places in the data set

    def take(self, index: Indices) -> "Examples":
        if len(index) == len(self.rows):
            return self
        return Examples(self.data[index], self.labels[index], self.weights[index], self.rows[index])


class Trained(NamedTuple):
    model: Model
    fit_seconds: float


@dataclass
class Training:
    """Constructing it checks all that can be checked without fitting."""

    examples: Examples
    estimator: SVC
    scale: Scale | None = None  # standard for a table, none for a matrix
    validation: Folds | Holdout | Examples | Literal["auto", "none"] = "auto"
    seed: int = 0
    origin: Origin = field(default_factory=Origin)
    notices: list[Notice] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._classified, _ = self.estimator.pose(self.examples.labels, self.examples.weights)
        split = self.validation
        if isinstance(split, Examples):
            self._class_numbers(split.labels)
        chosen = default_split(self._classified, self.notices) if split == "auto" else split
        self._split = chosen if isinstance(chosen, Folds | Holdout) else None
        self._held_out = (
            held_out_rows(self._split, self._classified, self.seed, self.notices)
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
        metrics = {"training": self._training_metrics(pipeline, monitor), "validation": validation}
        support = pipeline.estimator.support_
        model = Model(
            preprocessor=pipeline.preprocessor,
            estimator=pipeline.estimator,
            origin=self.origin,
            support_data=examples.data[support],
            support_rows=examples.rows[support],
            metrics=metrics,
            warnings=notices,
        )
        return Trained(model, fit_seconds)

    def _fit(
        self,
        examples: Examples,
        notices: list[Notice],
        monitor: Monitor,
        stage: tuple[str, float, float],
    ) -> tuple[Pipeline, float]:
        monitor.begin_stage(*stage)
        estimator = self.estimator.unfitted_copy()
        counted = examples.take(estimator.pose(examples.labels, examples.weights)[0].rows)
        scale = self.scale or ("standard" if isinstance(examples.data, Table) else "none")
        preprocessor = Preprocessor.fit(counted.data, counted.weights, scale, notices)
        monitor.raise_if_cancelled()
        x = preprocessor.transform(examples.data, [])
        monitor.raise_if_cancelled()
        started = time.perf_counter()
        estimator.fit(x, examples.labels, examples.weights, monitor=monitor)
        return Pipeline(preprocessor, estimator), time.perf_counter() - started

    def _validate(
        self, final: Pipeline, notices: list[Notice], monitor: Monitor, ends: list[float]
    ) -> dict[str, Any] | None:
        try:
            if isinstance(self.validation, Examples):
                monitor.begin_stage("validation", ends[0], ends[0])
                prediction = final.apply(self.validation.data, notices, monitor)
                scores = self._score(final, self.validation.labels, [prediction])
                return {"method": "dataset", **scores}
            if self._split is None:
                return None
            predictions = self._predict_held_out(monitor, ends)
        except InvalidInputError as error:
            detail = f"The model was fitted, but there are no validation scores. {error.detail}"
            notices.append(Notice(code="no_validation", detail=detail))
            return None
        scores = self._score(
            final, self.examples.labels[np.concatenate(self._held_out)], predictions
        )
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

    def _training_metrics(self, pipeline: Pipeline, monitor: Monitor) -> dict[str, Any]:
        rows = self._classified.rows
        affordable = max(SMALLEST_SAMPLE, int(TRAINING_METRICS_COST / max(1, pipeline.row_cost)))
        if sampled := affordable < len(rows):
            rows = np.sort(np.random.default_rng(self.seed).choice(rows, affordable, replace=False))
        sample = self.examples.take(rows)
        prediction = pipeline.apply(sample.data, [], monitor)
        return {"sampled": sampled, **self._score(pipeline, sample.labels, [prediction])}

    def _score(self, final: Pipeline, labels: Labels, parts: list[Prediction]) -> dict[str, Any]:
        classes, positive = self._classified.classes, None
        if len(classes) == 2:
            values = np.concatenate([part.decision_values[:, 0] for part in parts])
            positive = (final.estimator.machines_[0].sides.positive, values)
        predicted = self._class_numbers(np.concatenate([part.labels for part in parts]))
        truth = self._class_numbers(labels)
        return classification_metrics(classes.tolist(), truth, predicted, positive)

    def _class_numbers(self, labels: Labels) -> Indices:
        classes = self._classified.classes.tolist()
        number_of = {label: number for number, label in enumerate(classes)}
        distinct, codes = np.unique(labels, return_inverse=True)
        if unknown := [label for label in distinct.tolist() if label not in number_of]:
            raise InvalidInputError(
                f"The validation data has the labels {listed(unknown)}, which training never saw. "
                f"The classes are {listed(classes)}.",
                code="unknown_label",
            )
        numbers: Indices = np.array([number_of[label] for label in distinct.tolist()])[codes]
        return numbers
