"""Classifiers that take stochastic steps, and so can go on with further rows."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Protocol, Self

import numpy as np

from maxmargin.errors import InvalidInputError, warn
from maxmargin.estimators.classifier import Classifier
from maxmargin.fitted.multiclass import ClassPair
from maxmargin.fitted.online_state import OnlineState
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.linear_problems import LinearProblems, PrimalSolver, Problem, Schedule
from maxmargin.formulations.linear_space import Part
from maxmargin.monitor import Monitor
from maxmargin.solvers.certificate import certify
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.linear.design import Design
from maxmargin.solvers.linear.result import LinearFit
from maxmargin.solvers.linear.stream import Checkpoint


class Stepper(PrimalSolver, Protocol):
    def one_pass(self, context: SolverContext) -> LinearFit: ...

    def checkpoint(self, fit: LinearFit) -> Checkpoint: ...


class OnlineClassifier(Classifier):
    """A subclass supplies `_stepper`, and calls `_fit_by_steps` and `_continue_by_steps`."""

    memory_: OnlineState | None

    @abstractmethod
    def _stepper(
        self,
        problem: Problem,
        design: Design,
        context: SolverContext,
        earlier: Checkpoint | None = None,
    ) -> Stepper: ...

    @property
    def partial_fit(self) -> Callable[..., Self]:
        """Make one pass over further rows.

        The classes stay as first fitted; a first call names them in `classes` if its rows lack
        some. Support vectors are then listed among the latest rows alone.
        """
        learn = super().partial_fit

        def one_pass(
            X: Any,
            y: Any,
            sample_weight: Any = None,
            *,
            classes: Any = None,
            monitor: Monitor | None = None,
        ) -> Any:
            learn(X, y, classes=classes, sample_weight=sample_weight, monitor=monitor or Monitor())
            if all(m.optimality["stop_reason"] != "time_limit" for m in self.machines_):
                # One pass is all that was asked for.
                self.warnings_ = [w for w in self.warnings_ if w["code"] != "not_converged"]
            if monitor is None:
                warn(self.warnings_, stacklevel=2)
            return self

        return one_pass

    def _fit_by_steps(self, problems: LinearProblems, schedule: Schedule) -> Solution:
        checkpoints: list[Checkpoint | None] = [None] * len(problems.sizes)

        def keep(number: int, stepper: Stepper, fit: LinearFit) -> None:
            checkpoints[number] = stepper.checkpoint(fit)

        parts = problems.descend(self._stepper, schedule, keep)
        self.memory_ = OnlineState(checkpoints, problems.space.nystrom)
        return problems.space.solution(parts)

    def _remembered(self, sides: list[ClassPair]) -> OnlineState | None:
        """None before the first fit."""
        if not self.__sklearn_is_fitted__():
            return None
        if self.memory_ is None or sides != self.solution_.sides:
            raise InvalidInputError(
                "This model was fitted with another solver or scheme, so it cannot go on with "
                "these parameters. Fit it afresh.",
                code="not_updatable",
            )
        return self.memory_

    def _continue_by_steps(
        self, problems: LinearProblems, schedule: Schedule, memory: OnlineState | None
    ) -> Solution:
        space = problems.space
        earlier = memory.checkpoints if memory else [None] * len(problems.sizes)
        checkpoints = list(earlier)

        def fit_one(context: SolverContext, last: Part | None) -> Part:
            problem, before = problems[context.machine], earlier[context.machine]
            if not len(problem.rows):
                context.report(1, 0, None)
                return problems.part(problem, self._unchanged(before, space.features.shape[1]), 0)
            rows = problem.rows
            design = before.design(space.features, rows) if before else space.design(rows)
            stepper = self._stepper(problem, design, context, before)
            fit = stepper.one_pass(context)
            checkpoints[context.machine] = stepper.checkpoint(fit)
            return problems.part(problem, fit, context.tol)

        parts = schedule(fit_one, problems.sizes)
        self.memory_ = OnlineState(checkpoints, space.nystrom)
        return space.solution(parts)

    def _unchanged(self, before: Checkpoint | None, n_features: int) -> LinearFit:
        """For a pair of classes that the further rows do not concern."""
        if before is None:
            weights, intercepts = np.zeros((1, n_features)), np.zeros(1)
        else:
            weights, intercepts = before.mean_weights, before.mean_intercepts
        return LinearFit(weights, intercepts, np.empty((0, 1)), certify("max_iter", 0))

    def to_state(self) -> dict[str, Any]:
        return {**super().to_state(), "memory": self.memory_ and self.memory_.to_state()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        self = super().from_state(state)
        kernel = self.solution_.functions.kernel
        self.memory_ = state["memory"] and OnlineState.from_state(state["memory"], kernel)
        return self
