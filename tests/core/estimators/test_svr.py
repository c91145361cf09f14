import numpy as np
import pytest
from sklearn import svm
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from maxmargin import CancelledError, InvalidInputError, Monitor
from maxmargin.estimators.svr import SVR, NuSVR
from maxmargin.fitted.machine import KINDS
from tests.core import cases, oracles
from tests.core.oracles import KERNELS

LINEAR_ASCENT = {"kernel": "linear", "solver": "dual_cd"}

both = pytest.mark.parametrize("kind", [SVR, NuSVR])


@both
@pytest.mark.parametrize("kernel", oracles.IN_LIBSVM)
@pytest.mark.parametrize(("n_features", "density"), [(5, None), (60, 0.1)])
@pytest.mark.parametrize(("tol", "atol"), [(1e-3, 1e-2), (1e-7, 1e-4)])
def test_it_agrees_with_libsvm(kind, kernel, n_features, density, tol, atol):
    x, y = cases.regression(1, 200, n_features, density)
    settings = {**oracles.settings(KERNELS[kernel]), "tol": tol}
    dense = oracles.dense(x)
    expected = getattr(svm, kind.__name__)(**settings).fit(dense[:150], y[:150]).predict(dense)
    model = kind(**settings).fit(x[:150], y[:150])
    np.testing.assert_allclose(model.predict(x), expected, atol=atol)


@both
@pytest.mark.parametrize("kernel", ["rbf", "poly"])
@pytest.mark.parametrize("max_iter", [20, None])
def test_the_certificate_is_true(kind, kernel, max_iter):
    x, y = cases.regression(2, 120, 4)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    model = kind(C=2, max_iter=max_iter, **oracles.settings(KERNELS[kernel]))
    model.fit(x, y, weights, monitor=Monitor())
    beta, costs = cases.dual_coefficients(model, len(y)), 2 * weights
    assert (np.abs(beta) <= costs).all()
    assert beta.sum() == pytest.approx(0, abs=1e-9)

    half_norm = beta @ oracles.gram(KERNELS[kernel], x) @ beta / 2
    epsilon = model.machines_[0].epsilon
    primal = half_norm + costs @ np.maximum(0, np.abs(y - model.predict(x)) - epsilon)
    dual = beta @ y - half_norm
    if kind is NuSVR:
        assert np.abs(beta).sum() <= 0.5 * costs.sum() + 1e-9
        primal += 0.5 * epsilon * costs.sum()
    else:
        dual -= 0.1 * np.abs(beta).sum()
    claimed = model.optimality_
    assert (claimed["primal"], claimed["dual"]) == pytest.approx((primal, dual), rel=1e-6)
    assert claimed["converged"] == (max_iter is None) == (claimed["relative_gap"] < 1e-3)
    assert cases.codes(model.warnings_) == ([] if max_iter is None else ["not_converged"])


@both
def test_support_vectors_lie_on_or_outside_the_tube(kind):
    x, y = cases.regression(3, 150, 3)
    model = kind(tol=1e-6).fit(x, y)
    (machine,) = model.machines_
    beyond = np.abs(y - model.predict(x)) - machine.epsilon
    np.testing.assert_allclose(machine.slacks, np.maximum(0, beyond[machine.rows]), atol=1e-6)
    assert (np.delete(beyond, machine.rows) < 1e-5).all()
    kinds = np.array(KINDS)[machine.kinds]
    assert kinds.tolist() == np.where(machine.alphas < 1, "on_tube", "outside_tube").tolist()


@pytest.mark.parametrize("nu", [0.1, 0.6, 1.0])
def test_nu_bounds_the_shares_of_errors_and_support_vectors(nu):
    x, y = cases.regression(4, 200, 3)
    model = NuSVR(nu=nu, tol=1e-6).fit(x, y)
    assert np.mean(np.abs(y - model.predict(x)) > model.epsilon_ + 1e-5) <= nu
    assert nu <= len(model.support_) / len(y)


@pytest.mark.parametrize(("n_features", "density"), [(5, None), (60, 0.1)])
def test_dual_ascent_finds_the_machine_that_smo_does(n_features, density):
    x, y = cases.regression(10, 400, n_features, density)
    weights = np.random.default_rng(0).uniform(0, 2, len(y))
    exact = SVR(kernel="linear", solver="smo", tol=1e-7).fit(x, y + 1e6, weights)
    model = SVR(kernel="linear", solver="dual_cd").fit(x, y + 1e6, weights)
    np.testing.assert_allclose(model.predict(x) - 1e6, exact.predict(x) - 1e6, atol=1e-2)
    np.testing.assert_allclose(model.dual_coef_ @ x[model.support_], model.coef_, atol=1e-8)
    claimed, optimum = model.optimality_, exact.optimality_["dual"]
    assert claimed["dual"] - 1e-6 <= optimum <= claimed["primal"] <= 1.000001 * optimum
    (machine,) = model.machines_
    beyond = np.abs(y + 1e6 - model.predict(x))[machine.rows] - 0.1
    np.testing.assert_allclose(machine.slacks, np.maximum(0, beyond), atol=1e-8)


def test_dual_ascent_says_when_it_stops_short():
    model = SVR(kernel="linear", solver="dual_cd", C=100, max_iter=1)
    model.fit(*cases.regression(11, 3000, 200), monitor=Monitor())
    assert model.optimality_["stop_reason"] == "max_iter"


