import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit

from maxmargin import CancelledError, InvalidInputError, Monitor
from maxmargin.estimators.rvm import RVC, RVR
from maxmargin.explanation.inspection import SupportVectors, describe_machine
from maxmargin.kernels.families import make_kernel
from maxmargin.runtime import chunks
from maxmargin.solvers.rvm import kernel_basis
from tests.core import oracles
from tests.core.cases import Watcher, check_weights_are_copies, codes, regression, train

each_kernel = pytest.mark.parametrize("kernel", oracles.KERNELS.values(), ids=list(oracles.KERNELS))
each_layout = pytest.mark.parametrize(("n_features", "density"), [(3, None), (60, 0.1)])


def problem(kind, seed=0, n_rows=120):
    return (
        regression(seed, n_rows, 3) if kind is RVR else oracles.classification(seed, n_rows, 3, 3)
    )


both = pytest.mark.parametrize("kind", [RVC, RVR])


def design(kernel, x, queries):
    """A column for each row of x, and last the intercept's. Dense rows are centred if linear."""
    if kernel.name == "linear" and not sparse.issparse(x):
        x, queries = x - x.mean(axis=0), queries - x.mean(axis=0)
    return np.column_stack([oracles.gram(kernel, queries, x), np.ones(queries.shape[0])])


def covariance(machine, phi, curvatures):
    used = phi[:, [*machine.rows, -1]]
    return used, np.linalg.inv(used.T * curvatures @ used + np.diag([*machine.alphas, 0]))


def best_gains(machine, phi, curvatures, targets):
    """What the best change of each α alone would add to the log evidence (Tipping and Faul)."""
    used, sigma = covariance(machine, phi, curvatures)
    weighted = used * curvatures[:, None]
    inverse = np.diag(curvatures) - weighted @ sigma @ weighted.T
    s, q = np.einsum("ij,ij->j", phi, inverse @ phi)[:-1], (targets @ inverse @ phi)[:-1]
    now, own, alpha = np.zeros(len(s)), machine.rows, machine.alphas
    s[own], q[own] = alpha * s[own] / (alpha - s[own]), alpha * q[own] / (alpha - s[own])
    now[own] = (q[own] ** 2 / (alpha + s[own]) - np.log1p(s[own] / alpha)) / 2
    ratio = np.maximum(q**2 / np.maximum(s, 1e-12), 1)
    return (ratio - 1 - np.log(ratio)) / 2 - now


@each_kernel
@each_layout
def test_regression_has_the_exact_posterior_at_a_stationary_point(kernel, n_features, density):
    x, y = regression(1, 200, n_features, density)
    x, queries, y = x[:150], x[150:], 40 + 7 * y[:150]
    model = RVR(**oracles.settings(kernel)).fit(x, y)
    machine, phi = model.machines_[0], design(kernel, x, x)
    curvatures = np.full(150, model.noise_std_**-2)
    used, sigma = covariance(machine, phi, curvatures)
    weights = sigma @ used.T @ (curvatures * y)
    asked = design(kernel, x, queries)[:, [*machine.rows, -1]]

    mean, std = model.predict(queries, return_std=True)
    np.testing.assert_allclose(mean, asked @ weights, rtol=1e-6)
    variance = model.noise_std_**2 + np.einsum("ij,jk,ik->i", asked, sigma, asked)
    np.testing.assert_allclose(std, np.sqrt(variance), rtol=1e-6)

    assert model.optimality_["converged"]
    assert 0 < len(model.support_) < 100
    assert best_gains(machine, phi, curvatures, y - y.mean()).max() < 1.1 * model.tol
    determined = len(weights) - machine.alphas @ sigma.diagonal()[:-1]
    noise = np.square(y - used @ weights).sum() / (150 - determined)
    assert model.noise_std_**2 == pytest.approx(noise, rel=3e-3)


@each_kernel
@each_layout
def test_classification_is_at_the_mode_and_a_stationary_point(kernel, n_features, density):
    x, y = oracles.classification(2, 150, n_features, density=density, noise=1.0)
    model = RVC(**oracles.settings(kernel)).fit(x, y)
    machine, phi, outputs = model.machines_[0], design(kernel, x, x), model.decision_function(x)
    p = expit(outputs)
    np.testing.assert_allclose(model.predict_proba(x), np.column_stack([1 - p, p]), atol=1e-12)
    slopes = (y - p) @ phi[:, [*machine.rows, -1]]
    np.testing.assert_allclose(slopes, [*machine.alphas * machine.coefficients, 0], atol=1e-4)
    curvatures = p * (1 - p)
    assert model.optimality_["converged"]
    assert 0 < len(model.support_) < 50
    assert best_gains(machine, phi, curvatures, outputs + (y - p) / curvatures).max() < 0.01


