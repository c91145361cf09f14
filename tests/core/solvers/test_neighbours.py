import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from maxmargin.solvers.neighbours import search as neighbours
from maxmargin.solvers.neighbours.search import NeighbourSearch
from tests.core import oracles


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    monkeypatch.setattr(neighbours, "TILE_ROWS", 64)


def check(x, queries, p, count=7, scale=1.0):
    distances, rows = NeighbourSearch(x * scale, p).nearest(queries * scale, count)
    truth = cdist(oracles.dense(queries), oracles.dense(x), "minkowski", p=p)
    np.testing.assert_allclose(distances / scale, np.sort(truth)[:, :count], rtol=1e-13)
    np.testing.assert_allclose(distances / scale, np.take_along_axis(truth, rows, 1), rtol=1e-13)
    return rows, truth


@pytest.mark.parametrize("p", [1, 1.5, 2, 3, 40])
@pytest.mark.parametrize(("n_features", "density"), [(1, None), (7, None), (90, 0.04), (20, 0.5)])
def test_it_finds_the_nearest_whatever_the_form_of_the_queries(p, n_features, density):
    x = oracles.random_rows(1, 230, n_features, density)
    for form in (oracles.dense, sparse.csr_array):
        check(x[:200], form(x[195:]), p)


@pytest.mark.parametrize("p", [1, 2])
def test_of_equally_near_rows_the_earlier_comes_first(p):
    x = np.random.default_rng(2).integers(0, 3, (200, 4)).astype(np.float32)
    rows, truth = check(x, x[:40], p)
    assert np.array_equal(rows, np.argsort(truth, kind="stable")[:, :7])


@pytest.mark.parametrize("density", [None, 0.04])
def test_clusters_too_tight_and_far_apart_for_the_screen(density):
    x = oracles.dense(oracles.random_rows(3, 230, 50, density))
    x[:, 0] += 1.7e9 * (np.arange(230) % 3)
    check(sparse.csr_array(x[:200]) if density else x[:200], x[200:], 2)


def test_differences_below_float32s_precision_decide():
    directions = oracles.random_rows(4, 200, 30)
    radii = 1 + 1e-11 * np.arange(200)[::-1]
    x = directions * (radii / np.linalg.norm(directions, axis=1))[:, None]
    assert check(x, np.zeros((1, 30)), 2, 3)[0].tolist() == [[199, 198, 197]]


@pytest.mark.parametrize("density", [None, 0.04])
@pytest.mark.parametrize("p", [2, 9.5])
@pytest.mark.parametrize("scale", [2.0**-800, 2.0**800])
def test_no_power_overflows_or_vanishes(scale, p, density):
    x = oracles.random_rows(5, 110, 50, density)
    check(x[:100], x[100:], p, scale=scale)


@pytest.mark.parametrize("density", [None, 0.04])
def test_a_query_far_outside_the_rows(density):
    x = oracles.random_rows(6, 110, 50, density)
    check(x[:100], x[100:] * 1e60, 2)
