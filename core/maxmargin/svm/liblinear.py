"""LIBLINEAR's problems, in which the intercept is one more weight and is penalised like them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import Floats, Indices, Matrix, is_sparse
from maxmargin.formulations.hinge import hinge_dual
from maxmargin.formulations.linear_smooth import MAX_PASSES
from maxmargin.formulations.linear_space import LinearSpace
from maxmargin.formulations.schedule import fit_machines
from maxmargin.monitor import Monitor
from maxmargin.runtime.blas import serial_blas
from maxmargin.runtime.threads import IN_CALLER
from maxmargin.solvers.certificate import Optimality, certify
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.dual.problem import DualProblem
from maxmargin.solvers.linear.crammer_singer import fit_crammer_singer
from maxmargin.solvers.linear.design import Design
from maxmargin.solvers.linear.dual_cd import DualCd
from maxmargin.solvers.linear.lasso import LassoNewton
from maxmargin.solvers.linear.newton import MAX_HESSIAN_COLUMNS, RidgeNewton
from maxmargin.solvers.linear.result import LinearFit
from maxmargin.solvers.linear.smooth_losses import SquaredHinge, SquaredSlack
from maxmargin.solvers.linear.squared_hinge_cd import SquaredHingeCd
from maxmargin.svm.threads import allowed_threads

MAX_JOINT_ITERATIONS = 100_000  # whatever `max_iter` is, as in LIBLINEAR
THREADS_FROM_CELLS = 500_000
MIN_GAP = 1e-12


class Weights(NamedTuple):
    values: Floats  # a row for each function, with the constant's weight last
    optimality: Optimality


@dataclass(frozen=True)
class Problems:
    """LIBLINEAR's `tol` bounds a gradient, so the duality gap is brought down to its square."""

    x: Matrix
    constant: float | None  # the value of the further feature that gives the intercept
    tol: float
    max_iter: int
    seed: int

    @cached_property
    def _space(self) -> LinearSpace:
        x = self.x if self.constant is None else _with_column(self.x, float(self.constant))
        return LinearSpace(x, None, 1, Monitor(), has_bias=False)

    def classify(
        self, problems: list[tuple[Floats, Floats]], loss: str, penalty: str
    ) -> list[Weights]:
        """Fits a binary classifier for each problem, which is the rows' signs and costs."""
        space = self._space

        def fit(context: SolverContext) -> LinearFit:
            rows = np.flatnonzero(problems[context.machine][1])
            (signs, costs), design = (
                (one[rows] for one in problems[context.machine]),
                space.design(rows),
            )
            if loss == "hinge":
                return self._ascend(hinge_dual(rows, signs, costs), design, context)
            squared = SquaredHinge(signs, costs)
            if penalty == "l1":
                return LassoNewton(squared, design, context, None, space.features, rows).solve()
            if design.is_dense and design.width <= MAX_HESSIAN_COLUMNS:
                return self._descend(squared, design, context)
            limited = replace(context, max_iter=min(self.max_iter, MAX_PASSES))
            solver = SquaredHingeCd(squared, design, limited, None, self.seed)
            found = solver.result(solver.solve())
            if found.optimality["converged"] or self.max_iter <= MAX_PASSES:
                return found
            return self._descend(squared, design, context, found)

        return self._solve(fit, len(problems))

    def classify_jointly(self, codes: Indices, n_classes: int, costs: Floats) -> Weights:
        def fit(context: SolverContext, _: Weights | None) -> Weights:
            fitted = fit_crammer_singer(self._space.x, codes, n_classes, costs, context, self.seed)
            return Weights(*fitted)

        limits = {"tol": self.tol, "max_iter": MAX_JOINT_ITERATIONS, "threads": allowed_threads()}
        return fit_machines(fit, [1], Monitor(), **limits)[0]

    def regress(self, targets: Floats, costs: Floats, epsilon: float, *, squared: bool) -> Weights:
        """Each side of the tube is a variable of its own, unless they coincide."""
        counted = np.flatnonzero(costs)
        signs, rows = np.repeat([1.0, -1.0], len(counted)), np.tile(counted, 2)
        margins, bounds = signs * targets[rows] - epsilon, signs * costs[rows]
        if not (margins > 0).any():  # the tube holds every target
            return Weights(np.zeros((1, self._space.x.shape[1])), certify("exact", 0, None, 0, 0))
        problem = DualProblem(rows, -signs * margins, np.minimum(bounds, 0), np.maximum(bounds, 0))
        if not (epsilon or squared):
            problem = DualProblem(counted, -targets[counted], -costs[counted], costs[counted])

        def fit(context: SolverContext) -> LinearFit:
            design = self._space.design(problem.rows)
            if squared:
                return self._descend(SquaredSlack(signs, costs[rows], margins), design, context)
            return self._ascend(problem, design, context)

        return self._solve(fit, 1)[0]

    def _ascend(self, problem: DualProblem, design: Design, context: SolverContext) -> LinearFit:
        solver = DualCd(problem, design, replace(context, tol=self.tol), seed=self.seed)
        return solver.result(solver.solve())

    def _descend(
        self,
        loss: SquaredHinge,
        design: Design,
        context: SolverContext,
        last: LinearFit | None = None,
    ) -> LinearFit:
        start, iterations = (last.weights[0], last.optimality["iterations"]) if last else (None, 0)
        solver = RidgeNewton(loss, design, context, start, lambda: self._space.variances)
        return solver.solve(iterations)

    def _solve(self, fit: Callable[[SolverContext], LinearFit], count: int) -> list[Weights]:
        def fit_one(context: SolverContext, _: Weights | None) -> Weights:
            optimality = (found := fit(context)).optimality
            if not optimality["converged"] and (optimality["relative_gap"] or 0) <= self.tol:
                optimality |= {"converged": True, "stop_reason": "tolerance"}
            return Weights(found.weights, optimality)

        limits = {"tol": min(self.tol, max(self.tol**2, MIN_GAP)), "max_iter": self.max_iter}
        at_once = IN_CALLER if count * self.x.size < THREADS_FROM_CELLS else None
        with serial_blas():
            return fit_machines(
                fit_one,
                [1] * count,
                Monitor(),
                threads=allowed_threads(),
                at_once=at_once,
                **limits,
            )


def _with_column(x: Matrix, value: float) -> Matrix:
    n_rows, width = x.shape
    if not is_sparse(x):
        return np.concatenate([x, np.full((n_rows, 1), value)], axis=1)
    ends = x.indptr[1:]
    parts = np.insert(x.data, ends, value), np.insert(x.indices, ends, width)
    return sparse.csr_array((*parts, x.indptr + np.arange(n_rows + 1)), (n_rows, width + 1))
