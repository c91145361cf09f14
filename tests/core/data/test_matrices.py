import numpy as np
import pytest
from scipy import sparse

from maxmargin.data import matrices
from maxmargin.errors import InvalidInputError
from maxmargin.runtime import chunks
from tests.core import oracles

in_each_form = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(chunks, "CACHED_CELLS", 16)


@pytest.mark.parametrize(
    ("given", "kept"), [("bool", "f4"), ("u1", "f4"), ("f4", "f4"), ("i4", "f8"), ("f8", "f8")]
)
def test_a_dense_matrix_takes_the_smallest_type_that_holds_it(given, kept):
    x = matrices.as_matrix(np.ones((3, 2), given, order="F"))
    assert x.dtype == kept
    assert x.flags.c_contiguous


def test_a_sparse_matrix_becomes_canonical_without_changing_the_original():
    given = sparse.csr_array(([1.0, 2.0, 4.0], [2, 0, 2], [0, 3]), shape=(1, 3))
    x = matrices.as_matrix(given)
    assert (x.indices.tolist(), x.data.tolist()) == ([0, 2], [2, 5])
    assert given.indices.tolist() == [2, 0, 2]


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([1, 2], "2-D"),
        (np.ones((0, 2)), "0 sample"),
        (np.ones((2, 0)), "0 feature"),
        ([[1j]], "Complex"),
        ([["1", "one"]], "numbers"),
        ([[1, 2], [3]], "same length"),
    ],
)
def test_what_is_no_matrix_is_refused(x, message):
    with pytest.raises(InvalidInputError, match=message):
        matrices.as_matrix(x)


@in_each_form
@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_a_value_that_is_not_finite_is_named_by_its_place(form, value):
    x = np.zeros((20, 3))
    x[[2, 13], [0, 1]] = 1, value
    with pytest.raises(InvalidInputError, match="Row 13, column 1"):
        matrices.as_matrix(form(x))


@in_each_form
def test_column_statistics_with_weights_missing_cells_and_an_offset(form):
    x = oracles.dense(oracles.random_rows(0, 20, 5, density=0.4))
    x[:, 4] += 1e9
    x[3, 2] = np.nan
    counts = 1 + np.arange(20) % 3
    copies = np.repeat(x, counts, axis=0)
    mean = np.nanmean(copies, axis=0)
    variance = np.where(np.isnan(copies), mean, copies).var(axis=0)
    moments = matrices.column_moments(form(x), counts.astype(float))
    np.testing.assert_allclose(moments, [mean, variance], rtol=1e-6)
    ranges = [np.nanmin(x, axis=0), np.nanmax(x, axis=0)]
    np.testing.assert_array_equal(matrices.column_ranges(form(x)), ranges)


@in_each_form
def test_a_matrix_survives_its_state(form):
    x = form(np.eye(3, 4))
    back = matrices.matrix_from_state(matrices.matrix_to_state(x))
    assert type(back) is type(x)
    np.testing.assert_array_equal(matrices.to_dense(back), np.eye(3, 4))
