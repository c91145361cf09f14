"""Shared Gram blocks, against values that are computed afresh."""

from itertools import combinations

import numpy as np
import pytest
from scipy import sparse

from maxmargin import SVC
from maxmargin.kernels.cache import KernelCache
from maxmargin.kernels.families import make_kernel
from maxmargin.kernels.sources.gram import Gram, gram_bytes
from maxmargin.kernels.sources.gram_source import GramSource
from maxmargin.kernels.sources.row_cache import CachedSource
from maxmargin.kernels.space import KernelSpace
from maxmargin.kernels.tiles import usable_paths
from maxmargin.monitor import Monitor
from maxmargin.runtime.pool import ThreadPool
from tests.core import oracles
from tests.core.oracles import KERNELS

pytestmark = pytest.mark.usefixtures("as_if_large")

AMPLE = 1 << 30


def pool():
    return ThreadPool(Monitor().stop_flag)


@pytest.mark.parametrize("path", usable_paths())
@pytest.mark.parametrize("in_double", [False, True])
@pytest.mark.parametrize("keep_all", [False, True])
@pytest.mark.parametrize("name", ["rbf", "poly", "sigmoid"])
def test_pairs_get_the_same_bits_whatever_is_stored(name, keep_all, in_double, path):
    rng = np.random.default_rng(0)
    x, groups = oracles.random_rows(0, 420, 210), rng.choice(3, 420, p=[0.5, 0.4, 0.1])
    with oracles.vector_path(path):
        space = KernelSpace(x, KERNELS[name])
        expected = space.source(pool(), np.arange(420), in_double=in_double).matrix(np.arange(420))
        space.share_values(groups, AMPLE, in_double=in_double, keep_all=keep_all)
    for pair in [*combinations(range(3), 2), (2,)]:
        members = np.flatnonzero(np.isin(groups, pair))
        source = space.source(pool(), members, in_double=in_double, memory_bytes=AMPLE)
        assert isinstance(source, GramSource)
        for count in (1, 20, 500, 7):  # with repeats, and enough to fill each group apart
            rows = rng.choice(members, count)
            np.testing.assert_array_equal(source.matrix(rows), expected[np.ix_(rows, rows)])
            steps, gradient = rng.normal(size=count), np.ones(len(members))
            source.add(rows, steps, members, gradient)
            sums = 1 + steps @ expected[np.ix_(rows, members)]
            np.testing.assert_allclose(gradient, sums, atol=1e-5 * np.abs(sums).max())
            np.testing.assert_array_equal(source.matrix(rows), expected[np.ix_(rows, rows)])


@pytest.mark.parametrize("path", usable_paths())
@pytest.mark.parametrize("form", ["floats", "pixels", "dark pixels"])
def test_a_packed_copy_is_counted_and_changes_no_bit(form, path):
    rng = np.random.default_rng(0)
    x = rng.random((900, 130)) if form == "floats" else rng.integers(256, size=(900, 130)) / 255
    x *= rng.random(x.shape) < (0.3 if form == "dark pixels" else 1)
    groups, rows = (np.arange(900) % 3 == 0).astype(int), rng.permutation(900)
    needed = gram_bytes(groups, 4, None)
    for memory in (needed, AMPLE):
        with oracles.vector_path(path):
            space = KernelSpace(x, KERNELS["rbf"])
            expected = space.source(pool(), rows, in_double=False).matrix(np.arange(900))
            space.share_values(groups, memory, in_double=False, keep_all=True)
        assert (space.gram.kept_bytes > needed) == (memory == AMPLE)
        source = space.gram.source(pool(), rows)
        for some in np.split(rows[:200], [1, 2, 3, 4, 5, 6, 9, 14, 63, 130]):
            np.testing.assert_array_equal(source.values(some, rows), expected[np.ix_(some, rows)])


def test_blocks_are_used_only_within_the_memory_and_their_precision():
    x, groups, rows = oracles.random_rows(0, 60, 120), np.arange(60) % 3, np.arange(0, 60, 3)
    needed = gram_bytes(groups, 4, 1)
    assert needed == 4 * (3 + 2) * 20**2
    space = KernelSpace(x, KERNELS["rbf"])
    space.share_values(groups, needed - 1, in_double=False)
    assert space.gram is None
    space.share_values(groups, needed, in_double=False)
    space.share_memory(3, 40, needed, in_double=False)
    assert space.at_once == 1
    assert isinstance(space.source(pool(), rows, in_double=False, memory_bytes=needed), GramSource)
    exact = space.source(pool(), np.arange(40), in_double=True, memory_bytes=needed)
    assert isinstance(exact, CachedSource)
    exact.add(np.arange(11), np.ones(11), np.arange(40), np.zeros(40))
    assert exact.gains_from_shrinking  # it has only the memory of the passing blocks


@pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
def test_a_fit_on_shared_blocks_is_repeatable_and_optimal(multiclass):
    rng = np.random.default_rng(0)
    y = rng.integers(4, size=900)
    x = rng.normal(size=(900, 100)) + 0.3 * rng.normal(size=(4, 100))[y]
    alone, *together = (SVC(multiclass=multiclass, threads=n).fit(x, y) for n in (1, 3, 3))
    for other in together:
        np.testing.assert_array_equal(other.dual_coef_, alone.dual_coef_)
    plain = SVC(multiclass=multiclass, memory_mb=0.01).fit(x, y)
    assert alone.optimality_["dual"] == pytest.approx(plain.optimality_["dual"], rel=1e-6)


@pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
def test_a_linear_fit_on_blocks_finds_the_same_planes(multiclass, monkeypatch):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=240)
    x = 50 + rng.normal(size=(240, 5)) @ rng.normal(size=(5, 100)) + rng.normal(size=(240, 100))
    options = {"kernel": "linear", "multiclass": multiclass, "tol": 1e-6}
    plain = SVC(memory_mb=0.01, **options).fit(x, y)
    used, source = [], Gram.source
    monkeypatch.setattr(Gram, "source", lambda *given: used.append(1) or source(*given))
    shared = SVC(**options).fit(x, y)
    assert len(used) >= 3
    np.testing.assert_allclose(shared.decision_values(x), plain.decision_values(x), atol=1e-4)


@pytest.mark.parametrize("in_pairs", [True, False])
def test_a_store_sums_over_its_own_rows(in_pairs):
    rng, kernel = np.random.default_rng(0), KERNELS["rbf"]
    x, codes = oracles.random_rows(0, 700, 100), rng.integers(3, size=700)
    vectors, rows = rng.permutation(700)[:600], rng.permutation(700)[:90]
    coefficients = sparse.csr_array(oracles.random_rows(1, 4, 600, density=0.3))
    store = KernelCache(lambda: x, codes)
    assert store.sums(kernel, vectors, coefficients, rows, pool(), 2) is None
    assert store.gram(kernel, 1000, 1, 1e-3, in_pairs=in_pairs) is None
    assert store.gram(make_kernel("linear"), AMPLE, 1, 1e-3, in_pairs=in_pairs) is None
    gram = store.gram(kernel, AMPLE, 1, 1e-3, in_pairs=in_pairs)
    assert store.gram(kernel, AMPLE, 2, 1e-3, in_pairs=in_pairs) is gram
    assert store.sums(KERNELS["poly"], vectors, coefficients, rows, pool(), 2) is None
    expected = oracles.gram(kernel, x[rows], x[vectors]) @ coefficients.T
    sums = store.sums(kernel, vectors, coefficients, rows, pool(), 2)
    np.testing.assert_allclose(sums, expected, atol=1e-4)
