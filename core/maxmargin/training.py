"""From labelled rows to a validated model."""

import math
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from maxmargin.checkpoints import checkpointing
from maxmargin.data.classes import class_index, exclusive_classes
from maxmargin.data.label_sets import as_label_sets, has_label_sets
from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.data.splits import Folds, Holdout, default_split, held_out_groups, held_out_rows
from maxmargin.data.tables import Data
from maxmargin.data.targets import Labels, RegressionTargets, Targets
from maxmargin.errors import InvalidInputError, Notice
from maxmargin.estimators.base import Estimator, Prediction
from maxmargin.estimators.classifier import Classifier
from maxmargin.estimators.parameters import plain
from maxmargin.formulations.fit import FitPath
from maxmargin.kernels.families import Kernel
from maxmargin.kernels.families.precomputed import Precomputed
from maxmargin.model import Model, Origin, Pipeline, TargetScale, join_predictions
from maxmargin.monitor import Monitor, OutOfTimeError
from maxmargin.preprocessing.columns import data_to_state
from maxmargin.preprocessing.preprocessor import Preprocessor
from maxmargin.preprocessing.scaling import Scale, fit_scale
from maxmargin.preprocessing.suitability import check_suitable, default_scale, unscaled_notices
from maxmargin.runtime.chunks import row_chunks
from maxmargin.scoring.curves import prediction_curves, row_margins
from maxmargin.scoring.evaluation import check_labels, evaluate, over_classes, scored_fields

TRAINING_METRICS_COST = 3e10  # multiply-adds, above which a sample stands in
MIN_SAMPLE = 2000

Scorable: TypeAlias = tuple[Prediction, Floats | None]  # with the rows' margins, for the curves


@dataclass(frozen=True)
class Examples:
    data: Data
    labels: Labels | None  # None where there is no target
    weights: Floats
    rows: Indices  # their places in the data set
    groups: Indices | None = None  # rows with the same number stay together in validation

    def __post_init__(self) -> None:
        if has_label_sets(self.labels):
            object.__setattr__(self, "labels", as_label_sets(self.labels, len(self.rows)))

    def take(self, index: Indices) -> "Examples":
        if len(index) == len(self.rows):
            return self
        labels = self.labels_at(index)
        groups = None if self.groups is None else self.groups[index]
        return Examples(self.data[index], labels, self.weights[index], self.rows[index], groups)

    def labels_at(self, index: Indices) -> Labels | None:
        return None if self.labels is None else self.labels[index]

    def describe(self) -> list[Any]:
        """As plain arrays and values, which hash quickly and alike in every process."""
        labels = self.labels
        if labels is not None and labels.dtype.hasobject:
            labels = np.array(list(map(str, labels)))
        return [data_to_state(self.data), labels, self.weights, self.groups]


class Encoded(NamedTuple):
    """Examples as the estimator sees them, and what made them so."""

    preprocessor: Preprocessor
    target_scale: TargetScale
    x: Matrix
    labels: Labels | None


class Trained(NamedTuple):
    model: Model
    fit_seconds: float


