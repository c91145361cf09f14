"""The squared hinge with a kernel, against LIBSVM on K + diag and an active-set QP in NumPy."""

import numpy as np
import pytest
from sklearn import svm

from maxmargin import SVC, InvalidInputError, Monitor, load, train
from maxmargin.fitted.machine import KINDS
from maxmargin.formulations.fit import FitPath
from maxmargin.kernels.families import make_kernel
from maxmargin.kernels.tiles import usable_paths
from maxmargin.solvers.dual import smo
from tests.core import oracles

RBF = make_kernel("rbf", 1.5)


def squared(kernel=RBF, **settings):
    return SVC(loss="squared_hinge", **oracles.settings(kernel) | settings)


def optimum(gram, signs, costs):
    """β, b and the objective. A guess at the rows with slack gives a linear system, which gives
    the next guess."""
    has_slack = np.ones(len(signs), bool)
    for _ in range(100):
        rows, beta = np.flatnonzero(has_slack), np.zeros(len(signs))
        system = np.pad(
            gram[np.ix_(rows, rows)] + np.diag(0.5 / costs[rows]), (0, 1), constant_values=1
        )
        system[-1, -1] = 0
        *beta[rows], bias = np.linalg.solve(system, np.append(signs[rows], 0))
        slacks = np.maximum(0, 1 - signs * (gram @ beta + bias))
        if np.array_equal(has_slack, slacks > 0):
            return beta, bias, beta @ gram @ beta / 2 + costs @ slacks**2
        has_slack = slacks > 0
    raise AssertionError("The oracle did not settle.")


def check(model, gram, y, costs, atol=5e-3):
    signs, (machine,), claimed = 2.0 * y - 1, model.machines_, model.optimality_
    beta, bias, best = optimum(gram, signs, costs)
    values = gram @ machine.coefficients_at(np.arange(len(y)))
    np.testing.assert_allclose(values + machine.intercept, gram @ beta + bias, atol=atol)
    assert claimed["converged"]
    assert claimed["dual"] <= best * (1 + 1e-6)
    assert best * (1 - 1e-6) <= claimed["primal"] <= best * (1 + 1e-4)


@pytest.mark.parametrize("cost", [0.01, 1, 100])
@pytest.mark.parametrize(
    "name", ["rbf", "poly", "laplacian", "exponential", "cosine", "chi2", "intersection"]
)
def test_each_kernel_reaches_the_optimum_under_weights(name, cost):
    x, y = oracles.classification(0, 150, 6)
    x = np.abs(x + 0.3) if name in ("chi2", "intersection") else x
    kernel, weights = make_kernel(name, 1.5, 1, 2), 0.5 + np.arange(150) % 3
    model = squared(kernel, C=cost, class_weight={1: 4}).fit(x, y, weights)
    check(model, oracles.gram(kernel, x), y, cost * weights * np.where(y, 4, 1))


@pytest.mark.parametrize("path", usable_paths())
@pytest.mark.parametrize(
    ("width", "density", "settings"),
    [
        (6, None, {}),
        (6, None, {"solver": "platt"}),
        (200, 0.05, {}),
        (150, None, {}),  # from Gram blocks
        (150, None, {"memory_mb": 0.1}),  # from a cache that is too small
    ],
)
def test_each_source_of_values_with_shrinking(width, density, settings, path, monkeypatch):
    monkeypatch.setattr(smo, "SHRINK_FROM_VARIABLES", 0)
    monkeypatch.setattr(smo, "ROUNDS_BETWEEN_CHECKS", 2)
    x, y = oracles.classification(1, 400, width, density=density)
    with oracles.vector_path(path):
        model = squared(C=5, **settings).fit(x, y)
    check(model, oracles.gram(RBF, x), y, np.full(400, 5.0))


@pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
@pytest.mark.parametrize("form", ["rows", "precomputed"])
def test_each_machine_is_libsvms_hard_margin_on_a_raised_diagonal(multiclass, form):
    x, y = oracles.classification(2, 180, 120, 3)
    gram, weights = oracles.gram(RBF, x), 1.0 + np.arange(180) % 4
    model = squared(C=2, multiclass=multiclass, tol=1e-6)
    if form == "precomputed":
        x, model.kernel = gram, "precomputed"
    values = model.fit(x, y, weights).decision_values(x)
    for machine, ours in zip(model.machines_, values.T, strict=True):
        rows = np.flatnonzero(np.isin(y, machine.pair) | (multiclass == "ovr"))
        peer = svm.SVC(kernel="precomputed", C=1e9, tol=1e-7)
        raised = gram[np.ix_(rows, rows)] + np.diag(1 / (4 * weights[rows]))
        peer.fit(raised, y[rows] == machine.pair.positive)
        np.testing.assert_allclose(ours, peer.decision_function(gram[:, rows]), atol=1e-4)
        assert machine.rows.tolist() == sorted(rows[peer.support_])


