"""What the reference promises of indefinite kernels, checked in float64 NumPy."""

import numpy as np
import pytest
from sklearn import svm

import maxmargin
import maxmargin.svm
from maxmargin.exchange.sklearn.pipeline import convert

pytestmark = pytest.mark.filterwarnings("ignore::maxmargin.errors.MaxmarginWarning")

C, TOL = 10, 1e-4
KERNELS = {
    "sigmoid": ({"gamma": 0.5, "coef0": 0.5}, lambda x: np.tanh(0.5 * x @ x.T + 0.5)),
    "poly": ({"gamma": 0.5, "coef0": -1, "degree": 2}, lambda x: (0.5 * x @ x.T - 1) ** 2),
    "precomputed": ({}, lambda x: np.cos(x @ x.T)),
}


def problem(kernel, seed):
    """The parameters, what a fit takes, the signs, and the kernel's matrix."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(120, 4))
    y = np.where(x[:, 0] + x[:, 1] ** 2 + rng.normal(size=120) > 1, 1, -1)
    parameters, matrix = (
        {"kernel": kernel, "C": C, "tol": TOL, **KERNELS[kernel][0]},
        KERNELS[kernel][1](x),
    )
    return parameters, matrix if kernel == "precomputed" else x, y, matrix


def coefficients(fitted, n_rows):
    signed = np.zeros(n_rows)
    signed[fitted.support_] = fitted.dual_coef_[0]
    return signed


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_fit_is_a_stationary_point_that_need_not_be_scikit_learns(kernel):
    leads, disagreements = [], []
    for seed in range(8):
        parameters, x, y, matrix = problem(kernel, seed)
        centring = np.eye(len(y)) - 1 / len(y)
        assert np.linalg.eigvalsh(centring @ matrix @ centring)[0] < -1
        ours, theirs = (kind(**parameters).fit(x, y) for kind in (maxmargin.svm.SVC, svm.SVC))
        signed = coefficients(ours, len(y))
        alphas, gradient = signed * y, y - matrix @ signed
        assert abs(signed.sum()) < 1e-8
        assert ((alphas >= 0) & (alphas <= C)).all()
        can_rise, can_fall = signed < np.maximum(C * y, 0), signed > np.minimum(C * y, 0)
        assert gradient[can_rise].max() - gradient[can_fall].min() <= TOL * 1.01
        assert ours.optimality_["converged"]
        assert [ours.optimality_[key] for key in ("primal", "dual", "relative_gap")] == [None] * 3
        other = coefficients(theirs, len(y))
        leads.append((signed - other) @ y - (signed @ matrix @ signed - other @ matrix @ other) / 2)
        disagreements.append(np.mean(ours.predict(x) != theirs.predict(x)))
    assert np.abs(leads).max() > 1
    assert max(disagreements) > 0
    if kernel == "sigmoid":  # with which nearly every pair of fits differs
        assert min(leads) < -1 < 1 < max(leads)


def test_the_order_of_the_rows_can_change_the_answer():
    changes = []
    for seed in range(8):
        parameters, x, y, _ = problem("sigmoid", seed)
        one, two = (maxmargin.SVC(**parameters).fit(x[::step], y[::step]) for step in (1, -1))
        changes.append(np.mean(one.predict(x) != two.predict(x)))
    assert max(changes) > 0


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_fit_repeats_and_a_conversion_keeps_its_answers(kernel):
    parameters, x, y, _ = problem(kernel, 0)
    one, two = (maxmargin.SVC(**parameters, threads=count).fit(x, y) for count in (1, 2))
    np.testing.assert_array_equal(one.decision_function(x), two.decision_function(x))
    theirs = svm.SVC(**parameters).fit(x, y)
    values = convert(theirs).decision_values(x)[:, 0]
    np.testing.assert_allclose(values, theirs.decision_function(x), atol=1e-3)
