import numpy as np
import pytest
from scipy import sparse
from sklearn.preprocessing import RobustScaler, normalize

from maxmargin import RVR, SVR, InvalidInputError, Monitor, load
from maxmargin.data.matrices import to_dense
from maxmargin.model_file import save
from maxmargin.preprocessing.preprocessor import Preprocessor
from maxmargin.training.training import Training
from maxmargin.validation.examples import Examples

X = np.random.default_rng(0).lognormal(size=(101, 3))


def scaled(x, scale, weights=None, rows=None):
    weights = np.ones(x.shape[0]) if weights is None else weights
    return to_dense(
        Preprocessor.fit(x, weights, scale, []).transform(x if rows is None else rows, [])
    )


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_robust_and_unit_are_scikit_learns(form):
    x = X * (X > 0.3) * (np.arange(101) > 0)[:, None]
    assert scaled(form(x), "robust") == pytest.approx(RobustScaler().fit_transform(x))
    assert scaled(form(x * 1e200), "unit") == pytest.approx(normalize(x))


def test_ranks_ignore_any_increasing_function_and_stop_at_the_ends():
    ranks = X.argsort(axis=0).argsort(axis=0)
    assert scaled(np.log(X), "quantile") == pytest.approx((ranks - 50) / ranks.std())
    beyond = scaled(X, "quantile", rows=np.array([[-5, 1e9, np.nan]]))
    assert beyond[0] == pytest.approx([-50 / ranks.std(), 50 / ranks.std(), 0])


def test_the_rare_values_of_a_column_of_zeros_keep_their_spread():
    column = scaled(np.append(np.zeros(950), np.arange(1, 51))[:, None], "quantile")[:, 0]
    assert np.ptp(column[950:]) > np.ptp(column) / 2


@pytest.mark.parametrize("scale", ["robust", "quantile"])
def test_a_weight_counts_as_copies(scale):
    weights = 1 + np.arange(101) % 3
    copies = scaled(X.repeat(weights, axis=0), scale, rows=X)
    assert scaled(X, scale, weights.astype(float)) == pytest.approx(copies)


def trained(y, estimator=None, **options):
    examples = Examples(np.log(X), y, np.ones(101), np.arange(101))
    return (
        Training(examples, estimator or SVR(C=100, epsilon=0.01), "standard", **options)
        .run(Monitor())
        .model
    )


def test_a_log_target_is_learned_as_such_and_answered_in_its_own_units(tmp_path):
    y = 1000 * X[:, 0] ** 2 * X[:, 1]
    model = trained(y, SVR(kernel="linear", epsilon=0.001), target_transform="log")
    save(model, tmp_path / "model")
    assert load(tmp_path / "model").predict(np.log(X)) == pytest.approx(y, rel=0.01)
    assert model.metrics["validation"]["r2"] > 0.999 > trained(y).metrics["validation"]["r2"]
    assert 0 < model.metrics["validation"]["mae"] < 0.01 * y.mean()


def test_a_log_target_takes_zeros_and_has_its_std_in_its_own_units():
    y = np.floor(X[:, 0] * 3)
    logged, plain = trained(y, RVR(), target_transform="log"), trained(np.log(y + 1), RVR())
    ours, theirs = logged.answer(np.log(X)), plain.answer(np.log(X))
    growth = np.exp(theirs.decision_values[:, 0])
    assert ours.labels == pytest.approx(np.maximum(growth - 1, 0))
    assert ours.std == pytest.approx(theirs.std * growth)


def test_a_negative_target_has_no_logarithm():
    with pytest.raises(InvalidInputError, match=r"row 7 \(counting from 0\) is -1"):
        trained(np.where(np.arange(101) == 7, -1, 1.0), target_transform="log")
