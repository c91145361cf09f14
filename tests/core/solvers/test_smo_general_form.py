"""Regression, the ν formulations and one-class, posed by hand and compared with LIBSVM."""

import numpy as np
import pytest
from sklearn import svm

from maxmargin.kernels.space import KernelSpace
from maxmargin.solvers.dual.problem import DualProblem
from maxmargin.solvers.dual.smo import Smo
from tests.core import oracles
from tests.core.oracles import KERNELS

# Kernel, rows, features, density. The larger ones shrink, and those with long rows are cached.
SHAPES = [
    ("rbf", 7, 3, None),
    ("rbf", 150, 5, None),
    ("poly", 150, 5, None),
    ("linear", 150, 5, None),
    ("rbf", 200, 60, 0.1),
    ("rbf", 1700, 4, None),
    ("rbf", 400, 110, None),
]
TOLERANCES = [1e-3, 1e-6]  # mostly in float32; in float64

pytestmark = pytest.mark.parametrize("tol", TOLERANCES)


@pytest.fixture(params=SHAPES, ids=str)
def case(request):
    name, n_rows, n_features, density = request.param
    x = oracles.random_rows(1, n_rows, n_features, density)
    rng = np.random.default_rng(2)
    target = np.sin(x @ rng.normal(size=n_features)) + 0.3 * rng.normal(size=n_rows)
    return KERNELS[name], x, target


def filled(total, count):
    """The first variables at a bound of 1, as many as make up the total."""
    return np.clip(total - np.arange(count), 0, 1)


def solve(problem, kernel, x, tol, start=None):
    """Returns Σβ·k at each row and each group's level, having checked the solution."""
    space = KernelSpace(x, kernel)
    smo = Smo(problem, space, oracles.solver_context(tol, memory_bytes=1 << 19), start)
    assert smo.solve() == "tolerance"
    beta = smo.variables.beta
    assert ((problem.lower <= beta) & (beta <= problem.upper)).all()
    seen = space.centred(x)
    values = oracles.gram(kernel, seen) @ np.bincount(problem.rows, beta)
    gradient = values[problem.rows] + problem.linear
    violations = []
    for group in smo.variables.groups:
        assert beta[group].sum() == pytest.approx(
            0 if start is None else start[group].sum(), abs=1e-9
        )
        parts = (beta, gradient, problem.lower, problem.upper)
        violations.append(oracles.kkt_violation(*(part[group] for part in parts)))
    assert smo.variables.violation() == pytest.approx(max(violations), abs=1e-9)
    assert smo.objective == pytest.approx(beta @ (gradient + problem.linear) / 2, abs=tol)
    return values, smo.variables.levels()


def libsvm(kind, kernel, x, y=None, **parameters):
    return kind(tol=1e-7, **oracles.settings(kernel), **parameters).fit(oracles.dense(x), y)


def test_epsilon_regression(case, tol):
    kernel, x, target = case
    values, (level,) = solve(oracles.tube_dual(target, 0.1), kernel, x, tol)
    expected = libsvm(svm.SVR, kernel, x, target, epsilon=0.1).predict(oracles.dense(x))
    np.testing.assert_allclose(values - level, expected, atol=10 * tol + 1e-4)


def test_nu_regression(case, tol):
    kernel, x, target = case
    half = filled(0.4 * len(target) / 2, len(target))
    problem = oracles.tube_dual(target, 0, boundary=len(target))
    values, levels = solve(problem, kernel, x, tol, np.concatenate([half, -half]))
    expected = libsvm(svm.NuSVR, kernel, x, target, nu=0.4).predict(oracles.dense(x))
    np.testing.assert_allclose(values - np.mean(levels), expected, atol=10 * tol + 1e-4)


def test_nu_classification(case, tol):
    kernel, x, target = case
    rows, count = np.argsort(-target), len(target)
    n_positive = count // 2
    signs = np.where(np.arange(count) < n_positive, 1.0, -1.0)
    half = 0.7 * count / 2
    start = np.concatenate([filled(half, n_positive), -filled(half, count - n_positive)])
    bounds = np.minimum(signs, 0), np.maximum(signs, 0)
    problem = DualProblem(rows, np.zeros(count), *bounds, boundary=n_positive)
    values, (high, low) = solve(problem, kernel, x, tol, start)
    peer = libsvm(svm.NuSVC, kernel, x[rows], signs, nu=0.7)
    expected = peer.decision_function(oracles.dense(x)) * (high - low) / 2
    np.testing.assert_allclose(values - (high + low) / 2, expected, atol=10 * tol + 2e-4)


def test_one_class(case, tol):
    kernel, x, _ = case
    if kernel.name == "linear":
        kernel = KERNELS["poly"]  # a linear space is centred, which needs Σβ = 0
    count = x.shape[0]
    problem = DualProblem(np.arange(count), np.zeros(count), np.zeros(count), np.ones(count))
    values, (level,) = solve(problem, kernel, x, tol, filled(0.33 * count, count))
    expected = libsvm(svm.OneClassSVM, kernel, x, nu=0.33).decision_function(oracles.dense(x))
    np.testing.assert_allclose(values - level, expected, atol=10 * tol + 1e-4)


def test_a_tube_that_holds_every_target_needs_no_support_vectors(tol):
    target, x = np.array([2.0, 2.1, 2.6]), np.arange(3.0)[:, None]
    values, (level,) = solve(oracles.tube_dual(target, 1), KERNELS["rbf"], x, tol)
    assert not values.any()
    assert -level == pytest.approx(2.3)


def test_a_start_with_every_variable_at_its_upper_bound_is_optimal(tol):
    count, kernel = 700, KERNELS["rbf"]
    problem = DualProblem(np.arange(count), np.zeros(count), np.zeros(count), np.ones(count))
    x = oracles.random_rows(3, count, 4)
    values, (level,) = solve(problem, kernel, x, tol, np.ones(count))
    assert level == pytest.approx(values.max())