def test_it_recovers_a_function_its_noise_and_honest_error_bars():
    rng = np.random.default_rng(3)
    x = rng.uniform(-10, 10, (2500, 1))
    y = np.sinc(x[:, 0] / np.pi) + 0.1 * rng.normal(size=2500)
    model = RVR(gamma=0.1).fit(x[:500], y[:500])
    mean, std = model.predict(x[500:], return_std=True)
    assert len(model.support_) <= 10
    assert np.abs(mean - np.sinc(x[500:, 0] / np.pi)).mean() < 0.02
    assert model.noise_std_ == pytest.approx(0.1, rel=0.1)
    assert np.mean(np.abs(y[500:] - mean) < 1.96 * std) == pytest.approx(0.95, abs=0.025)


def test_more_classes_go_against_the_rest_and_are_normalised():
    x, y = problem(RVC)
    model = RVC().fit(x, np.array([*"abc"])[y])
    each = np.column_stack([RVC().fit(x, y == c).predict_proba(x)[:, 1] for c in range(3)])
    np.testing.assert_allclose(model.predict_proba(x), each / each.sum(axis=1)[:, None], atol=1e-9)
    assert np.array_equal(model.predict(x), model.classes_[each.argmax(axis=1)])


@both
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_weights_are_copies(kind, kernel):
    check_weights_are_copies(kind(kernel=kernel), *problem(kind, n_rows=60))


def test_equal_rows_with_different_targets_show_the_noise():
    x = np.repeat([[0.0], [1.0], [2.0]], 200, axis=0)
    y = 3 * x[:, 0] ** 2 + np.tile([-0.5, 0.5], 300)
    model = RVR().fit(sparse.csr_array(x), y)
    np.testing.assert_allclose(model.predict(x[::200]), [0, 3, 12], atol=0.01)
    assert model.noise_std_ == pytest.approx(0.5, rel=0.01)
    assert set(model.support_) <= {0, 200, 400}


def test_collinear_bases_leave_one_vector():
    x = np.linspace(1000, 1007, 50)[:, None]
    line = RVR(kernel="linear").fit(x, 2 * x[:, 0] + 1)
    assert len(line.support_) == 1
    assert (line.coef_[0, 0], line.intercept_[0]) == pytest.approx((2, 1), abs=1e-3)
    side = x[:, 0] > 1003
    assert RVC(kernel="linear").fit(x, side).score(x, side) == 1


@pytest.mark.parametrize("weight", [1, 1000])
@pytest.mark.parametrize("seed", range(3))
def test_separable_classes_end_with_a_finite_sparse_model(seed, weight):
    # Here Laplace's approximation is poor, and unchecked steps cycle or run away.
    x, y = oracles.classification(seed, 60, 12, noise=0)
    model = RVC(kernel="poly", coef0=1).fit(x, y, np.full(60, weight))
    assert model.optimality_["converged"]
    assert model.score(x, y) >= 0.95
    assert len(model.support_) < 30


@pytest.mark.parametrize("kernel", oracles.KERNELS)
def test_nothing_to_learn_gives_a_constant_and_a_warning(kernel):
    x, y = regression(4, 30, 3)
    flat = RVR(kernel=kernel).fit(x, np.full(30, 0.1), monitor=Monitor())
    assert np.array_equal(flat.predict(x, return_std=True), [[0.1] * 30, [0] * 30])
    blind = RVR(kernel=kernel).fit(np.ones((30, 2)), y, monitor=Monitor())
    mean, std = blind.predict([[5, 5]], return_std=True)
    assert (mean[0], std[0]) == pytest.approx((y.mean(), y.std(ddof=1) * (31 / 30) ** 0.5), 1e-2)
    coin = RVC(kernel=kernel).fit(np.ones((4, 2)), [0, 1, 1, 1], monitor=Monitor())
    np.testing.assert_allclose(coin.predict_proba([[0, 3]]), [[0.25, 0.75]], atol=1e-6)
    assert codes(flat.warnings_ + blind.warnings_ + coin.warnings_) == ["constant_model"] * 3


@both
def test_an_offset_changes_nothing(kind):
    x, y = problem(kind)
    x = np.round(x * 1024) / 1024
    moved = x + np.array([1.7e9, 0, 0])
    near, far = kind(gamma=1).fit(x, y), kind(gamma=1).fit(moved, y)
    np.testing.assert_allclose(far.decision_values(moved), near.decision_values(x), atol=1e-5)


