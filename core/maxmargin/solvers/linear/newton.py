"""Newton's method on a smooth loss plus ½‖w‖² or ‖w‖₁, stopped on the duality gap.

The bias is set to its best value after each step, and follows w within one, so that w alone is
solved for. The loss's slopes there are a feasible α, and so give the certificate.
"""

import math
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from maxmargin.data.matrices import Floats, Indices, Matrix, is_sparse
from maxmargin.monitor import OutOfTimeError
from maxmargin.solvers.certificate import certify
from maxmargin.solvers.context import SolverContext, StopReason
from maxmargin.solvers.linear import lasso_steps
from maxmargin.solvers.linear.design import Design
from maxmargin.solvers.linear.result import LinearFit
from maxmargin.solvers.linear.smooth_losses import SmoothLoss

CHEAP_PASS = 1e6  # multiply-adds; below it, w itself is brought within the tolerance too
MIN_CURVATURE = 1e-10  # of a row's cost, so that the model is bounded where the loss is flat
SUFFICIENT_DECREASE = 0.01
MAX_HALVINGS = 60
IDLE_ITERATIONS = 100  # in which the gap fails to fall by a tenth
MAX_INNER_PASSES = 300
PRECONDITIONER_SHARE = 0.01  # the whole diagonal often conditions sparse data worse than none
MIN_NEW_COLUMNS = 50


@dataclass
class Newton(ABC):
    _loss: SmoothLoss
    _design: Design
    _context: SolverContext
    _start: Floats | None

    def __post_init__(self) -> None:
        self._weights = np.zeros(len(self._design.centre)) if self._start is None else self._start
        self._bias = 0.0
        self._evaluate()

    @abstractmethod
    def _penalty(self, weights: Floats) -> float: ...

    @abstractmethod
    def _dual(self) -> float: ...

    @abstractmethod
    def _direction(self, curvatures: Floats) -> Floats:
        """The step to about the minimum of the penalty plus the loss's quadratic model."""

    def solve(self, iterations: int = 0) -> LinearFit:
        context = self._context
        is_cheap = len(self._design) * self._design.row_cost <= CHEAP_PASS
        target = max(context.tol**2, min(context.tol, 1e-12)) if is_cheap else context.tol
        stop_reason: StopReason = "stalled"
        best_gap, best_at = math.inf, iterations
        while self._gap > min(target, context.tol) and iterations - best_at < IDLE_ITERATIONS:
            if iterations >= (context.max_iter or math.inf):
                stop_reason = "max_iter"
                break
            if not self._step():
                stop_reason = "stalled" if context.seconds_left > 0 else "time_limit"
                break
            iterations += 1
            if self._gap < 0.9 * best_gap:
                best_gap, best_at = self._gap, iterations
            done = math.log(self._gap) / math.log(context.tol) if context.tol < self._gap < 1 else 0
            context.report(done, iterations, None)
            context.entry.offer(lambda: {"weights": self._weights})
            if context.seconds_left <= 0:
                stop_reason = "time_limit"
                break
        if self._gap <= context.tol:
            stop_reason = "tolerance"
            context.report(1, iterations, None)
        optimality = certify(stop_reason, iterations, None, self._lower_bound, self._primal)
        intercept = self._bias - float(self._weights @ self._design.centre) + 0.0
        values = self._values[:, None]
        return LinearFit(self._weights[None], np.array([intercept]), values, optimality)

    @property
    def coefficients(self) -> Floats:
        """α·y, as a column."""
        return (self._alphas * self._loss.signs)[:, None]

    def _times(self, weights: Floats) -> Floats:
        return self._design.products(self._design.vectors(weights[None]), self._context.pool)[:, 0]

    def _sum_of_rows(self, factors: Floats) -> Floats:
        self._design.add_rows(factors[:, None], total := self._design.zeros(1), self._context.pool)
        self._context.monitor.raise_if_cancelled()
        weights: Floats = self._design.weights(total)[0]
        return weights

    def _evaluate(self) -> None:
        loss, products = self._loss, self._times(self._weights)
        self._bias = loss.best_bias(products, self._bias)
        self._values = products + self._bias
        self._alphas = loss.balanced(loss.alphas(self._values))
        self._pull = self._sum_of_rows(self._alphas * loss.signs)  # minus the loss's gradient
        self._primal = self._penalty(self._weights) + loss.total(self._values)
        self._lower_bound = max(0.0, self._dual())
        self._gap = 1 - self._lower_bound / self._primal

    def _step(self) -> bool:
        """Take a damped Newton step, and say whether the objective fell."""
        loss, weights = self._loss, self._weights
        curvatures = np.maximum(loss.curvatures(self._alphas), MIN_CURVATURE * loss.costs)
        direction = self._direction(curvatures)
        change = self._times(direction)
        change -= (shift := float(curvatures @ change / curvatures.sum()))
        promised = self._penalty(weights + direction) - self._penalty(weights)
        promised -= float(self._pull @ direction)
        for length in 0.5 ** np.arange(MAX_HALVINGS if direction.any() else 0):
            moved = weights + length * direction
            reached = self._penalty(moved) + loss.total(self._values + length * change)
            # Near the optimum the objective's rounding hides a step that still narrows the gap.
            if reached <= self._primal * (1 + 1e-14) + SUFFICIENT_DECREASE * length * promised:
                self._weights, self._bias = moved, self._bias - float(length) * shift
                self._evaluate()
                return True
        return False


