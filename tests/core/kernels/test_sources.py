"""Every route to a kernel value, against NumPy."""

import numpy as np
import pytest
from scipy import sparse

from maxmargin.errors import CancelledError
from maxmargin.kernels.families import make_kernel
from maxmargin.kernels.sources.row_cache import CachedSource
from maxmargin.kernels.space import KernelSpace
from maxmargin.kernels.tiles import usable_paths
from maxmargin.monitor import Monitor
from maxmargin.runtime.pool import ThreadPool
from tests.core import oracles
from tests.core.oracles import KERNELS

# Around the edges of a vector, a tile, a block of rows, a chunk of lanes and a pass of features.
DENSE_SHAPES = [(1, 1), (2, 3), (13, 7), (33, 64), (49, 65), (17, 161), (50, 323), (270, 2)]
SPARSE_SHAPES = [(1, 40), (7, 33), (70, 50), (270, 300)]

on_each_path = pytest.mark.parametrize("path", usable_paths())
in_each_precision = pytest.mark.parametrize("in_double", [False, True])


def matrices(layout):
    if layout == "sparse":
        return [oracles.random_rows(4, *shape, density=0.08) for shape in SPARSE_SHAPES]
    return [oracles.random_rows(4, *shape).astype(layout) for shape in DENSE_SHAPES]


def source_of(x, kernel, *, in_double=True, memory_bytes=0, members=None, monitor=None):
    """A source, and the matrix that it should agree with."""
    space = KernelSpace(x, kernel)
    members = np.arange(x.shape[0]) if members is None else members
    pool = ThreadPool((monitor or Monitor()).stop_flag)
    source = space.source(pool, members, in_double=in_double, memory_bytes=memory_bytes)
    return source, oracles.gram(kernel, space.centred(x) if kernel.name == "linear" else x)


def assert_close(values, expected, in_double):
    error = (1e-13 if in_double else 3e-6) * max(1, np.abs(expected).max())
    np.testing.assert_allclose(values, expected, rtol=0, atol=error)


