"""Problems solved by hand, and inputs that trip other solvers."""

import numpy as np
import pytest
from scipy import sparse

from maxmargin import SVC
from maxmargin.errors import InvalidInputError, NotSeparableError
from maxmargin.monitor import Monitor
from tests.core import oracles

XOR = np.array([[1, 1], [-1, -1], [1, -1], [-1, 1]]), [0, 0, 1, 1]
ENOUGH_STEPS = 3_000_000  # a second's worth: a solver that spins ends on "max_iter"
in_each_form = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])


def fit(x, y, weights=None, **parameters):
    model = SVC(solver="smo", max_iter=ENOUGH_STEPS, **parameters)
    model.fit(x, y, weights, monitor=Monitor())
    assert model.optimality_["stop_reason"] in ("tolerance", "stalled")
    assert np.isfinite(model.decision_function(x)).all()
    assert np.isfinite([v for v in model.optimality_.values() if isinstance(v, float)]).all()
    return model


def column(*values):
    return np.array(values, dtype=float)[:, None]


def codes(model):
    return [notice["code"] for notice in model.warnings_]


def overlapping(count):
    y = np.arange(count) % 2
    return column(*np.random.default_rng(0).normal(y)), y


def test_two_points():
    model = fit([[1, 1], [2, 2]], [-1, 1], kernel="linear", hard_margin=True)
    assert model.coef_[0] == pytest.approx([1, 1])
    assert model.intercept_ == pytest.approx([-3])
    assert model.dual_coef_[0] == pytest.approx([-1, 1])
    assert model.machines_[0].margin_width == pytest.approx(2**0.5)
    assert (model.optimality_["primal"], model.optimality_["dual"]) == pytest.approx((1, 1))


def test_xor_with_a_quadratic_kernel():
    model = fit(*XOR, kernel="poly", gamma=1, coef0=1, degree=2, hard_margin=True, tol=1e-9)
    assert model.dual_coef_[0] == pytest.approx(np.array([-1, -1, 1, 1]) / 8)
    assert model.intercept_ == pytest.approx([0], abs=1e-9)


@in_each_form
@pytest.mark.parametrize(
    ("x", "y", "parameters", "reason"),
    [
        (*XOR, {"kernel": "linear"}, "hulls overlap"),
        (*overlapping(300), {"kernel": "linear"}, "hulls overlap"),
        (column(0, 1, 2, -0.0), [0, 0, 1, 1], {"kernel": "rbf"}, "same row"),
        (*overlapping(300), {"kernel": "poly", "coef0": 1}, "any margin is below"),
        (column(0, 0), [0, 1], {"kernel": "poly"}, "cannot separate"),
    ],
)
def test_a_hard_margin_that_does_not_exist(x, y, parameters, reason, form):
    with pytest.raises(NotSeparableError, match=reason):
        fit(form(x), y, hard_margin=True, **parameters)


def test_rounding_cannot_drive_a_hard_margin_to_infinity():
    x = 1e6 + oracles.random_rows(0, 300, 2) / 100
    with pytest.raises(NotSeparableError):
        fit(x, np.arange(300) % 2, kernel="poly", degree=1, gamma=0.001, hard_margin=True)


def test_a_hard_margin_is_refused_with_the_sigmoid_kernel():
    with pytest.raises(InvalidInputError, match="positive definite"):
        fit(*XOR, kernel="sigmoid", hard_margin=True)


def test_a_narrow_hard_margin_is_found():
    x, y = oracles.classification(0, 200, 3, noise=0)
    model = fit(x * [1, 100, 1e4], y, kernel="linear", hard_margin=True)
    assert model.optimality_["converged"]
    assert ((2 * y - 1) * model.decision_function(x * [1, 100, 1e4])).min() > 0.998


def test_a_hard_margin_too_narrow_for_float64_stalls_with_a_usable_model():
    x, y = overlapping(300)
    model = fit(x, y, hard_margin=True)
    assert model.optimality_["stop_reason"] == "stalled"
    assert model.optimality_["iterations"] < 20_000
    assert codes(model) == ["not_converged"]
    assert model.score(x, y) > 0.65


def test_two_unscaled_rows_of_a_polynomial():
    x, parameters = np.array([[3, 120_000], [4, 120_000]]), {"degree": 2, "gamma": 0.5}
    assert "large_scale" in codes(fit(x, [0, 1], kernel="poly", **parameters))
    # Standardised, the rows are mirror images, which only coef0 lets an even degree tell apart.
    scaled = [[-1, 0], [1, 0]]
    model = fit(scaled, [0, 1], kernel="poly", coef0=1, **parameters)
    assert model.predict(scaled).tolist() == [0, 1]


@pytest.mark.parametrize("seed", range(3))
def test_degree_twelve_on_unscaled_rows(seed):
    x, y = np.random.default_rng(seed).uniform(10, 20, (30, 3)), np.arange(30) % 2
    assert fit(x, y, kernel="poly", degree=12, gamma=10).score(x, y) == 1


@pytest.mark.parametrize(("gamma", "outcome"), [("scale", "tolerance"), (1, "stalled")])
def test_overlapping_unscaled_rows_at_degree_four(gamma, outcome):
    x, y = overlapping(3000)
    model = fit(100 + 20 * x, y, kernel="poly", degree=4, C=100, gamma=gamma)
    assert model.optimality_["stop_reason"] == outcome
    assert model.score(100 + 20 * x, y) > 0.65


