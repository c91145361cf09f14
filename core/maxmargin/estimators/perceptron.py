"""The perceptron classifier."""

from functools import partial
from typing import Any

from maxmargin.data.classes import ClassTargets
from maxmargin.estimators.online import OnlineClassifier
from maxmargin.estimators.parameters import DECLARED, with_parameters
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.fit import Fit
from maxmargin.formulations.linear_problems import LinearProblems, Problem, Schedule
from maxmargin.formulations.linear_space import LinearSpace
from maxmargin.formulations.schedule import fit_machines
from maxmargin.monitor import Monitor
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.linear.design import Design
from maxmargin.solvers.linear.perceptron import PerceptronRule
from maxmargin.solvers.linear.stream import Checkpoint


@with_parameters
class Perceptron(OnlineClassifier):
    """Corrects a linear function on each row that it gets wrong; one-vs-rest for more classes.

    It ends when a pass finds no mistake, which happens only on linearly separable data.
    Otherwise it makes 1,000 passes by default, and down to 50 on large data.
    """

    type_name = "perceptron"

    max_iter: int | None = DECLARED
    averaged: bool = DECLARED
    positive_class: Any = DECLARED
    seed: int = DECLARED
    random_state: Any = DECLARED
    threads: int | None = DECLARED

    def _fit(self, fit: Fit[ClassTargets]) -> Solution:
        problems = self._problems(fit)
        return self._fit_by_steps(problems, self._schedule(problems, fit.monitor))

    def _continue(self, fit: Fit[ClassTargets]) -> Solution:
        problems = self._problems(fit)
        state = self._earlier_state(problems.pairs)
        return self._continue_by_steps(problems, self._schedule(problems, fit.monitor), state)

    def _problems(self, fit: Fit[ClassTargets]) -> LinearProblems:
        space, targets = LinearSpace(fit.x, None, self._threads, fit.monitor), fit.targets
        pairs = self._class_pairs(targets.classes)
        return LinearProblems(space, targets, pairs, targets.weights, margin=0.0)

    def _schedule(self, problems: LinearProblems, monitor: Monitor) -> Schedule:
        limits: dict[str, Any] = {"threads": self._threads, "tol": 0.0, "max_iter": self.max_iter}
        return partial(fit_machines, monitor=monitor, at_once=problems.at_once, **limits)

    def _stepper(
        self,
        problem: Problem,
        design: Design,
        context: SolverContext,
        earlier: Checkpoint | None = None,
    ) -> PerceptronRule:
        return PerceptronRule(
            problem.loss, design, context, averaged=self.averaged, seed=self._seed, earlier=earlier
        )