@dataclass
class RidgeNewton(Newton):
    """The L2 penalty, by conjugate gradients."""

    _variances: Floats  # about those of the columns

    def _penalty(self, weights: Floats) -> float:
        return float(weights @ weights) / 2

    def _dual(self) -> float:
        return self._loss.dual(self._alphas) - self._penalty(self._pull)

    def _direction(self, curvatures: Floats) -> Floats:
        total, size = curvatures.sum(), len(self._weights)
        latest = np.zeros(size)

        def hessian_times(direction: Floats) -> Floats:
            change = self._times(direction)
            return direction + self._sum_of_rows(
                curvatures * (change - curvatures @ change / total)
            )

        def watch(direction: Floats) -> None:
            latest[:] = direction
            if self._context.seconds_left <= 0:
                raise OutOfTimeError

        scales = 1 / (1 + PRECONDITIONER_SHARE * total * self._variances)
        with suppress(OutOfTimeError):
            cg(
                LinearOperator((size, size), hessian_times, dtype=float),
                self._pull - self._weights,
                rtol=min(0.1, max(self._gap, 1e-12) ** 0.25),
                maxiter=MAX_INNER_PASSES,
                M=LinearOperator((size, size), lambda residual: scales * residual, dtype=float),
                callback=watch,
            )
        return latest


@dataclass
class LassoNewton(Newton):
    """The L1 penalty, by coordinate descent on the columns that have a weight or most want one."""

    _x: Matrix
    _rows: Indices  # of `_x`, which the design has

    def _penalty(self, weights: Floats) -> float:
        return float(np.abs(weights).sum())

    def _dual(self) -> float:
        return self._loss.dual(self._alphas / max(1.0, float(np.abs(self._pull).max())))

    def _direction(self, curvatures: Floats) -> Floats:
        weights, context = self._weights, self._context
        violations = np.where(weights, abs(self._pull - np.sign(weights)), abs(self._pull) - 1)
        used, wanting = np.flatnonzero(weights), np.flatnonzero((weights == 0) & (violations > 0))
        wanting = wanting[np.argsort(-violations[wanting])[: max(MIN_NEW_COLUMNS, len(used))]]
        places, direction = np.union1d(used, wanting), np.zeros(len(weights))
        if len(places):
            chosen, slopes = weights[places], -self._alphas * self._loss.signs
            limits = (0.05 * violations.max(), MAX_INNER_PASSES, context.seconds_left)
            lasso_steps.descend(
                self._columns(places), curvatures, slopes, chosen, *limits, context.pool
            )
            direction[places] = chosen - weights[places]
        return direction

    def _columns(self, places: Indices) -> Matrix:
        if is_sparse(self._x):
            return self._x[:, places][self._rows].tocsc()
        values = self._x[np.ix_(self._rows, places)].T - self._design.centre[places, None]
        n_columns, n_rows = values.shape
        rows = np.tile(np.arange(n_rows, dtype=np.int32), n_columns)
        return sparse.csc_array((values.ravel(), rows, n_rows * np.arange(n_columns + 1)))