@on_each_path
@in_each_precision
@pytest.mark.parametrize("layout", ["float32", "float64", "sparse"])
@pytest.mark.parametrize("name", KERNELS)
def test_tiles_and_updates(name, layout, in_double, path):
    rng = np.random.default_rng(0)
    for x in matrices(layout):
        with oracles.vector_path(path):
            source, expected = source_of(x, KERNELS[name], in_double=in_double)
        rows = rng.permutation(x.shape[0])
        tile = source.matrix(rows)
        assert_close(tile, expected[np.ix_(rows, rows)], in_double)
        assert_close(source.diagonal(rows), expected.diagonal()[rows], in_double)
        if layout != "sparse":
            np.testing.assert_array_equal(tile, tile.T)

        moved = rng.choice(rows, 1 + len(rows) // 2)
        steps, gradient = rng.normal(size=len(moved)), np.ones(len(rows))
        source.add(moved, steps, rows, gradient)
        assert_close(gradient, 1 + steps @ expected[np.ix_(moved, rows)], in_double)


@pytest.mark.parametrize("name", ["linear", "rbf"])
def test_an_update_of_more_rows_than_one_panel_holds(name):
    source, expected = source_of(oracles.random_rows(0, 1100, 3), KERNELS[name])
    rows, steps, gradient = np.arange(1100), np.linspace(-1, 2, 1100), np.zeros(1100)
    source.add(rows, steps, rows, gradient)
    assert_close(gradient, steps @ expected, in_double=True)


@on_each_path
@in_each_precision
@pytest.mark.parametrize(("width", "density"), [(9, None), (130, None), (60, 0.1), (1100, 0.01)])
def test_updates_whose_targets_change_in_place_or_repeat(width, density, in_double, path):
    rng = np.random.default_rng(0)
    x = oracles.random_rows(0, 1200, width, density)
    with oracles.vector_path(path):
        source, expected = source_of(x, KERNELS["rbf"], in_double=in_double)
    for count in (1, 200, 1200):
        targets = np.arange(count, dtype=np.int32)
        for _ in range(2):
            moved, steps, gradient = rng.choice(1200, 301), rng.random(301), np.zeros(count)
            source.add(moved, steps, targets, gradient)
            assert_close(gradient, steps @ expected[np.ix_(moved, targets)], in_double)
            targets[:] = rng.choice(1200, count)


@on_each_path
@in_each_precision
@pytest.mark.parametrize("density", [None, 0.2])
@pytest.mark.parametrize("n_slots", [0, 1, 9, 60])
def test_the_cache_gives_the_same_values_whatever_it_has_evicted(n_slots, density, in_double, path):
    rng = np.random.default_rng(0)
    x, members = oracles.random_rows(0, 90, 300, density), np.arange(15, 75)
    memory_bytes = 1 + n_slots * len(members) * (8 if in_double else 4)
    with oracles.vector_path(path):
        source, expected = source_of(
            x, KERNELS["rbf"], in_double=in_double, memory_bytes=memory_bytes, members=members
        )
    assert isinstance(source, CachedSource)
    for _ in range(25):
        moved = rng.choice(members, rng.integers(1, 20))  # with repeats, as in regression
        targets = rng.choice(members, rng.choice([3, 25, 60]))
        steps, gradient = rng.normal(size=len(moved)), np.zeros(len(targets))
        source.add(moved, steps, targets, gradient)
        assert_close(gradient, steps @ expected[np.ix_(moved, targets)], in_double)
        assert_close(source.matrix(targets), expected[np.ix_(targets, targets)], in_double)
    assert source.gains_from_shrinking == (n_slots < len(members))


@on_each_path
@in_each_precision
def test_the_exponential_over_its_whole_range(in_double, path):
    x = np.concatenate([[0], np.geomspace(1e-4, 40, 200)])[:, None]
    x = np.vstack([x, -x])
    with oracles.vector_path(path):
        for kernel in (make_kernel("rbf", 1.0), make_kernel("sigmoid", 1.0, 0.3)):
            source, expected = source_of(x, kernel, in_double=in_double)
            row = 0 if kernel.name == "rbf" else 150
            assert_close(source.matrix(np.arange(len(x)))[row], expected[row], in_double)


@pytest.mark.parametrize("degree", [1, 2, 4, 7, 12])
def test_polynomial_degrees(degree):
    source, expected = source_of(
        oracles.random_rows(0, 20, 4), make_kernel("poly", 0.5, -0.3, degree)
    )
    assert_close(source.matrix(np.arange(20)), expected, in_double=True)


@on_each_path
@pytest.mark.parametrize("as_sparse", [False, True])
@pytest.mark.parametrize("shifted_rows", [slice(None), slice(0, 25)], ids=["all", "half"])
def test_rbf_is_exact_beside_a_huge_offset(shifted_rows, as_sparse, path):
    x = oracles.dense(oracles.random_rows(0, 50, 60, density=0.1))
    x[shifted_rows, 59] += 1.7e9
    with oracles.vector_path(path):
        source, expected = source_of(sparse.csr_array(x) if as_sparse else x, KERNELS["rbf"])
    assert_close(source.matrix(np.arange(50)), expected, in_double=True)


@pytest.mark.parametrize("name", KERNELS)
def test_sparse_rows_that_are_empty_or_hold_zeros(name):
    stored_zeros = sparse.csr_array(([0.0, 2.0, 0.0], [0, 5, 5], [0, 0, 2, 3, 3]), shape=(4, 50))
    for x in (stored_zeros, sparse.csr_array((4, 50))):
        source, expected = source_of(x, KERNELS[name])
        assert_close(source.matrix(np.arange(4)), expected, in_double=True)


def test_an_update_notices_a_cancel_and_checks_its_lengths():
    monitor, rows = Monitor(), np.arange(5)
    source, _ = source_of(oracles.random_rows(0, 5, 2), KERNELS["rbf"], monitor=monitor)
    with pytest.raises(ValueError, match="one step"):
        source.add(rows, np.ones(4), rows, np.zeros(5))
    monitor.cancel()
    with pytest.raises(CancelledError):
        source.add(rows, np.ones(5), rows, np.zeros(5))