@dataclass
class Training:
    """Constructing it checks all that can be checked without fitting."""

    examples: Examples
    estimator: Estimator[Any]
    scale: Scale | None = None  # by default standard for a table, if the kernel allows; else none
    validation: Folds | Holdout | Examples | Literal["auto", "none"] = "auto"
    seed: int | None = None  # for the estimator and the validation; by default the estimator's
    origin: Origin = field(default_factory=Origin)
    notices: list[Notice] = field(default_factory=list)
    group: str | None = None  # what the metrics call the examples' groups

    def __post_init__(self) -> None:
        examples, split = self.examples, self.validation
        self._seed = self.estimator.get_params().get("seed", 0) if self.seed is None else self.seed
        self.estimator = self.estimator.unfitted_copy(seed=self._seed)
        self._targets = self.estimator.check(examples.data.shape, examples.labels, examples.weights)
        for kernel in {kernel.name: kernel for kernel in self._kernels}.values():
            check_suitable(kernel, examples.data, examples.rows, self._scale)
        if isinstance(split, Examples):
            check_labels(self.estimator.task, self._targets, split.labels, len(split.rows))
        groups, targets = examples.groups, self._targets
        chosen = default_split(targets, self.notices, groups) if split == "auto" else split
        self._split = chosen if isinstance(chosen, Folds | Holdout) else None
        self._classes = exclusive_classes(targets)
        if self._split is None:
            self._held_out = []
        elif groups is None:
            self._held_out = held_out_rows(self._split, targets, self._seed, self.notices)
        else:
            self._held_out = held_out_groups(self._split, targets, groups, self._seed, self.notices)

    def run(self, monitor: Monitor) -> Trained:
        """The final fit comes first, so that a time limit costs the validation, not the model."""
        n_rows, notices = len(self.examples.rows), list(self.notices)
        costs = [1.0] + [(1 - len(rows) / n_rows) ** 2 for rows in self._held_out]
        ends = (0.95 * np.cumsum(costs) / sum(costs)).tolist()

        with self.checkpointing(monitor) as seconds_resumed:
            monitor.deadline -= seconds_resumed
            monitor.begin_stage("fit", 0.0, ends[0])
            pipeline, fit_seconds = self._fit_on_all(self.estimator, notices, monitor)
            validation = self._validate(pipeline, notices, monitor, ends)
            model = self._model(pipeline, notices, monitor, validation=validation)
        return Trained(model, fit_seconds)

    def checkpointing(self, monitor: Monitor) -> AbstractContextManager[float]:
        return checkpointing(monitor, partial(self._describe, monitor))

    def _describe(self, monitor: Monitor) -> list[Any]:
        """All that the results depend on, so that no other training resumes from a checkpoint."""
        second = self.validation.describe() if isinstance(self.validation, Examples) else None
        setting = [describe_estimator(self.estimator), self._scale, self._seed]
        return [self.examples.describe(), second, self._held_out, setting]

    @property
    def _kernels(self) -> list[Kernel]:
        return [self.estimator.kernel_family]

    @cached_property
    def _scale(self) -> Scale:
        return self.scale or default_scale(self.examples.data, self._kernels)

    @property
    def _method(self) -> dict[str, Any]:
        """How the validation scores come about."""
        if self._split is None:
            return {"method": "dataset"}
        method, groups = self._split.describe(), self.examples.groups
        if groups is not None:
            method["n_groups"] = len(np.unique(groups[self._targets.rows]))
            method["group"] = self.group
        return {"method": next(iter(method)), **method}

    def _fit_on_all(
        self, estimator: Estimator[Any], notices: list[Notice], monitor: Monitor
    ) -> tuple[Pipeline, float]:
        if self.scale is None and self._scale == "none":
            notices += unscaled_notices(self.examples.data, estimator.kernel_family)
        pipeline, fit_seconds = self._fit(estimator, self.examples, notices, monitor)
        notices += pipeline.estimator.warnings_
        return pipeline, fit_seconds

    def _fit(
        self, estimator: Estimator[Any], examples: Examples, notices: list[Notice], monitor: Monitor
    ) -> tuple[Pipeline, float]:
        estimator = estimator.unfitted_copy()
        targets = estimator.check(examples.data.shape, examples.labels, examples.weights)
        encoded = encode(examples, targets, self._scale, notices, monitor)
        path = FitPath(numbers=examples.rows)
        estimator.kernel_family.check_rows(
            encoded.x, examples.rows, encoded.preprocessor.encoded_name
        )
        started = time.perf_counter()
        estimator.fit_on_path(path, encoded.x, encoded.labels, examples.weights, monitor)
        fit_seconds = time.perf_counter() - started
        return Pipeline(encoded.preprocessor, estimator, encoded.target_scale), fit_seconds

    def _model(
        self, pipeline: Pipeline, notices: list[Notice], monitor: Monitor, **metrics: Any
    ) -> Model:
        monitor.begin_stage("metrics", 0.95, 1.0)
        training = training_metrics(
            pipeline, self.examples, self._targets.rows, self._seed, monitor
        )
        metrics = {"training": training, **metrics}
        return assemble(pipeline, self.examples, self.origin, metrics, notices)

    def _validate(
        self, final: Pipeline, notices: list[Notice], monitor: Monitor, ends: list[float]
    ) -> dict[str, Any] | None:
        try:
            if isinstance(self.validation, Examples):
                monitor.begin_stage("validation", ends[0], ends[0])
                data, labels = self.validation.data, self.validation.labels
                parts = list(_predict_in_time(final, data, labels, notices, monitor))
                return self._method | _report_on(final.estimator, labels, parts)
            if self._split is None:
                return None
            predictions = []
            for held_out, start, end in zip(self._held_out, ends, ends[1:], strict=False):
                monitor.begin_stage("validation", start, end)
                predictions.append(monitor.journal.once(partial(self._fold, held_out, monitor)))
        except (InvalidInputError, OutOfTimeError) as error:
            cause = getattr(error, "detail", "The time limit came first.")
            detail = f"The model was fitted, but there are no validation scores. {cause}"
            notices.append(Notice(code="no_validation", detail=detail))
            return None
        labels = self.examples.labels_at(np.concatenate(self._held_out))
        return self._method | _report(final.estimator, labels, join_predictions(predictions))

    def _fold(self, held_out: Indices, monitor: Monitor) -> Prediction:
        """The prediction for these rows, from a fit on the others."""
        monitor.raise_if_out_of_time()
        rest = self.examples.take(np.delete(np.arange(len(self.examples.rows)), held_out))
        pipeline, _ = self._fit(for_fold(self.estimator, self._classes, rest), rest, [], monitor)
        if pipeline.estimator.optimality_["stop_reason"] == "time_limit":
            raise OutOfTimeError
        chunks = _predict_in_time(pipeline, self.examples.data[held_out], None, [], monitor)
        prediction = join_predictions([part for part, _ in chunks])
        if isinstance(pipeline.estimator, Classifier) and self._classes is not None:
            return over_classes(prediction, pipeline.estimator.classes_, self._classes)
        return prediction


