"""Stochastic dual coordinate ascent, for the problem of `dual/problem.py` with a linear kernel.

Σβ is held at 0, so every box must contain 0. That covers the hinge loss, and the ε-insensitive
loss with its two variables to a row. The primal is ½‖w‖² + Σ max(−lower·g, −upper·g), where
g = f(row) + linear.
"""

import numpy as np

from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.dual.problem import DualProblem, Variables
from maxmargin.solvers.linear import fallback
from maxmargin.solvers.linear.ascent import CoordinateAscent
from maxmargin.solvers.linear.balance import balanced
from maxmargin.solvers.linear.design import Design
from maxmargin.solvers.linear.dual_steps import BoxSteps
from maxmargin.solvers.linear.piecewise import best_multiple, best_shift, hinge_sum
from maxmargin.solvers.linear.result import squared_norm

EXACT_PENALTY = 1e3  # times Σ|β|: a cost this large acts as an infinite one


class DualCd(CoordinateAscent):
    """`design` has the rows `problem.rows`. `start` is any β; it is clipped and balanced.

    `x` is the matrix that those rows are of, for the fallback of wide problems.
    """

    def __init__(
        self,
        problem: DualProblem,
        design: Design,
        context: SolverContext,
        start: Floats | None = None,
        iterations: int = 0,
        seed: int = 0,
        x: Matrix | None = None,
    ) -> None:
        super().__init__(design, context, 1, iterations)
        self._problem, self._x = problem, x
        self._point = self._beta = np.zeros(len(design))
        self._jump_to(np.clip(0 if start is None else start, problem.lower, problem.upper))
        total_cost = float((problem.upper - problem.lower).sum())
        typical_gradient = float(np.abs(self._gradient + self._biases).mean())
        setup = self._step_setup(total_cost, typical_gradient, seed)
        self._steps = BoxSteps(problem, self._beta, setup)

    @property
    def variables(self) -> Variables:
        return self._problem.at(self._beta, self._gradient)

    def rescale(self, factor: float) -> None:
        """Multiply β, which must stay feasible."""
        for array in (self._beta, self._vectors, self._multipliers, self._products):
            array *= factor
        self._evaluate()

    def _balance(self) -> None:
        problem, beta = self._problem, self._beta.copy()
        support = np.flatnonzero(beta)
        signs, sources = np.sign(beta[support]), (beta[support] > 0).astype(np.intp)
        costs = np.where(sources, problem.upper[support], -problem.lower[support])
        beta[support] = signs * balanced(signs * beta[support], costs, sources, 1 - sources, 2)
        self._move_to(beta)

    def _evaluate(self) -> None:
        problem, products = self._problem, self._products[:, 0]
        self.quadratic = squared_norm(self._design, self._vectors)
        self.dual = -self.quadratic / 2 - float((self._beta * problem.linear).sum())
        self._gradient = products + problem.linear
        cap = EXACT_PENALTY * np.abs(self._beta).sum() or EXACT_PENALTY
        box = np.maximum(problem.lower, -cap), np.minimum(problem.upper, cap)
        self._biases = np.array([best_shift(self._gradient, *box) if self._design.has_bias else 0])
        values = products + self._biases
        t = best_multiple(self.quadratic, values, problem.linear, *box)
        loss = hinge_sum(t * values + problem.linear, problem.lower, problem.upper)
        self.primal = t * t * self.quadratic / 2 + loss

    def _active_rows(self, reach: float) -> Indices:
        problem, gradient = self._problem, self._gradient + self._multipliers[0]
        bound = np.where(gradient > 0, problem.lower, problem.upper)
        return np.flatnonzero((self._beta != bound) | (np.abs(gradient) <= reach))

    def _fall_back(self) -> bool:
        problem, design, context = self._problem, self._design, self._context
        rank, x = len(design.centre), self._x
        if x is not None and fallback.gram_is_affordable(x, len(design), self._visits, context):
            self._x = None  # once, and the interior-point method may still follow
            self._try(fallback.optimum_by_gram(x, problem, self._beta, context))
            return False
        if not fallback.is_affordable(len(design), rank, self._visits, design.row_cost, context):
            return False
        bound = fallback.largest_bound(design)
        box = np.maximum(problem.lower, -bound), np.minimum(problem.upper, bound)
        rows = fallback.centred_rows(design, context)
        solve = fallback.optimum if design.has_bias else fallback.unconstrained_optimum
        self._try(solve(rows, problem.linear, *box, context))
        return True

    def _violation(self) -> float:
        return self._violation_of(*self.variables.sides())
