"""The optimum is LIBSVM's, and NumPy confirms the certificate."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings, strategies
from sklearn import svm

from maxmargin import SVC
from maxmargin.kernels.tiles import usable_paths
from tests.core import oracles
from tests.core.oracles import KERNELS


def fit(kernel, x, y, weights=None, **parameters):
    return SVC(solver="smo", **oracles.settings(kernel), **parameters).fit(x, y, weights)


def check(machine, kernel, x, positive, costs, tol=1e-3):
    signs, own = np.where(positive, 1.0, -1.0), costs > 0
    assert machine.optimality["converged"]
    oracles.check_certificate(machine, kernel, x, signs, costs, tol)
    rows = oracles.dense(x)[own]
    peer = svm.SVC(tol=1e-4, **oracles.settings(kernel)).fit(rows, signs[own], costs[own])
    expected = oracles.dual_value(kernel, peer.support_vectors_, peer.dual_coef_[0])
    reached = oracles.dual_value(kernel, x[machine.rows], machine.coefficients)
    assert reached == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("path", usable_paths())
@pytest.mark.parametrize("scheme", ["ovo", "ovr"])
@pytest.mark.parametrize("density", [None, 0.1])
@pytest.mark.parametrize("name", oracles.IN_LIBSVM)
def test_three_weighted_classes(name, density, scheme, path):
    kernel, by_class = KERNELS[name], [1, 2.5, 0.5]
    x, y = oracles.classification(5, 220, 50 if density else 6, 3, density)
    weights = np.random.default_rng(0).choice([0, 0.3, 1, 4], len(y))
    options = {"C": 2, "class_weight": dict(enumerate(by_class)), "multiclass": scheme}
    with oracles.vector_path(path):
        model = fit(kernel, x, y, weights, **options)
        values = model.decision_values(x)
    pairs = combinations(range(3), 2) if scheme == "ovo" else [(y, n) for n in range(3)]
    for machine, (negative, positive) in zip(model.machines_, pairs, strict=True):
        costs = weights * np.take(by_class, y) * 2 * ((y == positive) | (y == negative))
        check(machine, kernel, x, y == positive, costs)
    rebuilt = oracles.gram(kernel, x, x[model.support_]) @ model.dual_coef_.T + model.intercept_
    np.testing.assert_allclose(values, rebuilt, atol=1e-9)


@pytest.mark.parametrize(
    ("name", "n_features", "density", "options"),
    [
        pytest.param("rbf", 4, None, {"C": 10}, id="shrinking"),
        pytest.param("rbf", 4, None, {"tol": 1e-7}, id="shrinking in float64"),
        pytest.param("linear", 10, None, {}, id="linear"),
        pytest.param("poly", 40, 0.1, {}, id="sparse"),
        pytest.param("rbf", 90, None, {}, id="all rows cached"),
        pytest.param("rbf", 90, None, {"memory_mb": 0.5}, id="evictions"),
        pytest.param("rbf", 90, None, {"memory_mb": 0.001}, id="no room for one row"),
    ],
)
def test_problems_large_enough_to_shrink_cache_and_sample(name, n_features, density, options):
    x, y = oracles.classification(6, 2000, n_features, density=density)
    (machine,) = fit(KERNELS[name], x, y, **options).machines_
    costs = np.full(len(y), float(options.get("C", 1)))
    check(machine, KERNELS[name], x, y == 1, costs, options.get("tol", 1e-3))


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    seed=strategies.integers(0, 10_000),
    n_rows=strategies.integers(2, 160),
    n_features=strategies.integers(1, 70),
    density=strategies.sampled_from([None, 0.15]),
    name=strategies.sampled_from(["linear", "rbf", "poly"]),
    cost=strategies.sampled_from([0.01, 1, 30]),
    path=strategies.sampled_from(usable_paths()),
)
@pytest.mark.filterwarnings("ignore:All the support vectors are the same point")
def test_any_small_problem(seed, n_rows, n_features, density, name, cost, path):
    x, y = oracles.classification(seed, n_rows, n_features, density=density)
    weights = np.random.default_rng(seed).uniform(0.2, 2, n_rows)
    with oracles.vector_path(path):
        (machine,) = fit(KERNELS[name], x, y, weights, C=cost).machines_
    check(machine, KERNELS[name], x, y == 1, cost * weights)


@pytest.mark.parametrize("name", ["linear", "rbf", "poly"])
def test_a_hard_margin_is_the_limit_of_a_large_cost(name):
    kernel = KERNELS[name]
    x, y = oracles.classification(7, 80, 4, noise=0)
    model = fit(kernel, x, y, hard_margin=True, tol=1e-6)
    costs = np.full(80, np.inf)
    oracles.check_certificate(model.machines_[0], kernel, x, 2.0 * y - 1, costs, 1e-6)
    peer = svm.SVC(C=1e8, tol=1e-6, **oracles.settings(kernel)).fit(x, y)
    np.testing.assert_allclose(model.decision_function(x), peer.decision_function(x), atol=5e-3)