def test_the_listed_vectors_are_the_rows_with_slack():
    x, y = oracles.classification(3, 200, 4)
    model = squared(C=3, tol=1e-8).fit(x, y)
    (machine,), margins = model.machines_, (2 * y - 1) * model.decision_function(x)
    assert machine.rows.tolist() == np.flatnonzero(margins < 1).tolist()
    np.testing.assert_allclose(machine.slacks, 1 - margins[machine.rows], atol=1e-9)
    np.testing.assert_allclose(machine.alphas, 6 * machine.slacks, atol=1e-6)
    kinds = np.where(margins[machine.rows] < 0, "misclassified", "inside_margin")
    assert [KINDS[kind] for kind in machine.kinds] == kinds.tolist()
    beta = machine.coefficients
    assert machine.squared_norm == pytest.approx(beta @ oracles.gram(RBF, x[machine.rows]) @ beta)


def test_an_unfinished_certificate_brackets_the_optimum():
    x, y = oracles.classification(3, 200, 4)
    claimed = squared(C=3, max_iter=150).fit(x, y, monitor=Monitor()).optimality_
    best = optimum(oracles.gram(RBF, x), 2.0 * y - 1, np.full(200, 3.0))[2]
    assert not claimed["converged"]
    assert 0 < claimed["dual"] < best < claimed["primal"]


def test_a_path_along_c_starts_warm_and_keeps_no_machine():
    x, y = oracles.classification(4, 200, 4, noise=0.05)
    model, path = squared(warm_start=True), FitPath()
    for cost in (0.1, 30, 100, 0.01):
        model.set_params(C=cost).fit_on_path(path, x, y, None, Monitor())
        check(model, oracles.gram(RBF, x), y, np.full(200, float(cost)))
    assert model.fit(x, y).optimality_["iterations"] == 0


def test_the_fallback_rescues_an_ill_conditioned_problem():
    x, y = oracles.classification(5, 300, 3)
    x, kernel = x * [1, 30, 1000], make_kernel("linear")
    model = squared(kernel, solver="smo", C=100, max_iter=20_000).fit(x, y)
    newton = squared(kernel, solver="primal_newton", C=100, tol=1e-10).fit(x, y)
    assert model.optimality_["converged"]
    np.testing.assert_allclose(model.decision_function(x), newton.decision_function(x), atol=2e-3)


@pytest.mark.parametrize("solver", ["auto", "primal_newton", "streamed_newton"])
def test_with_every_row_a_landmark_the_approximation_is_exact(solver):
    x, y = oracles.classification(6, 120, 8)
    gram, weights = oracles.gram(RBF, x), 1.0 + np.arange(120) % 3
    model = squared(C=2, n_components=120, solver=solver, tol=1e-7).fit(x, y, weights)
    beta, bias, best = optimum(gram, 2.0 * y - 1, 2 * weights)
    np.testing.assert_allclose(model.decision_function(x), gram @ beta + bias, atol=5e-3)
    assert model.optimality_["converged"]
    assert model.optimality_["primal"] == pytest.approx(best, rel=1e-4)
    assert model.optimality_["dual"] == pytest.approx(best, rel=1e-4)


def test_probabilities_are_calibrated():
    x, y = oracles.classification(7, 1600, 4)
    model = squared(probability=True).fit(x[:600], y[:600])
    chances = model.predict_proba(x[600:])[:, 1]
    for side in (chances < 0.5, chances >= 0.5):
        assert y[600:][side].mean() == pytest.approx(chances[side].mean(), abs=0.05)


def test_a_grid_takes_it_with_any_kernel_and_the_file_keeps_it(tmp_path):
    x, y = oracles.classification(7, 90, 4)
    grid = {"kernel": ["linear", "rbf"], "loss": ["hinge", "squared_hinge", "logistic"]}
    listed = train(x, y, search={"grid": grid}).metrics["search"]["candidates"]
    assert sorted(one["params"]["loss"] for one in listed if one["params"]["kernel"] == "rbf") == [
        "hinge",
        "squared_hinge",
    ]
    train(x, y, estimator={"loss": "squared_hinge"}).save(tmp_path / "model")
    assert load(tmp_path / "model").estimator.loss == "squared_hinge"


@pytest.mark.parametrize("cost", [1e-200, 1e-20, 1e30])
def test_extreme_costs(cost):
    x, y = oracles.classification(8, 60, 6)
    assert squared(C=cost).fit(x, y).optimality_["relative_gap"] < 0.01


def test_an_indefinite_kernel_is_refused_only_where_the_ridge_leaves_no_optimum():
    x, y = oracles.classification(8, 200, 4)
    kernel = make_kernel("sigmoid", 2.0)
    model = squared(kernel, C=0.01, tol=1e-6).fit(x, y)
    beta, bias, _ = optimum(gram := oracles.gram(kernel, x), 2.0 * y - 1, np.full(200, 0.01))
    np.testing.assert_allclose(model.decision_function(x), gram @ beta + bias, atol=1e-4)
    with pytest.raises(InvalidInputError, match=r"no optimum.*Lower C"):
        squared(kernel, C=100).fit(x, y)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"penalty": "l1"}, 'l1 penalty needs the kernel "linear"'),
        ({"hard_margin": True}, "a C in place"),
        ({"solver": "qp"}, "squared_hinge loss.*'smo'"),
    ],
)
def test_refusals(settings, cause):
    with pytest.raises(InvalidInputError, match=cause):
        squared(**settings).fit([[0], [1]], [0, 1])
