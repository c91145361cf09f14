"""LIBLINEAR's problems, in which the intercept is one more weight and is penalised like them.

Our solvers have a free intercept. But if each row x with target y also stands as −x with −y, at
half the cost, the best intercept is 0 and the weights are those of the problem without one.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import Floats, Indices, Matrix, is_sparse, stacked
from maxmargin.estimators.svc import SVC
from maxmargin.estimators.svr import SVR
from maxmargin.formulations.linear_space import LinearSpace
from maxmargin.formulations.schedule import fit_machines
from maxmargin.monitor import Monitor
from maxmargin.runtime.threads import parallel_for
from maxmargin.solvers.certificate import Optimality, certify
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.linear.crammer_singer import fit_crammer_singer
from maxmargin.solvers.linear.newton import RidgeNewton
from maxmargin.solvers.linear.smooth_losses import SquaredSlack
from maxmargin.svm.threads import allowed_threads

MAX_JOINT_ITERATIONS = 100_000  # whatever `max_iter` is, as in LIBLINEAR


class Weights(NamedTuple):
    values: Floats  # a row for each function, with the constant's weight last
    optimality: Optimality


@dataclass(frozen=True)
class Problems:
    x: Matrix
    constant: float | None  # the value of the further feature that gives the intercept
    tol: float
    max_iter: int
    seed: int

    @cached_property
    def _rows(self) -> Matrix:
        if self.constant is None:
            return self.x
        parts = [self.x, np.full((self.x.shape[0], 1), float(self.constant))]
        return sparse.hstack(parts, format="csr") if is_sparse(self.x) else np.hstack(parts)

    @cached_property
    def _mirrored(self) -> Matrix:
        return stacked([self._rows, -self._rows])

    @property
    def _settings(self) -> dict[str, Any]:
        return {"kernel": "linear", "tol": self.tol, "max_iter": self.max_iter, "seed": self.seed}

    def classify(
        self, problems: list[tuple[Floats, Floats]], loss: str, penalty: str
    ) -> list[Weights]:
        """Fits a binary classifier for each problem, which is the rows' signs and costs."""
        x, monitor, threads = self._mirrored, Monitor(), allowed_threads()
        solver = "dual_cd" if loss == "hinge" else "auto"  # so that an iteration is a pass

        def fit(problem: tuple[Floats, Floats], _: object) -> Weights:
            signs, costs = problem
            machine = SVC(loss=loss, penalty=penalty, solver=solver, **self._settings)
            machine.threads, part = max(1, threads // len(problems)), Monitor()
            part.stop_flag = monitor.stop_flag
            machine.fit(x, np.append(signs, -signs), np.tile(costs / 2, 2), monitor=part)
            return Weights(machine.coef_, machine.optimality_)

        return parallel_for(fit, problems, min(threads, len(problems)), monitor)

    def classify_jointly(self, codes: Indices, n_classes: int, costs: Floats) -> Weights:
        def fit(context: SolverContext, _: Weights | None) -> Weights:
            fitted = fit_crammer_singer(self._rows, codes, n_classes, costs, context, self.seed)
            return Weights(*fitted)

        return self._solve(fit, MAX_JOINT_ITERATIONS)

    def regress(self, targets: Floats, costs: Floats, epsilon: float, *, squared: bool) -> Weights:
        targets, costs = np.append(targets, -targets), np.tile(costs / 2, 2)
        if not squared:
            machine = SVR(epsilon=epsilon, solver="dual_cd", threads=allowed_threads())
            machine.set_params(**self._settings)
            machine.fit(self._mirrored, targets, costs, monitor=Monitor())
            return Weights(machine.coef_, machine.optimality_)
        signs, rows = np.repeat([1.0, -1.0], len(costs)), np.tile(np.arange(len(costs)), 2)
        loss = SquaredSlack(signs, costs[rows], signs * targets[rows] - epsilon)
        if not (loss.margins > 0).any():  # the tube holds every target
            return Weights(np.zeros((1, self._rows.shape[1])), certify("exact", 0, None, 0, 0))
        space = LinearSpace(self._mirrored, None, 1, Monitor())

        def fit(context: SolverContext, _: Weights | None) -> Weights:
            found = RidgeNewton(loss, space.design(rows), context, None, space.variances).solve()
            return Weights(found.weights, found.optimality)

        return self._solve(fit, self.max_iter)

    def _solve(self, fit: Any, max_iter: int) -> Weights:
        limits = {"tol": self.tol, "max_iter": max_iter, "threads": allowed_threads()}
        found: list[Weights] = fit_machines(fit, [1], Monitor(), **limits)
        return found[0]
