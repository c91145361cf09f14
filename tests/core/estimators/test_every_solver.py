"""Inputs that trip other tools, for each solver of `SVC` but its default; and the choice of one."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse

from maxmargin import SVC, InvalidInputError, KernelOverflowError, Monitor
from maxmargin.formulations.solver_choice import SOLVERS
from tests.core import cases, oracles

WAYS = {name: {"solver": name} for name in SOLVERS if name != "smo"} | {
    f"{name}-joint": {"solver": name, "multiclass": "weston_watkins"}
    for name, solver in SOLVERS.items()
    if not (solver.on_kernel_values or solver.streams)
}
WAYS = {name: way for name, way in WAYS.items() if "hinge" in SOLVERS[way["solver"]].losses}


@pytest.fixture(params=WAYS)
def make(request):
    """Makes an `SVC`, with landmarks where its solver needs them."""

    def make(kernel="linear", **settings):
        way = WAYS[request.param]
        if kernel == "linear" and SOLVERS[way["solver"]].streams:
            pytest.skip("it is for the other kernels")
        if kernel != "linear" and not SOLVERS[way["solver"]].on_kernel_values:
            settings["n_components"] = 100
        return SVC(kernel=kernel, **way, **settings)

    return make


def column(*values):
    return np.array(values, dtype=float)[:, None]


def is_primal(model):
    return not SOLVERS[model.solver].has_dual


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_rows_far_from_the_origin(make, layout):
    x, y = column(1000, 1001, 1002, 1005, 1006, 1007), [0, 0, 0, 1, 1, 1]
    x = layout(np.hstack([x, np.zeros((6, 4))]))
    assert make().fit(x, y).score(x, y) == 1


def test_a_huge_polynomial_ends_with_a_warning_about_scale(make):
    x, y = np.array([[3.0, 120_000], [4, 120_000]]), [0, 1]
    model = make("poly", degree=2, gamma=0.5)
    assert "large_scale" in cases.codes(model.fit(x, y, monitor=Monitor()).warnings_)
    scaled = [[-1, 0], [1, 0]]
    assert model.set_params(coef0=1).fit(scaled, y).score(scaled, y) == 1


def test_a_high_degree_gives_a_finite_model_or_names_the_overflow(make):
    x, y = np.random.default_rng(0).uniform(10, 20, (30, 3)), np.arange(30) % 2
    try:
        model = make("poly", degree=12, gamma=10, max_iter=2000).fit(x, y, monitor=Monitor())
    except KernelOverflowError:
        return
    assert np.isfinite(model.decision_values(x)).all()


def test_overlapping_rows_of_one_feature_never_spin(make):
    rng = np.random.default_rng(0)
    y = np.arange(400) % 2
    model = make("poly", degree=4, C=100).fit(rng.normal(y, 2)[:, None], y, monitor=Monitor())
    assert model.optimality_["stop_reason"] in ("tolerance", "stalled")


def test_a_timestamp_changes_no_prediction(make):
    x, y = oracles.classification(0, 80, 3)
    x = np.round(x * 1024) / 1024  # so that adding the offset is exact
    shifted = x + np.array([1.7e9, 0, 0])
    plain, moved = make("rbf", gamma=0.5).fit(x, y), make("rbf", gamma=0.5).fit(shifted, y)
    np.testing.assert_array_equal(moved.predict(shifted), plain.predict(x))


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_identical_rows_and_constant_columns(make, kernel):
    model = make(kernel).fit(np.full((4, 2), 3.0), [0, 0, 1, 1], monitor=Monitor())
    assert np.isfinite(model.decision_values([[3, 3], [0, 9]])).all()
    assert cases.codes(model.warnings_) == ["constant_model"]
    x = np.hstack([column(0, 1, 5, 6), np.full((4, 1), 7.0)])
    assert make(kernel).fit(x, [0, 0, 1, 1]).score(x, [0, 0, 1, 1]) == 1


def test_the_same_job_four_times_at_once(make):
    x, y = oracles.classification(0, 120, 4, 3)
    with ThreadPoolExecutor(4) as pool:
        models = list(pool.map(lambda _: make("rbf", seed=7).fit(x, y), range(4)))
    for model in models[1:]:
        np.testing.assert_array_equal(model.decision_values(x), models[0].decision_values(x))


def test_one_class_is_refused_and_a_class_of_one_row_is_validated_with_a_warning(make):
    with pytest.raises(InvalidInputError, match="only one class"):
        make().fit(column(0, 1), [1, 1])
    x, y = column(*range(10), *range(20, 30), 50), np.repeat([0, 1, 2], [10, 10, 1])
    model = cases.train(make(max_iter=200), x, y)
    assert model.warnings
    np.testing.assert_array_equal(model.estimator.classes_, [0, 1, 2])


def test_rows_of_weight_zero_keep_their_numbers(make):
    model = make().fit(column(0, 1, 2, 5, 6, 7), [0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 1, 1])
    np.testing.assert_array_equal(model.support_, [2, 3])


def test_a_class_of_weight_zero_leaves_the_other_labels_right(make):
    x, y = column(0, 1, 2, 10, 11, 12, 20, 21, 22), np.repeat(["a", "b", "c"], 3)
    model = make().fit(x, y, np.repeat([0, 1, 1], 3))
    np.testing.assert_array_equal(model.predict(x[3:]), y[3:])


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_weights_are_copies(make, kernel):
    x, y = oracles.classification(0, 40, 3, 3)
    model = make(kernel, class_weight="balanced")
    weights = np.random.default_rng(0).integers(0, 4, 40)
    copies = np.repeat(np.arange(40), weights)
    model.set_params(**({"max_iter": 1000, "tol": 1e-4} if is_primal(model) else {"tol": 1e-10}))
    weighted = model.unfitted_copy().fit(x, y, weights, monitor=Monitor())
    copied = model.fit(x[copies], y[copies], monitor=Monitor())
    close = 0.1 if is_primal(model) else 1e-3
    np.testing.assert_allclose(weighted.decision_values(x), copied.decision_values(x), atol=close)
    assert weighted.optimality_["primal"] == pytest.approx(copied.optimality_["primal"], rel=5e-3)


def test_probabilities_agree_with_the_labels_or_are_refused(make):
    with pytest.raises(InvalidInputError, match="one row for each class"):
        make(probability=True).fit(column(0, 1), [0, 1])
    x, y = oracles.classification(0, 90, 3, 3, noise=0.1)
    model = make(probability=True).fit(x, y)
    np.testing.assert_array_equal(model.predict_proba(x).argmax(axis=1), model.predict(x))
    assert model.score(x, y) > 0.8


def test_the_order_of_rows_changes_neither_classes_nor_labels(make):
    x, y = column(0, 1, 10, 11, 20, 21), np.repeat(["b", "c", "a"], 2)
    forward, backward = make().fit(x, y), make().fit(x[::-1], y[::-1])
    assert forward.classes_.tolist() == backward.classes_.tolist() == ["a", "b", "c"]
    assert forward.predict(x).tolist() == backward.predict(x).tolist() == y.tolist()


LINEAR_SOLVERS = "'dual_cd', 'sgd', 'subgradient'"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"solver": "newton"}, "one of 'auto', 'smo'"),
        ({"solver": "sgd"}, "rbf kernel without n_components.*'smo'.*with n_components"),
        ({"solver": "dual_cd", "kernel": "poly"}, "poly kernel.*'smo'"),
        ({"solver": "smo", "n_components": 9}, "'dual_cd', 'streamed_newton', 'sgd'"),
        ({"solver": "sgd", "kernel": "linear", "hard_margin": True}, "hard margin.*'dual_cd'"),
        ({"solver": "smo", "kernel": "linear", "batch_size": 4}, "batch_size.*are 'sgd'"),
        ({"solver": "smo", "batch_size": 4}, "batch_size needs 'sgd'"),
        ({"solver": "subgradient", "kernel": "linear", "batch_size": 4}, "are 'sgd'"),
        ({"solver": "dual_cd", "kernel": "linear", "learning_rate": 1}, "'sgd', 'subgradient'"),
        ({"kernel": "linear", "learning_rate": 1}, "Name a solver: 'sgd', 'subgradient'"),
        ({"solver": "smo", "kernel": "linear", "multiclass": "weston_watkins"}, LINEAR_SOLVERS),
        ({"multiclass": "weston_watkins"}, "'dual_cd' or 'sgd' or 'subgradient'.*n_components"),
        ({"kernel": "linear", "multiclass": "weston_watkins", "hard_margin": True}, '"ovo"'),
        ({"kernel": "linear", "multiclass": "weston_watkins", "positive_class": 1}, "leave pos"),
        ({"n_components": 9, "hard_margin": True}, "give a C"),
        ({"solver": "qp", "kernel": "sigmoid"}, "not positive definite.*'smo', 'platt'"),
        ({"solver": "platt", "n_components": 9}, "'dual_cd', 'streamed_newton', 'sgd'"),
        ({"n_components": 10**6}, "at most 10000"),
        ({"n_components": 0}, "whole number"),
        ({"solver": "sgd", "kernel": "linear", "batch_size": 0}, "whole number"),
        ({"solver": "sgd", "kernel": "linear", "learning_rate": 0}, "above 0"),
        ({"solver": "sgd", "kernel": "linear", "learning_rate": 1e300}, "at most"),
    ],
)
def test_an_invalid_combination_is_refused_before_fitting(settings, message):
    with pytest.raises(InvalidInputError, match=message) as refusal:
        SVC(**settings).check((6, 2), [0, 1, 2] * 2)
    assert refusal.value.code == "invalid_parameter"


def test_qp_is_refused_past_its_size_before_fitting():
    y = np.arange(3003) % 3
    SVC(solver="qp").check((3000, 4), y[:3000])
    SVC(solver="qp", kernel="linear").check((3003, 4), y)
    for settings, n_features in [({}, 4), ({"kernel": "linear"}, 1000)]:
        with pytest.raises(InvalidInputError, match=r"at most 2,000 .* 2,002. .*'smo', 'platt'"):
            SVC(solver="qp", **settings).check((3003, n_features), y)


@pytest.mark.parametrize("solver", ["platt", "qp"])
@pytest.mark.parametrize("settings", [{}, {"hard_margin": True, "gamma": 5}])
def test_the_other_kernel_solvers_reach_the_optimum_of_smo(solver, settings):
    x, y = oracles.classification(0, 60, 4, 3)
    model, usual = (SVC(solver=own, tol=1e-6, **settings).fit(x, y) for own in (solver, "smo"))
    assert model.resolved_parameters()["solver"] == solver
    assert model.n_iter_ != usual.n_iter_
    np.testing.assert_allclose(model.decision_values(x), usual.decision_values(x), atol=1e-4)


@pytest.mark.parametrize(
    ("n_rows", "settings", "expected"),
    [
        (200, {"kernel": "linear"}, "smo"),
        (6000, {"kernel": "linear"}, "dual_cd"),
        (6000, {"kernel": "linear", "hard_margin": True}, "smo"),
        (6000, {}, "smo"),
        (200, {"n_components": 20}, "dual_cd"),
        (200, {"kernel": "linear", "multiclass": "weston_watkins"}, "dual_cd"),
    ],
)
def test_auto_goes_by_the_shape_and_names_what_ran(n_rows, settings, expected):
    y = np.arange(n_rows) % 2
    x = oracles.random_rows(0, n_rows, 10) + 2 * y[:, None]
    model = SVC(**settings).fit(x, y)
    assert model.resolved_parameters()["solver"] == expected
    assert model.optimality_["relative_gap"] < 1e-2
    assert model.solver == "auto"


def test_resolved_parameters_hold_only_the_options_of_the_solver():
    def options(solver):
        resolved = (
            SVC(kernel="linear", solver=solver).fit(column(0, 3), [0, 1]).resolved_parameters()
        )
        return resolved["batch_size"], resolved["learning_rate"]

    assert [options(own) for own in ("smo", "sgd", "subgradient")] == [
        (None, None),
        (1, 1),
        (None, 1),
    ]
