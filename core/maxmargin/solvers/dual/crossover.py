"""Turns an interior point, where every β is a little off its bounds, into a solution with zeros.

Variables that their multipliers hold against a bound are put on it. An active-set method then
repairs what that, and any wrong guess, did to the others.
"""

import numpy as np
from numpy.typing import NDArray

from maxmargin.data.matrices import Floats, Indices
from maxmargin.kernels.factor import KernelFactor
from maxmargin.kernels.sources.recomputed import KernelSource
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.dual.problem import Variables

MAX_STEPS = 60
# Costs are in free variables × rank². The limits keep a step, which cannot be cancelled, short.
MAX_COST = 4e9  # over all the steps
MAX_SVD_COST = 1e8
MAX_DAMPED_FACE = 2000


def snap(variables: Variables, beta: Floats, multipliers: Floats) -> None:
    """Take on this β, keeping the sums. The gradient is left to the caller.

    A multiplier is positive where the lower bound holds its variable, negative for the upper one.
    """
    lower, upper = variables.lower, variables.upper
    beta = np.clip(beta, lower, upper)
    reach = multipliers * np.minimum(upper - lower, np.abs(beta).max())
    beta = np.where(beta - lower < reach, lower, np.where(upper - beta < -reach, upper, beta))
    for group in variables.groups:
        group_beta = beta[group]
        missing = variables.beta[group].sum() - group_beta.sum()
        ahead, behind = (upper, lower) if missing > 0 else (lower, upper)
        room = np.minimum(np.abs(ahead[group] - group_beta), abs(missing))
        order = np.lexsort((-room, group_beta == behind[group]))  # free variables first
        taken = np.clip(abs(missing) - (np.cumsum(room[order]) - room[order]), 0, room[order])
        if abs(missing) > 1e-15 * np.abs(group_beta).sum():
            group_beta[order] += np.sign(missing) * taken
    variables.beta[:] = np.clip(beta, lower, upper)


def polish(variables: Variables, source: KernelSource, tol: float, context: SolverContext) -> None:
    """Take Newton steps on the free variables, freeing or fixing one at a time, towards `tol`."""
    cost = 0.0
    for _ in range(MAX_STEPS):
        if variables.violation() <= tol or context.seconds_left <= 0:
            return
        face = _face(variables, tol)
        affordable = MAX_COST - cost
        if len(face) > MAX_DAMPED_FACE:
            affordable = min(affordable, MAX_SVD_COST)
        max_rank = min(len(face), int((affordable / len(face)) ** 0.5))
        factor = KernelFactor(source, variables.rows[face]).within(max_rank)
        if factor is None:
            return
        cost += len(face) * factor.shape[1] ** 2
        before = variables.beta[face]
        part = variables.take(face)
        variables.beta[face] = _advance(part, *_direction(part, factor, tol))
        steps = variables.beta[face] - before
        if not steps.any():
            return
        source.add(part.rows, steps, variables.rows, variables.gradient)


def _face(variables: Variables, tol: float) -> Indices:
    """The free variables and, once those are level, the worst violator among the bounded ones."""
    rising, falling = variables.sides()
    free: NDArray[np.bool_] = rising == falling
    violations = np.empty(len(variables))
    for group, level in zip(variables.groups, variables.levels(), strict=True):
        violations[group] = np.maximum(level - rising[group], falling[group] - level)
    if violations[free].max(initial=0) <= max(tol / 4, violations.max() / 100):
        worst = int(violations.argmax())
        group = variables.groups[-1 if worst >= variables.boundary else 0]
        if free[group].any():
            free[worst] = True
        else:
            free[group][[rising[group].argmin(), falling[group].argmax()]] = True
    return np.flatnonzero(free)


def _direction(face: Variables, factor: Floats, tol: float) -> tuple[Floats, float]:
    """A descent direction that keeps the sums, and the best length of a step along it."""
    gradient, factor = face.gradient.copy(), factor.copy()
    for group in face.groups:
        gradient[group] -= gradient[group].mean()
        factor[group] -= factor[group].mean(axis=0)
    if len(factor) * factor.shape[1] ** 2 > MAX_SVD_COST:
        direction = _damped_newton(factor, gradient)
    else:
        direction = _newton_or_flat(factor, gradient, tol)
    for group in face.groups:
        direction[group] -= direction[group].mean()
    curvature = float(np.square(direction @ factor).sum())
    return direction, -float(gradient @ direction) / max(curvature, 1e-300)


def _newton_or_flat(factor: Floats, gradient: Floats, tol: float) -> Floats:
    """A downhill direction without curvature, if there is one; else Newton's direction."""
    basis, sizes, _ = np.linalg.svd(factor, full_matrices=False)
    curved = sizes > 1e-8 * sizes.max(initial=0)
    basis, sizes = basis[:, curved], sizes[curved]
    along = gradient @ basis
    flat = gradient - basis @ along
    is_flat = np.abs(flat).max() > max(tol / 4, np.abs(gradient).max() / 100)
    direction: Floats = -flat if is_flat else -basis @ (along / sizes**2)
    return direction


def _damped_newton(factor: Floats, gradient: Floats) -> Floats:
    """Newton's direction without the SVD: less exact, but several times cheaper."""
    matrix = factor @ factor.T
    matrix[np.diag_indices_from(matrix)] += 1e-14 * matrix.trace()
    return np.asarray(-np.linalg.solve(matrix, gradient), dtype=np.float64)


def _advance(face: Variables, direction: Floats, length: float) -> Floats:
    """β after the step, which ends exactly on the first bound in its way."""
    ahead = np.where(direction > 0, face.upper, face.lower)
    room = np.full(len(face), np.inf)
    np.divide(ahead - face.beta, direction, out=room, where=direction != 0)
    length = min(length, float(room.min()))
    if not 0 < length < 1e200:
        return face.beta
    moved = np.clip(face.beta + length * direction, face.lower, face.upper)
    return np.where(room <= length, ahead, moved)
