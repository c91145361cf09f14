import numpy as np
import pytest
from scipy import sparse
from sklearn import preprocessing

from maxmargin.data.matrices import to_dense
from maxmargin.data.tables import Categorical, Table
from maxmargin.preprocessing import numbers
from maxmargin.preprocessing.preprocessor import Preprocessor

ORACLES = {
    "standard": preprocessing.StandardScaler(),
    "minmax": preprocessing.MinMaxScaler((-1, 1)),
    "maxabs": preprocessing.MaxAbsScaler(),
}


@pytest.fixture
def x():
    random = np.random.default_rng(0)
    return random.normal(3, [1, 10, 100], size=(40, 3)) * (random.random((40, 3)) < 0.6)


def fitted(data, scale, weights=None, notices=None):
    weights = np.ones(data.shape[0]) if weights is None else weights
    return Preprocessor.fit(data, weights, scale, [] if notices is None else notices)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("scale", ORACLES)
def test_scaling_agrees_with_scikit_learn(x, scale, layout):
    scaled = fitted(layout(x[:30]), scale).transform(layout(x), [])
    assert to_dense(scaled) == pytest.approx(ORACLES[scale].fit(x[:30]).transform(x))


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_a_weight_of_three_is_three_copies_also_with_missing_values(x, layout):
    x[::7, 1] = np.nan
    weights = np.arange(len(x)) % 3 + 1
    weighted = fitted(layout(x), "standard", weights.astype(float))
    copied = fitted(np.repeat(x, weights, axis=0), "standard")
    assert to_dense(weighted.transform(layout(x), [])) == pytest.approx(copied.transform(x, []))
    assert weighted.numbers.fill == pytest.approx(np.nanmean(np.repeat(x, weights, axis=0), axis=0))


@pytest.mark.parametrize("scale", ["standard", "minmax"])
def test_constant_empty_and_far_off_columns(scale):
    x = np.array([[0.1, np.nan, 1.7e9], [0.1, np.nan, 1.7e9 + 2]])
    assert fitted(x, scale).transform(x, []).tolist() == [[0, 0, -1], [0, 0, 1]]


def test_large_sparse_data_is_never_made_dense(x, monkeypatch):
    monkeypatch.setattr(numbers, "MAX_CELLS_MADE_DENSE", 10)
    notices = []
    scaled = fitted(sparse.csr_array(x), "standard", notices=notices).transform(
        sparse.csr_array(x), []
    )
    assert scaled.toarray() == pytest.approx(x / x.std(axis=0))
    assert [notice["code"] for notice in notices] == ["not_centred"]


def test_categories_are_sorted_imputed_by_weight_and_left_unscaled():
    def table(colours, sizes):
        return Table({"colour": Categorical.from_cells(colours), "size": np.array(sizes)})

    own = fitted(table(["red", "Red ", "blue"], [0.0, 4, 2]), "minmax", np.array([1.0, 1, 5]))
    assert own.encoded_features == ["colour=blue", "colour=red", "size"]
    notices = []
    encoded = own.transform(table(["RED", None, "n/a", "green"], [0, 4, np.nan, 2]), notices)
    assert encoded.tolist() == [[0, 1, -1], [1, 0, 1], [1, 0, 0], [0, 0, 0]]
    assert "'green'" in notices[0]["detail"]


def test_many_categories_are_encoded_sparsely():
    codes = Categorical.from_cells(f"c{number:02}" for number in range(50))
    table = Table({"size": np.arange(50.0), "code": codes})
    encoded = fitted(table, "none").transform(table, [])
    assert encoded.toarray().tolist() == np.column_stack([np.arange(50), np.eye(50)]).tolist()


@pytest.mark.parametrize("scale", ["standard", "minmax"])
@pytest.mark.parametrize(
    "column",
    [[0.7, 0.1 * 7], [99.9999999999999, 100.000000000001], np.float32([1, 1.0000001])],
    ids=["sum", "15 digits", "float32"],
)
def test_a_column_that_varies_only_by_rounding_is_constant(scale, column):
    x = np.array(column)[:, None]
    assert np.abs(fitted(x, scale).transform(x * 1.001, [])).max() < 0.11


@pytest.mark.parametrize("column", [[1e-19, 3e-19], [1e15, 1e15 + 2], [1.000000001, 1.000000003]])
def test_small_real_differences_are_scaled_up(column):
    x = np.array(column)[:, None]
    assert fitted(x, "standard").transform(x, []).ravel() == pytest.approx([-1, 1], abs=1e-6)
