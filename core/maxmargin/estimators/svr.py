"""The support vector regressors."""

from abc import abstractmethod
from functools import partial
from typing import Any

import numpy as np

from maxmargin.data.checks import require_choice
from maxmargin.data.matrices import Indices
from maxmargin.data.targets import RegressionTargets
from maxmargin.errors import InvalidInputError, Notice
from maxmargin.estimators.approximating import Approximating
from maxmargin.estimators.blending import Blending
from maxmargin.estimators.feature_learner import FeatureLearner
from maxmargin.estimators.kernel_machine import SupportVectorMachine
from maxmargin.estimators.parameters import DECLARED, with_parameters
from maxmargin.estimators.regressor import Regressor
from maxmargin.fitted.diagnosis import constant_model
from maxmargin.fitted.machine import Machine
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.fit import Fit
from maxmargin.formulations.linear_space import LinearSpace, Part
from maxmargin.formulations.solver_choice import STREAMED, Request, choose_solver
from maxmargin.formulations.starts import rebalanced
from maxmargin.formulations.streamed import fit_streamed_tube
from maxmargin.formulations.tube import TubeProblem, fit_linear_tube, fit_tube
from maxmargin.kernels.families import make_kernel
from maxmargin.solvers.context import SolverContext


@with_parameters
class TubeRegressor(
    SupportVectorMachine[RegressionTargets], FeatureLearner[RegressionTargets], Regressor
):
    C: float = DECLARED

    @abstractmethod
    def _problem(self, targets: RegressionTargets) -> TubeProblem: ...

    def _fit(self, fit: Fit[RegressionTargets]) -> Solution:
        return self._fit_by_smo(fit)

    def _fit_by_smo(self, fit: Fit[RegressionTargets]) -> Solution:
        problem = self._problem(fit.targets)
        space = self._smo_space(fit, problem.costs)

        def fit_one(context: SolverContext, last: Machine | None) -> Machine:
            start = last or self._earlier_machines(fit).get(None)
            if start is None and (other := fit.path.starts.get(None)):
                start = rebalanced(other.among(fit.targets.rows), problem.costs)
            return fit_tube(problem, space, context, start)

        machines = self._schedule(fit, fit_one, [fit.x.shape[0]], space.at_once)
        solution = Solution.in_space(space, machines, fit.x)
        fit.notices.extend(constant_model(solution))
        return solution


@with_parameters
class SVR(Blending[RegressionTargets], Approximating[RegressionTargets], TubeRegressor):
    """Support vector regression, solved exactly and certified.

    Its solvers are "smo" and, for the linear kernel or with `n_components`, "dual_cd". With
    `n_components` it also has "streamed_newton".
    """

    type_name = "svr"

    epsilon: float = DECLARED
    seed: int = DECLARED
    random_state: Any = DECLARED

    def _check_parameters(self) -> None:
        require_choice("solver", self.solver, ("auto", "smo", "dual_cd", STREAMED))
        super()._check_parameters()
        if self.solver == "smo" and self.n_components is not None:
            raise InvalidInputError(
                "The solver 'smo' is exact, and does not take n_components. Use 'dual_cd' or "
                "'auto', or leave n_components out.",
                code="invalid_parameter",
            )
        if self.solver == STREAMED and (self.kernel == "linear" or self.n_components is None):
            raise InvalidInputError(
                f"The solver {STREAMED!r} needs n_components, and another kernel than linear.",
                code="invalid_parameter",
            )
        if self.solver == "dual_cd" and self.kernel != "linear" and self.n_components is None:
            raise InvalidInputError(
                f"The solver 'dual_cd' does not take the {self.kernel_family.name} kernel without "
                "n_components. Use 'smo' or 'auto', the kernel \"linear\", or n_components.",
                code="invalid_parameter",
            )

    def _problem(self, targets: RegressionTargets) -> TubeProblem:
        return TubeProblem(targets.values, self.C * targets.row_weights, float(self.epsilon))

    def _loss(self, fit: Fit[RegressionTargets], solution: Solution, places: Indices) -> float:
        targets = fit.targets
        predicted = solution.decision_values(fit.x[places], self._threads)[:, 0]
        errors = np.abs(predicted - targets.values[places])
        loss = np.average(np.maximum(0, errors - self.epsilon), weights=targets.row_weights[places])
        return float(loss / (targets.values.std() or 1))

    def _fit_as_given(self, fit: Fit[RegressionTargets]) -> Solution:
        if (half_range := np.ptp(fit.targets.values) / 2) <= self.epsilon:
            detail = (
                f"Every target is within {half_range:.3g} of their middle, which epsilon "
                f"{self.epsilon:g} allows, so the model gives every row that answer. Lower epsilon."
            )
            fit.notices.append(Notice(code="constant_model", detail=detail))
        solver = self.solver
        if solver == "auto":
            request = Request(make_kernel(self.kernel), False, False, self.n_components, ())
            solver = choose_solver(request, fit.x, fit.x.shape[0])
        fits = {
            "smo": self._fit_by_smo,
            "dual_cd": self._fit_by_ascent,
            STREAMED: self._fit_streamed,
        }
        solution, self.solver_ = fits[solver](fit), solver
        return solution

    def _fit_streamed(self, fit: Fit[RegressionTargets]) -> Solution:
        space = self._streamed_space(fit)
        fit_one = partial(fit_streamed_tube, self._problem(fit.targets), space)
        return space.solution(self._schedule(fit, fit_one, [fit.x.shape[0]]))

    def _fit_by_ascent(self, fit: Fit[RegressionTargets]) -> Solution:
        problem = self._problem(fit.targets)
        kernel = self._kernel_for(fit.x, fit.targets.row_weights)
        space = LinearSpace.build(fit, kernel, self._count, self._seed, self._threads)

        def fit_one(context: SolverContext, last: Part | None) -> Part:
            start = last.machines[0] if last else self._earlier_machines(fit).get(None)
            return fit_linear_tube(problem, space, context, start, self._seed)

        return space.solution(self._schedule(fit, fit_one, [fit.x.shape[0]]))


@with_parameters
class NuSVR(TubeRegressor):
    """Support vector regression that finds its own tube, whose half-height is `epsilon_`."""

    type_name = "nu_svr"

    nu: float = DECLARED

    def _problem(self, targets: RegressionTargets) -> TubeProblem:
        return TubeProblem(targets.values, self.C * targets.row_weights, nu=float(self.nu))

    @property
    def epsilon_(self) -> float | None:
        return self.machines_[0].epsilon
