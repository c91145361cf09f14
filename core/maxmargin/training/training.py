"""From labelled rows to a validated model."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

import numpy as np

from maxmargin.data.checks import require_count
from maxmargin.data.classes import ClassTargets, exclusive_classes
from maxmargin.data.matrices import Indices
from maxmargin.data.splits import (
    MAX_ROWS_FOR_FOLDS,
    Folds,
    Holdout,
    Partition,
    default_split,
    partitions,
    partitions_by_time,
)
from maxmargin.errors import InvalidInputError, Notice, advised
from maxmargin.estimators.base import Estimator, Prediction
from maxmargin.estimators.classifier import Classifier
from maxmargin.estimators.parameters import plain
from maxmargin.estimators.svc import SVC
from maxmargin.explanation.importance import Falls, Importance
from maxmargin.explanation.typical import typical_rows
from maxmargin.fitted.multiclass import JOINT
from maxmargin.kernels.cache import CacheView
from maxmargin.kernels.families import Kernel
from maxmargin.kernels.families.precomputed import Precomputed
from maxmargin.model import Model, Origin
from maxmargin.monitor import Monitor, OutOfTimeError
from maxmargin.pipeline import Pipeline, check_target_transform
from maxmargin.preprocessing.profile import Profile
from maxmargin.preprocessing.scaling import Scale
from maxmargin.preprocessing.suitability import check_suitable, default_scale, unscaled_notices
from maxmargin.runtime.chunks import chunk_length
from maxmargin.scoring.evaluation import check_labels
from maxmargin.scoring.goals import Goal
from maxmargin.scoring.intervals import Residuals
from maxmargin.scoring.usefulness import collapsed_hinge, usefulness_notices
from maxmargin.training.checkpoints import checkpointing
from maxmargin.validation.baselines import Baselines
from maxmargin.validation.examples import Examples, Validated, fit_pipeline, for_fold
from maxmargin.validation.fold_sharing import sharing, whole_cache
from maxmargin.validation.reports import (
    Scorable,
    predict_held_out,
    predict_in_time,
    report_on,
    training_metrics,
)

__all__ = ["Examples", "Trained", "Training", "assemble", "describe_estimator"]

MAX_REPEATS = 20
COLLAPSE_SAMPLE = 1000
FOLD_MARKS = (0, 0.6, 0.84, 1)  # of its progress: its fit, its predictions, the importance
# Of the progress, before the metrics: for fits whose time grows faster than the rows, and others.
QUADRATIC_SHARE, LINEAR_SHARE = 0.96, 0.88
MORE_FOR_A_THRESHOLD = 2  # times the rows get folds, since a hold-out has few of a rare class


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
    time: str | None = None  # and their times
    repeats: int = 1  # of the folds or the hold-out, each drawn afresh
    target_transform: str | None = None  # "log", for a regressor
    goal: Goal | None = None

    def __post_init__(self) -> None:
        examples, split = self.examples, self.validation
        self._seed = self.estimator._seed if self.seed is None else self.seed
        self.estimator = self.estimator.unfitted_copy(seed=self._seed, random_state=None)
        self._targets = self.estimator.check(examples.data.shape, examples.labels, examples.weights)
        if self.goal is not None:
            self.goal = self.goal.resolved(self.estimator, self._targets)
            self.estimator = self._for_goal(self.estimator)
        for kernel in {kernel.name: kernel for kernel in self._kernels}.values():
            check_suitable(kernel, examples.data, examples.rows, self._scale)
        if self.target_transform is not None:
            check_target_transform(self.target_transform, self._targets, examples.rows)
        if isinstance(split, Examples):
            check_labels(self.estimator.task, self._targets, split.labels, len(split.rows))
        self._has_threshold = has_threshold = self.goal is not None and self.goal.has_threshold
        if split == "auto":
            most = MAX_ROWS_FOR_FOLDS * (MORE_FOR_A_THRESHOLD if has_threshold else 1)
            split = default_split(self._targets, self.notices, examples.groups, most) or "none"
        if has_threshold and split == "none":
            remedy = "Give folds, a hold-out or a second data set in validation, or leave goal out."
            cause = "A goal's threshold is chosen on held-out rows."
            raise InvalidInputError.of(advised("no_validation", cause, remedy))
        self._split = split if isinstance(split, Folds | Holdout) else None
        self._classes = exclusive_classes(self._targets)
        self._partitions = self._partition(self._split) if self._split else []
        self._cache: CacheView | None = None  # while the folds need it

    def _for_goal(self, estimator: Estimator[Any]) -> Estimator[Any]:
        if self.goal is None or self.goal.positive is None:
            return estimator
        return estimator.unfitted_copy(positive_class=self.goal.positive)

    def _partition(self, split: Folds | Holdout) -> list[Partition]:
        require_count("repeats", self.repeats, at_most=MAX_REPEATS)
        groups, times = self.examples.groups, self.examples.times
        if times is None:
            seeds = range(self._seed, self._seed + self.repeats)
            return partitions(split, self._targets, groups, seeds, self.notices)
        if groups is not None or self.repeats > 1:
            raise InvalidInputError(
                "Validation by time follows one order, so it takes neither groups nor repeats.",
                code="invalid_parameter",
            )
        return partitions_by_time(split, self._targets, times)

    def run(self, monitor: Monitor) -> Trained:
        """The final fit comes first, so that a time limit costs the validation, not the model."""
        n_rows, notices = len(self.examples.rows), list(self.notices)
        costs = [1.0] + [(1 - len(part.left_out) / n_rows) ** 2 for part in self._partitions]
        ends = (self._share_of_fits * np.cumsum(costs) / sum(costs)).tolist()

        with self.checkpointing(monitor) as seconds_resumed:
            monitor.deadline -= seconds_resumed
            monitor.begin_stage("fit", 0.0, ends[0])
            if self._partitions:
                self._cache = whole_cache(self.examples, self._targets, self._scale)
            pipeline, fit_seconds = self._fit_on_all(self.estimator, None, notices, monitor)
            importance = self._plan_importance(pipeline, n_rows * sum(costs))
            validation, falls = self._validate(pipeline, importance, notices, monitor, ends)
            self._cache = None
            adopt_threshold(pipeline, validation)
            model = self._model(pipeline, notices, monitor, validation, self._validated())
        return Trained(with_importance(model, importance, falls), fit_seconds)

    @property
    def _share_of_fits(self) -> float:
        is_approximate = self.estimator.get_params().get("n_components") is not None
        is_linear = is_approximate or self.estimator.kernel_family.is_linear
        return LINEAR_SHARE if is_linear else QUADRATIC_SHARE

    def _plan_importance(self, final: Pipeline, work: float) -> Importance | None:
        """`work` is the rows that the job has fitted, as if all were fitted at once."""
        is_validated = self._split or isinstance(self.validation, Examples)
        if not is_validated or isinstance(final.estimator.kernel_family, Precomputed):
            return None
        return Importance.plan(final, self.examples, self._classes, work)

    def checkpointing(self, monitor: Monitor) -> AbstractContextManager[float]:
        return checkpointing(monitor, partial(self._describe, monitor))

    def _describe(self, monitor: Monitor) -> list[Any]:
        """All that the results depend on, so that no other training resumes from a checkpoint."""
        second = self.validation.describe() if isinstance(self.validation, Examples) else None
        setting = [
            describe_estimator(self.estimator),
            self._scale,
            self._seed,
            self.target_transform,
            repr(self.goal),
        ]
        return [self.examples.describe(), second, list(map(list, self._partitions)), setting]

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
        if self.examples.times is not None:
            method["time"] = self.time
        if self.repeats > 1:
            method["repeats"] = self.repeats
        return {"method": next(iter(method)), **method}

    def _validated(self) -> Iterator[Validated]:
        if isinstance(self.validation, Examples):
            yield Validated(self._targets.rows, self.validation)
        for held_out, left_out in self._partitions:
            yield Validated(
                np.setdiff1d(self._targets.rows, left_out), self.examples.take(held_out)
            )

    def _fit_on_all(
        self,
        estimator: Estimator[Any],
        scale: Scale | None,
        notices: list[Notice],
        monitor: Monitor,
    ) -> tuple[Pipeline, float]:
        """`scale` is one that a search chose."""
        if scale is None and self.scale is None and self._scale == "none":
            notices += unscaled_notices(self.examples.data, estimator.kernel_family)
        pipeline, fit_seconds = fit_pipeline(
            estimator,
            self.examples,
            scale or self._scale,
            notices,
            monitor,
            self.target_transform,
            cache=self._cache,
        )
        notices += pipeline.estimator.warnings_
        return pipeline, fit_seconds

    def _model(
        self,
        pipeline: Pipeline,
        notices: list[Notice],
        monitor: Monitor,
        validation: dict[str, Any] | None,
        validated: Iterable[Validated],
        **more_metrics: Any,
    ) -> Model:
        """`validated` are the rows behind the `validation` scores."""
        monitor.begin_stage("metrics", self._share_of_fits, 0.98)
        estimator, targets = pipeline.estimator, self._targets
        baselines = None
        if validation is not None:
            rivals = Baselines(self.examples, targets, estimator, self._seed, self.goal)
            baselines = monitor.journal.once(partial(rivals.scores, validated, validation, monitor))
        training = training_metrics(
            pipeline, self.examples, targets.rows, self._seed, monitor, self.goal
        )
        notices += self.goal.notices(validation) if self.goal else []
        notices += self._collapse(pipeline)
        notices += usefulness_notices(estimator, validation or training, baselines)
        metrics = {"training": training, "validation": validation, "baselines": baselines}
        model = assemble(pipeline, self.examples, self.origin, metrics | more_metrics, notices)
        if isinstance(estimator.kernel_family, Precomputed):  # whose rows have no columns
            return replace(model, goal=self.goal)
        data = self.examples.take(targets.rows).data
        profile, typical = (
            Profile.fit(model.preprocessor, data),
            typical_rows(model.preprocessor, data),
        )
        return replace(model, goal=self.goal, profile=profile, typical=typical)

    def _collapse(self, pipeline: Pipeline) -> list[Notice]:
        estimator, targets = pipeline.estimator, self._targets
        is_hinge = (
            isinstance(estimator, SVC)
            and estimator.loss == "hinge"
            and estimator.multiclass != JOINT
        )
        if not (
            is_hinge and estimator.kernel_family.is_linear and isinstance(targets, ClassTargets)
        ):
            return []
        size = min(COLLAPSE_SAMPLE, chunk_length(cells=estimator.row_cells, cost=pipeline.row_cost))
        places = np.sort(np.random.default_rng(self._seed).permutation(len(targets.rows))[:size])
        values = estimator.decision_values(
            pipeline.encode(self.examples.data[targets.rows[places]], [])
        )
        values -= estimator.get_params()["intercept_shift"] or 0
        return collapsed_hinge(targets, places, estimator.solution_.pairs, values)

    def _validate(
        self,
        final: Pipeline,
        importance: Importance | None,
        notices: list[Notice],
        monitor: Monitor,
        ends: list[float],
    ) -> tuple[dict[str, Any] | None, list[Falls]]:
        """The scores, and what each fold adds to the importance."""
        parts: list[Scorable] = []
        falls: list[Falls] = []

        def measure(pipeline: Pipeline, held_out: Examples) -> Falls:
            return importance.of_fold(pipeline, held_out, falls, monitor) if importance else None

        def fold(part: Partition, marks: list[float]) -> tuple[Prediction, Falls]:
            monitor.begin_stage("validation", *marks[:2])
            monitor.raise_if_out_of_time()
            pipeline = self._fit_fold(final.estimator, part.left_out, monitor)
            held_out = self.examples.take(part.held_out)
            monitor.begin_stage("validation", *marks[1:3])
            prediction = predict_held_out(pipeline, held_out.data, self._classes, monitor)
            monitor.begin_stage("validation", *marks[2:])
            return prediction, measure(pipeline, held_out)

        try:
            if isinstance(second := self.validation, Examples):
                monitor.begin_stage("validation", ends[0], ends[0])
                labels = second.labels
                parts += predict_in_time(final, second.data, labels, notices, monitor)
                falls.append(measure(final, second))
            elif self._split is None:
                return None, []
            else:
                places = np.concatenate([part.held_out for part in self._partitions])
                labels = self.examples.labels_at(places)
            for part, start, end in zip(self._partitions, ends, ends[1:], strict=False):
                marks = [start + share * (end - start) for share in FOLD_MARKS]
                prediction, measured = monitor.journal.once(partial(fold, part, marks))
                parts.append((prediction, None))
                falls.append(measured)
            return self._method | report_on(final.estimator, labels, parts, self.goal), falls
        except (InvalidInputError, OutOfTimeError) as error:
            cause = getattr(error, "detail", "The time limit came first.")
            detail = f"The model was fitted, but its validation did not finish. {cause}"
            notices.append(Notice(code="no_validation", detail=detail))
            return None, []

    def _fit_fold(self, final: Estimator[Any], left_out: Indices, monitor: Monitor) -> Pipeline:
        rest = self.examples.take(places := np.delete(np.arange(len(self.examples.rows)), left_out))
        estimator, cache = sharing(
            self._cache, for_fold(self.estimator, self._classes, rest), places
        )
        starts = final.starts_for(final.solution_, places)
        pipeline, _ = fit_pipeline(
            estimator, rest, self._scale, [], monitor, self.target_transform, starts, cache
        )
        if pipeline.estimator.optimality_["stop_reason"] == "time_limit":
            raise OutOfTimeError
        return pipeline


def with_importance(model: Model, importance: Importance | None, falls: list[Falls]) -> Model:
    return replace(model, importance=importance.report(falls)) if importance else model


def adopt_threshold(pipeline: Pipeline, scores: dict[str, Any] | None) -> None:
    """Gives the final fit the threshold that these validation scores are at."""
    estimator = pipeline.estimator
    if scores and scores.get("threshold") is not None and isinstance(estimator, Classifier):
        if estimator.has_probabilities and scores["log_loss"] is None:  # a search did without them
            at_it = estimator.answer_from(scores["threshold"] * estimator.positive_signs[None])
            scores["threshold"] = estimator.positive_values(at_it).item()
        estimator.threshold_ = scores["threshold"]


def describe_estimator(estimator: Estimator[Any]) -> str:
    given = estimator.get_params()
    omitted = ("random_state", "threads", "memory_mb")
    defining = {name: given[name] for name in given if name not in omitted}
    return repr((estimator.type_name, plain(defining)))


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
    curves, residuals = (
        {name: (metrics[name] or {}).pop(kind, None) for name in ("training", "validation")}
        for kind in ("curves", "residuals")
    )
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
        residuals=residuals["validation"] and Residuals(**residuals["validation"]),
    )
