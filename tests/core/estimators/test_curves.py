import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from sklearn import svm
from sklearn.metrics import r2_score, roc_auc_score

from maxmargin import SVC, SVR, InvalidInputError, MaxmarginWarning
from maxmargin.formulations import curve_learning
from maxmargin.formulations.curve_bins import Bins
from maxmargin.kernels.families import make_kernel

CURVES = {"kernel": "laplacian", "feature_learning": "curves"}


def table(n_rows, seed=0):
    """Three numbers, of which one has ties, a column of three categories, and a lone flag."""
    rng = np.random.default_rng(seed)
    numbers = np.column_stack([rng.normal(size=(n_rows, 2)), rng.integers(2, 6, n_rows)])
    categories = np.eye(3)[rng.integers(3, size=n_rows)]
    return np.column_stack([numbers[:, :2], categories, numbers[:, 2], rng.random(n_rows) < 0.3])


def covariance(process, x):
    """The process's prior covariance, from its finished map and SciPy's distances."""
    mapped = process.feature_map(np.arange(x.shape[1]))(x)
    if process.euclidean is None:
        kernel = np.exp(-cdist(mapped, mapped, "cityblock"))
    else:
        kernel = (1 + (radii := cdist(mapped, mapped))) * np.exp(-radii)
    return process.variances[0] * kernel


def gaussian_evidence(process, x):
    y, noises = process.likelihood.y, process.variances[1] / process.likelihood.weights
    full = covariance(process, x) + 1 + np.diag(noises)
    return -(np.sum(y * np.linalg.solve(full, y)) + y.shape[1] * np.linalg.slogdet(full)[1]) / 2


def laplace_evidence(process, x):
    prior, y = covariance(process, x) + curve_learning.LOGISTIC_SIGNAL, process.likelihood.y
    latent = np.zeros(len(y))
    for _ in range(20):
        chances = 1 / (1 + np.exp(-latent))
        curvatures = chances * (1 - chances)
        system = np.eye(len(y)) + curvatures[:, None] * prior
        alphas = np.linalg.solve(system, curvatures * latent + y - chances)
        latent = prior @ alphas
    process.likelihood.latent[:] = latent
    fit = y @ latent - np.logaddexp(0, latent).sum()
    return fit - (alphas @ latent + np.linalg.slogdet(system)[1]) / 2


@pytest.mark.parametrize("kernel", [None, make_kernel("matern")], ids=["laplacian", "matern"])
@pytest.mark.parametrize("is_binary", [False, True])
def test_the_gradient_is_that_of_the_marginal_likelihood(kernel, is_binary):
    x, rng = table(70), np.random.default_rng(1)
    y = np.column_stack([np.sin(x[:, 0]) + x[:, 2], x[:, 1]]) + rng.normal(size=(70, 2)) / 3
    if is_binary:
        likelihood = curve_learning._Logistic(1.0 * (y[:, :1] > 0.3), np.ones(70))
    else:
        likelihood = curve_learning._Gaussian(y, rng.uniform(0.5, 2, 70))
    process = curve_learning._Process(Bins.of(x), kernel, likelihood)
    start = process.vector + rng.normal(size=len(process.vector)) / 10

    def evidence(vector):
        process.vector[:] = vector
        return (laplace_evidence if is_binary else gaussian_evidence)(process, x)

    expected = approx_fprime(start, evidence, 1e-6)
    evidence(start)
    found = np.concatenate(process.gradient(np.arange(70)))
    np.testing.assert_allclose(found, expected, atol=0.02 * np.abs(expected).max())


def test_a_curve_rises_where_the_target_changes():
    x = table(500)
    features = SVR(**CURVES).fit(x, (x[:, 0] > 0.5) + x[:, 3]).feature_map_
    probe = np.zeros((4, x.shape[1]))
    probe[:, 0] = probe[:, 1] = -1.5, 0.2, 0.8, 1.5
    steps = np.diff(features(probe), axis=0)
    assert (steps[:, :2] > 0).all()
    assert steps[1, 0] > 3 * steps[[0, 2], 0].max()
    assert steps[:, 0].sum() > 10 * steps[:, 1].sum()  # the second column is noise


def test_the_machine_is_the_exact_one_on_the_mapped_rows():
    x, later = table(200), table(50, seed=2)
    y = x[:, 0] * x[:, 1] > 0
    ours = SVC(C=5, tol=1e-8, **CURVES).fit(x, y)
    mapped = ours.feature_map_

    def kernel(rows):
        return np.exp(-cdist(mapped(rows), mapped(x), "cityblock"))

    oracle = svm.SVC(C=5, kernel="precomputed", tol=1e-8).fit(kernel(x), y)
    expected = oracle.decision_function(kernel(later))
    np.testing.assert_allclose(ours.decision_function(later), expected, atol=1e-3)
    assert (ours.gamma, ours.gamma_) == ("scale", 1)


@pytest.mark.parametrize("kernel", ["laplacian", "matern", "rbf", "exponential"])
def test_curves_see_through_skew_and_noise(kernel):
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(700, 12))
    x, y = np.exp(3 * hidden), np.sin(2 * hidden[:, 0]) + hidden[:, 1] * (hidden[:, 2] > 0)
    plain, learned = (
        r2_score(
            y[400:],
            SVR(C=3, kernel=kernel, feature_learning=form).fit(x[:400], y[:400]).predict(x[400:]),
        )
        for form in (None, "curves")
    )
    assert learned > 0.75 > plain + 0.2


def test_sparse_rows_stay_sparse_and_give_the_same_model():
    x = np.maximum(table(150), 0)
    y = x[:, 0] + x[:, 2] > 0.8
    dense, thin = (SVC(tol=1e-7, **CURVES).fit(form(x), y) for form in (np.array, sparse.csr_array))
    assert thin.feature_map_(sparse.csr_array(x)).nnz == np.count_nonzero(x)
    np.testing.assert_allclose(thin.decision_function(x), dense.decision_function(x), atol=1e-3)


def test_a_far_value_counts_as_one_just_beyond_the_rest():
    x = table(150)
    model, far = SVR(**CURVES).fit(x, x[:, 0]), x[[x[:, 0].argmax()] * 2]
    far[:, 0] = 100, 1e200
    first, second = model.predict(far)
    assert first == second > np.quantile(x[:, 0], 0.9)


def test_a_rare_class_is_ranked_and_constant_rows_are_left_alone():
    x = table(3000)
    y = (x[:, 0] > 1.5) & (x[:, 5] > 3)
    model = SVC(loss="squared_hinge", **CURVES).fit(x[:2000], y[:2000])
    assert roc_auc_score(y[2000:], model.decision_function(x[2000:])) > 0.99
    with pytest.warns(MaxmarginWarning, match="the same point"):
        assert SVR(**CURVES).fit(np.ones((9, 2)), np.arange(9)).feature_map_.curves is None


def test_curves_need_a_kernel_of_distances():
    with pytest.raises(InvalidInputError, match="needs a kernel of distances"):
        SVC(kernel="poly", feature_learning="curves").fit(table(20), np.arange(20) % 2)
