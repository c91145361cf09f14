"""Whatever a model was trained on, it predicts on, with the same answers by every route."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import maxmargin
from tests.cell_kinds import random_frame, records

pytestmark = pytest.mark.filterwarnings("ignore::maxmargin.MaxmarginWarning")
QUICK = {"target": "y", "validation": "none", "estimator": {"kernel": "linear"}}


def scored(model, data):
    return np.asarray(model.score(data, decision_values=True)["decision_value"])


def assert_answers(model, rows, expected, tolerance=1e-9):
    np.testing.assert_allclose(np.ravel(model.decision_values(rows)), expected, atol=tolerance)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("library", [pd, pl])
def test_every_type_of_column_means_the_same_on_every_route(library, seed):
    frame = random_frame(library, seed)
    model = maxmargin.train(frame, **QUICK)
    assert len(model.features) == frame.shape[1] - 1
    expected = scored(model, frame)
    assert_answers(model, frame, expected)
    assert_answers(model, frame[5:6], expected[5:6])
    assert_answers(model, maxmargin.read_table(frame), expected)
    assert_answers(model, records(frame), expected, 1e-5)  # where a float32 has become a float64
    accuracy = np.mean((expected > 0) == (np.asarray(frame["y"]) == "yes"))
    assert (
        model.evaluate(frame)["accuracy"] == model.evaluate(records(frame))["accuracy"] == accuracy
    )


def test_a_lazy_frame_and_a_parquet_file_are_their_frame(tmp_path):
    frame = random_frame(pl, 0).drop("mixed")
    frame.write_parquet(path := tmp_path / "frame.parquet")
    expected = scored(maxmargin.train(frame, **QUICK), frame)
    for data in (frame.lazy(), path):
        assert_answers(maxmargin.train(data, **QUICK), data, expected)


def test_rows_of_python_values_train_as_their_frame_does():
    frame = random_frame(pl, 1).select("duration", "zoned", "time", "decimal", "y")
    expected = scored(maxmargin.train(frame, **QUICK), frame)
    assert_answers(maxmargin.train(records(frame), **QUICK), frame, expected)


def test_a_named_encoding_also_decides_the_format(tmp_path):
    (path := tmp_path / "rows").write_bytes('[{"a": 1, "b": 2}]'.encode("cp500"))
    assert maxmargin.read_table(path, encoding="cp500").describe()["preview"] == [{"a": 1, "b": 2}]


@pytest.mark.parametrize(
    ("text", "remedy", "options"),
    [
        ("a,b\n1,x\n2,X\n", "case_sensitive=True", {"case_sensitive": True}),
        ("a,b\n-999,1\n2,3\n4,1\n", "missing='-999'", {"missing": "-999"}),
        ("a,b\n01/02/2024,1\n03/04/2024,2\n", "date_order='dmy'", {"date_order": "dmy"}),
    ],
)
def test_a_remedy_is_python_that_works(tmp_path, text, remedy, options):
    (path := tmp_path / "rows.csv").write_text(text)
    with pytest.warns(
        maxmargin.MaxmarginWarning, match=rf"read the file with read_table\({remedy}"
    ):
        maxmargin.read_table(path)
    assert not maxmargin.read_table(path, **options).warnings
