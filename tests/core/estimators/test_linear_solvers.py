"""`SVC` by the solvers that keep w: their optimum, their certificate and their control."""

import numpy as np
import pytest
from scipy import sparse

from maxmargin import SVC, CancelledError, Monitor, NotSeparableError
from maxmargin.fitted.machine import KINDS
from tests.core import cases, linear_oracles, oracles

WITHIN = {"dual_cd": 1e-3, "sgd": 0.02, "subgradient": 0.02}
each_solver = pytest.mark.parametrize("solver", WITHIN)
each_scheme = pytest.mark.parametrize("multiclass", ["ovo", "ovr", "weston_watkins"])


def linear(solver, **settings):
    return SVC(kernel="linear", solver=solver, **settings)


def weighted_problem(n_classes, density=None):
    x, y = oracles.classification(1, 300, 40 if density else 8, n_classes, density)
    return x, y, np.random.default_rng(0).lognormal(size=300)


@each_solver
@pytest.mark.parametrize("density", [None, 0.1])
@pytest.mark.parametrize("cost", [1e-3, 1.0, 10.0])
def test_two_classes_reach_the_optimum(solver, density, cost):
    x, y, weights = weighted_problem(2, density)
    model = linear(solver, C=cost).fit(x, y, weights)
    optimum = linear_oracles.hinge_optimum(x, 2.0 * y - 1, cost * weights)
    claimed = model.optimality_
    assert claimed["converged"]
    assert optimum * (1 - 1e-6) <= claimed["primal"] <= optimum * (1 + WITHIN[solver])
    actual = linear_oracles.hinge_objective(model, x, 2.0 * y - 1, cost * weights)
    if solver == "dual_cd":
        assert claimed["primal"] <= actual * (1 + 1e-9)
        assert claimed["dual"] <= optimum * (1 + 1e-6)
    else:
        assert claimed["primal"] == pytest.approx(actual)
        assert claimed["dual"] is claimed["relative_gap"] is claimed["kkt_violation"] is None


@each_solver
@pytest.mark.parametrize(("n_classes", "density"), [(3, None), (6, None), (4, 0.1)])
def test_weston_watkins_reaches_the_optimum(solver, n_classes, density):
    x, y, weights = weighted_problem(n_classes, density)
    model = linear(solver, multiclass="weston_watkins").fit(x, y, weights)
    optimum, claimed = linear_oracles.joint_optimum(x, y, weights), model.optimality_
    assert claimed["converged"]
    assert optimum * (1 - 1e-6) <= claimed["primal"] <= optimum * (1 + WITHIN[solver])
    actual = linear_oracles.joint_objective(model, x, y, weights)
    assert claimed["primal"] == pytest.approx(actual, rel=2e-3 if solver == "dual_cd" else 1e-9)
    assert claimed["primal"] == pytest.approx(sum(m.optimality["primal"] for m in model.machines_))
    assert model.intercept_.sum() == pytest.approx(0, abs=1e-9)
    np.testing.assert_array_equal(model.predict(x), model.decision_values(x).argmax(axis=1))


@pytest.mark.parametrize(
    "settings", [{"batch_size": 16}, {"batch_size": 10**6}, {"learning_rate": 0.2}]
)
def test_options_change_the_path_of_sgd_but_not_its_goal(settings):
    x, y, weights = weighted_problem(2)
    model, usual = (linear("sgd", **own).fit(x, y, weights) for own in (settings, {}))
    assert not np.array_equal(model.coef_, usual.coef_)
    assert model.optimality_["primal"] == pytest.approx(usual.optimality_["primal"], rel=0.02)


@pytest.mark.parametrize("max_iter", [1, 3, None])
def test_the_certificate_of_dual_cd_is_true_wherever_it_stops(max_iter):
    x, y, weights = weighted_problem(2)
    signs = 2.0 * y - 1
    model = linear("dual_cd", max_iter=max_iter).fit(x, y, weights, monitor=Monitor())
    beta, claimed = cases.dual_coefficients(model, 300), model.optimality_
    assert ((beta * signs >= 0) & (beta * signs <= weights)).all()
    assert beta.sum() == pytest.approx(0, abs=1e-10)
    np.testing.assert_allclose(model.coef_[0], beta @ x, atol=1e-10)
    assert claimed["dual"] == pytest.approx(oracles.dual_value(oracles.KERNELS["linear"], x, beta))
    margins = signs * model.decision_values(x)[:, 0]
    primal = oracles.best_primal(np.square(model.coef_).sum(), margins, weights)
    assert claimed["primal"] == pytest.approx(primal)
    box = np.minimum(signs * weights, 0), np.maximum(signs * weights, 0)
    violation = oracles.kkt_violation(beta, x @ model.coef_[0] - signs, *box)
    assert claimed["kkt_violation"] == pytest.approx(violation)
    assert claimed["converged"] == (claimed["relative_gap"] <= 1e-3) == (max_iter is None)


