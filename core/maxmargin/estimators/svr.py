"""The support vector regressors."""

from dataclasses import dataclass

import numpy as np

from maxmargin.errors import Notice
from maxmargin.estimators.diagnosis import constant_model, large_scale
from maxmargin.estimators.machine import Machine
from maxmargin.estimators.parameters import resolve_kernel
from maxmargin.estimators.regressor import Regressor
from maxmargin.estimators.rows import TargetRows
from maxmargin.estimators.smo_estimator import SmoEstimator
from maxmargin.estimators.solution import Solution
from maxmargin.estimators.tube import TubeProblem, fit_tube
from maxmargin.kernels.space import KernelSpace
from maxmargin.matrices import Matrix
from maxmargin.monitor import Monitor
from maxmargin.solvers.context import SolverContext


@dataclass(kw_only=True, eq=False, repr=False)
class TubeRegressor(SmoEstimator[TargetRows], Regressor):
    C: float = 1.0

    def _fit_by_smo(
        self,
        problem: TubeProblem,
        x: Matrix,
        counted: TargetRows,
        monitor: Monitor,
        notices: list[Notice],
    ) -> Solution:
        space = KernelSpace(x, resolve_kernel(self, x, counted.row_weights))

        def fit_one(context: SolverContext, last: Machine | None) -> Machine:
            return fit_tube(problem, space, context, last or self._earlier(counted))

        solution = Solution.in_space(space, self._run(fit_one, [x.shape[0]], monitor), x)
        notices += large_scale(space) + constant_model(solution)
        return solution


@dataclass(kw_only=True, eq=False, repr=False)
class SVR(TubeRegressor):
    """Support vector regression, solved exactly and certified.

    Parameters, besides those that it shares with `SVC`
    ----------
    C : The cost of a unit of error beyond the tube. Row weights multiply it.
    epsilon : Errors up to this size cost nothing.
    """

    type_name = "svr"

    epsilon: float = 0.1

    def _fit(
        self, x: Matrix, counted: TargetRows, monitor: Monitor, notices: list[Notice]
    ) -> Solution:
        problem = TubeProblem(counted.targets, self.C * counted.row_weights, float(self.epsilon))
        if (half_range := np.ptp(counted.targets) / 2) <= self.epsilon:
            detail = (
                f"Every target is within {half_range:.3g} of their middle, which epsilon "
                f"{self.epsilon:g} allows, so the model gives every row that answer. Lower epsilon."
            )
            notices.append(Notice(code="constant_model", detail=detail))
        return self._fit_by_smo(problem, x, counted, monitor, notices)


@dataclass(kw_only=True, eq=False, repr=False)
class NuSVR(TubeRegressor):
    """Support vector regression that finds its own tube, whose half-height is `epsilon_`.

    Parameters, besides those that it shares with `SVC`
    ----------
    C : The cost of a unit of error beyond the tube. Row weights multiply it.
    nu : At most this share of the rows lies outside the tube, and at least this share on or
        outside it.
    """

    type_name = "nu_svr"

    nu: float = 0.5

    def _fit(
        self, x: Matrix, counted: TargetRows, monitor: Monitor, notices: list[Notice]
    ) -> Solution:
        problem = TubeProblem(counted.targets, self.C * counted.row_weights, nu=float(self.nu))
        return self._fit_by_smo(problem, x, counted, monitor, notices)

    @property
    def epsilon_(self) -> float | None:
        return self.machines_[0].epsilon
