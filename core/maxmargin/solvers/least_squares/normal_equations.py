"""Minimises Σ weight · ‖x·W + b − target‖² + ridge · ‖W‖².

It solves the normal equations on the smaller side of the data, and then refines the answer against
the data itself, which wins back the digits that the Gram matrix loses. With no ridge and many
minimisers it gives the pseudo-inverse's: the one with the least ‖W‖² + ‖b‖².
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from maxmargin.data.matrices import Floats, Matrix
from maxmargin.linalg.centred import STRIPE, Design, Watch
from maxmargin.linalg.cholesky import PseudoInverse
from maxmargin.runtime.blas import serial_blas
from maxmargin.runtime.chunks import chunks
from maxmargin.solvers.certificate import Optimality, certify
from maxmargin.solvers.context import SolverContext, StopReason
from maxmargin.solvers.least_squares.conjugate_gradients import descend, violations

# The columns' Gram matrix is unharmed by their scales, so it is used up to here even for few rows.
FEW_COLUMNS = 1024
MAX_SOLVES = 5
SETTLED_BELOW = 1e-7  # a correction's relative size; the next would be about its square
EXACT_BELOW = 1e-5  # the most that a column judged to be dependent can leave as a violation


class LinearFit(NamedTuple):
    weights: Floats  # targets by features
    intercepts: Floats
    optimality: list[Optimality]


class _Found(NamedTuple):
    weights: Floats  # the design's columns by targets, of least norm
    spanned_means: Floats  # the part of those columns' means that is in the span of its rows
    stop_reason: StopReason
    iterations: int


class _OutOfTimeError(Exception):
    pass


def solve_least_squares(
    x: Matrix,
    targets: Floats,
    row_weights: Floats,
    ridge: float,
    context: SolverContext,
    threads: int,
) -> LinearFit:
    with serial_blas():
        design = Design.of(x, row_weights, threads, context.monitor)
        levels = np.average(targets, axis=0, weights=row_weights)
        centred = (targets - levels) * design.roots[:, None]
        found = _solve(design, centred, ridge, context)
        residuals = centred - design.times(found.weights)
        left = violations(design, centred, ridge, design.back(residuals) - ridge * found.weights)

        weights = np.zeros((targets.shape[1], x.shape[1]))
        weights[:, design.columns] = found.weights.T
        free = design.means.copy()
        free[design.columns] -= found.spanned_means
        solved = found.stop_reason in ("exact", "tolerance")
        if not ridge and solved and np.linalg.norm(free) > 1e-8 * np.linalg.norm(design.means):
            # Along `free` all rows are alike, so the weights can take over some of the bias.
            weights += np.outer(levels - weights @ design.means, free / (1 + free @ free))

    objectives = np.square(residuals).sum(axis=0) + ridge * np.square(found.weights).sum(axis=0)
    reason = "stalled" if solved and left.max() > EXACT_BELOW else found.stop_reason
    optimality = [
        certify(reason, found.iterations, violation, primal=objective)
        for violation, objective in zip(left.tolist(), objectives.tolist(), strict=True)
    ]
    return LinearFit(weights, levels - weights @ design.means, optimality)


def _solve(design: Design, targets: Floats, ridge: float, context: SolverContext) -> _Found:
    n_rows, n_columns = design.shape
    means = design.means[design.columns, None]
    if not n_columns:
        return _Found(np.zeros((0, targets.shape[1])), means[:, 0], "exact", 0)
    largest = (context.memory_bytes / 16) ** 0.5  # room for a Gram matrix, and its null vectors
    with suppress(_OutOfTimeError):  # half a factorisation is no answer, but a few passes are
        if n_columns <= min(largest, max(n_rows, FEW_COLUMNS)):
            return _by_columns(design, targets, ridge, context)
        if n_rows <= largest:
            return _by_rows(design, targets, ridge, context)
    weights, stop_reason, n_passes = descend(design, _with_means(design, targets), ridge, context)
    return _Found(weights[:, :-1], weights[:, -1], stop_reason, n_passes)


def _with_means(design: Design, targets: Floats) -> Floats:
    """A further target, whose least-norm solution is the means' part in the span of the rows."""
    return np.hstack([targets, design.times(design.means[design.columns, None])])


def _by_columns(design: Design, targets: Floats, ridge: float, context: SolverContext) -> _Found:
    inverse = _invert(design, ridge, context, of_rows=False)
    weights, n_solves = inverse(design.back(targets)), 1
    while n_solves < MAX_SOLVES:
        n_solves += 1
        change = inverse(design.back(targets - design.times(weights)) - ridge * weights)
        weights += change
        if _settled(design, change, weights):
            break
    spanned = inverse.in_range(design.means[design.columns, None])
    return _Found(weights, spanned[:, 0], "exact", n_solves)


def _by_rows(design: Design, targets: Floats, ridge: float, context: SolverContext) -> _Found:
    """The weights are a combination of the rows, with factors (A·Aᵀ + ridge)⁺ · targets."""
    inverse = _invert(design, ridge, context, of_rows=True)
    targets = _with_means(design, targets)
    factors = inverse(targets)
    weights, n_solves = design.back(factors), 1
    while n_solves < MAX_SOLVES:
        n_solves += 1
        further = inverse(targets - design.times(weights) - ridge * factors)
        change = design.back(further)
        factors, weights = factors + further, weights + change
        if _settled(design, change, weights):
            break
    return _Found(weights[:, :-1], weights[:, -1], "exact", n_solves)


def _settled(design: Design, change: Floats, weights: Floats) -> bool:
    moved, size = design.squared_norms @ change**2, design.squared_norms @ weights**2
    return bool((moved <= SETTLED_BELOW**2 * size).all())


def _invert(
    design: Design, ridge: float, context: SolverContext, *, of_rows: bool
) -> PseudoInverse:
    def watch(start: float, end: float) -> Watch:
        def report(done: float) -> None:
            context.report(start + (end - start) * done, 0, None)
            if context.seconds_left <= 0:
                raise _OutOfTimeError

        return report

    gram = design.gram(watch(0.0, 0.6), of_rows=of_rows)
    if of_rows:
        # Centring leaves a null vector too spread out to tell from rounding. No target has a part
        # along it, so it can be given any eigenvalue.
        level = design.roots * np.sqrt(gram.diagonal().mean() / (design.roots @ design.roots))
        for stripe in chunks(len(gram), STRIPE):
            context.monitor.raise_if_cancelled()
            gram[stripe] += np.outer(level[stripe], level)
    sizes = gram.diagonal() + ridge
    np.fill_diagonal(gram, sizes)
    return PseudoInverse(gram, sizes, design.threads, watch(0.6, 0.95))
