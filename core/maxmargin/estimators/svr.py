"""The support vector regressors."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from maxmargin.data.matrices import Matrix
from maxmargin.data.targets import RegressionTargets
from maxmargin.errors import InvalidInputError, Notice
from maxmargin.estimators.parameters import require_choice, resolve_kernel
from maxmargin.estimators.regressor import Regressor
from maxmargin.estimators.smo_estimator import SmoEstimator
from maxmargin.fitted.diagnosis import constant_model, large_scale
from maxmargin.fitted.machine import Machine
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.linear_space import LinearSpace, Part
from maxmargin.formulations.solver_choice import Request, choose_solver
from maxmargin.formulations.tube import TubeProblem, fit_linear_tube, fit_tube
from maxmargin.kernels.families import make_kernel
from maxmargin.kernels.nystrom import check_count
from maxmargin.kernels.space import KernelSpace
from maxmargin.monitor import Monitor
from maxmargin.solvers.context import SolverContext


@dataclass(kw_only=True, eq=False, repr=False)
class TubeRegressor(SmoEstimator[RegressionTargets], Regressor):
    C: float = 1.0

    @abstractmethod
    def _problem(self, counted: RegressionTargets) -> TubeProblem: ...

    def _fit(
        self, x: Matrix, counted: RegressionTargets, monitor: Monitor, notices: list[Notice]
    ) -> Solution:
        problem = self._problem(counted)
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
    solver : "smo"; "dual_cd", for the linear kernel or with n_components; or "auto" for the faster.
    """

    type_name = "svr"

    epsilon: float = 0.1
    solver: str = "auto"
    n_components: int | None = None
    seed: int = 0

    def _check_parameters(self) -> None:
        super()._check_parameters()
        require_choice("solver", self.solver, ("auto", "smo", "dual_cd"))
        if self.n_components is not None:
            check_count(self.n_components)
        if self.solver == "smo" and self.n_components is not None:
            raise InvalidInputError(
                "The solver 'smo' is exact, and does not take n_components. Use 'dual_cd' or "
                "'auto', or leave n_components out.",
                code="invalid_parameter",
            )
        if self.solver == "dual_cd" and self.kernel != "linear" and self.n_components is None:
            raise InvalidInputError(
                f"The solver 'dual_cd' does not take the {self.kernel} kernel without "
                "n_components. Use 'smo' or 'auto', the kernel \"linear\", or n_components.",
                code="invalid_parameter",
            )

    def _problem(self, counted: RegressionTargets) -> TubeProblem:
        return TubeProblem(counted.targets, self.C * counted.row_weights, float(self.epsilon))

    def _fit(
        self, x: Matrix, counted: RegressionTargets, monitor: Monitor, notices: list[Notice]
    ) -> Solution:
        if (half_range := np.ptp(counted.targets) / 2) <= self.epsilon:
            detail = (
                f"Every target is within {half_range:.3g} of their middle, which epsilon "
                f"{self.epsilon:g} allows, so the model gives every row that answer. Lower epsilon."
            )
            notices.append(Notice(code="constant_model", detail=detail))
        solver = self.solver
        if solver == "auto":
            request = Request(make_kernel(self.kernel), False, False, self.n_components, ())
            solver = choose_solver(request, x, x.shape[0])
        fit = super()._fit if solver == "smo" else self._fit_by_ascent
        solution = fit(x, counted, monitor, notices)
        self.solver_ = solver
        return solution

    def _fit_by_ascent(
        self, x: Matrix, counted: RegressionTargets, monitor: Monitor, notices: list[Notice]
    ) -> Solution:
        problem, kernel = self._problem(counted), resolve_kernel(self, x, counted.row_weights)
        space = LinearSpace.build(
            x, kernel, self.n_components, self.seed, self._threads, monitor, notices
        )

        def fit_one(context: SolverContext, last: Part | None) -> Part:
            start = last.machines[0] if last else self._earlier(counted)
            return fit_linear_tube(problem, space, context, start, self.seed)

        return space.solution(self._run(fit_one, [x.shape[0]], monitor))

    def resolved_parameters(self) -> dict[str, Any]:
        return {**super().resolved_parameters(), "solver": self.solver_}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        self = super().from_state(state)
        self.solver_ = self.solver
        return self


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

    def _problem(self, counted: RegressionTargets) -> TubeProblem:
        return TubeProblem(counted.targets, self.C * counted.row_weights, nu=float(self.nu))

    @property
    def epsilon_(self) -> float | None:
        return self.machines_[0].epsilon
