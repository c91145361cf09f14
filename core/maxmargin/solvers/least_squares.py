"""Minimises Σ weight · ‖x·W + b − target‖² + ridge · ‖W‖².

It solves the normal equations on the smaller side of the data, and then refines the answer against
the data itself, which wins back the digits that the Gram matrix loses. Where neither Gram matrix
fits, it takes conjugate gradients. It tries those first where a pass costs next to nothing, as on
thin sparse rows. With no ridge and many minimisers it gives the pseudo-inverse's: the one with the
least ‖W‖² + ‖b‖².
"""

import itertools
import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from maxmargin.data.matrices import Floats, Matrix
from maxmargin.linalg.centred import STRIPE, CentredMatrix, Report
from maxmargin.linalg.cholesky import PseudoInverse
from maxmargin.linalg.conjugate_gradients import cgls, violations
from maxmargin.monitor import OutOfTimeError
from maxmargin.runtime.blas import serial_blas
from maxmargin.runtime.chunks import chunks
from maxmargin.solvers.certificate import Optimality, certify
from maxmargin.solvers.context import SolverContext, StopReason

# The columns' Gram matrix is unharmed by their scales, so it is used up to here even for few rows.
FEW_COLUMNS = 1024
MAX_SOLVES = 5
MIN_PASSES = 2  # of conjugate gradients, even when the time is up
MAX_PASSES = 50_000
TRIED_FROM_PASSES = 30  # which must cost less than half of a factorisation
SETTLED_BELOW = 1e-7  # a correction's relative size; the next would be about its square
EXACT_BELOW = 1e-5  # the most that a column judged to be dependent can leave as a violation


class LinearFit(NamedTuple):
    weights: Floats  # targets by features
    intercepts: Floats
    optimality: list[Optimality]


class _Solution(NamedTuple):
    weights: Floats  # the matrix's columns by targets, of least norm
    spanned_means: Floats  # the part of those columns' means that is in the span of its rows
    stop_reason: StopReason
    iterations: int


def solve_least_squares(
    x: Matrix,
    targets: Floats,
    row_weights: Floats,
    ridge: float,
    context: SolverContext,
    threads: int,
) -> LinearFit:
    with serial_blas():
        matrix = CentredMatrix.of(x, row_weights, threads, context.monitor)
        levels = np.average(targets, axis=0, weights=row_weights)
        centred = (targets - levels) * matrix.roots[:, None]
        solution = _solve(matrix, centred, ridge, context)
        residuals = centred - matrix.matmat(solution.weights)
        left = violations(
            matrix, centred, ridge, matrix.rmatmat(residuals) - ridge * solution.weights
        )

        weights = np.zeros((targets.shape[1], x.shape[1]))
        weights[:, matrix.columns] = solution.weights.T
        free = matrix.means.copy()
        free[matrix.columns] -= solution.spanned_means
        solved = solution.stop_reason in ("exact", "tolerance")
        if not ridge and solved and np.linalg.norm(free) > 1e-8 * np.linalg.norm(matrix.means):
            # Along `free` all rows are alike, so the weights can take over some of the bias.
            weights += np.outer(levels - weights @ matrix.means, free / (1 + free @ free))

    objectives = np.square(residuals).sum(axis=0) + ridge * np.square(solution.weights).sum(axis=0)
    reason = "stalled" if solved and left.max() > EXACT_BELOW else solution.stop_reason
    optimality = [
        certify(reason, solution.iterations, violation, primal=objective)
        for violation, objective in zip(left.tolist(), objectives.tolist(), strict=True)
    ]
    return LinearFit(weights, levels - weights @ matrix.means, optimality)


def _solve(
    matrix: CentredMatrix, targets: Floats, ridge: float, context: SolverContext
) -> _Solution:
    n_rows, n_columns = matrix.shape
    means = matrix.means[matrix.columns, None]
    if not n_columns:
        return _Solution(np.zeros((0, targets.shape[1])), means[:, 0], "exact", 0)
    largest = (context.memory_bytes / 16) ** 0.5  # room for a Gram matrix, and its null vectors
    n_cheap = int(min(matrix.shape) ** 3 / 2 / (matrix.pass_cost * (targets.shape[1] + 1)))
    if min(matrix.shape) <= largest and n_cheap >= TRIED_FROM_PASSES:
        tried = _by_passes(matrix, targets, ridge, context, min(n_cheap, MAX_PASSES))
        if tried.stop_reason != "stalled":
            return tried
    with suppress(OutOfTimeError):  # half a factorisation is no answer, but a few passes are
        if n_columns <= min(largest, max(n_rows, FEW_COLUMNS)):
            return _by_columns(matrix, targets, ridge, context)
        if n_rows <= largest:
            return _by_rows(matrix, targets, ridge, context)
    return _by_passes(matrix, targets, ridge, context, MAX_PASSES)


