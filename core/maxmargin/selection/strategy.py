"""What a training asks of its strategy. The base class is a plain training, of one candidate."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, TypeAlias

from maxmargin.data.targets import Targets
from maxmargin.errors import InvalidInputError, Notice
from maxmargin.estimators.base import Estimator
from maxmargin.estimators.classifier import Classifier
from maxmargin.fitted.feature_map import FeatureMap
from maxmargin.monitor import Monitor
from maxmargin.pipeline import Pipeline
from maxmargin.preprocessing.scaling import Scale
from maxmargin.scoring.goals import Goal
from maxmargin.selection.trials import PREPARING, Params, Sweep, Trial
from maxmargin.validation.examples import Examples
from maxmargin.validation.folds import CrossValidation, Fold
from maxmargin.validation.reports import Report

# Given sweeps, and the part of the progress that they take, it returns all their trials.
RunSweeps: TypeAlias = Callable[[list[Sweep], Monitor, float, float], list[Trial]]


@dataclass
class Choice:
    """The candidate to fit on all rows, and what is known of it."""

    params: Params
    winner: Trial | None = None
    report: Report | None = None  # of its validation
    search: dict[str, Any] | None = None  # the model's `metrics["search"]`
    work: float = 0  # the rows that were fitted for the choice
    notices: list[Notice] = field(default_factory=list)
    is_optimistic: bool = True  # whether it won among so many that its score flatters it
    linear: dict[str, Any] | None = None  # the scores of a linear candidate, as the baseline
    fits: list[tuple[Fold, Pipeline]] = field(default_factory=list)  # its own, for the importance
    feature_maps: dict[Hashable, FeatureMap] = field(default_factory=dict)  # of all the rows

    def folds(self, validation: CrossValidation) -> Iterator[Fold]:
        """Yields the folds behind the winner's score, which may be few or sampled."""
        assert self.winner is not None
        n_scored = self.winner["n_scored"]
        for fold in validation.folds(self.winner.get("max_rows")):
            if n_scored <= 0:
                return
            n_scored -= len(fold.held_out.rows)
            yield fold


@dataclass
class Strategy:
    """A `Training` makes it from these five fields, and then calls `choose` and `finish`."""

    examples: Examples
    estimator: Estimator[Any]
    scale: Scale | None
    seed: int | None
    goal: Goal | None

    time_limit_s: ClassVar[float | None] = None  # if it plans by the clock, its default limit
    is_set: ClassVar[bool] = True  # whether the user chose the estimator, and so can mend it

    def __post_init__(self) -> None:
        goal, self.goal = self.goal, None  # candidates take its positive class once it is resolved
        self.fallback, self.targets = self._first_feasible(self.options)
        self.goal = goal and goal.resolved(self.candidate(self.fallback), self.targets)

    @cached_property
    def options(self) -> list[Params]:
        """These candidates stand for all in the checks. The first feasible one is the fallback."""
        return [{}]

    @property
    def default_repeats(self) -> int:
        return 1

    @property
    def has_threshold(self) -> bool:
        return self.goal is not None and self.goal.has_threshold

    def candidate(self, params: Params) -> Estimator[Any]:
        built = self._build(
            {name: value for name, value in params.items() if name not in PREPARING}
        )
        if self.goal is not None and self.goal.positive is not None:
            built = built.unfitted_copy(positive_class=self.goal.positive)
        seed = built._seed if self.seed is None or "seed" in params else self.seed
        return built.unfitted_copy(seed=seed, random_state=None)

    def prepare(self, validation: CrossValidation) -> None:
        """Takes the folds that it may choose by, and refuses them if they do not serve."""

    def describe(self, monitor: Monitor) -> list[Any]:
        """Returns what else its choice depends on, so that no other resumes its checkpoints."""
        return []

    def choose(
        self, monitor: Monitor, limit: float, end: float, run_sweeps: RunSweeps | None = None
    ) -> Choice:
        """The training has `limit` seconds in all, and the choice takes its progress to `end`."""
        return Choice(self.fallback)

    def final_estimator(self, choice: Choice) -> Estimator[Any]:
        return self.candidate(choice.params)

    def finish(self, final: Pipeline, choice: Choice) -> Pipeline:
        """Completes the final fit from its validation: here, with the threshold of the scores."""
        estimator, scores = final.estimator, choice.report.scores if choice.report else {}
        if scores.get("threshold") is not None and isinstance(estimator, Classifier):
            estimator.threshold_ = scores["threshold"]
        return final

    def _build(self, params: Params) -> Estimator[Any]:
        return self.estimator.unfitted_copy().set_params(**params)

    def _first_feasible(self, options: list[Params]) -> tuple[Params, Targets]:
        examples, errors = self.examples, []
        for params in options:
            try:
                check = self.candidate(params).check
                return params, check(examples.data.shape, examples.labels, examples.weights)
            except InvalidInputError as error:
                errors.append(error)
        raise errors[0]
