"""What each family says of itself is true, and a family works wherever a kernel is taken."""

import numpy as np
import pytest
from scipy import sparse

from maxmargin import RVC, RVR, SVC, SVR, Monitor, NuSVC, NuSVR, OneClassSVM
from maxmargin.kernels import tiles
from maxmargin.kernels.families import FAMILIES, make_kernel
from tests.core import oracles
from tests.core.cases import codes
from tests.core.oracles import KERNELS

INDEFINITE = [make_kernel("poly", 1, -5, degree) for degree in (1, 2, 3)]


def test_each_family_has_a_vector_formula_and_an_oracle():
    assert (
        set(FAMILIES) - {"precomputed"} == set(tiles.KINDS) == {*KERNELS, *oracles.FURTHER_KERNELS}
    )


@pytest.mark.parametrize("kernel", [*KERNELS.values(), *INDEFINITE], ids=repr)
def test_definiteness_and_bounds_agree_with_the_kernel_matrix(kernel):
    x = 3 * oracles.random_rows(0, 40, 3)
    gram, centring = oracles.gram(kernel, x), np.eye(40) - 1 / 40
    whole, centred = (np.linalg.eigvalsh(k).min() for k in (gram, centring @ gram @ centring))
    assert kernel.positive_definite == (whole > -1e-9)
    assert kernel.conditionally_positive_definite == (centred > -1e-9)
    bounds = np.array([kernel.largest_value(norm) for norm in np.square(x).sum(axis=1)])
    assert np.abs(gram).max() <= bounds.max() * (1 + 1e-12)
    if kernel.positive_definite:
        np.testing.assert_allclose(gram.diagonal(), bounds)


@pytest.mark.parametrize("coef0", [-0.1, -5, -1e6])
@pytest.mark.parametrize("kind", [SVC, SVR])
def test_nystrom_takes_a_conditionally_definite_kernel_as_the_exact_fit_does(kind, coef0):
    x, y = oracles.classification(0, 200, 4)
    settings = {"kernel": "poly", "degree": 1, "gamma": 0.5, "tol": 1e-7}
    approximate = kind(**settings, coef0=coef0, n_components=20).fit(x, y)
    exact = kind(**settings).fit(x, y)
    np.testing.assert_allclose(approximate.decision_values(x), exact.decision_values(x), atol=0.02)


def test_landmarks_that_give_no_features_are_warned_of():
    x, y = oracles.classification(0, 50, 4)
    svc = SVC(kernel="sigmoid", coef0=-30, n_components=5).fit(x, y, monitor=Monitor())
    assert "constant_model" in codes(svc.warnings_)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "estimator",
    [SVC(), SVC(n_components=60), NuSVC(nu=0.7), SVR(), NuSVR(), OneClassSVM(), RVC(), RVR()],
    ids=repr,
)
def test_cosine_is_the_linear_kernel_of_unit_rows_however_short_or_long(estimator, form):
    x, y = oracles.classification(3, 120, 40)
    x = np.where(np.abs(x) > np.quantile(np.abs(x), 0.8), x + 0.1, 0)
    x[7] = 0
    unit = x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-300)
    scaled = form(x * 10.0 ** np.linspace(-40, 3, 120)[:, None])
    linear = estimator.unfitted_copy(kernel="linear", tol=1e-7).fit(unit, y, monitor=Monitor())
    cosine = estimator.unfitted_copy(kernel="cosine", tol=1e-7).fit(scaled, y, monitor=Monitor())
    expected = linear.decision_values(unit)
    np.testing.assert_allclose(cosine.decision_values(scaled), expected, atol=0.01)


def test_float32_gives_way_to_float64_for_rows_too_short_for_it():
    x, y = oracles.classification(3, 120, 5)
    usual, short = (SVC(kernel="cosine").fit(rows, y) for rows in (x, x * 1e-30))
    assert short.optimality_["converged"]
    np.testing.assert_allclose(short.decision_values(x), usual.decision_values(x), atol=0.01)
