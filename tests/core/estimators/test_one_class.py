import numpy as np
import pytest
from scipy import sparse
from sklearn import svm

from maxmargin import MaxmarginWarning
from maxmargin.estimators.one_class import OneClassSVM
from maxmargin.fitted.machine import KINDS
from tests.core import cases, oracles
from tests.core.oracles import KERNELS


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize(("n_features", "density"), [(5, None), (60, 0.1)])
@pytest.mark.parametrize(("tol", "atol"), [(1e-3, 1e-2), (1e-7, 1e-3)])
def test_it_agrees_with_libsvm(kernel, n_features, density, tol, atol):
    x = abs(oracles.random_rows(1, 250, n_features, density))
    settings, dense = {**oracles.settings(KERNELS[kernel]), "tol": tol}, oracles.dense(x)
    peer = svm.OneClassSVM(**settings).fit(dense[:200])
    model = OneClassSVM(**settings).fit(x[:200])
    np.testing.assert_allclose(model.decision_function(x), peer.decision_function(dense), atol=atol)
    np.testing.assert_allclose(model.score_samples(x), peer.score_samples(dense), atol=atol)
    assert model.predict(x[200:]).tolist() == peer.predict(dense[200:]).tolist()


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_the_certificate_is_true(kernel, layout):
    x = oracles.random_rows(2, 120, 4) + np.array([9, 0, 0, 0])
    model = OneClassSVM(nu=0.27, tol=1e-6, **oracles.settings(KERNELS[kernel])).fit(layout(x))
    beta, rho = cases.dual_coefficients(model, len(x)), model.offset_
    assert beta.sum() == pytest.approx(0.27 * len(x))
    values = oracles.gram(KERNELS[kernel], x) @ beta
    primal = beta @ values / 2 - beta.sum() * rho + np.maximum(0, rho - values).sum()
    claimed = model.optimality_
    assert (claimed["primal"], claimed["dual"]) == pytest.approx((primal, -beta @ values / 2))
    violation = oracles.kkt_violation(beta, values, 0, 1)
    assert claimed["kkt_violation"] == pytest.approx(violation, abs=1e-9)


@pytest.mark.parametrize("nu", [0.05, 0.5, 1.0])
def test_nu_bounds_the_shares_of_outliers_and_support_vectors(nu):
    x = oracles.random_rows(3, 200, 3)
    model = OneClassSVM(nu=nu).fit(x)
    outside = np.flatnonzero(model.decision_function(x) < -1e-3)
    assert len(outside) <= nu * len(x) <= len(model.support_)
    (machine,) = model.machines_
    assert machine.rows[machine.kinds == KINDS.index("misclassified")].tolist() == outside.tolist()


def test_a_tiny_nu_is_still_solved():
    x = oracles.random_rows(4, 100, 3)
    tiny, small = (OneClassSVM(nu=nu).fit(x).decision_function(x) / nu for nu in (1e-7, 1e-2))
    np.testing.assert_allclose(tiny, small, atol=0.2)


def test_rows_around_the_origin_collapse_a_linear_margin():
    with pytest.warns(MaxmarginWarning, match="collapsed"):
        OneClassSVM(kernel="linear").fit(oracles.random_rows(5, 100, 3))


def test_weights_are_copies():
    cases.check_weights_are_copies(OneClassSVM(nu=0.3), oracles.random_rows(6, 60, 3), None)


@pytest.mark.parametrize("nu", [0.2, 0.7])
def test_warm_start(nu):
    cases.check_warm_start(OneClassSVM(), oracles.random_rows(7, 150, 3), None, nu=nu)


@pytest.mark.parametrize("seed", range(8))
def test_nu_bounds_the_outliers_where_rows_repeat(seed):
    x = np.random.default_rng(seed).poisson(0.3, (60, 3)).astype(float)
    estimator = OneClassSVM(nu=0.15).fit(x)
    assert (estimator.predict(x) < 0).sum() <= 9
    assert estimator.predict([[0, 0, 0], [9, 9, 9]]).tolist() == [1, -1]