def _by_passes(
    matrix: CentredMatrix, targets: Floats, ridge: float, context: SolverContext, max_passes: int
) -> _Solution:
    passes = cgls(matrix, targets if ridge else _with_means(matrix, targets), ridge, context.tol)
    for n_passes in itertools.count():
        weights, violation = next(passes)
        if solved := violation <= context.tol:
            break
        context.report(max(0.0, math.log(violation) / math.log(context.tol)), n_passes, violation)
        if n_passes == max_passes or (context.seconds_left <= 0 and n_passes >= MIN_PASSES):
            break
    reason: StopReason = "stalled" if n_passes == max_passes else "time_limit"
    # With a ridge there is one minimiser, so nothing reads the means' part.
    spanned = np.zeros(len(weights)) if ridge else weights[:, -1]
    weights = weights[:, : targets.shape[1]]
    return _Solution(weights, spanned, "tolerance" if solved else reason, n_passes)


def _with_means(matrix: CentredMatrix, targets: Floats) -> Floats:
    """A further target, whose least-norm solution is the means' part in the span of the rows."""
    return np.hstack([targets, matrix.matmat(matrix.means[matrix.columns, None])])


def _by_columns(
    matrix: CentredMatrix, targets: Floats, ridge: float, context: SolverContext
) -> _Solution:
    inverse = _invert(matrix, ridge, context, of_rows=False)
    weights, n_solves = inverse(matrix.rmatmat(targets)), 1
    while n_solves < MAX_SOLVES:
        n_solves += 1
        change = inverse(matrix.rmatmat(targets - matrix.matmat(weights)) - ridge * weights)
        weights += change
        if _settled(matrix, change, weights):
            break
    spanned = inverse.in_range(matrix.means[matrix.columns, None])
    return _Solution(weights, spanned[:, 0], "exact", n_solves)


def _by_rows(
    matrix: CentredMatrix, targets: Floats, ridge: float, context: SolverContext
) -> _Solution:
    """The weights are a combination of the rows, with factors (A·Aᵀ + ridge)⁺ · targets."""
    inverse = _invert(matrix, ridge, context, of_rows=True)
    targets = _with_means(matrix, targets)
    factors = inverse(targets)
    weights, n_solves = matrix.rmatmat(factors), 1
    while n_solves < MAX_SOLVES:
        n_solves += 1
        further = inverse(targets - matrix.matmat(weights) - ridge * factors)
        change = matrix.rmatmat(further)
        factors, weights = factors + further, weights + change
        if _settled(matrix, change, weights):
            break
    return _Solution(weights[:, :-1], weights[:, -1], "exact", n_solves)


def _settled(matrix: CentredMatrix, change: Floats, weights: Floats) -> bool:
    moved, size = matrix.squared_norms @ change**2, matrix.squared_norms @ weights**2
    return bool((moved <= SETTLED_BELOW**2 * size).all())


def _invert(
    matrix: CentredMatrix, ridge: float, context: SolverContext, *, of_rows: bool
) -> PseudoInverse:
    def reporter(start: float, end: float) -> Report:
        def report(done: float) -> None:
            context.report(start + (end - start) * done, 0, None)
            if context.seconds_left <= 0:
                raise OutOfTimeError

        return report

    gram = matrix.gram(reporter(0.0, 0.6), of_rows=of_rows)
    if of_rows:
        # Centring leaves a null vector too spread out to tell from rounding. No target has a part
        # along it, so it can be given any eigenvalue.
        level = matrix.roots * np.sqrt(gram.diagonal().mean() / (matrix.roots @ matrix.roots))
        for stripe in chunks(len(gram), STRIPE):
            context.monitor.raise_if_cancelled()
            gram[stripe] += np.outer(level[stripe], level)
    sizes = gram.diagonal() + ridge
    np.fill_diagonal(gram, sizes)
    return PseudoInverse(gram, sizes, matrix.threads, reporter(0.6, 0.95))