@pytest.mark.parametrize("max_iter", [1, None])
def test_the_joint_dual_is_feasible_wherever_it_stops(max_iter):
    x, y, weights = weighted_problem(5)
    model = linear("dual_cd", multiclass="weston_watkins", max_iter=max_iter)
    model.fit(x, y, weights, monitor=Monitor())
    beta = np.zeros((300, 5))
    beta[model.support_] = model.dual_coef_.T
    alpha = np.where(y[:, None] == np.arange(5), 0, -beta)
    assert ((alpha >= 0) & (alpha <= weights[:, None])).all()
    np.testing.assert_allclose(beta.sum(axis=0), 0, atol=1e-9)
    np.testing.assert_allclose(beta.sum(axis=1), 0, atol=1e-12)
    np.testing.assert_allclose(model.coef_, beta.T @ x, atol=1e-9)
    dual = 2 * alpha.sum() - np.square(model.coef_).sum() / 2
    assert model.optimality_["dual"] == pytest.approx(dual)
    slacks = linear_oracles.joint_slacks(model.decision_values(x), y)
    for k, machine in enumerate(model.machines_):
        expected = np.where(y == k, slacks.max(axis=1), slacks[:, k])
        np.testing.assert_allclose(machine.slacks, expected[machine.rows], atol=1e-9)


def test_weston_watkins_on_two_classes_is_twice_the_usual_problem():
    x, y, _ = weighted_problem(2)
    joint = linear("auto", multiclass="weston_watkins", tol=1e-9).fit(x, y)
    usual = linear("smo", tol=1e-9).fit(x, y)
    assert len(joint.machines_) == 2
    assert joint.optimality_["primal"] == pytest.approx(2 * usual.optimality_["primal"])
    np.testing.assert_allclose(joint.decision_function(x), usual.decision_function(x), atol=1e-3)


@pytest.mark.parametrize("solver", ["sgd", "subgradient"])
def test_a_primal_solver_lists_the_rows_on_or_inside_the_margin(solver):
    x, y, _ = weighted_problem(2)
    model = linear(solver).fit(x, y)
    (machine,), margins = model.machines_, (2 * y - 1) * model.decision_function(x)
    np.testing.assert_array_equal(model.support_, np.flatnonzero(margins <= 1 + model.tol))
    np.testing.assert_allclose(machine.margins, margins[model.support_], atol=1e-12)
    assert machine.alphas is machine.coefficients is None
    assert {KINDS[kind] for kind in machine.kinds} == set(KINDS[:3])
    assert not hasattr(model, "dual_coef_")


@each_solver
@each_scheme
def test_layout_and_threads_do_not_change_the_model(solver, multiclass):
    x, y = oracles.classification(2, 150, 40, 3, density=0.1)
    model = linear(solver, multiclass=multiclass, max_iter=5)
    first, threaded, dense, single = (
        model.unfitted_copy(threads=threads).fit(rows, y, monitor=Monitor()).decision_values(x)
        for threads, rows in [(1, x), (3, x), (1, x.toarray()), (1, x.toarray().astype("f4"))]
    )
    np.testing.assert_array_equal(threaded, first)
    np.testing.assert_allclose(dense, first, atol=1e-7)
    np.testing.assert_allclose(single, first, atol=1e-3)


@each_scheme
def test_dual_cd_starts_warm(multiclass):
    x, y, _ = weighted_problem(3)
    cases.check_warm_start(linear("dual_cd", multiclass=multiclass), x, y, C=0.3)


@pytest.mark.parametrize("multiclass", ["ovo", "weston_watkins"])
@pytest.mark.parametrize(("cost", "largest_unit"), [(1e5, 1), (1, 1e3)])
def test_dual_cd_does_not_crawl_on_an_ill_conditioned_problem(multiclass, cost, largest_unit):
    x, y = oracles.classification(4, 300, 5, 3)
    x *= np.geomspace(1, largest_unit, 5)
    model = linear("dual_cd", C=cost, multiclass=multiclass, max_iter=5000).fit(x, y)
    assert model.optimality_["relative_gap"] <= 1e-3


@pytest.mark.parametrize("multiclass", ["ovr", "weston_watkins"])
def test_dual_cd_settles_its_biases_on_degenerate_problems(multiclass):
    for seed in range(60):
        rng = np.random.default_rng(seed)
        n_rows, n_features, n_classes = rng.choice([3, 5, 20]), rng.choice([1, 40]), 2 + seed % 4
        y = np.arange(n_rows) % n_classes
        x = rng.choice([0, 1e-3, 1, 30]) * (rng.normal(size=(n_rows, n_features)) + y[:, None])
        model = linear("dual_cd", multiclass=multiclass, threads=1)
        model.fit(x, y, rng.lognormal(size=n_rows) ** (seed % 3), monitor=Monitor())
        assert model.optimality_["converged"], seed


