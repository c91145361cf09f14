import numpy as np
import pytest
from scipy import optimize
from sklearn import svm
from sklearn.multiclass import OneVsRestClassifier

from maxmargin import SVC, InvalidInputError, MaxmarginWarning, Monitor
from maxmargin.estimators.nu_svc import NuSVC
from tests.core import cases, oracles
from tests.core.oracles import KERNELS


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize(("n_features", "density"), [(5, None), (40, 0.2)])
@pytest.mark.parametrize(("tol", "atol"), [(1e-3, 1e-2), (1e-7, 1e-4)])
def test_it_agrees_with_libsvm(kernel, n_features, density, tol, atol):
    x, y = oracles.classification(1, 250, n_features, density=density)
    settings, dense = {**oracles.settings(KERNELS[kernel]), "tol": tol}, oracles.dense(x)
    expected = svm.NuSVC(**settings).fit(dense[:200], y[:200]).decision_function(dense)
    model = NuSVC(**settings).fit(x[:200], y[:200])
    np.testing.assert_allclose(model.decision_function(x), expected, atol=atol)


def test_both_multiclass_schemes_agree_with_libsvm():
    x, y = oracles.classification(2, 200, 6, n_classes=3, noise=0.2)
    settings = {"nu": 0.3, "gamma": 1.0, "tol": 1e-7}
    pairs = svm.NuSVC(decision_function_shape="ovo", **settings).fit(x, y).decision_function(x)
    np.testing.assert_allclose(NuSVC(**settings).fit(x, y).decision_values(x), -pairs, atol=1e-4)
    rests = OneVsRestClassifier(svm.NuSVC(**settings)).fit(x, y).decision_function(x)
    model = NuSVC(multiclass="ovr", **settings).fit(x, y)
    np.testing.assert_allclose(model.decision_values(x), rests, atol=1e-4)


def test_it_is_the_c_machine_whose_cost_is_its_largest_alpha():
    x, y = oracles.classification(3, 150, 4)
    model = NuSVC(tol=1e-8).fit(x, y)
    (own,) = model.machines_
    (twin,) = SVC(C=own.alphas.max(), tol=1e-8).fit(x, y).machines_
    assert own.margin_width == pytest.approx(twin.margin_width)
    assert own.rows.tolist() == twin.rows.tolist()
    for name, column in twin.columns().items():
        np.testing.assert_allclose(getattr(own, name), column, atol=1e-5)


@pytest.mark.parametrize("max_iter", [25, None])
def test_the_certificate_is_true(max_iter):
    x, y = oracles.classification(4, 120, 4)
    kernel, signs, total = KERNELS["rbf"], 2.0 * y - 1, 0.5 * len(y)
    model = NuSVC(max_iter=max_iter, **oracles.settings(kernel)).fit(x, y, monitor=Monitor())
    beta = cases.dual_coefficients(model, len(y))
    rho = total / np.abs(beta).sum()
    assert (np.abs(rho * beta) <= 1 + 1e-12).all()
    assert beta.sum() == pytest.approx(0, abs=1e-9)
    squared_norm = rho**2 * beta @ oracles.gram(kernel, x) @ beta
    slope = rho * (np.maximum(0, 1 - signs * model.decision_function(x)).sum() - total)
    primal = optimize.minimize_scalar(lambda t: t * t * squared_norm / 2 + t * slope, bounds=(0, 9))
    claimed = model.optimality_
    assert claimed["dual"] == pytest.approx(-squared_norm / 2, rel=1e-5)
    assert claimed["primal"] == pytest.approx(primal.fun, rel=1e-5, abs=1e-3)
    assert claimed["converged"] == (max_iter is None) == (claimed["relative_gap"] < 1e-3)


@pytest.mark.parametrize(("size", "weight"), [(1, 1), (1e-3, 1), (1, 1e-6)])
def test_a_narrow_margin_is_resolved_whatever_the_units(size, weight):
    x, y = oracles.classification(5, 200, 4, noise=0.05)
    expected = svm.NuSVC(kernel="linear", nu=0.15, tol=1e-9).fit(x, y).decision_function(x)
    model = NuSVC(kernel="linear", nu=0.15).fit(size * x, y, np.full(len(y), weight))
    np.testing.assert_allclose(model.decision_function(size * x), expected, atol=2e-2)


def test_an_infeasible_nu_is_refused_with_its_limit():
    x, y = np.arange(20.0)[:, None], np.repeat([0, 1], [17, 3])
    with pytest.raises(InvalidInputError, match=r"class 1 from 0 .* at most 0\.3,") as refusal:
        NuSVC(nu=0.5).check(x.shape, y)
    assert refusal.value.code == "infeasible_nu"
    assert np.isfinite(NuSVC(nu=0.3).fit(x, y).decision_function(x)).all()
    assert NuSVC(nu=0.5, class_weight="balanced").fit(x, y).predict([[0], [19]]).tolist() == [0, 1]


def test_the_limit_that_a_refusal_gives_is_feasible():
    y = np.repeat([0, 1], [2, 1])
    with pytest.raises(InvalidInputError, match=r"at most 0\.6666,"):
        NuSVC(nu=0.6667).check((3, 1), y)
    assert len(NuSVC(nu=0.6666).check((3, 1), y).rows) == 3


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_too_small_a_nu_is_a_warning(kernel):
    x, y = oracles.classification(6, 300, 2, noise=2)
    with pytest.warns(MaxmarginWarning, match="collapsed"):
        model = NuSVC(kernel=kernel, nu=0.05).fit(x, y)
    assert cases.codes(model.warnings_) == ["margin_collapsed"]
    assert model.machines_[0].margin_width is None
    assert np.isfinite(model.decision_function(x)).all()


def test_identical_rows_give_a_finite_model():
    with pytest.warns(MaxmarginWarning, match="collapsed"):
        model = NuSVC().fit(np.ones((4, 2)), [0, 0, 1, 1])
    assert model.decision_function([[1, 1]]) == pytest.approx(0)


def test_weights_are_copies():
    x, y = oracles.classification(7, 90, 4, n_classes=3)
    cases.check_weights_are_copies(NuSVC(class_weight="balanced"), x, y)


def test_a_class_weight_is_a_weight_on_its_rows():
    x, y = oracles.classification(8, 100, 4)
    model = NuSVC(gamma=1.0, tol=1e-8)
    by_class = model.unfitted_copy(class_weight={1: 2}).fit(x, y).decision_function(x)
    np.testing.assert_allclose(by_class, model.fit(x, y, 1 + y).decision_function(x), atol=1e-6)
    assert np.abs(by_class - model.fit(x, y).decision_function(x)).max() > 0.1


@pytest.mark.parametrize("nu", [0.4, 0.7])
def test_warm_start(nu):
    cases.check_warm_start(NuSVC(), *oracles.classification(9, 150, 4), nu=nu)


def test_a_time_limit_leaves_a_finite_model():
    x, y = oracles.classification(10, 3000, 4, n_classes=3)
    model = NuSVC(nu=0.3).fit(x, y, monitor=Monitor(time_limit_s=0))
    assert cases.codes(model.warnings_) == ["not_converged"]
    assert np.isfinite(model.decision_values(x)).all()


def test_a_joint_scheme_is_refused():
    with pytest.raises(InvalidInputError, match="one of 'ovo', 'ovr', not"):
        NuSVC(multiclass="weston_watkins").check((2, 1), [0, 1])