def test_landmarks_approach_the_exact_model():
    x, y = cases.regression(12, 400, 2)
    exact = SVR().fit(x, y)
    few, many = (SVR(n_components=count).fit(x, y) for count in (4, 150))
    assert few.optimality_["primal"] > 1.05 * exact.optimality_["primal"]
    assert many.optimality_["primal"] == pytest.approx(exact.optimality_["primal"], rel=5e-3)
    assert np.abs(many.predict(x) - exact.predict(x)).mean() < 0.02
    assert many.optimality_["approximate"]


@pytest.mark.parametrize(
    ("settings", "n_rows", "solver"),
    [
        ({"kernel": "linear"}, 100, "smo"),
        ({"kernel": "linear"}, 5000, "dual_cd"),
        ({"n_components": 10}, 100, "dual_cd"),
    ],
)
def test_auto_names_the_solver_that_ran(settings, n_rows, solver):
    model = SVR(**settings).fit(*cases.regression(13, n_rows, 20))
    assert model.resolved_parameters()["solver"] == solver


@pytest.mark.parametrize("settings", [{}, LINEAR_ASCENT, {"n_components": 2}], ids=str)
def test_a_tube_that_holds_every_target_gives_their_middle(settings):
    model = SVR(epsilon=1, **settings).fit([[0], [1], [2]], [2.0, 2.1, 2.6], monitor=Monitor())
    assert model.predict([[0], [50]]) == pytest.approx([2.3, 2.3])
    assert not len(model.support_)
    assert cases.codes(model.warnings_) == ["constant_model"]


@pytest.mark.parametrize("model", [SVR(), SVR(**LINEAR_ASCENT), NuSVR()], ids=repr)
def test_weights_are_copies(model):
    cases.check_weights_are_copies(model, *cases.regression(5, 60, 3))


@pytest.mark.parametrize(
    ("kind", "changed"),
    [(SVR, {"C": 0.3}), (SVR, {"C": 3, "epsilon": 0.3}), (NuSVR, {"nu": 0.2}), (NuSVR, {"C": 4})],
)
def test_warm_start(kind, changed):
    cases.check_warm_start(kind(), *cases.regression(6, 120, 3), **changed)


@both
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_offsets_in_a_column_and_in_the_target_cost_no_precision(kind, kernel):
    x, y = cases.regression(7, 100, 3)
    moved = x + np.array([1.7e9, 0, 0])
    near, far = (kind(kernel=kernel, gamma=0.5, tol=1e-5) for _ in range(2))
    answers = far.fit(moved, y + 1e9).predict(moved) - 1e9
    np.testing.assert_allclose(answers, near.fit(x, y).predict(x), atol=1e-3)


@both
@pytest.mark.filterwarnings("ignore::maxmargin.MaxmarginWarning")
def test_degenerate_data_gives_a_finite_model(kind):
    assert kind().fit(np.ones((4, 2)), [0, 1, 2, 3]).predict([[1, 1]]) == pytest.approx(1.5)
    assert kind().fit(np.eye(4), np.full(4, 7)).predict(np.eye(4)) == pytest.approx(np.full(4, 7))
    assert kind().fit([[3]], [5]).predict([[9]]) == pytest.approx(5)


@both
def test_it_obeys_the_monitor(kind):
    x, y = cases.regression(8, 2000, 4)
    model = kind(C=100).fit(x, y, monitor=Monitor(time_limit_s=0))
    assert model.optimality_["stop_reason"] == "time_limit"
    assert np.isfinite(model.predict(x)).all()
    with pytest.raises(CancelledError):
        kind(C=100).fit(x, y, monitor=cases.Watcher(0, Monitor.cancel))


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (SVR(epsilon=-1), [0, 1], "epsilon must be"),
        (SVR(solver="sgd"), [0, 1], "one of 'auto', 'smo', 'dual_cd'"),
        (SVR(solver="dual_cd"), [0, 1], "rbf kernel without n_components. Use 'smo'"),
        (SVR(solver="smo", n_components=5), [0, 1], "not take n_components. Use 'dual_cd'"),
        (NuSVR(nu=0), [0, 1], "nu must be above 0 and at most 1"),
        (NuSVR(nu=1.5), [0, 1], "nu must be above 0 and at most 1"),
        (SVR(), ["low", "high"], "numeric target, but that of row 0 is 'low'"),
        (SVR(), [0, np.nan], "row 1 is NaN"),
        (SVR(), [0, 1e200], "target of row 1"),
        (SVR(), None, "y is None"),
    ],
)
def test_refusals_need_no_features(model, y, message):
    with pytest.raises(InvalidInputError, match=message):
        model.check((2, 1), y)


@both
def test_it_works_in_a_grid_search_over_a_pipeline(kind):
    x, y = cases.regression(9, 90, 2)
    name = f"{kind.__name__.lower()}__C"
    search = GridSearchCV(make_pipeline(StandardScaler(), kind()), {name: [1e-4, 1]}, cv=3)
    assert search.fit(x, y).best_params_ == {name: 1}
    assert search.score(x, y) == pytest.approx(r2_score(y, search.predict(x)))
