"""Fits a classifier's linear problems under the squared hinge or the logistic loss."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from maxmargin.data.matrices import Floats, to_dense
from maxmargin.fitted.machine import Machine
from maxmargin.fitted.multiclass import ClassPair
from maxmargin.formulations.linear_problems import LinearProblems, Problem
from maxmargin.formulations.linear_space import Part
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.linear.design import Design
from maxmargin.solvers.linear.lasso import LassoNewton
from maxmargin.solvers.linear.losses import HingeLoss
from maxmargin.solvers.linear.newton import RidgeNewton
from maxmargin.solvers.linear.result import LinearFit
from maxmargin.solvers.linear.smooth_losses import SmoothLoss, SquaredHinge
from maxmargin.solvers.linear.squared_hinge_cd import SquaredHingeCd

MAX_PASSES = 40  # of dual_cd, after which Newton's method is the quicker way on


@dataclass(frozen=True)
class SmoothFitter:
    problems: LinearProblems
    loss: type[SmoothLoss]
    penalty: str
    by_ascent: bool
    earlier: Mapping[ClassPair | None, Machine]  # to start from
    seed: int

    def fit_one(self, context: SolverContext, last: Part | None) -> Part:
        problem = self.problems[context.machine]
        assert isinstance(problem.loss, HingeLoss)
        if problem.loss.is_one_sided:
            return self.problems.constant(problem, context, has_dual=self._has_dual)
        loss = self.loss(problem.loss.signs, problem.loss.costs)
        design, saved = self.problems.space.design(problem.rows), context.entry.resume() or {}
        start = to_dense(last.weights)[0] if last else saved.get("weights")
        iterations = last.optimality["iterations"] if last else 0
        if self.by_ascent and start is None and isinstance(loss, SquaredHinge):
            fit = self._ascend(problem, loss, design, context, saved.get("point"))
            start, iterations = fit.weights[0], fit.optimality["iterations"]
            has_ended = fit.optimality["stop_reason"] in ("tolerance", "time_limit")
            if has_ended or iterations >= (context.max_iter or math.inf):
                return self.problems.part(problem, fit, context.tol)
        space = self.problems.space
        solver = (
            LassoNewton(loss, design, context, start, space.features, problem.rows)
            if self.penalty == "l1"
            else RidgeNewton(loss, design, context, start, lambda: space.variances)
        )
        fit = solver.solve(iterations)
        fit = replace(fit, coefficients=solver.coefficients) if self._has_dual else fit
        return self.problems.part(problem, fit, context.tol)

    @property
    def _has_dual(self) -> bool:
        """Whether w is a sum over few rows, whose α are worth listing."""
        return self.penalty == "l2" and self.loss is SquaredHinge

    def _ascend(
        self,
        problem: Problem,
        loss: SquaredHinge,
        design: Design,
        context: SolverContext,
        start: Floats | None,
    ) -> LinearFit:
        if start is None and (machine := self.earlier.get(problem.pairs[0])):
            start = machine.coefficients_at(problem.rows)
        limited = replace(context, max_iter=min(context.max_iter or MAX_PASSES, MAX_PASSES))
        solver = SquaredHingeCd(loss, design, limited, start, self.seed)
        return solver.result(solver.solve())
