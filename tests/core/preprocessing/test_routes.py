"""Whatever a model was trained on, it predicts on, with the same answers by every route."""

import csv
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest

import maxmargin
from maxmargin import InvalidInputError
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


@pytest.fixture
def export(tmp_path):
    lines = ["price;ratio;grade;day;y"]
    for n in range(30):
        price = ["1.500", "unknown", f"{n},25 €", "n.d."][n % 4]
        ratio, day = "inf" if n == 7 else n, "soon" if n == 9 else f"{n + 1}.01.2024"
        lines.append(f"{price};{ratio};{['2,5', 'A', 'B'][n % 3]};{day};{int(n % 5 > 1)}")
    (path := tmp_path / "export.csv").write_text("\n".join(lines), encoding="utf-8")
    return path


@pytest.mark.parametrize("name", ["model.maxmargin", "model.joblib"])
def test_a_text_cell_is_read_as_the_training_files_was(export, tmp_path, name):
    reading = {"missing": ["unknown"], "decimal": ","}
    types = {"price": "numeric", "day": "date"}
    maxmargin.train(export, reading=reading, types=types, **QUICK).save(tmp_path / name)
    model = maxmargin.load(tmp_path / name)
    rows = list(csv.DictReader(export.read_text("utf-8").splitlines(), delimiter=";"))
    expected = scored(model, maxmargin.read_table(export, **reading))
    assert_answers(model, rows, expected)
    assert_answers(model, [[1500, 0, 2.5, "2024-01-01"]], expected[:1])
    assert_answers(model, [rows[7] | {"ratio": np.inf}], expected[7:8])
    for column, cell in [("price", "free"), ("price", "NA"), ("price", "inf"), ("ratio", "n.d.")]:
        with pytest.raises(InvalidInputError, match=rf"\[1\]\['{column}'\] is '{cell}', but must"):
            model.predict([rows[0], rows[0] | {column: cell}])


def test_a_model_that_knows_no_decimal_mark_guesses_none(export):
    model = maxmargin.train(export, features=["ratio"], reading={"decimal": ","}, **QUICK)
    with pytest.raises(InvalidInputError, match="'1,500', but must be a number"):
        replace(model, preprocessor=replace(model.preprocessor, notation=None)).predict([["1,500"]])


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
