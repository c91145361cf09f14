"""A regressor keeps its target's sign, and admits when a row is beyond its data."""

from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
from scipy import sparse

import maxmargin
from maxmargin import RVR, SVR, InvalidInputError, MaxmarginWarning
from maxmargin.estimators.base import Prediction
from maxmargin.pipeline import TargetScale

pytestmark = pytest.mark.filterwarnings("ignore::maxmargin.MaxmarginWarning")

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(0.2, 3.1, (300, 2)).astype(np.float32).astype(float)
RENTALS = np.maximum(0, 10 * (X[:, 0] - 1.5) + RANDOM.normal(size=300))
LAWS = {"line": lambda size: 5 * size, "price": lambda size: 4000 * size**1.7, "root": np.sqrt}


def sample(law, low, high, n_rows=300):
    random = np.random.default_rng(n_rows)
    x = random.uniform([low, 0], [high, 1], (n_rows, 2))
    return x, LAWS[law](x[:, 0]) * random.normal(1, 0.05, n_rows)


@pytest.fixture(scope="module")
def prices():
    return maxmargin.train(*sample("price", 0.2, 3.1), estimator=SVR(C=10), scale="standard")


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("scale", ["standard", "none"])
def test_a_target_keeps_its_sign(sign, scale):
    model = maxmargin.train(X, sign * RENTALS, estimator=SVR(kernel="linear"), scale=scale)
    assert (sign * model.decision_values(X)).min() < -1
    explained = [item["prediction"] for item in model.explain(X[:30])["items"]]
    scored = model.score(X, interval=0.9).to_numpy()
    for answers in (model.predict(X), model.predict_interval(X), np.array(explained), scored):
        assert (sign * answers).min() == 0


def test_a_target_of_both_signs_has_no_bound():
    model = maxmargin.train(X, RENTALS - 0.1, estimator=SVR(kernel="linear"))
    assert model.predict(X).tolist() == model.decision_values(X).ravel().tolist()


@pytest.mark.parametrize("transform", [None, "log", "sqrt"])
def test_files_and_onnx_keep_the_transform_and_the_bound(transform, tmp_path):
    model = maxmargin.train(
        X, RENTALS, estimator=RVR(), target_transform=transform, validation="none"
    )
    model = replace(model, target_scale=model.target_scale._replace(variance=0.1))
    expected = model.answer(X)
    assert (
        model.target_scale.transform
        == model.preprocessing()["target"].get("transform")
        == transform
    )
    for name in ("model.maxmargin", "model.joblib", "model.onnx"):
        model.save(tmp_path / name)
    for name in ("model.maxmargin", "model.joblib"):
        assert maxmargin.load(tmp_path / name).target_scale == model.target_scale
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    given = {session.get_inputs()[0].name: X.astype(np.float32)}
    labels, std = session.run(["predictions", "std"], given)
    assert labels.min() >= 0
    assert labels == pytest.approx(expected.labels, abs=1e-5)
    assert std == pytest.approx(expected.std, abs=1e-5)


def test_a_root_is_learned_as_such(tmp_path):
    y, linear = X.sum(axis=1) ** 2, SVR(kernel="linear", epsilon=0.001)
    model = maxmargin.train(X, y, estimator=linear, target_transform="sqrt")
    assert model.predict(X) == pytest.approx(y, rel=0.01)
    with pytest.raises(InvalidInputError, match="no place for target_transform"):
        model.save(tmp_path / "model", "libsvm")
    with pytest.raises(InvalidInputError, match="no square root"):
        maxmargin.train(X, -y, estimator=linear, target_transform="sqrt")


def test_the_answers_of_a_root_are_means():
    y = (3 + X[:, 0] + np.random.default_rng(1).normal(0, 1.5, 300)) ** 2
    model = maxmargin.train(X, y, estimator=RVR(), scale="standard", target_transform="sqrt")
    assert model.predict(X).mean() == pytest.approx(y.mean(), rel=0.02)


