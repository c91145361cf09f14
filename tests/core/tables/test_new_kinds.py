"""Times, durations and tags work wherever the other column types do."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest

import maxmargin

pytestmark = pytest.mark.filterwarnings("ignore::maxmargin.errors.MaxmarginWarning")

ROWS = range(60)
FRAME = pd.DataFrame(
    {
        "at": [None if n % 10 == 0 else f"{n * 7 % 24}:{n:02}" for n in ROWS],
        "took": [f"1h {n * 11 % 60}m" for n in ROWS],
        "has": [["a", "a, b", "b, c, a", "c", "c, b"][n % 5] for n in ROWS],
        "y": [9 * (n % 10 == 0) + np.cos(n * 7 % 24 / 4) + n * 11 % 60 / 30 + n % 5 for n in ROWS],
    }
)
TYPES = {"at": "time", "took": "duration", "has": "tags"}
QUICK = {"target": "y", "search": "none", "validation": {"folds": 2}}


def test_they_are_stored_explained_watched_and_retrained(tmp_path):
    maxmargin.train(FRAME, **QUICK).save(path := tmp_path / "model.maxmargin", training_rows=True)
    model = maxmargin.load(path)
    assert model.describe()["feature_types"] == TYPES
    assert maxmargin.train(FRAME, like=model).describe()["feature_types"] == TYPES
    np.testing.assert_allclose(model.predict(FRAME), model.score(FRAME)["prediction"])
    vectors = model.support_vectors(include="features")
    expected = model.predict(FRAME.iloc[[vector["row"] for vector in vectors]])
    np.testing.assert_allclose(model.predict([vector["features"] for vector in vectors]), expected)
    moved = FRAME.assign(at="03:00", took="9h", has="a, b, c")
    assert {column["name"] for column in model.drift(moved) if column["moved"]} == {*TYPES}
    assert all(name in str(model.explain(FRAME[1:2], by="columns")) for name in TYPES)


def test_onnx_takes_hours_and_seconds_and_refuses_tags(tmp_path):
    with pytest.raises(maxmargin.InvalidInputError, match="'has' into tags"):
        maxmargin.train(FRAME, **QUICK).save(tmp_path / "model.onnx")
    model = maxmargin.train(FRAME, ignore=["has"], **QUICK)
    model.save(path := tmp_path / "model.onnx")
    inputs = {"at": np.array([[17.5], [np.nan]]), "took": np.array([[4000.0], [5400.0]])}
    answers = onnxruntime.InferenceSession(path).run(None, inputs)[0].ravel()
    np.testing.assert_allclose(answers, model.predict([["17:30", 4000], [None, "1:30:00"]]), 1e-5)
