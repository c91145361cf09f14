"""From labelled rows to a validated model: choose a candidate, fit it, validate it, score it."""

import time
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from maxmargin.data.checks import require_count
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
from maxmargin.estimators.base import Estimator, join_predictions
from maxmargin.estimators.parameters import plain
from maxmargin.explanation.importance import Importance
from maxmargin.explanation.typical import typical_rows
from maxmargin.formulations.fit import FitPath
from maxmargin.kernels.cache import CacheView
from maxmargin.model import Model, Origin
from maxmargin.monitor import Monitor, MonitorPart, OutOfTimeError
from maxmargin.pipeline import Pipeline, check_target_transform
from maxmargin.preprocessing.profile import Profile
from maxmargin.preprocessing.scaling import Scale
from maxmargin.preprocessing.suitability import check_suitable, default_scale, unscaled_notices
from maxmargin.scoring.evaluation import check_labels
from maxmargin.scoring.goals import Goal
from maxmargin.scoring.usefulness import usefulness_notices
from maxmargin.selection.search import SearchStrategy
from maxmargin.selection.strategy import Choice, RunSweeps, Strategy
from maxmargin.tables.leaks import leading_column
from maxmargin.training.assembly import assemble, collapse_notices, validation_groups
from maxmargin.training.checkpoints import checkpointing
from maxmargin.validation.baselines import Baselines
from maxmargin.validation.examples import Examples, fit_pipeline, for_fold
from maxmargin.validation.folds import CrossValidation, Fold, cross_validate, join_folds
from maxmargin.validation.reports import Report, predict_in_time, report_on, training_report
from maxmargin.validation.seen_rows import training_fingerprints
from maxmargin.validation.unseen_groups import Subjects

MAX_REPEATS = 20
# The fits end at this share of the progress: if their time grows faster than the rows, or else.
QUADRATIC_SHARE, LINEAR_SHARE = 0.96, 0.88
SEARCH_END, REFIT_END = 0.9, 0.95  # of the progress
NESTED_SHARE = 0.9  # of a fold's time, for its search; the rest is for predictions
REFITTED_SHARE = 0.1  # of the rows that a search has fitted, for the importance
# A hold-out has few rows of a rare class, so a threshold gets folds on more rows.
MAX_ROWS_FOR_THRESHOLD_FOLDS = 2 * MAX_ROWS_FOR_FOLDS


class Trained(NamedTuple):
    model: Model
    fit_seconds: float


