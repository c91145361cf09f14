"""The perceptron classifier."""

from dataclasses import dataclass
from functools import partial

from maxmargin.data.classes import ClassTargets
from maxmargin.data.matrices import Matrix
from maxmargin.errors import Notice
from maxmargin.estimators.online import OnlineClassifier
from maxmargin.estimators.parameters import require_flag
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.linear_problems import LinearProblems, Problem, Schedule
from maxmargin.formulations.linear_space import LinearSpace
from maxmargin.formulations.schedule import fit_machines
from maxmargin.monitor import Monitor
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.linear.design import Design
from maxmargin.solvers.linear.perceptron import PerceptronRule
from maxmargin.solvers.linear.stream import Checkpoint


@dataclass(kw_only=True, eq=False, repr=False)
class Perceptron(OnlineClassifier):
    """Corrects a linear function on each row that it gets wrong; one-vs-rest for more classes.

    It ends when a pass finds no mistake, which happens only on linearly separable data.

    Parameters
    ----------
    max_iter : The most passes over the rows. By default 1,000, and down to 50 on large data.
    averaged : Predict with the mean of all iterates, which is far steadier where classes overlap.
    seed : For the order of the rows.
    threads : By default, all the CPUs that the process may use.
    """

    type_name = "perceptron"

    max_iter: int | None = None
    averaged: bool = False
    seed: int = 0
    threads: int | None = None

    def _check_parameters(self) -> None:
        super()._check_parameters()
        require_flag("averaged", self.averaged)

    @property
    def can_continue(self) -> bool:
        return True

    def _fit(
        self, x: Matrix, counted: ClassTargets, monitor: Monitor, notices: list[Notice]
    ) -> Solution:
        return self._fit_by_steps(self._problems(x, counted, monitor), self._schedule(monitor))

    def _continue(
        self, x: Matrix, counted: ClassTargets, monitor: Monitor, notices: list[Notice]
    ) -> Solution:
        problems = self._problems(x, counted, monitor)
        memory = self._remembered(problems.sides)
        return self._continue_by_steps(problems, self._schedule(monitor), memory)

    def _problems(self, x: Matrix, counted: ClassTargets, monitor: Monitor) -> LinearProblems:
        space, sides = (
            LinearSpace(x, None, self._threads, monitor),
            self._plan_sides(counted.classes),
        )
        return LinearProblems(space, counted, sides, counted.weights, margin=0.0)

    def _schedule(self, monitor: Monitor) -> Schedule:
        return partial(
            fit_machines, monitor=monitor, threads=self._threads, tol=0.0, max_iter=self.max_iter
        )

    def _stepper(
        self,
        problem: Problem,
        design: Design,
        context: SolverContext,
        earlier: Checkpoint | None = None,
    ) -> PerceptronRule:
        return PerceptronRule(
            problem.loss, design, context, averaged=self.averaged, seed=self.seed, earlier=earlier
        )
