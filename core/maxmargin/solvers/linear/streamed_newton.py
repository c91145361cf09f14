"""Newton's method for the problem of `dual/problem.py`, on features that are never held at once.

It is the augmented Lagrangian method. With g = f(row) + linear, a variable takes the value

    β = clip(anchor − (upper − lower) · g / width, lower, upper),

which rounds the hinge's corner over that width. Newton steps minimise the smooth primal that
results; only the rows within the corner count in its Hessian. Then β becomes the anchor, and the
corner narrows. The bias keeps Σβ at 0, so every step has a true duality gap.

With ridges the primal is smooth as it is: β = clip(−g / ridge, lower, upper) from the start.
"""

import math
from functools import partial

import numpy as np
import scipy  # which loads its slow module `optimize` only on first use
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, cg

from maxmargin.data.matrices import Floats
from maxmargin.kernels.streamed_features import StreamedFeatures
from maxmargin.runtime.blas import serial_blas
from maxmargin.solvers.certificate import certify
from maxmargin.solvers.context import SolverContext, StopReason
from maxmargin.solvers.dual.problem import DualProblem
from maxmargin.solvers.linear.piecewise import hinge_sum
from maxmargin.solvers.linear.result import LinearFit

# The corner's widths are shares of the spread of the linear term, which is 1 for two even classes.
COLD_WIDTH, WARM_WIDTH, MIN_WIDTH = 1.0, 0.3, 1e-4
NARROWING = 3
SAMPLED_ROWS = 8  # for each component
CG_TOL, MAX_PRODUCTS = 0.1, 5
FACTOR_UNIT = 50  # multiply-adds of BLAS in the time of a kernel value and its transpose
RIDGE = 1e-6  # on the bias, as a share of a row's curvature, for when no row is in the corner
MAX_IDLE_STEPS = 30
START_SHARE = 0.25  # of the time, for the passes before the first step


