"""Newton's method on a smooth loss plus ½‖w‖² or ‖w‖₁, stopped on the duality gap.

The bias is set to its best value after each step, and follows w within one, so that w alone is
solved for. The loss's slopes there are a feasible α, and so give the certificate.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.linalg import LinAlgError
from scipy.linalg.lapack import dpotrs
from scipy.sparse.linalg import LinearOperator, cg

from maxmargin.data.matrices import Floats
from maxmargin.monitor import OutOfTimeError
from maxmargin.runtime.blas import serial_blas
from maxmargin.runtime.chunks import row_chunks
from maxmargin.solvers.certificate import certify
from maxmargin.solvers.context import SolverContext, StopReason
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
MAX_HESSIAN_COLUMNS = 150
HESSIAN_ROUNDING = 1e-12


@dataclass
class Newton(ABC):
    _loss: SmoothLoss
    _design: Design
    _context: SolverContext
    _start: Floats | None

    def __post_init__(self) -> None:
        self._weights = np.zeros(len(self._design.centre)) if self._start is None else self._start
        self._bias = 0.0
        self._squares: Floats | None = None  # Σ curvature · row · rowᵀ, for the `_curvatures`
        self._curvatures: Floats | None = None
        is_zero = self._start is None
        self._evaluate(np.zeros(len(self._design)) if is_zero else self._times(self._weights))

    @abstractmethod
    def _penalty(self, weights: Floats) -> float: ...

    @abstractmethod
    def _dual(self) -> float: ...

    @abstractmethod
    def _exact_direction(self, curvatures: Floats) -> Floats:
        """The step to the minimum of the penalty plus the loss's quadratic model."""

    @abstractmethod
    def _iterated_direction(self, curvatures: Floats) -> Floats:
        """About the same step, by passes over the rows and without a Hessian."""

    def _direction(self, curvatures: Floats) -> Floats:
        if self._design.is_dense and len(self._weights) <= MAX_HESSIAN_COLUMNS:
            with suppress(LinAlgError):
                return self._exact_direction(curvatures)
        return self._iterated_direction(curvatures)

    @serial_blas()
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

    @property
    def _matrix(self) -> Floats | None:
        """BLAS takes short rows several at a time, while they fit in the cache."""
        matrix = self._design.matrix
        return matrix if matrix is not None and matrix.size <= CHEAP_PASS else None

    def _times(self, weights: Floats) -> Floats:
        if (matrix := self._matrix) is not None:
            return matrix @ weights
        return self._design.products(self._design.vectors(weights[None]), self._context.pool)[:, 0]

    def _sum_of_rows(self, factors: Floats) -> Floats:
        if (matrix := self._matrix) is not None:
            return factors @ matrix
        self._design.add_rows(factors[:, None], total := self._design.zeros(1), self._context.pool)
        self._context.monitor.raise_if_cancelled()
        weights: Floats = self._design.weights(total)[0]
        return weights

    def _evaluate(self, products: Floats, total_loss: float | None = None) -> None:
        """`total_loss` is that of these products, if it is known and the bias will not move."""
        loss = self._loss
        if self._design.has_bias:
            self._bias = loss.best_bias(products, self._bias)
            self._values = products + self._bias
            self._alphas = loss.balanced(loss.alphas(self._values))
        else:
            self._values, self._alphas = products, loss.alphas(products)
        self._pull = self._sum_of_rows(self._alphas * loss.signs)  # minus the loss's gradient
        self._primal = self._penalty(self._weights) + (total_loss or loss.total(self._values))
        self._lower_bound = max(0.0, self._dual())
        self._gap = 1 - self._lower_bound / self._primal

    def _step(self) -> bool:
        """Take a damped Newton step, and say whether the objective fell."""
        loss, weights = self._loss, self._weights
        curvatures = np.maximum(loss.curvatures(self._alphas), MIN_CURVATURE * loss.costs)
        direction = self._direction(curvatures)
        change = self._times(direction)
        if shift := float(curvatures @ change / self._bias_curvature(curvatures)):
            change -= shift
        promised = self._penalty(weights + direction) - self._penalty(weights)
        promised -= float(self._pull @ direction)
        for length in 0.5 ** np.arange(MAX_HALVINGS if direction.any() else 0):
            moved, values = weights + length * direction, self._values + length * change
            reached = self._penalty(moved) + (total_loss := loss.total(values))
            # Near the optimum the objective's rounding hides a step that still narrows the gap.
            if reached <= self._primal * (1 + 1e-14) + SUFFICIENT_DECREASE * length * promised:
                self._weights, self._bias = moved, self._bias - float(length) * shift
                if self._design.has_bias:
                    self._evaluate(self._times(moved))
                else:
                    self._evaluate(values, total_loss)
                return True
        return False

    def _bias_curvature(self, curvatures: Floats) -> float:
        """An absent bias acts as one of infinite curvature, which never moves."""
        return float(curvatures.sum()) if self._design.has_bias else math.inf

    def _hessian_factor(self, curvatures: Floats, ridge: float) -> Floats:
        """Returns Cholesky's factor of the loss's Hessian in w, with a ridge."""
        hessian = self._squares_for(curvatures).copy()
        if self._design.has_bias:
            along_bias = self._sum_of_rows(curvatures)
            hessian -= np.outer(along_bias, along_bias / curvatures.sum())
        return ridged_factor(hessian, ridge)

    def _squares_for(self, curvatures: Floats) -> Floats:
        """Under the squared hinge, only the rows that crossed the margin change the last sum."""
        size, last = len(self._weights), self._curvatures
        changes = curvatures if last is None else curvatures - last
        if self._squares is None or np.count_nonzero(changes) > len(changes) / 2:
            self._squares, changes = np.zeros((size, size)), curvatures
        for sign, places in ((1, np.flatnonzero(changes > 0)), (-1, np.flatnonzero(changes < 0))):
            for part in row_chunks(len(places), cells=size, in_cache=True):
                self._context.monitor.raise_if_cancelled()
                rows = self._design.scaled_rows(places[part], np.sqrt(abs(changes[places[part]])))
                self._squares += sign * (rows.T @ rows)
        self._curvatures = curvatures
        return self._squares


@dataclass
class RidgeNewton(Newton):
    """The L2 penalty. A step solves with the Hessian of few columns, or by conjugate gradients."""

    _variances: Callable[[], Floats]  # about those of the columns

    def _penalty(self, weights: Floats) -> float:
        return float(weights @ weights) / 2

    def _dual(self) -> float:
        return self._loss.dual(self._alphas) - self._penalty(self._pull)

    def _exact_direction(self, curvatures: Floats) -> Floats:
        factor = self._hessian_factor(curvatures, 1)
        direction: Floats = dpotrs(factor, self._pull - self._weights, lower=True)[0]
        return direction

    def _iterated_direction(self, curvatures: Floats) -> Floats:
        total, size = self._bias_curvature(curvatures), len(self._weights)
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

        scales = 1 / (1 + PRECONDITIONER_SHARE * curvatures.sum() * self._variances())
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


def ridged_factor(hessian: Floats, ridge: float) -> Floats:
    """Rounding takes a share of each diagonal entry, which must not outweigh the ridge."""
    hessian.flat[:: len(hessian) + 1] += ridge + HESSIAN_ROUNDING * abs(hessian.diagonal())
    return np.asarray(np.linalg.cholesky(hessian))
