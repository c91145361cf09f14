import io
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from maxmargin.data.libsvm_parser import LineError, parse
from tests.service.harness import codes, npz, problem

PLAIN = "1 1:0.5 3:2\n-1 2:-1\n1\n-1 1:1e-2 2:3 3:4\n"
MESSY = (
    "\ufeff# made by a ranker\r\n+1 qid:7 3:2 1:.5 # first\r\n\r\n"
    "-1\tqid:7  2:-1.0 \r\n1 # nothing here\r\n-1 2:3 3:4. 1:1E-2"
)
EVERY_ROW = {"C": 1e-3, "kernel": "linear"}  # so small a C that all rows are support vectors


def stored_rows(service, content, **query):
    dataset = service.upload(content, **query)
    version = service.train(dataset=dataset["id"], estimator=EVERY_ROW)
    items = version.items("support-vectors", include="features")
    return dataset["n_columns"], [(item["label"], item["features"]) for item in items]


def test_a_messy_libsvm_file_is_the_same_matrix_as_the_plain_one(service):
    expected = [
        (1, {"indices": [0, 2], "values": [0.5, 2]}),
        (-1, {"indices": [1], "values": [-1]}),
        (1, {"indices": [], "values": []}),
        (-1, {"indices": [0, 1, 2], "values": [0.01, 3, 4]}),
    ]
    assert stored_rows(service, PLAIN) == stored_rows(service, MESSY) == (3, expected)
    assert stored_rows(service, PLAIN.encode("utf-16")) == (3, expected)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 2:1 5:1 2:3", "index 2 twice"),
        ("1 5000000000:1", "index above"),
        ("1 -1:1", "not a whole number"),
        ("1 1:nan", "not a finite number"),
        ("1 1:1e999", "not a finite number"),
        ("1 1:0x10", "not a finite number"),
        ("1 1:", "not a finite number"),
        ("1 1:1 7", "index:value"),
        ("1,,2 1:1", "not a label"),
    ],
)
def test_a_faulty_libsvm_line_is_refused_by_number(service, line, cause):
    detail = problem(service.send_file(PLAIN + "\r\n" + line), code="invalid_libsvm")
    assert detail.startswith("Line 6 ")
    assert cause in detail


def test_index_base_and_width_can_be_given(service):
    assert service.upload(PLAIN)["index_base"] == 1
    assert service.upload(PLAIN, index_base=0)["n_columns"] == 4
    assert service.upload(PLAIN, n_features=10)["n_columns"] == 10
    assert "Line 1 has the index 3" in problem(service.send_file(PLAIN, n_features=2))
    assert "Line 1 has the index 0" in problem(service.send_file("1 0:1", index_base=1))


@pytest.mark.parametrize(
    ("test_file", "warnings"),
    [
        ("1 1:1\n-1 2:1\n", []),  # no index 0, so on its own it would count from 1
        ("1 1:1\n", []),
        ("1 1:1 9:5\n-1 2:1\n", ["extra_features"]),
    ],
)
def test_a_second_libsvm_file_lines_up_with_the_first(service, test_file, warnings):
    training = service.upload("1 1:1\n-1 2:1\n-1 0:1\n1 1:2\n")
    version = service.train(
        dataset=training["id"],
        estimator={"kernel": "linear", "hard_margin": True},
        validation={"dataset": service.upload(test_file)["id"]},
    )
    assert version.get("metrics")["validation"]["accuracy"] == 1
    assert codes(version.job) == warnings
    assert version.predict(["1:1", "2:1", "-1 0:1"]) == [1, -1, -1]


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(
    st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(["{!r}", "{:.6f}", "{:g}"])
)
def test_the_libsvm_parser_reads_numbers_as_python_does(number, style):
    text = style.format(number)
    labels, _, _, _, values, _ = parse(f"{text} 1:{text}".encode(), 10)
    assert labels[0] == values[0] == float(text)


@settings(max_examples=500, derandomize=True, database=None, deadline=None)
@given(st.binary() | st.text("0129:.-e qid#\r\n\0").map(str.encode))
def test_the_libsvm_parser_survives_any_bytes(text):
    try:
        labels, lines, starts, indices, values, _ = parse(text, 1000)
    except LineError as error:
        lines = [error.line]
    else:
        assert len(starts) == len(labels) + 1
        assert starts[-1] == len(indices) == len(values)
        assert np.isfinite(values).all()
    assert all(1 <= line <= len(text.splitlines()) for line in lines)


def test_npz_images_are_flattened_and_keep_their_type(service):
    images = np.asfortranarray(np.arange(16, dtype=">u2").reshape(4, 2, 2))
    width, rows = stored_rows(service, npz(X=images, y=np.array([0.0, 0.0, 1.0, 1.0])))
    assert (width, rows[1]) == (4, (0, [4, 5, 6, 7]))
    assert all(type(value) is int for value in (rows[1][0], *rows[1][1]))


def test_nan_in_an_npz_is_a_missing_value(service):
    x, y = [[0.0], [np.nan], [4.0], [8.0], [9.0]], [0, 0, np.nan, 1, 1]
    version = service.train(dataset=service.upload(npz(x=x, y=y))["id"], estimator=EVERY_ROW)
    assert "missing_target" in codes(version.job)
    assert version.get("preprocessing")["columns"][0]["impute"] == pytest.approx(17 / 3)
    assert [item["row"] for item in version.items("support-vectors")] == [0, 1, 3, 4]


def lying_npz():
    header, archive = io.BytesIO(), io.BytesIO()
    claim = {"descr": "<f8", "fortran_order": False, "shape": (10**7, 10**7)}
    np.lib.format.write_array_header_1_0(header, claim)
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr("x.npy", header.getvalue())
    return archive.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (npz(features=[[1]], y=[1]), "arrays x and y"),
        (npz(x=[[1], [2]], y=[1]), "each of the 2 rows"),
        (npz(x=[["a"]], y=[1]), "real numbers"),
        (npz(x=np.zeros((0, 3)), y=[]), "one or more rows"),
        (npz(x=[[1, np.inf]], y=[1]), "x[0, 1] is infinite"),
        (npz(x=[[1]], y=np.array([{}])), "Python objects"),
        (npz(x=[[1]], y=[1])[:100], "not a readable npz"),
        (lying_npz(), "cut short"),
    ],
)
def test_a_faulty_npz_is_refused(service, content, cause):
    assert cause in problem(service.send_file(content), code="invalid_array")
