import numpy as np
import pytest
from scipy import sparse

from maxmargin.errors import KernelOverflowError
from maxmargin.kernels.factor import KernelFactor
from maxmargin.kernels.families import make_kernel
from maxmargin.kernels.gamma import scale_gamma
from maxmargin.kernels.space import KernelSpace
from tests.core import oracles
from tests.core.oracles import KERNELS


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_layout_follows_the_density_and_not_the_form(form):
    thin = oracles.dense(oracles.random_rows(0, 30, 80, density=0.05))
    assert KernelSpace(form(thin), KERNELS["rbf"]).sparse
    assert not KernelSpace(form(thin + 1), KERNELS["rbf"]).sparse


def test_a_kernel_that_would_overflow_is_refused():
    with pytest.raises(KernelOverflowError, match="scale the data"):
        KernelSpace(np.full((2, 3), 1e6), make_kernel("poly", 10, 0, 12))


def test_one_query_beyond_float32_rules_it_out():
    space = KernelSpace(oracles.random_rows(0, 9, 2), make_kernel("poly", 0.01, 0, 30))
    queries = np.zeros((5000, 2))
    assert space.float32_error(space.embed(queries)) < 1e-6
    queries[0] = 400
    assert space.float32_error(space.embed(queries)) == np.inf


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_scale_gamma_counts_a_weight_as_copies(form):
    x, counts = oracles.dense(oracles.random_rows(0, 12, 6, density=0.3)), np.arange(12) % 4
    expected = 1 / (6 * np.repeat(x, counts, axis=0).var())
    assert scale_gamma(form(x), counts.astype(float)) == pytest.approx(expected)
    assert scale_gamma(form(np.full((3, 2), 0.1)), np.ones(3)) == 1


def factor_of(kernel, x, most_columns):
    rows = np.arange(len(x))
    source = KernelSpace(x, kernel).source(oracles.solver_context().pool, rows, in_double=True)
    return KernelFactor(source, rows).within(most_columns)


@pytest.mark.parametrize(("name", "n_features", "rank"), [("poly", 2, 10), ("rbf", 8, 40)])
def test_a_factor_has_the_rank_of_its_matrix(name, n_features, rank):
    x = oracles.random_rows(0, 40, n_features)
    factor = factor_of(KERNELS[name], x, 40)
    assert factor.shape == (40, rank)
    np.testing.assert_allclose(factor @ factor.T, oracles.gram(KERNELS[name], x), atol=1e-11)
    assert factor_of(KERNELS[name], x, rank - 1) is None


def test_a_factor_goes_on_from_its_last_attempt():
    x, rows = oracles.random_rows(0, 40, 8), np.arange(40)
    source = KernelSpace(x, KERNELS["rbf"]).source(
        oracles.solver_context().pool, rows, in_double=True
    )
    factor = KernelFactor(source, rows)
    assert factor.within(7) is factor.within(39) is None
    np.testing.assert_array_equal(factor.within(40), factor_of(KERNELS["rbf"], x, 40))


def test_an_indefinite_matrix_has_no_factor():
    assert factor_of(make_kernel("sigmoid", 2, 1), oracles.random_rows(0, 40, 3), 40) is None