class StreamedNewton:
    """`problem.rows` are places among the features' rows. Boxes are finite. `start` is a w."""

    def __init__(
        self,
        problem: DualProblem,
        features: StreamedFeatures,
        context: SolverContext,
        start: Floats | None = None,
        iterations: int = 0,
    ) -> None:
        self._problem, self._features, self._context = problem, features, context
        self._ranges, self._scale = problem.upper - problem.lower, np.ptp(problem.linear) / 2 or 1.0
        self._anchor = (problem.lower + problem.upper) / 2
        self._width = self._scale * (COLD_WIDTH if start is None else WARM_WIDTH)
        self.iterations, size = iterations, features.nystrom.n_components
        if saved := context.entry.resume():
            start, self._anchor, self._width = saved["weights"], saved["anchor"], saved["width"]
            self.iterations = saved["iterations"]
        if problem.ridges is not None:
            self._anchor[:], self._ranges = 0, self._width / problem.ridges
        self._weights = np.zeros(size) if start is None else start
        self._products = np.zeros(len(features.rows)) if start is None else features.matvec(start)
        context.report(START_SHARE / 2 * (start is not None), self.iterations, None)
        self._beta, self._dual_weights = np.zeros(len(self._ranges)), np.zeros(size)
        self._factor: tuple[Floats, bool] | None = None
        self._spent = 0  # products beyond the first of each step, since that factor was made
        self._evaluate()
        self._first_gap = max(1.0, 1 - self.dual / (self.primal or 1))

    def _beta_at(self, gradient: Floats) -> Floats:
        beta = self._anchor - gradient * self._ranges / self._width
        return np.clip(beta, self._problem.lower, self._problem.upper, out=beta)

    def _by_row(self, values: Floats) -> Floats:
        return np.bincount(self._problem.rows, values, len(self._products)).astype(np.float64)

    def _evaluate(self) -> None:
        """Set the bias that balances β, and both objectives."""
        problem = self._problem
        unbiased = self._products[problem.rows] + problem.linear
        ends = -unbiased.max() - self._width, -unbiased.min() + self._width
        self._bias = scipy.optimize.brentq(
            lambda bias: self._beta_at(unbiased + bias).sum(), *ends, xtol=1e-13 * self._width
        )
        self._gradient = unbiased + self._bias
        beta = self._beta_at(self._gradient)
        self._dual_weights += self._features.rmatvec(self._by_row(beta - self._beta))
        self._beta = beta
        loss, ridge_term = hinge_sum(self._gradient, problem.lower, problem.upper), 0.0
        if problem.ridges is not None:
            ridge_term = float((problem.ridges * beta**2).sum()) / 2
            loss = -float((beta * self._gradient).sum()) - ridge_term
        self.primal = float(np.square(self._weights).sum() / 2 + loss)
        self.dual = -float(np.square(self._dual_weights).sum() / 2 + (beta * problem.linear).sum())
        self.dual -= ridge_term

    def solve(self) -> StopReason:
        context, best, n_idle = self._context, math.inf, 0
        context.report(START_SHARE, self.iterations, None)
        while (gap := self.primal - self.dual) > context.tol * self.primal:
            best, n_idle = (gap, 0) if gap < 0.9 * best else (best, n_idle + 1)
            if context.max_iter is not None and self.iterations >= context.max_iter:
                return "max_iter"
            if context.seconds_left <= 0:
                return "time_limit"
            if n_idle > MAX_IDLE_STEPS:
                return "stalled"
            # The gap is the corner's rounding, plus half the squared gradient.
            rounding = gap - float(np.square(self._weights - self._dual_weights).sum()) / 2
            fall = self._step()
            context.report(self._progress(rounding), self.iterations, None)
            if fall < rounding and rounding > context.tol * self.primal / 2:
                self._evaluate()
                self._anchor = self._beta
                self._width = max(self._width / NARROWING, MIN_WIDTH * self._scale)
            self._evaluate()
            self.iterations += 1
            context.report(self._progress(rounding), self.iterations, None)
            context.entry.offer(self._state)
        context.report(1, self.iterations, None)
        return "tolerance"

    def _progress(self, rounding: float) -> float:
        """The gap lags behind the work done, and the part of it that is rounding runs ahead."""
        tol, done = self._context.tol, 0.0
        for first, gap in ((self._first_gap, self.primal - self.dual), (1, rounding)):
            if tol < first:
                done += math.log(first / np.clip(gap / self.primal, tol, first), first / tol) / 2
        return START_SHARE + (1 - START_SHARE) * 0.9 * done

    def _state(self) -> dict[str, object]:
        point = {"weights": self._weights, "iterations": self.iterations}
        return point | {"anchor": self._anchor, "width": self._width}

    def _step(self) -> float:
        """Take a Newton step, and return about how much it lowered the smooth primal."""
        slope = self._weights - self._dual_weights
        with serial_blas():
            direction = self._newton_direction(np.append(-slope, 0))
        towards = direction[:-1]
        products = self._features.matvec(towards)
        change = products[self._problem.rows] + direction[-1]
        along, squared = (self._weights * towards).sum(), np.square(towards).sum()

        def derivative(size: float) -> float:
            beta = self._beta_at(self._gradient + size * change)
            return float(along + size * squared - (beta * change).sum())

        size = 1.0
        if (first := derivative(0)) >= 0:  # only rounding is left
            return 0.0
        if derivative(size) > -0.1 * first:
            size = scipy.optimize.brentq(derivative, 0, size, rtol=0.05)
        self._weights = self._weights + size * towards
        self._products = self._products + size * products
        return -first / 2

    def _newton_direction(self, side: Floats) -> Floats:
        """Solve by conjugate gradients, preconditioned by a sample's Hessian while that serves."""
        problem, size, n_products = self._problem, len(side), 0
        in_corner = (problem.lower < self._beta) & (self._beta < problem.upper)
        curvatures = self._by_row(in_corner * self._ranges / self._width)
        places = np.flatnonzero(curvatures)
        corner, curvatures = self._features.take(places), curvatures[places]
        ridge = np.append(np.ones(size - 1), RIDGE * self._ranges.mean() / self._width)
        if not len(places):
            return side / ridge
        factor = self._factor or self._sampled_factor(corner, curvatures, ridge)

        def product(vector: Floats) -> Floats:
            nonlocal n_products
            n_products += 1
            forces = curvatures * (corner.matvec(vector[:-1]) + vector[-1])
            return ridge * vector + np.append(corner.rmatvec(forces), forces.sum())

        solve = partial(linalg.cho_solve, factor, check_finite=False)
        hessian, inverse = (LinearOperator((size, size), f, dtype=float) for f in (product, solve))
        direction: Floats = cg(hessian, side, rtol=CG_TOL, maxiter=MAX_PRODUCTS, M=inverse)[0]
        # Another factor costs about as much as so many products.
        sampled = min(len(places), SAMPLED_ROWS * size)
        price = size * (sampled + size / 3) / (FACTOR_UNIT * len(places))
        self._spent += n_products - 1
        self._factor = None if self._spent > price else factor
        return direction

    def _sampled_factor(
        self, corner: StreamedFeatures, curvatures: Floats, ridge: Floats
    ) -> tuple[Floats, bool]:
        random = np.random.default_rng(self._context.random_state(0, self.iterations))
        sample = np.sort(random.permutation(len(curvatures))[: SAMPLED_ROWS * len(ridge)])
        hessian = corner.take(sample).gram(curvatures[sample] * len(curvatures) / len(sample))
        floor = 1e-13 * hessian.diagonal().max()  # or rounding could hide the ridge
        hessian[np.diag_indices_from(hessian)] += ridge + floor
        factor: tuple[Floats, bool] = linalg.cho_factor(hessian, check_finite=False)
        self._spent = 0
        return factor

    def result(self, stop_reason: StopReason) -> LinearFit:
        variables = self._problem.at(self._beta, self._gradient)
        # With ridges, β meets the conditions at any w, and only the gap says anything.
        violation = variables.violation() if self._problem.ridges is None else None
        optimality = certify(stop_reason, self.iterations, violation, self.dual, self.primal)
        values, beta = self._products[:, None] + self._bias, self._by_row(self._beta)[:, None]
        return LinearFit(self._weights[None], np.array([self._bias]), values, optimality, beta)
