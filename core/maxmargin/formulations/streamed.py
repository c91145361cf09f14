"""Fits on Nyström features that are too many to hold."""

import numpy as np

from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.fitted.decision import KernelFunctions
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.hinge import hinge_dual
from maxmargin.formulations.linear_problems import LinearProblems
from maxmargin.formulations.linear_space import LinearSpace, Part
from maxmargin.formulations.tube import TubeProblem, tube_part
from maxmargin.kernels.nystrom import NystromMap
from maxmargin.kernels.streamed_features import StreamedFeatures
from maxmargin.monitor import Monitor
from maxmargin.runtime.blas import serial_blas
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.dual.problem import DualProblem
from maxmargin.solvers.linear.losses import HingeLoss
from maxmargin.solvers.linear.result import LinearFit
from maxmargin.solvers.linear.streamed_newton import StreamedNewton


class StreamedSpace(LinearSpace):
    """A space that computes features anew for each product, so `features` has no rows."""

    nystrom: NystromMap

    def __init__(
        self, x: Matrix, nystrom: NystromMap | None, threads: int, monitor: Monitor
    ) -> None:
        super().__init__(x[:1], nystrom, threads, monitor)
        self.x, self.features = x, self.features[:0]
        self._threads, self._monitor = threads, monitor
        self._starts: Floats | None = None

    def start_from(self, solution: Solution | None) -> None:
        """Each machine starts from the projection of that solution's, onto the new landmarks."""
        if solution is not None and isinstance(solution.functions, KernelFunctions):
            values = solution.functions.expansion(self.nystrom.landmarks, self._threads)
            with serial_blas():
                self._starts = values.T @ self.nystrom.whitener

    def fit(
        self, problem: DualProblem, rows: Indices, context: SolverContext, last: Part | None
    ) -> LinearFit:
        """`problem.rows` are places among `rows`."""
        features = StreamedFeatures(self.nystrom, self.x, rows, self._threads, self._monitor)
        start = None if self._starts is None else self._starts[context.machine]
        if last is not None:
            start = last.weights[0]
        steps = last.optimality["iterations"] if last else 0
        solver = StreamedNewton(problem, features, context, start, steps)
        return solver.result(solver.solve())


def fit_streamed_hinge(
    problems: LinearProblems,
    space: StreamedSpace,
    context: SolverContext,
    last: Part | None,
    *,
    squared: bool,
) -> Part:
    problem = problems[context.machine]
    loss = problem.loss
    assert isinstance(loss, HingeLoss)
    if loss.is_one_sided:
        return problems.constant(problem, context, has_dual=True)
    dual = hinge_dual(np.arange(len(problem.rows)), loss.signs, loss.costs, squared=squared)
    return problems.part(problem, space.fit(dual, problem.rows, context, last), context.tol)


def fit_streamed_tube(
    problem: TubeProblem, space: StreamedSpace, context: SolverContext, last: Part | None
) -> Part:
    fit = space.fit(problem.dual(), np.arange(len(problem.targets)), context, last)
    assert fit.coefficients is not None
    return tube_part(problem, space, fit, fit.coefficients[:, 0], context.tol)