@pytest.mark.parametrize(
    ("fields", "inverse"), [({"is_root": True}, np.square), ({"log_offset": 0.0}, np.exp)]
)
def test_the_variance_restores_the_mean(fields, inverse):
    mean = inverse(np.random.default_rng(0).normal(2, 0.5, 200_000)).mean()
    restored = TargetScale(1, 2, variance=0.25, **fields).restore(Prediction(np.array([0.5])))
    assert restored.labels == pytest.approx([mean], rel=0.005)


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "linear"])
def test_intervals_cover_shifted_rows(law, kernel):
    model = maxmargin.train(
        *sample(law, 0.2, 3.1), estimator=SVR(kernel=kernel, C=10), scale="standard"
    )
    for low, high in ((0.2, 3.1), (3.3, 4), (4, 6), (6, 30)):
        x, y = sample(law, low, high, 1000)
        ends = model.predict_interval(x, 0.9)
        assert np.mean((ends[:, 0] <= y) & (y <= ends[:, 1])) > 0.85


@pytest.mark.parametrize("sign", [1, -1])
def test_an_interval_that_nearly_reaches_a_bound_of_zero_holds_it(sign):
    random = np.random.default_rng(0)
    x = random.random((1000, 1))
    y = sign * np.maximum(0, x[:, 0] + random.normal(size=1000) / 5)
    model = maxmargin.train(x, y, search="none")
    near, predicted = abs(model.predict_interval(x, 0.9)).min(axis=1), abs(model.predict(x))
    assert 0.1 < np.mean(near == 0) < 0.9
    assert (near > 0.09 * (predicted - near))[near > 0].all()


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_intervals_widen_beyond_the_data_and_only_there(prices, form):
    x = np.column_stack([[np.nan, 1, 3.1, 3.3, 4, 6.2, 30, 1e30], np.full(8, 0.5)])
    ends, predicted = prices.predict_interval(form(x)), prices.predict(x)
    assert ends[:3] == pytest.approx(prices.residuals.intervals(predicted[:3], 0.9).clip(0))
    widths = np.diff(ends).ravel()
    assert (np.diff(widths[2:]) > 0).all()
    assert widths[5] > 10 * widths[2]


def test_a_regressor_warns_soon_beyond_the_data(prices, recwarn):
    prices.predict(sample("price", 0.1, 3.4)[0])
    assert not recwarn
    for ask in (prices.predict, prices.predict_interval, prices.score):
        with pytest.warns(MaxmarginWarning, match="outside the range of training, such as 4.2"):
            ask(np.array([[4.2, 0.5]]))
    assert sum(column["n_out_of_range"] for column in prices.drift([[4.2, 0.5]])) == 1


@pytest.mark.parametrize(
    "ranges", [[(21, 81), (23.5, 83.9)], [(21e-6, 85e-6), (22e-6, 86e-6)], [(0, 9), (1, 10)]]
)
def test_intervals_and_warnings_do_not_tell_the_extremes(ranges):
    seen, probes = [], np.linspace(-2, 3, 5000)[:, None] * ranges[0][1]
    for low, high in ranges:
        x = np.linspace(low, high, 10 if high <= 10 else 50).repeat(3)[:, None]
        profile = maxmargin.train(x, x[:, 0], estimator=SVR(), validation="none").task_profile
        seen.append((profile.distances(probes).tolist(), profile.rounded_limits.tolist()))
    assert seen[0] == seen[1]


def test_a_constant_column_widens_nothing():
    x = np.column_stack([X[:, 0], np.full(300, 7.0)])
    profile = maxmargin.train(x, RENTALS, estimator=SVR(), scale="standard").task_profile
    rows = np.array([[1, 1e9], [1, -1e9]])
    assert not profile.distances(rows).any()
    assert not profile.count_out_of_range(rows).any()
