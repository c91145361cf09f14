"""Mehrotra's interior-point method for the dual of `problem.py`, given K = F·Fᵀ and a finite box.

With G = [an indicator column for each group, centred F] and u = (−levels, w), the optimum has

    G·u + ridge·β + linear = z_lower − z_upper,   Gᵀβ = (sums, w),   slack · z = 0 at either bound.

A Newton step reduces to one system of the size of u, and the number of steps hardly depends on the
problem's condition. That is what SMO lacks.
"""

import contextlib
from typing import NamedTuple

import numpy as np
from scipy import linalg

from maxmargin.data.matrices import Floats
from maxmargin.runtime.chunks import row_chunks
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.dual.crossover import snap
from maxmargin.solvers.dual.problem import DualProblem, Variables

MAX_STEPS = 100
RELATIVE_GAP = 1e-13
TO_BOUNDARY = 0.995
MIN_MEMORY_BYTES = 32 << 20
BYTES_PER_CELL = 24  # of F
SIDES = np.array([[1.0], [-1.0]])  # how the slacks at the lower and upper bound change with β


class Point(NamedTuple):
    beta: Floats
    u: Floats
    slacks: Floats  # 2 × variables, as is z
    z: Floats

    def moved(self, direction: "Point", length: float) -> "Point":
        return Point(*(part + length * step for part, step in zip(self, direction, strict=True)))

    def max_step(self, direction: "Point") -> float:
        """The longest step, up to 1, that leaves slacks and z positive."""
        fastest = max((-direction.slacks / self.slacks).max(), (-direction.z / self.z).max())
        return float(1 / max(1, fastest))

    @property
    def gap(self) -> float:
        return float((self.slacks * self.z).sum())


def max_factor_cells(context: SolverContext) -> int:
    return max(MIN_MEMORY_BYTES, context.memory_bytes) // BYTES_PER_CELL


@np.errstate(all="ignore")
def interior_point(
    factor: Floats, problem: DualProblem, variables: Variables, context: SolverContext
) -> bool:
    """Move β to the optimum for its sums and bounds. False if time ran out or it diverged."""
    groups, linear = variables.groups, problem.linear
    ridges = np.zeros(len(linear)) if problem.ridges is None else problem.ridges
    g = np.hstack([np.zeros((len(linear), len(groups))), factor])
    for number, group in enumerate(groups):
        g[group] -= g[group].mean(axis=0)  # else F can be nearly parallel to an indicator
        g[group, number] = 1
    sums, lowest, highest = (
        np.array([part[group].sum() for group in groups])
        for part in (variables.beta, variables.lower, variables.upper)
    )
    # A sum that holds its whole group at a bound would leave no interior.
    sums = np.clip(sums, lowest + 1e-9 * np.abs(sums), highest - 1e-9 * np.abs(sums))
    slacks = np.tile((variables.upper - variables.lower) / 2, (2, 1))
    centred = g[:, len(groups) :]
    fixed_part = sums @ np.array([factor[group].mean(axis=0) for group in groups])  # of w
    linear = linear + centred @ fixed_part
    gradient = linear + centred @ (variables.beta @ centred)
    z = np.full(slacks.shape, max(np.ptp(gradient), context.tol))
    point = Point(variables.lower + slacks[0], np.zeros(g.shape[1]), slacks, z)
    for _ in range(MAX_STEPS):
        if context.seconds_left <= 0 or not all(np.isfinite(part).all() for part in point):
            return False
        w = point.u[len(groups) :]
        size = w @ w + (np.abs(linear) + context.tol) @ np.abs(point.beta)
        if point.gap <= RELATIVE_GAP * size:
            snap(variables, point.beta, point.z[0] - point.z[1])
            return True
        newton = Newton(g, linear + ridges * point.beta, ridges, sums, point, context)
        products = point.slacks * point.z
        predicted = newton.direction(-products)
        centring = (point.moved(predicted, point.max_step(predicted)).gap / point.gap) ** 3
        step = newton.direction(
            centring * products.mean() - products - predicted.slacks * predicted.z
        )
        point = point.moved(step, TO_BOUNDARY * point.max_step(step))
    return False


class Newton:
    """The optimality conditions, linearised at one point."""

    def __init__(
        self,
        g: Floats,
        linear: Floats,
        ridges: Floats,
        sums: Floats,
        point: Point,
        context: SolverContext,
    ) -> None:
        self._g, self._point = g, point
        self._dual_residual = (SIDES * point.z).sum(axis=0) - linear - g @ point.u
        self._primal_residual = point.beta @ g - np.append(sums, point.u[len(sums) :])
        self._scaling = 1 / ((point.z / point.slacks).sum(axis=0) + ridges)
        normal = np.diag((np.arange(g.shape[1]) >= len(sums)).astype(np.float64))
        for rows in row_chunks(len(g), cells=g.shape[1], cost=normal.size):
            context.monitor.raise_if_cancelled()
            block = g[rows] * np.sqrt(self._scaling[rows, None])
            normal += block.T @ block
        self._cholesky = _damped_cholesky(normal)

    def direction(self, change: Floats) -> Point:
        """The step that removes the residuals, and changes slack · z by this much."""
        g, point = self._g, self._point
        right_side = self._dual_residual + (SIDES * change / point.slacks).sum(axis=0)
        known = (self._scaling * right_side) @ g + self._primal_residual
        u = linalg.cho_solve((self._cholesky, True), known, check_finite=False)
        beta = self._scaling * (right_side - g @ u)
        slacks = SIDES * beta
        return Point(beta, u, slacks, (change - point.z * slacks) / point.slacks)


def _damped_cholesky(matrix: Floats) -> Floats:
    """Near the optimum rounding can make the matrix indefinite: raise its diagonal if so."""
    for damping in np.logspace(-15, -5, 6):
        with contextlib.suppress(np.linalg.LinAlgError):
            damped = matrix + np.diag(damping * matrix.diagonal())
            return np.asarray(np.linalg.cholesky(damped), dtype=np.float64)
    return np.full(matrix.shape, np.nan)
