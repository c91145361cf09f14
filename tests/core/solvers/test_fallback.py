"""Ill-conditioned problems, which pair updates alone would take millions of steps to solve."""

import numpy as np
import pytest

from maxmargin.kernels.families import make_kernel
from maxmargin.kernels.space import KernelSpace
from maxmargin.solvers.dual.crossover import polish, snap
from maxmargin.solvers.dual.problem import DualProblem
from maxmargin.solvers.dual.smo import Smo
from tests.core import oracles

COUNT = 300
FEW_STEPS = 50 * COUNT
SCALES = np.array([1, 30, 1e3, 1e4])


def checked_solve(problem, kernel, x, start=None):
    space = KernelSpace(x, kernel)
    smo = Smo(problem, space, oracles.solver_context(max_iter=FEW_STEPS), start)
    assert smo.solve() == "tolerance"
    beta = smo.variables.beta
    assert ((problem.lower <= beta) & (beta <= problem.upper)).all()
    values = oracles.gram(kernel, space.centred(x)) @ np.bincount(problem.rows, beta)
    parts = (beta, values[problem.rows] + problem.linear, problem.lower, problem.upper)
    for group in smo.variables.groups:
        total = 0 if start is None else start[group].sum()
        assert beta[group].sum() == pytest.approx(total, abs=1e-12 * np.abs(beta).sum())
        assert oracles.kkt_violation(*(part[group] for part in parts)) < 1.1e-3
    return beta


@pytest.mark.parametrize(
    ("kernel", "scales", "cost"),
    [
        (make_kernel("linear"), SCALES, 1),
        (make_kernel("linear"), np.ones(4), 1e7),
        (make_kernel("poly", 1, 1, 3), np.full(2, 5), 100),
        (make_kernel("rbf", 1), np.ones(1), 1e7),
    ],
)
def test_classification(kernel, scales, cost):
    x, y = oracles.classification(0, COUNT, len(scales), noise=1)
    beta = checked_solve(oracles.hinge_dual(2.0 * y - 1, cost), kernel, x * scales)
    assert np.count_nonzero(np.abs(beta) % cost) < 30  # the others are exactly on a bound


def test_repeated_rows_on_a_grid():
    x, y = oracles.classification(0, COUNT, 2, noise=1)
    checked_solve(oracles.hinge_dual(2.0 * y - 1, 1), make_kernel("linear"), x.round() * 1000)


@pytest.mark.parametrize("nu", [None, 0.5])
def test_regression(nu):
    x = oracles.random_rows(0, COUNT // 2, 5)
    target, half = x.sum(axis=1), np.full(len(x), 0.5 / 2)
    problem = oracles.tube_dual(target, 0 if nu else 0.1, len(x) if nu else None)
    start = np.append(half, -half) if nu else None
    checked_solve(problem, make_kernel("linear"), x[:, :4] * SCALES, start)


def test_a_group_whose_sum_leaves_it_no_freedom():
    x, y = oracles.classification(0, COUNT, 4, noise=1)
    signs = np.repeat([1.0, -1.0], [100, 200])
    bounds = np.minimum(signs, 0), np.maximum(signs, 0)
    problem = DualProblem(np.argsort(y), np.zeros(COUNT), *bounds, boundary=100)
    checked_solve(problem, make_kernel("linear"), x * SCALES, np.where(signs > 0, 1, -0.5))


@pytest.mark.parametrize("seed", range(5))
def test_the_crossover_repairs_wrong_guesses(seed):
    x, y = oracles.classification(seed, 16, 2, noise=1)
    problem, context = oracles.hinge_dual(2.0 * y - 1, 3), oracles.solver_context()
    space, rng = KernelSpace(x, make_kernel("linear")), np.random.default_rng(seed)
    variables, matrix = Smo(problem, space, context).variables, x @ x.T
    snap(variables, rng.uniform(problem.lower, problem.upper), rng.normal(size=16))
    variables.gradient[:] = matrix @ variables.beta + problem.linear
    polish(variables, space.source(context.pool, problem.rows, in_double=True), 1e-9, context)
    beta = variables.beta
    assert beta.sum() == pytest.approx(0, abs=1e-12)
    gradient = matrix @ beta + problem.linear
    assert oracles.kkt_violation(beta, gradient, problem.lower, problem.upper) < 1e-8