def describe_estimator(estimator: Estimator[Any]) -> str:
    given = estimator.get_params()
    defining = {name: given[name] for name in given if name not in ("threads", "memory_mb")}
    return repr((estimator.type_name, plain(defining)))


def for_fold(estimator: Estimator[Any], classes: Labels | None, fold: Examples) -> Estimator[Any]:
    """A copy whose parameters name none of the `classes` that the fold's rows lack."""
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
    examples: Examples, targets: Targets, scale: Scale, notices: list[Notice], monitor: Monitor
) -> Encoded:
    """Fit the preprocessing on the rows that count, and apply it to all."""
    data = examples.take(targets.rows).data
    preprocessor = Preprocessor.fit(data, targets.row_weights, scale, notices, targets, monitor)
    if not preprocessor.width:
        raise InvalidInputError(
            "The training rows give no features: their texts have no words, or are all missing.",
            code="no_features",
        )
    target_scale, labels = _scale_target(targets, scale, examples.labels)
    monitor.raise_if_cancelled()
    x = preprocessor.transform(examples.data, [], monitor)
    monitor.raise_if_cancelled()
    return Encoded(preprocessor, target_scale, x, labels)


def _scale_target(
    targets: Targets, scale: Scale, labels: Labels | None
) -> tuple[TargetScale, Labels | None]:
    if labels is None or scale != "standard" or not isinstance(targets, RegressionTargets):
        return TargetScale(), labels
    shift, divisor = fit_scale(scale, targets.values[:, None], targets.row_weights)
    scaled = (labels.astype(np.float64) - shift) / divisor
    return TargetScale(float(shift[0]), float(divisor[0])), scaled