def test_huge_kernel_values_give_a_finite_model_or_name_the_overflow():
    x = np.random.default_rng(5).uniform(10, 20, (30, 3))
    model = RVR(kernel="poly", degree=12, gamma=10).fit(x, x[:, 0], monitor=Monitor())
    assert "large_scale" in codes(model.warnings_)
    assert np.isfinite(model.predict(x, return_std=True)).all()
    with pytest.raises(InvalidInputError, match="overflows"):
        RVR(kernel="poly", degree=90, gamma=10).fit(x, x[:, 0])


def test_one_row_for_each_class_has_probabilities_that_agree_with_the_labels():
    x = np.array([[0.0], [1.0], [2.0]])
    model = RVC().fit(x, [0, 1, 2], monitor=Monitor())
    assert np.array_equal(model.predict(x), model.predict_proba(x).argmax(axis=1))
    np.testing.assert_allclose(model.predict_proba(x).sum(axis=1), 1)


@both
def test_the_model_does_not_depend_on_threads(kind, monkeypatch):
    monkeypatch.setattr(chunks, "MAX_COST", 1e5)
    x, y = problem(kind)
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(lambda threads: kind(threads=threads).fit(x, y), [1, 2, 6, 6])
    assert all(np.array_equal(other.dual_coef_, first.dual_coef_) for other in others)


@both
def test_progress_cancel_and_time_limit(kind):
    x, y = problem(kind)
    watcher = Watcher()
    whole = kind().fit(x, y, monitor=watcher)
    assert watcher.progress[1:3] == (1, whole.n_iter_)
    with pytest.raises(CancelledError):
        kind().fit(x, y, monitor=Watcher(0, Monitor.cancel))
    rushed = kind().fit(x, y, monitor=Monitor(time_limit_s=0))
    assert rushed.optimality_["stop_reason"] == "time_limit"
    assert codes(rushed.warnings_) == ["not_converged"]
    assert 0 < rushed.n_iter_ < whole.n_iter_
    assert 0.2 < rushed.score(x, y) <= whole.score(x, y) + 0.05


def test_a_time_limit_cuts_the_basis_short(monkeypatch):
    monkeypatch.setattr(chunks, "MAX_COST", 1e4)
    rushed = RVR().fit(*problem(RVR), monitor=Monitor(time_limit_s=0))
    assert rushed.optimality_["stop_reason"] == "time_limit"
    assert 0 <= rushed.support_.max() < 10


@pytest.mark.parametrize(("kind", "alternative"), [(RVC, "svc with probability"), (RVR, "svr")])
def test_refusals(kind, alternative):
    count = kernel_basis.MAX_ROWS + 1
    y = np.arange(count) % 2
    with pytest.raises(InvalidInputError, match=f"at most 16,384 rows.*use {alternative}"):
        kind().check((count, 1), y)
    assert len(kind().check((count, 1), y, np.arange(count) > 0).rows) == count - 1
    for weight in (0.1, 1e30):
        with pytest.raises(InvalidInputError, match="Scale the weights"):
            kind().check((10, 1), y[:10], np.full(10, weight))


@both
def test_a_tolerance_below_rounding_still_ends(kind):
    x, y = regression(7, 25, 3)
    model = kind(tol=1e-30).fit(x, y > 0, np.full(25, 1e6), monitor=Monitor(time_limit_s=60))
    assert model.optimality_["stop_reason"] in ("tolerance", "stalled")
    assert model.score(x, y > 0) > 0.9


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@both
def test_a_stored_model_answers_alike(kind, kernel):
    x, y = problem(kind)
    model = kind(kernel=kernel).fit(x, y)
    answer = model.answer(x)
    for copy in (kind.from_state(model.to_state()), pickle.loads(pickle.dumps(model))):
        np.testing.assert_equal(copy.answer(x), answer)


def test_training_answers_in_the_targets_units_and_lists_the_relevance_vectors():
    x, y = regression(6, 120, 3)
    model = train(RVR(gamma=0.2), x, 5000 + 1000 * y, scale="standard")
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    direct = RVR(gamma=0.2).fit(z, 5000 + 1000 * y)
    answer = model.answer(x)
    np.testing.assert_allclose([answer.labels, answer.std], direct.predict(z, True), rtol=1e-5)

    vectors = SupportVectors(model)
    items = list(vectors.describe(vectors.select(None, None, None, None), with_features=False))
    assert {(item["slack"], item["kind"], item["geometric_margin"]) for item in items} == {
        (None, None, None)
    }
    rows, factors = ([item[name] for item in items] for name in ("row", "coefficient"))
    summed = oracles.gram(make_kernel("rbf", 0.2), z, z[rows]) @ factors
    np.testing.assert_allclose(summed + describe_machine(model, 0)["intercept"], answer.labels)


def test_training_scores_the_probabilities():
    x, y = problem(RVC)
    assert 0 < train(RVC(), x, y).metrics["validation"]["log_loss"] < 0.9 * np.log(3)
