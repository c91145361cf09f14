"""Crammer and Singer's (2001) machine for many classes, by dual coordinate ascent. It has no bias.

    minimise  ½ Σₖ ‖wₖ‖² + Σᵢ costᵢ · maxₖ ([k ≠ yᵢ] + wₖ·xᵢ − w_yᵢ·xᵢ)

In the dual, wₖ = Σᵢ βᵢₖ xᵢ. A row's β add up to 0, and are at most its cost for its own class, and
0 for the others.
"""

import numpy as np

from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.solvers.certificate import Optimality, certify
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.linear.crammer_singer_steps import run_passes
from maxmargin.solvers.linear.design import Design

VISITS_BETWEEN_CHECKS = 2  # for each row, though only those that may move get them
MAX_PASSES = 20


def fit_crammer_singer(
    x: Matrix, codes: Indices, n_classes: int, costs: Floats, context: SolverContext, seed: int
) -> tuple[Floats, Optimality]:
    """The weights, a row for each class. An iteration is as many visits as there are rows."""
    rows, codes = np.arange(len(codes)), codes.astype(np.int32)
    design, margins = Design(x, rows, np.zeros(x.shape[1])), 1 - np.eye(n_classes)[codes]
    vectors, beta = design.zeros(n_classes), np.zeros((len(rows), n_classes))
    empty = np.flatnonzero(design.norms == 0)  # these move no weight, and have their full slack
    beta[empty, codes[empty]], beta[empty, codes[empty] - 1] = costs[empty], -costs[empty]
    iterations = 0
    while True:
        weights, scores = design.weights(vectors), design.products(vectors, context.pool)
        slacks = (margins + scores).max(axis=1) - scores[rows, codes]
        half_norm = float(np.square(weights).sum()) / 2
        dual, primal = -half_norm - float((beta * margins).sum()), half_norm + float(costs @ slacks)
        context.report(0, iterations, None)
        if primal - dual <= context.tol * primal:
            return weights, certify("tolerance", iterations, None, dual, primal)
        if iterations >= (context.max_iter or np.inf):
            return weights, certify("max_iter", iterations, None, dual, primal)
        # A row's share of the gap, which is 0 once its β is right.
        gaps = costs * slacks + (beta * (scores + margins)).sum(axis=1)
        is_free = (beta[rows, codes] > 0) & (beta[rows, codes] < costs)
        active = np.flatnonzero(((gaps > 0) | is_free) & (design.norms > 0)).astype(np.int32)
        n_passes = min(MAX_PASSES, VISITS_BETWEEN_CHECKS * len(rows) // max(1, len(active)))
        state = context.random_state(seed, iterations)
        run_passes(design, codes, costs, beta, vectors, active, n_passes, state, context.pool)
        iterations += VISITS_BETWEEN_CHECKS
