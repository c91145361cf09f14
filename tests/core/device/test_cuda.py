"""The GPU's own operations, against NumPy's."""

import numpy as np
import pytest

from maxmargin import SVC
from maxmargin.errors import DeviceMemoryError
from maxmargin.kernels.device import cuda
from maxmargin.kernels.device.base import Panel
from maxmargin.kernels.tiles import DOT_PRODUCT_KINDS
from tests.core import oracles
from tests.core.device.numpy_device import NumpyDevice

pytestmark = pytest.mark.gpu
KERNELS = oracles.KERNELS | oracles.FURTHER_KERNELS


def on_both(operation, *arguments, changed=-1):
    """The changed argument, or else the result, from the GPU and from NumPy."""
    outcomes = []
    for device in (cuda.gpu(), NumpyDevice()):

        def moved(value, device=device):
            if isinstance(value, Panel):
                return Panel(*map(device.upload, value))
            return device.upload(value) if isinstance(value, np.ndarray) else value

        with device.working():
            given = list(map(moved, arguments))
            result = getattr(device, operation)(*given)
            outcomes.append(device.download(given[changed] if result is None else result))
    return outcomes


def panel(seed, n_rows, width, dtype):
    x = oracles.random_rows(seed, n_rows, width)
    x[0] = 0
    return Panel(x.astype(dtype), (x * x).sum(axis=1).astype(dtype))


@pytest.mark.parametrize(
    ("name", "dtype", "width"),
    [(name, np.float64, 8) for name in sorted(DOT_PRODUCT_KINDS)]
    + [(name, np.float32, 8) for name in sorted(DOT_PRODUCT_KINDS - {"exponential"})]
    + [("rbf", np.float32, 40), ("rbf", np.float64, 64)],
)
def test_kernel_values_and_their_sums(name, dtype, width):
    rng, kernel = np.random.default_rng(0), KERNELS[name]
    rows, others = panel(0, 1500, width, dtype), panel(1, 200, width, dtype)
    close = {"rtol": 0, "atol": 3e5 * np.finfo(dtype).eps if dtype is np.float64 else 2e-3}
    products = rows.values @ others.values.T
    finished = on_both("finish", kernel, products, rows.norms, others.norms, changed=1)
    np.testing.assert_allclose(*finished, rtol=100 * np.finfo(dtype).eps, atol=close["atol"] / 1e3)
    for n_terms, n_targets in ((1, 1), (37, 65), (1300, 333)):
        terms, targets = rng.integers(1500, size=n_terms), rng.integers(200, size=n_targets)
        terms, targets = terms.astype(np.int32), targets.astype(np.int32)
        weights = (rng.normal(size=n_terms) * (np.arange(n_terms) % 3 < 2)).astype(dtype)
        sums = rng.normal(size=n_targets)
        added = on_both("add_short", kernel, rows, terms, weights, others, targets, sums)
        np.testing.assert_allclose(*added, **close)
        np.testing.assert_allclose(
            *on_both("add_stored", finished[1], terms, weights, targets, sums), atol=1e-9
        )
        out = np.full((n_targets, n_targets + 5), np.nan, dtype)
        tile, expected = on_both("tile_short", kernel, others, targets, out)
        np.testing.assert_allclose(tile, expected, **close)
        np.testing.assert_array_equal(tile[:, :n_targets], tile[:, :n_targets].T)
        np.testing.assert_array_equal(*on_both("tile_stored", finished[1], targets, out))


@pytest.mark.parametrize(
    ("count", "boundary", "n_members"),
    [(1, 1, 0), (700, 700, 700), (700, 1, 3), (5000, 2100, 0), (200_003, 150_000, 1024)],
)
def test_the_shortlist_is_numpys(count, boundary, n_members):
    rng = np.random.default_rng(0)
    gradient, sides = rng.normal(size=count).round(1), rng.integers(4, size=count, dtype=np.int8)
    members = rng.choice(count, n_members, replace=False).astype(np.int32)
    np.testing.assert_array_equal(*on_both("shortlist", gradient, sides, boundary, members))


@pytest.fixture
def pool():
    pool = cuda.gpu().xp.get_default_memory_pool()
    yield pool
    pool.set_limit(size=0)


def test_a_memory_limit_is_kept_and_then_refused(pool, monkeypatch):
    x, y = oracles.classification(0, 9000, 100)
    free = SVC(device="cuda").fit(x, y)
    assert pool.total_bytes() < 1 << 20
    pool.set_limit(size=200 << 20)  # less than the Gram matrix
    limited = SVC(device="cuda").fit(x, y)
    assert limited.optimality_["dual"] == pytest.approx(free.optimality_["dual"], rel=1e-5)
    pool.set_limit(size=1 << 20)
    with pytest.raises(DeviceMemoryError, match=r"too small for these rows.*limit"):
        SVC(device="cuda").fit(x, y)
    with pytest.raises(DeviceMemoryError):
        limited.predict(x)
    monkeypatch.setattr("maxmargin.estimators.kernel_machine.FIT_FROM_COST", 0)
    fallen_back = SVC(device="auto").fit(x, y)
    assert fallen_back.device_ == "cpu"
    assert (fallen_back.predict(x) == limited.set_params(device="auto").predict(x)).mean() > 0.999
