"""Classifiers that take stochastic steps, and so can go on with further rows."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Annotated, Any, Protocol, Self

import numpy as np

from maxmargin.data.checks import invalid_parameter
from maxmargin.data.classes import ClassTargets, class_numbers, classify_rows, resolve_class_weights
from maxmargin.data.frames import column_labels
from maxmargin.data.matrices import as_matrix
from maxmargin.data.targets import as_labels, as_row_weights
from maxmargin.errors import InvalidInputError, warn
from maxmargin.estimators.classifier import Classifier
from maxmargin.fitted.multiclass import JOINT, ClassPair
from maxmargin.fitted.online_state import OnlineState
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.calibration import unreliable
from maxmargin.formulations.fit import Fit, FitPath
from maxmargin.formulations.linear_problems import LinearProblems, PrimalSolver, Problem, Schedule
from maxmargin.formulations.linear_space import Part
from maxmargin.monitor import Monitor
from maxmargin.solvers.certificate import certify
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.linear.design import Design
from maxmargin.solvers.linear.result import LinearFit
from maxmargin.solvers.linear.stream import Checkpoint
from maxmargin.states.shapes import Aliased
from maxmargin.states.sizes import Size, field


class Stepper(PrimalSolver, Protocol):
    def one_pass(self, context: SolverContext) -> LinearFit: ...

    def checkpoint(self, fit: LinearFit) -> Checkpoint: ...


class OnlineClassifier(Classifier):
    """A subclass calls `_fit_by_steps` and `_continue_by_steps`, which take its `_stepper`."""

    online_state_: Annotated[OnlineState | None, "memory"]

    @property
    def can_continue(self) -> bool:
        """Tells whether, with these parameters, there is a `partial_fit`."""
        return True

    @abstractmethod
    def _continue(self, fit: Fit[ClassTargets]) -> Solution:
        """Fits on from the fitted state, if there is one. A class may have no rows."""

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

        It takes `X, y, classes, sample_weight`. The classes stay as first fitted; a first call
        names them if its rows lack some. Support vectors are then listed among the latest rows
        alone.
        """
        if not self.can_continue:
            raise AttributeError(f"{self!r} cannot continue from a fitted state.")
        return self._partial_fit

    def _partial_fit(
        self,
        X: Any,
        y: Any,
        classes: Any = None,
        sample_weight: Any = None,
        *,
        monitor: Monitor | None = None,
    ) -> Self:
        is_first = not self.__sklearn_is_fitted__()
        x = as_matrix(X) if is_first else self._queries(X)
        targets = self.check_further(x.shape, y, sample_weight, classes)
        self._learn(self._continue, x, targets, monitor or Monitor(), FitPath())
        if is_first:
            self._column_labels = column_labels(X)
        if all(m.optimality["stop_reason"] != "time_limit" for m in self.machines_):
            # One pass is all that was asked for.
            self.warnings_ = [w for w in self.warnings_ if w["code"] != "not_converged"]
        if not self.probability:
            self.sigmoids_ = None
        else:
            self.warnings_ += [
                unreliable("They are as first fitted. Train afresh to fit them again.")
            ]
        warn([] if monitor else self.warnings_, stacklevel=2)
        return self

    def check_further(
        self, shape: tuple[int, int], y: Any, sample_weight: Any = None, classes: Any = None
    ) -> ClassTargets:
        """Validates targets for `partial_fit`. Classes and their weights stay as first fitted."""
        if self.probability and self.sigmoids_ is None:
            raise InvalidInputError(
                "partial_fit cannot fit probabilities: call fit first, or leave probability off.",
                code="invalid_parameter",
            )
        if classes is None and not self.__sklearn_is_fitted__():
            return self.check(shape, y, sample_weight)
        self._check_parameters()
        labels, weights = as_labels(y, shape[0]), as_row_weights(sample_weight, shape[0])
        if self.__sklearn_is_fitted__():
            known, by_class = self.classes_, self.class_weight_
            if classes is not None:
                class_numbers(known, np.asarray(classes))
        else:
            known = classify_rows(np.unique(classes), None, None).classes
            totals = np.bincount(class_numbers(known, labels), weights, len(known))
            by_class = resolve_class_weights(self.class_weight, known, totals.astype(np.float64))
            if not by_class.all():
                expected = "above 0 for every class, and so needs rows of each if it is balanced"
                raise invalid_parameter("class_weight", expected, self.class_weight)
        rows = np.flatnonzero(weights)
        codes = class_numbers(known, labels[rows])
        return ClassTargets(rows, weights[rows], known, codes, by_class)

    def _fit_by_steps(self, problems: LinearProblems, schedule: Schedule) -> Solution:
        parts = problems.descend(self._stepper, schedule, lambda steps, fit: steps.checkpoint(fit))
        self.online_state_ = OnlineState([part.online for part in parts], problems.space.nystrom)
        return problems.space.solution(parts)

    def _earlier_state(self, pairs: list[ClassPair]) -> OnlineState | None:
        """Returns the state to go on from; None before the first fit."""
        if not self.__sklearn_is_fitted__():
            return None
        if self.online_state_ is None or pairs != self.solution_.pairs:
            raise InvalidInputError(
                "This model was fitted with another solver or scheme, so it cannot go on with "
                "these parameters. Fit it afresh.",
                code="not_updatable",
            )
        return self.online_state_

    def _continue_by_steps(
        self, problems: LinearProblems, schedule: Schedule, state: OnlineState | None
    ) -> Solution:
        space = problems.space
        earlier = state.checkpoints if state else [None] * len(problems.sizes)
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
        self.online_state_ = OnlineState(checkpoints, space.nystrom)
        return space.solution(parts)

    def _unchanged(self, before: Checkpoint | None, n_features: int) -> LinearFit:
        """Returns the fit of a pair of classes that the further rows do not concern."""
        if before is None:
            weights, intercepts = np.zeros((1, n_features)), np.zeros(1)
        else:
            weights, intercepts = before.mean_weights, before.mean_intercepts
        return LinearFit(weights, intercepts, np.empty((0, 1)), certify("max_iter", 0))

    @classmethod
    def state_shape(cls, state: Any) -> Any:
        is_joint = field(state, "parameters", "multiclass") == JOINT
        aliases: dict[str, Size] = {
            "problems": 1 if is_joint else "machines",
            "outputs": "classes" if is_joint else 1,
            "inputs": "features" if field(state, "memory", "nystrom") is None else "components",
        }
        return Aliased(super().state_shape(state), aliases)