@pytest.mark.parametrize("seed", range(3))
def test_the_verdict_agrees_with_the_violation_at_the_limit_of_float64(seed):
    y = np.random.default_rng(seed).integers(0, 2, 3000)
    x = column(*10 + 3 * np.random.default_rng(seed).normal(y))
    optimality = fit(x, y, kernel="poly", degree=4, C=100, gamma=1, coef0=1).optimality_
    assert optimality["converged"] == (optimality["kkt_violation"] <= 1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_rounding_is_not_mistaken_for_an_optimum(seed):
    x = 1e6 + oracles.random_rows(seed, 100, 2) / 100
    optimality = fit(x, np.arange(100) % 2, kernel="poly", degree=6, C=100).optimality_
    assert not optimality["converged"]
    assert 0 < optimality["dual"] <= optimality["primal"]


def test_a_tolerance_below_rounding_stalls_at_the_optimum():
    model = fit(*oracles.classification(0, 200, 5), tol=1e-30)
    assert model.optimality_["stop_reason"] == "stalled"
    assert model.optimality_["kkt_violation"] < 1e-12


@pytest.mark.parametrize("name", ["rbf", "linear"])
@pytest.mark.parametrize("density", [None, 0.1])
def test_a_timestamp_offset_changes_nothing(name, density):
    x, y = oracles.classification(0, 150, 40, density=density)
    shifted = oracles.dense(x) + 1.7e9 * (np.arange(40) == 39)
    shifted = sparse.csr_array(shifted) if density else shifted
    plain, moved = (
        fit(rows, y, kernel=name, gamma=0.5, tol=1e-6).decision_function(rows)
        for rows in (x, shifted)
    )
    np.testing.assert_allclose(moved, plain, atol=1e-4)


def test_a_thousand_and_one():
    x, y = column(1000, 1001, 1002, 1005, 1006, 1007), [0, 0, 0, 1, 1, 1]
    assert fit(x, y, kernel="linear").decision_function(x) == pytest.approx(
        (x[:, 0] - 1003.5) / 1.5
    )


@pytest.mark.parametrize("name", oracles.KERNELS)
@pytest.mark.parametrize("value", [0, 7])
def test_identical_rows_in_both_classes(name, value):
    model = fit(np.full((4, 2), value), [0, 0, 1, 1], kernel=name)
    assert model.optimality_["converged"]
    assert "constant_model" in codes(model)


def test_a_constant_column_changes_nothing():
    x, y = oracles.classification(0, 60, 3)
    padded = np.column_stack([x, np.full(60, 5)])
    plain, wider = (fit(z, y, gamma=1, tol=1e-8).decision_function(z) for z in (x, padded))
    np.testing.assert_allclose(wider, plain, atol=1e-6)


def test_one_class_only():
    with pytest.raises(InvalidInputError, match="only one class"):
        fit(column(1, 2), ["a", "a"])


def test_rows_of_weight_zero_keep_their_numbers():
    model = fit(column(0, 1, 2, 5, 6, 7), [0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 1, 1], kernel="linear")
    assert model.support_.tolist() == [2, 3]


def test_a_class_of_weight_zero_is_left_out():
    x, y = column(0, 1, 2, 10, 11, 12, 20, 21, 22), np.repeat(["a", "b", "c"], 3)
    assert fit(x, y, (y != "a") * 1.0).predict(x[3:]).tolist() == y[3:].tolist()


@pytest.mark.parametrize("scheme", ["ovo", "ovr"])
def test_whole_weights_are_copies(scheme):
    x, y = oracles.classification(0, 60, 3, n_classes=3)
    counts = np.random.default_rng(0).integers(0, 4, 60)
    options = {"class_weight": "balanced", "gamma": "scale", "tol": 1e-9, "multiclass": scheme}
    weighted = fit(x, y, counts, **options)
    copied = fit(np.repeat(x, counts, axis=0), np.repeat(y, counts), **options)
    np.testing.assert_allclose(weighted.decision_values(x), copied.decision_values(x), atol=1e-6)


def test_the_order_of_the_rows_changes_nothing():
    x, y = oracles.classification(0, 60, 3, n_classes=3)
    names = np.array(["z", "a", "m"])[y]
    forward, backward = fit(x, names, tol=1e-9), fit(x[::-1], names[::-1], tol=1e-9)
    assert forward.classes_.tolist() == backward.classes_.tolist() == ["a", "m", "z"]
    np.testing.assert_allclose(forward.decision_values(x), backward.decision_values(x), atol=1e-6)


def test_a_tied_vote_goes_to_the_largest_summed_decision_value():
    model = fit(*oracles.classification(3, 30, 2, n_classes=3, noise=2), kernel="linear")
    queries = 3 * oracles.random_rows(1, 5000, 2)
    sides = np.array([[-1, 1, 0], [-1, 0, 1], [0, -1, 1]])  # machines by classes
    values = model.decision_values(queries)
    tied = ~(np.sign(values) @ sides).any(axis=1)
    assert tied.sum() > 5
    np.testing.assert_array_equal(
        model.predict(queries[tied]), (values[tied] @ sides).argmax(axis=1)
    )
