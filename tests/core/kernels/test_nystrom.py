import numpy as np
import pytest

from maxmargin import CancelledError, Monitor
from maxmargin.kernels.families import make_kernel
from maxmargin.kernels.nystrom import NystromMap
from tests.core import oracles
from tests.core.oracles import KERNELS


def sample(x, kernel, count, seed=0, monitor=None):
    return NystromMap.sample(x, kernel, count, seed, 2, monitor or Monitor())


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
@pytest.mark.parametrize("density", [None, 0.1])
def test_products_of_features_are_the_kernel_projected_on_the_landmarks(kernel, density):
    x, kernel = oracles.random_rows(0, 700, 40, density), KERNELS[kernel]
    nystrom = sample(x, kernel, 600)
    features = nystrom.features(x, 2, Monitor())
    assert features.dtype == np.float32
    across = oracles.gram(kernel, x, nystrom.landmarks)
    expected = across @ np.linalg.solve(oracles.gram(kernel, nystrom.landmarks), across.T)
    np.testing.assert_allclose(features @ features.T, expected, rtol=1e-4, atol=1e-4)


def test_landmarks_that_add_nothing_are_dropped():
    x, kernel = oracles.random_rows(0, 400, 2), make_kernel("poly", 1.0, 1.0, 2)
    nystrom = sample(x, kernel, 300)
    assert nystrom.landmarks.shape[0] == nystrom.n_components == 6
    features = nystrom.features(x, 1, Monitor())
    np.testing.assert_allclose(features @ features.T, oracles.gram(kernel, x), atol=1e-4)


def test_an_indefinite_kernel_keeps_its_positive_part():
    x = oracles.random_rows(0, 60, 5)
    features = sample(x, KERNELS["sigmoid"], 60).features(x, 1, Monitor())
    values, vectors = np.linalg.eigh(oracles.gram(KERNELS["sigmoid"], x))
    expected = (vectors * np.maximum(values, 0)) @ vectors.T
    np.testing.assert_allclose(features @ features.T, expected, atol=1e-5)


def test_folded_weights_give_the_same_values_even_if_the_matrix_is_nearly_singular():
    x, kernel = oracles.random_rows(0, 900, 2), KERNELS["rbf"]
    nystrom = sample(x, kernel, 500)
    weights = np.random.default_rng(0).normal(size=(2, nystrom.n_components))
    np.testing.assert_allclose(
        oracles.gram(kernel, x, nystrom.landmarks) @ nystrom.fold(weights).T,
        nystrom.features(x, 2, Monitor()) @ weights.T,
        atol=1e-5,
    )


def test_landmarks_reach_regions_that_a_uniform_draw_would_miss():
    crowd = 0.01 * oracles.random_rows(0, 150, 2)
    x = np.vstack([crowd, 10.0 * np.arange(1, 11)[:, None] * [1, 0]])
    features = sample(x, KERNELS["rbf"], 20).features(x, 1, Monitor())
    np.testing.assert_allclose(np.square(features).sum(axis=1), 1, atol=1e-3)


def test_the_seed_picks_the_landmarks():
    x = oracles.random_rows(0, 200, 8)
    first, again, other = (sample(x, KERNELS["rbf"], 20, seed).landmarks for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_time_limit_leaves_fewer_components_and_a_cancel_none():
    x = oracles.random_rows(0, 600, 30)
    hurried = sample(x, KERNELS["rbf"], 600, monitor=Monitor(0))
    assert hurried.cut_short
    assert 0 < hurried.n_components < 600
    many = np.broadcast_to(x[0], (10**9, 30))
    shorter = hurried.within(0, many, 1, Monitor())
    assert shorter.landmarks.shape[0] == shorter.n_components < hurried.n_components
    leading = hurried.features(x, 1, Monitor())[:, : shorter.n_components]
    np.testing.assert_allclose(shorter.features(x, 1, Monitor()), leading, atol=1e-6)
    monitor = Monitor()
    monitor.cancel()
    with pytest.raises(CancelledError):
        hurried.features(x, 2, monitor)
