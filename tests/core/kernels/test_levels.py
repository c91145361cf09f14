"""Rows on an even grid, and binary rows, whose products are counted in integers."""

import numpy as np
import pytest
from scipy import sparse

from maxmargin import SVC
from maxmargin.kernels import expansion
from maxmargin.kernels.expansion import KernelExpansion
from maxmargin.kernels.families import make_kernel
from maxmargin.kernels.grid import MAX_FEATURES, find_grid
from maxmargin.kernels.space import KernelSpace
from maxmargin.kernels.tiles import level_gain, usable_paths
from tests.core import oracles
from tests.core.kernels.test_sources import assert_close, source_of

SCALINGS = {
    "bytes": lambda levels: levels.astype(np.float32),
    "float32 / 255": lambda levels: levels / np.float32(255),
    "float64 / 255": lambda levels: levels / 255,
    "standardised": lambda levels: (levels / np.float32(255) - 0.1307) / 0.3081,
    "signed": lambda levels: levels - 128.0,
}


@pytest.fixture(params=usable_paths())
def path(request):
    with oracles.vector_path(request.param):
        yield


@pytest.fixture
def gaining(path):
    if level_gain() == 1:
        pytest.skip("this path multiplies no levels on this CPU")


def pixels(n_rows, n_features, seed=0):
    return np.random.default_rng(seed).integers(256, size=(n_rows, n_features), dtype=np.uint8)


def rbf_for(x):
    return make_kernel("rbf", 1 / (x.shape[1] * x.var(dtype=float)))


def has_levels(x, kernel):
    space = KernelSpace(x, kernel)
    return space.with_levels(space.rows) is not None


@pytest.mark.parametrize("scaling", SCALINGS)
@pytest.mark.parametrize("shape", [(3, 700), (53, 129), (17, 1283), (270, 130)])
def test_levels_give_the_kernel_values(gaining, shape, scaling):
    x, rng = SCALINGS[scaling](pixels(*shape)), np.random.default_rng(0)
    kernels = [rbf_for(x), make_kernel("poly", 1 / (x.shape[1] * np.abs(x).max() ** 2.0), 1)]
    for kernel in kernels[: 1 if scaling == "standardised" else 2]:  # whose grid lacks 0
        assert has_levels(x, kernel)
        source, expected = source_of(x, kernel, in_double=False)
        rows, steps = rng.permutation(len(x)), rng.normal(size=len(x))
        tile, gradient = source.matrix(rows), np.zeros(len(x))
        assert_close(tile, expected[np.ix_(rows, rows)], in_double=False)
        np.testing.assert_array_equal(tile, tile.T)
        source.add(rows, steps, np.arange(len(x)), gradient)
        assert_close(gradient, steps @ expected[rows], in_double=False)


@pytest.mark.parametrize("n_rows", [7, 30, 45, 64, 330])
@pytest.mark.parametrize("n_features", [128, 131, 785])
def test_a_black_background_changes_no_bit(gaining, n_rows, n_features):
    x = pixels(n_rows, n_features).astype(np.float32)
    x[np.random.default_rng(1).random(x.shape) < 0.7] = 0
    x[2], x[3, -1], x[4, 0] = 0, 255, 255
    kernel, rows = rbf_for(x), np.arange(n_rows)
    assert has_levels(x, kernel)
    source, expected = source_of(x, kernel, in_double=False)
    tile = source.matrix(rows)
    assert_close(tile, expected, in_double=False)
    np.testing.assert_array_equal(tile, tile.T)
    np.testing.assert_array_equal(tile[-3:, -3:], source.matrix(rows[-3:]))  # too few to skip


def test_the_longest_rows_do_not_overflow(gaining):
    x = np.zeros((6, MAX_FEATURES), np.float32)
    x[:3], x[0, 0] = 255, 254
    kernel = make_kernel("poly", 2.0**-31, degree=1)
    assert has_levels(x, kernel)
    source, expected = source_of(x, kernel, in_double=False)
    assert_close(source.matrix(np.arange(6)), expected, in_double=False)
    assert find_grid(np.column_stack([x, x[:, 0]])) is None


@pytest.mark.parametrize("stray", [0.5 / 255, 1e-5, 256 / 255, -1 / 255])
def test_one_value_off_the_grid_is_noticed(gaining, stray):
    x = pixels(2100, 131) / np.float32(255)
    x[1, -1] = stray  # in a row that the sample skips
    assert find_grid(x)
    assert not has_levels(x, rbf_for(x))


def test_rounded_values_far_from_zero_are_not_taken_for_a_grid(gaining):
    x = (1000 + pixels(40, 200) / 100).astype(np.float32)
    assert not has_levels(x, rbf_for(x))


def test_predictions_on_the_grid_and_off_it(gaining, monkeypatch):
    monkeypatch.setattr(expansion, "FLOAT32_FROM_COST", 0)
    vectors, queries = pixels(300, 150) / 255, pixels(60, 150, seed=1) / 255
    kernel, coefficients = rbf_for(vectors), sparse.csr_array(oracles.random_rows(0, 2, 300))
    evaluate = KernelExpansion(kernel, vectors, coefficients)
    for x in (queries, queries + 1e-3):
        sums = evaluate(x, 1)
        np.testing.assert_allclose(
            sums, oracles.gram(kernel, x, vectors) @ coefficients.T, atol=2e-5
        )
        for n_rows in (1, 3, 5):
            np.testing.assert_array_equal(sums[:n_rows], evaluate(x[:n_rows], 1))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_fit_on_thin_images_keeps_its_certificate(path, form):
    x = pixels(500, 400) * (pixels(500, 400, seed=1) < 50) / 255
    signs = np.where(x[:, :40].sum(axis=1) > x[:, 40:80].sum(axis=1), 1, -1)
    kernel = rbf_for(x)
    assert KernelSpace(form(x), kernel).sparse == (level_gain() == 1)
    (machine,) = SVC(C=5, gamma=kernel.gamma).fit(form(x), signs).machines_
    oracles.check_certificate(machine, kernel, x, signs, np.full(len(x), 5.0))


@pytest.mark.parametrize("gamma", [0.001, 0.07, 2])
@pytest.mark.parametrize("longest", [15, 16, 63, 64, 255, 256])
def test_sums_over_binary_rows(path, longest, gamma):
    rng = np.random.default_rng(0)
    x = rng.random((333, 300)) < 0.03
    x[:4], x[1:4, :longest] = False, True
    kernel = make_kernel("rbf", gamma)
    source, expected = source_of(sparse.csr_array(x, dtype=float), kernel, in_double=False)
    for targets in (np.arange(333), rng.choice(333, 70)):
        steps, gradient = rng.normal(size=100), np.zeros(len(targets))
        source.add(np.arange(100), steps, targets, gradient)
        rounding = 2e-5 * (1 + gamma * longest)
        np.testing.assert_allclose(gradient, steps @ expected[:100, targets], atol=rounding)
