import numpy as np
import pytest
from scipy import sparse

from maxmargin.kernels.families import FAMILIES, make_kernel
from maxmargin.kernels.landmarks import KernelValues

DIFFERENTIABLE = [name for name, family in FAMILIES.items() if family.has_gradient]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_a_gradient_is_the_central_difference(name, form):
    rng = np.random.default_rng(0)
    x, vectors, factors = rng.random((5, 4)) + 0.1, rng.random((7, 4)), rng.normal(size=(5, 7))
    x[:, 0], vectors[:, 0] = rng.choice([1, 3], 5), rng.choice([1, 3], 7)  # a column of two values
    if name == "intersection":
        x[:, 0] += 0.5  # its kink has a side, which a central difference halves
    kernel = make_kernel(name, 0.7, 0.3, 3)
    values = KernelValues(kernel, vectors)
    expected = [
        ((values(x + step) - values(x - step)) * factors).sum(axis=1) / 2e-6
        for step in 1e-6 * np.eye(4)
    ]
    found = kernel.gradient(x, form(vectors), values(x), factors)
    assert found == pytest.approx(np.transpose(expected), rel=1e-4, abs=1e-5)


@pytest.mark.parametrize("name", ["exponential", "laplacian"])
def test_a_vector_adds_nothing_at_its_own_kink(name):
    x, kernel = np.random.default_rng(0).normal(size=(6, 3)), make_kernel(name)
    assert not kernel.gradient(x, x, KernelValues(kernel, x)(x), np.eye(6)).round(12).any()