def training_metrics(
    pipeline: Pipeline, examples: Examples, rows: Indices, seed: int, monitor: Monitor
) -> dict[str, Any]:
    """The scores on these rows, or on a sample if all would cost too much or pass the limit."""
    affordable = max(MIN_SAMPLE, int(TRAINING_METRICS_COST / max(1, pipeline.row_cost)))
    chosen, rng, parts = rows, np.random.default_rng(seed), []
    if affordable < len(rows):
        chosen = np.sort(rng.choice(rows, affordable, replace=False))
    if math.isfinite(monitor.deadline) and len(_chunks(pipeline, len(chosen))) > 1:
        data = examples.data[chosen := rng.permutation(chosen)]  # any first few are a fair sample
    else:
        data = examples.take(chosen).data
    with suppress(OutOfTimeError):
        for part in _predict_in_time(pipeline, data, examples.labels_at(chosen), [], monitor):
            parts.append(part)
    chosen = chosen[: sum(len(prediction.labels) for prediction, _ in parts)]
    scores = _report_on(pipeline.estimator, examples.labels_at(chosen), parts)
    return {"sampled": len(chosen) < len(rows), **scores}


def _chunks(pipeline: Pipeline, n_rows: int) -> list[slice]:
    return row_chunks(n_rows, cells=pipeline.estimator.row_cells, cost=pipeline.row_cost)


def _predict_in_time(
    pipeline: Pipeline, data: Data, labels: Labels | None, notices: list[Notice], monitor: Monitor
) -> Iterator[Scorable]:
    """Each chunk of the rows, until the time limit raises `OutOfTimeError`."""
    estimator, chunks = pipeline.estimator, _chunks(pipeline, data.shape[0])
    has_margins = labels is not None or not isinstance(estimator, Classifier)
    # Saved chunks serve only the very same model.
    monitor.journal.depend_on(np.append(estimator.intercept_, pipeline.row_cost))
    entry_of = monitor.journal.next_step()
    for rows in monitor.in_time(chunks):
        entry = entry_of(rows.start)
        if (result := entry.result()) is None:
            found: list[Notice] = []
            part = pipeline.apply(data[rows] if len(chunks) > 1 else data, found, monitor)
            truth = None if labels is None else labels[rows]
            margins = row_margins(estimator, truth, part) if has_margins else None
            entry.finish(result := (part.only(scored_fields(estimator)), margins, found))
        part, margins, found = result
        notices += [notice for notice in found if notice not in notices]
        yield part, margins


def _report_on(
    estimator: Estimator[Any], labels: Labels | None, parts: list[Scorable]
) -> dict[str, Any]:
    margins = [margins for _, margins in parts if margins is not None]
    prediction = join_predictions([prediction for prediction, _ in parts])
    return _report(estimator, labels, prediction, np.concatenate(margins) if margins else None)


def _report(
    estimator: Estimator[Any],
    labels: Labels | None,
    prediction: Prediction,
    margins: Floats | None = None,
) -> dict[str, Any]:
    scores = evaluate(estimator, labels, prediction)
    return {**scores, "curves": prediction_curves(estimator, labels, prediction, margins=margins)}


def assemble(
    pipeline: Pipeline,
    examples: Examples,
    origin: Origin,
    metrics: dict[str, Any],
    notices: list[Notice],
) -> Model:
    """The model of a pipeline that was fitted on these examples."""
    support, given = pipeline.estimator.support_, examples.data
    if isinstance(pipeline.estimator.kernel_family, Precomputed):
        given = np.empty((len(examples.rows), 0))  # a row of values would say nothing of its object
    curves = {
        name: (metrics[name] or {}).pop("curves", None) for name in ("training", "validation")
    }
    return Model(
        preprocessor=pipeline.preprocessor,
        estimator=pipeline.estimator,
        target_scale=pipeline.target_scale,
        origin=origin,
        support_data=given[support],
        support_rows=examples.rows[support],
        support_labels=examples.labels_at(support),
        metrics=metrics,
        curves=curves,
        warnings=notices,
    )
