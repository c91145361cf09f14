"""The squared hinge and the logistic loss, with either penalty, against SciPy's L-BFGS-B."""

import numpy as np
import pytest
from scipy import optimize, sparse, special

from maxmargin import SVC, CancelledError, InvalidInputError, Monitor
from maxmargin.validation.examples import Examples
from tests.core import oracles
from tests.core.cases import searching

WAYS = [
    {"loss": "squared_hinge"},
    {"loss": "squared_hinge", "solver": "primal_newton"},
    {"loss": "logistic"},
    {"loss": "squared_hinge", "penalty": "l1"},
    {"loss": "logistic", "penalty": "l1"},
]
each_way = pytest.mark.parametrize("way", WAYS, ids=lambda way: " ".join(way.values()))


def objective(way, x, signs, costs):
    """Of (w⁺, w⁻, b), with its gradient."""

    def at(point):
        up, down = np.split(point[:-1], 2)
        margins = signs * (x @ (w := up - down) + point[-1])
        losses, slopes = np.maximum(0, 1 - margins) ** 2, -2 * np.maximum(0, 1 - margins)
        if way["loss"] == "logistic":
            losses, slopes = np.logaddexp(0, -margins), -special.expit(-margins)
        pulls, is_l1 = costs * slopes * signs, way.get("penalty") == "l1"
        gradient = pulls @ x + (0 if is_l1 else w)
        total = costs @ losses + ((up + down).sum() if is_l1 else w @ w / 2)
        return total, np.r_[gradient + is_l1, -gradient + is_l1, pulls.sum()]

    return at


@each_way
@pytest.mark.parametrize("cost", [0.3, 30])
@pytest.mark.parametrize(
    ("shape", "density"), [((200, 8), None), ((40, 90), None), ((150, 60), 0.1), ((400, 12), 0.3)]
)
def test_the_certificate_brackets_the_optimum(way, cost, shape, density):
    x, y = oracles.classification(5, *shape, density=density)
    weights = 1.0 + np.arange(len(y)) % 3
    at = objective(way, oracles.dense(x), 2.0 * y - 1, cost * weights)
    bounds, options = [(0, None)] * 2 * shape[1] + [(None, None)], {"ftol": 1e-15, "gtol": 1e-10}
    best = optimize.minimize(
        at, np.zeros(len(bounds)), jac=True, bounds=bounds, options=options
    ).fun
    for limits in ({"max_iter": 1}, {}, {"tol": 1e-9}):
        model = SVC(kernel="linear", C=cost, **way, **limits).fit(x, y, weights, monitor=Monitor())
        claimed, w = model.optimality_, model.coef_[0]
        reached = at(np.r_[np.maximum(w, 0), np.maximum(-w, 0), model.intercept_])[0]
        assert claimed["primal"] == pytest.approx(reached, rel=1e-9)
        assert claimed["dual"] <= best * (1 + 1e-9)
        assert claimed["converged"] == (claimed["relative_gap"] <= model.tol)
        assert claimed["converged"] or "max_iter" in limits
    assert reached == pytest.approx(best, rel=1e-6)


@each_way
@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_array])
def test_unscaled_columns_far_from_the_origin(way, form):
    x, y = oracles.classification(1, 400, 6, 3)
    x = form(x * [1, 10, 1e2, 1e3, 1e4, 0] + [0, 1e4, 0, 1e6, 0, 7])
    model = SVC(kernel="linear", C=10, **way).fit(x, y)
    assert model.optimality_["converged"]
    assert model.score(x, y) > 0.6


@each_way
def test_rows_that_tell_nothing_give_the_commoner_class(way):
    model = SVC(kernel="linear", **way).fit(np.ones((5, 2)), [0, 1, 1, 1, 0], monitor=Monitor())
    assert (model.optimality_["converged"], model.predict([[3, 3]]).tolist()) == (True, [1])


@each_way
def test_cancel_and_time_limit(way):
    x, y = oracles.classification(1, 2000, 30)
    model = SVC(kernel="linear", C=100, tol=1e-10, **way)
    with pytest.raises(CancelledError):
        model.fit(x, y, monitor=oracles.WatchedMonitor(cancel_at=1))
    assert model.fit(x, y, monitor=Monitor(0)).optimality_["stop_reason"] == "time_limit"


@pytest.mark.parametrize("loss", ["squared_hinge", "logistic"])
def test_l1_finds_the_few_columns_that_matter(loss):
    x = np.random.default_rng(0).normal(size=(600, 3000))
    y = x[:, 10] + x[:, 20] - x[:, 30] > 0
    examples = Examples(x[:100], y[:100], np.ones(100), np.arange(100))
    estimator = SVC(kernel="linear", loss=loss, penalty="l1")
    model = searching(examples, estimator, candidates=[{"C": 0.1}, {"C": 1}]).run(Monitor()).model
    assert (model.predict(x[100:]) == y[100:]).mean() > 0.85
    assert {"x10", "x20", "x30"} <= set(model.selected_features)
    assert len(model.selected_features) == np.count_nonzero(model.estimator.coef_) < 100


def test_l1_takes_few_steps_with_about_as_many_weights_as_rows():
    random = np.random.default_rng(0)
    x = random.normal(size=(300, 240))
    y = x @ random.normal(size=240) + 5 * random.normal(size=300) > 0
    model = SVC(kernel="linear", loss="squared_hinge", penalty="l1", tol=1e-8, max_iter=60)
    assert model.fit(x, y, monitor=Monitor()).optimality_["converged"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"penalty": "l1"}, "goes with the loss"),
        ({"loss": "logistic", "kernel": "rbf"}, 'the kernel "linear"'),
        ({"loss": "logistic", "solver": "sgd"}, "logistic loss.*'primal_newton'"),
        ({"loss": "logistic", "hard_margin": True}, "a C in place"),
        ({"solver": "primal_newton"}, "the hinge loss"),
    ],
)
def test_refusals(settings, cause):
    with pytest.raises(InvalidInputError, match=cause):
        SVC(**{"kernel": "linear"} | settings).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("way", [{"solver": "dual_cd"}, *WAYS], ids=repr)
def test_dense_rows_that_are_sparse_but_for_an_offset(way):
    x, y = oracles.classification(2, 150, 300, 3, density=0.03)
    offset, estimator = np.arange(300.0), SVC(kernel="linear", tol=1e-9, **way)
    expected = estimator.fit(x, y).decision_values(x)
    np.testing.assert_allclose(
        estimator.fit(x + offset, y).decision_values(x + offset), expected, atol=1e-3
    )
