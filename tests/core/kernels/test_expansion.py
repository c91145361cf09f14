import numpy as np
import pytest
from scipy import sparse

from maxmargin.errors import KernelOverflowError
from maxmargin.kernels import expansion
from maxmargin.kernels.expansion import KernelExpansion
from maxmargin.kernels.tiles import usable_paths
from tests.core import oracles
from tests.core.oracles import KERNELS


def machines(kernel, density):
    vectors = oracles.random_rows(0, 37, 45, density)
    coefficients = sparse.csr_array(oracles.random_rows(1, 3, 37, density=0.25))
    queries = oracles.random_rows(2, 205, 45, density)
    expected = oracles.gram(kernel, queries, vectors) @ coefficients.T
    return KernelExpansion(kernel, vectors, coefficients), queries, expected


@pytest.mark.parametrize("path", usable_paths())
@pytest.mark.parametrize("density", [None, 0.1])
@pytest.mark.parametrize("name", ["rbf", "poly", "sigmoid"])
def test_a_row_gets_the_same_sums_alone_in_a_batch_dense_or_sparse(name, density, path):
    with oracles.vector_path(path):
        evaluate, queries, expected = machines(KERNELS[name], density)
        for x in (oracles.dense(queries), sparse.csr_array(queries)):
            np.testing.assert_allclose(evaluate(x, 1), expected, atol=1e-12)
            np.testing.assert_allclose(evaluate(x[7:8], 1), expected[7:8], atol=1e-12)


@pytest.mark.parametrize("path", usable_paths())
@pytest.mark.parametrize("density", [None, 0.1])
def test_a_large_model_answers_in_float32_and_in_parts(density, path, monkeypatch):
    monkeypatch.setattr(expansion, "FLOAT32_FROM_COST", 0)
    monkeypatch.setattr(expansion, "TASK_COST", 1)
    with oracles.vector_path(path):
        evaluate, queries, expected = machines(KERNELS["rbf"], density)
        sums = evaluate(queries, 3)
        np.testing.assert_array_equal(sums, evaluate(queries, 1))
        for n_rows in range(1, 7):
            np.testing.assert_array_equal(sums[:n_rows], evaluate(queries[:n_rows], 1))
    assert 1e-12 < np.abs(sums - expected).max() < expansion.FLOAT32_ERROR


@pytest.mark.parametrize("path", usable_paths())
@pytest.mark.parametrize("name", ["rbf", "poly", "cosine", "exponential", "tanimoto"])
def test_one_machine_on_short_rows_answers_alike_in_any_batch(name, path):
    kernel = (KERNELS | oracles.FURTHER_KERNELS)[name]
    vectors, queries = oracles.random_rows(0, 1101, 7), oracles.random_rows(1, 103, 7)
    coefficients = oracles.random_rows(2, 1, 1101, density=0.9)
    with oracles.vector_path(path):
        evaluate = KernelExpansion(kernel, vectors, sparse.csr_array(coefficients))
        sums = evaluate(queries, 1)
        np.testing.assert_array_equal(sums[5:6], evaluate(queries[5:6], 1))
    expected = oracles.gram(kernel, queries, vectors) @ oracles.dense(coefficients).T
    np.testing.assert_allclose(sums, expected, atol=1e-10)


@pytest.mark.parametrize("path", usable_paths())
@pytest.mark.parametrize(("size", "least", "most"), [(1e3, 1e-12, 3e-9), (1e6, 0, 1e-13)])
def test_a_large_model_drops_only_digits_that_its_coefficients_allow(
    size, least, most, path, monkeypatch
):
    monkeypatch.setattr(expansion, "FLOAT32_FROM_COST", 0)
    vectors, queries = oracles.random_rows(0, 501, 7), oracles.random_rows(1, 103, 7)
    coefficients = size * np.random.default_rng(2).choice([-1.0, 1.0], (1, 501))
    with oracles.vector_path(path):
        evaluate = KernelExpansion(KERNELS["rbf"], vectors, sparse.csr_array(coefficients))
        sums = evaluate(queries, 1)
        np.testing.assert_array_equal(sums[5:6], evaluate(queries[5:6], 1))
    error = np.abs(sums - oracles.gram(KERNELS["rbf"], queries, vectors) @ coefficients.T).max()
    assert least <= error / np.linalg.norm(coefficients) < most


def test_a_query_that_would_overflow_is_refused():
    evaluate, queries, _ = machines(KERNELS["poly"], None)
    with pytest.raises(KernelOverflowError):
        evaluate(queries * 1e60, 1)
