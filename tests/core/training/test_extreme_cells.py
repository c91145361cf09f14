import numpy as np
import pandas as pd
import pytest

import maxmargin
from maxmargin import InvalidInputError, MaxmarginWarning
from maxmargin.preprocessing.fences import fences_of
from tests.service.harness import codes

pytestmark = pytest.mark.filterwarnings("ignore::maxmargin.MaxmarginWarning")

N = 120
LINEAR = {"estimator": {"kernel": "linear"}}


def loads(seed=0):
    random = np.random.default_rng(seed)
    weight, days = random.uniform(2, 9, N).round(2), random.integers(0, 300, N)
    due = (np.datetime64("2021-01-01") + days).astype(str).astype(object)
    fuel = 5 * weight + days / 10 + random.normal(0, 1, N)
    return pd.DataFrame({"weight": weight, "due": due, "fuel": fuel})


def spoiled(column, value, n_rows):
    frame = loads()
    frame.loc[10 : 9 + n_rows, column] = value
    return frame


def extreme_cells(model):
    return [one["detail"] for one in model.warnings if one["code"] == "extreme_cell"]


@pytest.mark.parametrize(
    ("column", "value", "n_rows", "quoted"),
    [
        ("weight", 4300, 1, "4,300"),
        ("weight", -999, 7, "-999"),
        ("due", "9999-12-31", 6, "9999-12-31"),
        ("due", "1900-01-01", 4, "1900-01-01"),
        ("fuel", 48000, 1, "48,000"),
        ("fuel", -9999, 5, "-9,999"),
        ("fuel", 9999, 5, "9,999"),
    ],
)
def test_an_extreme_cell_is_named_and_spares_the_other_rows(column, value, n_rows, quoted):
    model = maxmargin.train(spoiled(column, value, n_rows), target="fuel", **LINEAR)
    [detail] = extreme_cells(model)
    assert f"has {n_rows} cell(s)" in detail
    assert f"such as {quoted} in row 10" in detail
    assert model.evaluate(loads(1))["r2"] > 0.95
    assert model.metrics["validation"]["r2"] > 0.85


def test_the_default_model_and_its_linear_candidate_are_spared_also_on_a_matrix():
    x = spoiled("weight", 4300, 1)[["weight"]].to_numpy()
    model = maxmargin.train(x, loads()["weight"] > 5)
    assert extreme_cells(model)
    assert model.metrics["baselines"]["linear"]["accuracy"] > 0.95


def test_later_extreme_cells_count_as_missing_in_every_export(tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    frame = spoiled("weight", -999, 7).drop(columns="due")
    model, rows = maxmargin.train(frame, target="fuel", **LINEAR), [[-999], [None], [3.0]]
    with pytest.warns(MaxmarginWarning, match="far outside"):
        expected = model.predict(rows)
    assert expected[0] == expected[1] != expected[2]
    assert -999 < model.preprocessing()["columns"][0]["missing_below"] < 0
    model.save(tmp_path / "m.maxmargin")
    assert maxmargin.load(tmp_path / "m.maxmargin").predict(rows).tolist() == expected.tolist()
    model.save(tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    answers = session.run(None, {"weight": np.array(rows, float)})[0]
    np.testing.assert_allclose(answers.ravel(), expected, rtol=1e-5)
    with pytest.raises(InvalidInputError, match="extreme cells"):
        model.save(tmp_path / "m.libsvm")
    assert not any(column["moved"] for column in model.drift(frame))


def test_another_scale_takes_the_cells_as_they_are():
    model = maxmargin.train(spoiled("weight", 4300, 1), target="fuel", scale="robust", **LINEAR)
    assert not model.preprocessor.fences
    assert "extreme_cell" not in codes(model.describe())


def test_a_giant_whose_target_is_as_large_is_real():
    frame = spoiled("weight", 400, 1)
    frame.loc[10, "fuel"] = 2015
    model = maxmargin.train(frame, target="fuel", **LINEAR)
    assert not extreme_cells(model)
    assert model.predict(frame[10:11]).item() == pytest.approx(2015, rel=0.05)


def test_many_extreme_targets_are_named_and_kept():
    model = maxmargin.train(spoiled("fuel", 4800, 5), target="fuel", **LINEAR)
    assert "outweigh" in extreme_cells(model)[0]
    assert model.metrics["training"]["n_rows"] == N


def test_an_outlier_detector_still_finds_such_cells_and_milder_ones():
    frame = spoiled("weight", -999, 2)[["weight"]]
    model = maxmargin.train(frame, estimator={"type": "one_class", "gamma": 0.5})
    assert model.predict([[-500], [20], [5]]).tolist() == [-1, -1, 1]


@pytest.mark.parametrize(
    "draw",
    [
        lambda random: random.lognormal(10, 1, 500),
        lambda random: random.lognormal(10, 2, 500),
        lambda random: random.exponential(3, 500).round(),
        lambda random: random.lognormal(5, 1, 500) * (random.random(500) < 0.2),
        lambda random: random.choice([0.1, 1, 10, 100, 1000], 500),
        lambda random: random.normal(0, 1, 500) + 500 * (random.random(500) < 0.4),
    ],
)
def test_long_tails_and_clusters_have_no_fences(draw):
    random = np.random.default_rng(0)
    assert sum(bool(fences_of(draw(random))) for _ in range(50)) <= 2


def test_messages_name_the_line_of_the_file(tmp_path):
    frame = spoiled("weight", 4300, 1)
    frame.loc[20, "fuel"] = -1
    frame.to_csv(path := tmp_path / "loads.csv", index=False)
    assert "in line 12." in extreme_cells(maxmargin.train(path, target="fuel", **LINEAR))[0]
    with pytest.raises(InvalidInputError, match="line 22 is -1"):
        maxmargin.train(path, target="fuel", target_transform="log")