@dataclass
class Training:
    """`Training(examples, estimator).run(Monitor()).model` fits, validates and scores a model.

    Constructing it checks all that can be checked without fitting.
    """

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
    strategy: Callable[..., Strategy] = Strategy  # a class, or a `partial` with its settings
    nested: bool = False  # validate a whole search, by running it again within each fold
    subjects: Subjects | None = None  # they get a second score, with whole ones held out

    def __post_init__(self) -> None:
        examples = self.examples
        self.chooser = chooser = self.strategy(
            examples, self.estimator, self.scale, self.seed, self.goal
        )
        self._seed = self.estimator._seed if self.seed is None else self.seed
        self._first, self.goal = chooser.candidate(chooser.fallback), chooser.goal
        kernels = [chooser.candidate(params).kernel_family for params in chooser.options]
        scale, targets = self.scale or default_scale(examples.data, kernels), chooser.targets
        for kernel in {kernel.name: kernel for kernel in kernels}.values():
            check_suitable(kernel, examples.data, examples.rows, scale)
        if self.target_transform is not None:
            check_target_transform(self.target_transform, targets, examples.place)
        if second := self.validation if isinstance(self.validation, Examples) else None:
            check_labels(self._first.task, targets, second.labels, len(second.rows))
        if self.nested and second:
            raise InvalidInputError(
                "Nested validation needs folds or a hold-out, not a second data set.",
                code="invalid_parameter",
            )
        parts, self._method = self._partition()
        self._folds = CrossValidation(
            examples, targets, parts, scale, self._seed, self.target_transform, second
        )
        if chooser.has_threshold and not self._folds.count():
            remedy = "Give folds, a hold-out or a second data set in validation, or leave goal out."
            cause = "A goal's threshold is chosen on held-out rows."
            raise InvalidInputError.of(advised("no_validation", cause, remedy))
        chooser.prepare(self._folds)

    def _partition(self) -> tuple[list[Partition], dict[str, Any]]:
        """Draws the folds, and describes them for the metrics."""
        split, repeats, targets = self.validation, self.repeats, self.chooser.targets
        groups, times = self.examples.groups, self.examples.times
        if split == "auto":
            has_threshold = self.chooser.has_threshold
            max_rows = MAX_ROWS_FOR_THRESHOLD_FOLDS if has_threshold else MAX_ROWS_FOR_FOLDS
            split = default_split(targets, self.notices, groups, max_rows) or "none"
            if repeats == 1 and times is None and not self.nested:
                repeats = self.chooser.default_repeats
        if not isinstance(split, Folds | Holdout):
            return [], {"method": "dataset"}
        require_count("repeats", repeats, at_most=MAX_REPEATS)
        method = {"method": next(iter(split.describe())), **split.describe()}
        if times is not None:
            if groups is not None or repeats > 1:
                raise InvalidInputError(
                    "Validation by time follows one order, so it takes neither groups nor repeats.",
                    code="invalid_parameter",
                )
            return partitions_by_time(split, targets, times), method | {"time": self.time}
        if groups is not None:
            method |= {"n_groups": len(np.unique(groups[targets.rows])), "group": self.group}
        if repeats > 1:
            method["repeats"] = repeats
        seeds = range(self._seed, self._seed + repeats)
        return partitions(split, targets, groups, seeds, self.notices, self.examples.units), method

    def run(
        self, monitor: Monitor, run_sweeps: RunSweeps | None = None, seconds_spent: float = 0
    ) -> Trained:
        """Trains. A search's sweeps may be run elsewhere, and may have used up some of the time."""
        if monitor.time_limit_s is None and self.chooser.time_limit_s is not None:
            monitor.set_time_limit(self.chooser.time_limit_s)
        with self.checkpointing(monitor) as seconds_resumed:
            limit = monitor.time_limit_s or monitor.seconds_left
            monitor.deadline -= max(seconds_spent, seconds_resumed)
            return self._run(monitor, limit, run_sweeps)

    def _run(self, monitor: Monitor, limit: float, run_sweeps: RunSweeps | None) -> Trained:
        """The final fit precedes the folds, so that a time limit costs them, and not the model."""
        folds, is_search = self._folds, isinstance(self.chooser, SearchStrategy)
        ends, work = self._plan_progress(is_search=is_search)
        whole = None if is_search else folds.whole_cache(folds.scale)
        choice, final, fit_seconds = self._choose_and_fit(monitor, limit, ends, run_sweeps, whole)
        importance = self._plan_importance(final, choice.work + work)
        validate = partial(self._validate, final, importance, choice.notices, monitor, ends[1:])
        report = None
        if not is_search:
            choice.report = report = validate(partial(self._fit_fold, final, whole, monitor))
            whole = None  # frees the kernel values
            self.chooser.finish(final, choice)
        elif self.nested:  # the folds share the time that the stored model left
            seconds = NESTED_SHARE * monitor.seconds_left / folds.count()
            report = validate(partial(self._search_fold, seconds, monitor))
            report = report and report.described({}, nested=True)
        scored = partial(folds.folds)
        if report is None and choice.report:
            report = choice.report.described(
                self._method, **{"optimistic": True} if choice.is_optimistic else {}
            )
            scored = partial(choice.folds, folds)
        model = self._model(final, choice, report, scored, monitor)
        if importance and report and not importance.measured:
            for fold, fitted in choice.fits:
                importance.measured.append(importance.of_fold(fold, fitted, monitor))
        if importance and report and not importance.measured:
            in_time = len(self.examples.rows) * monitor.seconds_left / (3 * fit_seconds)
            importance.by_refitting(scored(), min(REFITTED_SHARE * choice.work, in_time), monitor)
        measured = importance.report() if importance else None
        if report and self.subjects and not folds.second:
            unseen = self.subjects.scores(final, folds, self.goal, monitor)
            model.metrics["unseen_subjects"] = unseen
            model.warnings.extend(self.subjects.notices(final, report.scores, unseen))
        model.warnings.extend(leading_column(measured, final.preprocessor, model.warnings))
        model = replace(model, importance=measured)
        if report and (groups := validation_groups(model, folds.second or self.examples, report)):
            model.metrics["groups"] = groups
        return Trained(model, fit_seconds)

    def _plan_progress(self, *, is_search: bool) -> tuple[list[float], float]:
        """Returns the progress after the choice, the final fit and each fold, and their work."""
        n_rows, parts = len(self.examples.rows), self._folds.partitions
        if is_search:
            n_searches = 1 + len(parts) * self.nested
            ends = np.linspace(REFIT_END / n_searches, REFIT_END, n_searches)
            return [SEARCH_END / n_searches, *ends.tolist()], n_rows
        costs = [1.0] + [(1 - len(part.left_out) / n_rows) ** 2 for part in parts]
        ends = self._share_of_fits * np.cumsum(costs) / sum(costs)
        return [0.0, *ends.tolist()], n_rows * sum(costs)

    def _choose_and_fit(
        self,
        monitor: Monitor,
        limit: float,
        ends: list[float],
        run_sweeps: RunSweeps | None = None,
        cache: CacheView | None = None,
    ) -> tuple[Choice, Pipeline, float]:
        """Fits the strategy's choice on all rows. Also returns the seconds of that fit."""
        choice = self.chooser.choose(monitor, limit, ends[0], run_sweeps)
        monitor.begin_stage("fit", *ends[:2])
        estimator, chosen = self.chooser.final_estimator(choice), choice.params.get("scale")
        scale, notices = chosen or self._folds.scale, choice.notices
        transform = choice.params.get("target_transform", self.target_transform)
        path = FitPath(cache, feature_maps=choice.feature_maps)
        if chosen is None and self.scale is None and scale == "none":
            notices += unscaled_notices(self.examples.data, estimator.kernel_family)
        final, fit_seconds = fit_pipeline(
            estimator, self.examples, scale, notices, monitor, transform, path
        )
        notices += final.estimator.warnings_
        if choice.report:
            final = self.chooser.finish(final, choice)
        return choice, final, fit_seconds

    def _fit_fold(
        self, final: Pipeline, whole: CacheView | None, monitor: Monitor, fold: Fold
    ) -> Pipeline:
        """A fold starts from the final fit. To share its kernel values, it also takes its γ."""
        estimator, fitted = self._first, final.estimator
        path = FitPath(starts=fitted.starts_for(fitted.solution_, fold.training))
        if whole is not None and (kernel := whole.store.kernel) is not None:
            estimator = estimator.unfitted_copy(gamma=kernel.gamma)
            path.cache = CacheView(whole.store, whole.rows[fold.training])
        return fold.fit(estimator, monitor, self._folds.scale, self.target_transform, path)

    def _search_fold(self, limit: float, monitor: Monitor, fold: Fold) -> Pipeline:
        """Runs the same search on a fold's training rows, for a nested validation."""
        rest = self.examples.take(fold.training)
        estimator = for_fold(self.estimator, self._folds.classes, rest)
        inner = replace(self, examples=rest, estimator=estimator, notices=[], nested=False)
        monitor.begin_fit(1)
        part = MonitorPart(monitor, 0)
        part.deadline = min(monitor.deadline, time.monotonic() + limit)
        return inner._choose_and_fit(part, limit, [SEARCH_END, REFIT_END])[1]

    def _validate(
        self,
        final: Pipeline,
        importance: Importance | None,
        notices: list[Notice],
        monitor: Monitor,
        ends: list[float],
        fit: Callable[[Fold], Pipeline],
    ) -> Report | None:
        """Scores the held-out rows, and measures the importance on the same fits."""
        folds, measured = self._folds, importance.measured if importance else []
        if not folds.count():
            return None
        measure = importance.of_fold if importance else lambda *_: None
        try:
            if folds.second:
                monitor.begin_stage("validation", ends[0], ends[0])
                labels = folds.second.labels
                parts = list(predict_in_time(final, folds.second.data, labels, notices, monitor))
                measured.append(measure(folds.fold(0), final, monitor))
                prediction, units = join_predictions([part for part, _ in parts]), None
                rows = folds.second.rows
            else:
                results = cross_validate(folds.folds(), fit, [Fold.predict, measure], monitor, ends)
                held_out = []
                for fold, (prediction, drops) in results:
                    held_out.append(fold.labelled(prediction))
                    measured.append(drops)
                labels, prediction, rows = join_folds(held_out)
                parts, units = [(prediction, None)], self.examples.units_of(rows)
            report = report_on(final.estimator, labels, parts, self.goal, units)
            report = report._replace(held_out=(labels, prediction, rows))
            return report.described(self._method)
        except (InvalidInputError, OutOfTimeError) as error:
            cause = getattr(error, "detail", "The time limit came first.")
            detail = f"The model was fitted, but its validation did not finish. {cause}"
            notices.append(Notice(code="no_validation", detail=detail))
            measured.clear()
            return None

    @property
    def _share_of_fits(self) -> float:
        is_approximate = self._first.get_params().get("n_components") is not None
        is_linear = is_approximate or self._first.kernel_family.is_linear
        return LINEAR_SHARE if is_linear else QUADRATIC_SHARE

    def _plan_importance(self, final: Pipeline, work: float) -> Importance | None:
        """`work` is the rows that the job has fitted, as if all were fitted at once."""
        if not self._folds.count() or final.estimator.kernel_family.is_precomputed:
            return None
        is_searched = isinstance(self.chooser, SearchStrategy)
        return Importance.plan(final, self.examples, self._folds.classes, work, is_searched)

    def checkpointing(self, monitor: Monitor) -> AbstractContextManager[float]:
        return checkpointing(monitor, partial(self._describe, monitor))

    def _describe(self, monitor: Monitor) -> list[Any]:
        """Lists all that the results depend on, so that no other training resumes a checkpoint."""
        folds, chooser = self._folds, self.chooser
        return [
            [rows.describe() for rows in (self.examples, folds.second) if rows],
            list(map(list, folds.partitions)),
            [(repr(params), _described(chooser.candidate(params))) for params in chooser.options],
            [folds.scale, self._seed, self.target_transform, repr(self.goal), self.nested],
            chooser.describe(monitor),
        ]

    def _model(
        self,
        final: Pipeline,
        choice: Choice,
        validation: Report | None,
        folds: Callable[[], Iterable[Fold]],
        monitor: Monitor,
    ) -> Model:
        """`folds` gives the rows behind the `validation` scores."""
        monitor.begin_stage("metrics", self._share_of_fits, 0.98)
        estimator, rows, goal = final.estimator, self._folds.targets.rows, self.goal
        scores = baselines = None
        if validation is not None:
            linear = None if self.nested else choice.linear
            rivals, scores = Baselines(self._folds, estimator, goal), validation.scores
            baselines = monitor.journal.once(partial(rivals.scores, folds, scores, linear, monitor))
        training = training_report(final, self.examples, rows, self._seed, monitor, goal)
        notices = self.notices + choice.notices + (goal.notices(scores) if goal else [])
        if is_set := self.chooser.is_set:
            notices += collapse_notices(final, self._folds)
        known = scores or training.scores
        notices += usefulness_notices(estimator, known, baselines, is_set=is_set)
        model = assemble(final, self.examples, self.origin, notices, training, validation)
        model.metrics["baselines"] = baselines
        if choice.search:
            model.metrics["search"] = choice.search
        if validation is None and self._folds.count():
            model.metrics["validation_stopped"] = True
        if estimator.kernel_family.is_precomputed:  # whose rows have no columns
            return replace(model, goal=goal)
        data = self.examples.take(rows).usual_data
        profile = Profile.fit(model.preprocessor, data)
        typical = typical_rows(model.preprocessor, data)
        seen = training_fingerprints(self.examples.take(rows).data)
        return replace(model, goal=goal, profile=profile, typical=typical, seen=seen)


def _described(estimator: Estimator[Any]) -> str:
    given = estimator.get_params()
    omitted = ("random_state", "threads", "memory_mb")
    defining = {name: given[name] for name in given if name not in omitted}
    return repr((estimator.type_name, plain(defining)))