def test_dual_cd_reports_a_stall_on_a_tolerance_below_rounding():
    x, y = oracles.classification(4, 30, 3)
    model = linear("dual_cd", C=1e12, tol=1e-300).fit(x, y, monitor=Monitor())
    assert model.optimality_["stop_reason"] == "stalled"
    assert np.isfinite(model.coef_).all()


def test_dual_cd_finds_a_hard_margin_or_says_that_there_is_none():
    model = linear("dual_cd", hard_margin=True).fit([[1, 1], [2, 2]], [-1, 1])
    np.testing.assert_allclose([*model.coef_[0], *model.intercept_], [1, 1, -3], atol=1e-2)
    x, y = oracles.classification(0, 300, 5, noise=0)
    found, exact = (linear(own, hard_margin=True).fit(x, y) for own in ("dual_cd", "smo"))
    assert found.optimality_["primal"] == pytest.approx(exact.optimality_["primal"], rel=3e-3)
    with pytest.raises(NotSeparableError, match="hulls overlap"):
        model.fit([[1, 1], [-1, -1], [1, -1], [-1, 1]], [0, 0, 1, 1])


@each_solver
@pytest.mark.parametrize("multiclass", ["ovr", "weston_watkins"])
def test_limits_and_cancelling(solver, multiclass):
    x, y = oracles.classification(5, 3000, 10, 3)
    model = linear(solver, multiclass=multiclass, C=10, max_iter=2).fit(x, y, monitor=Monitor())
    assert {(m.optimality["stop_reason"], m.optimality["iterations"]) for m in model.machines_} == {
        ("max_iter", 2)
    }
    assert cases.codes(model.warnings_) == ["not_converged"]

    model.set_params(max_iter=None).fit(x, y, monitor=Monitor(0))
    assert model.optimality_["stop_reason"] == "time_limit"
    assert np.isfinite(model.decision_values(x)).all()
    with pytest.raises(CancelledError):
        model.fit(x, y, monitor=cases.Watcher(0, Monitor.cancel))


@each_solver
def test_progress_ends_at_one(solver):
    x, y, _ = weighted_problem(3)
    watcher = cases.Watcher()
    model = linear(solver, threads=1).fit(x, y, monitor=watcher)
    assert watcher.seen[0].fraction < watcher.seen[-1].fraction == 1
    assert watcher.seen[-1].iterations == model.n_iter_


@each_solver
def test_sparse_rows_stay_sparse_and_so_do_the_weights(solver):
    rng = np.random.default_rng(0)
    y = np.arange(60) % 3
    columns = rng.integers(0, 20, (60, 5)) + 10**4 * y[:, None]
    x = sparse.csr_array((np.ones(300), columns.ravel(), 5 * np.arange(61)), shape=(60, 30_000))
    model = linear(solver, max_iter=20).fit(x, y, monitor=Monitor())
    assert model.score(x, y) == 1
    assert model.solution_.functions.weights.nnz <= 3 * 40


@each_solver
@pytest.mark.parametrize("multiclass", ["ovo", "weston_watkins"])
def test_nystrom_separates_rings_and_says_that_it_approximates(solver, multiclass):
    rng = np.random.default_rng(0)
    y, angles = np.arange(600) % 3, rng.uniform(0, 7, 600)
    x = (1 + y[:, None]) * np.column_stack([np.cos(angles), np.sin(angles)])
    model = SVC(solver=solver, multiclass=multiclass, n_components=40, max_iter=300)
    model.fit(x[:450], y[:450], monitor=Monitor())
    assert model.score(x[450:], y[450:]) == 1
    assert model.optimality_["approximate"]
    assert all(machine.optimality["approximate"] for machine in model.machines_)
    assert model.solution_.functions.basis.shape[0] <= 40
    restored = SVC.from_state(model.to_state())
    np.testing.assert_array_equal(restored.decision_values(x), model.decision_values(x))
    assert restored.resolved_parameters() == model.resolved_parameters()


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
@pytest.mark.parametrize("density", [None, 0.2])
def test_nystrom_on_every_row_is_the_exact_model(kernel, density):
    x, y = oracles.classification(0, 120, 40 if density else 4, density=density)
    settings = {**oracles.settings(oracles.KERNELS[kernel]), "tol": 1e-9}
    model, exact = SVC(n_components=500, **settings).fit(x, y), SVC(**settings).fit(x, y)
    np.testing.assert_allclose(model.decision_values(x), exact.decision_values(x), atol=1e-3)
