import csv
import hashlib
import io
import subprocess
import sys

import numpy as np
import pytest

import maxmargin
from tests.service.exchange.peers import blobs, libsvm_predict, run_onnx
from tests.service.harness import PENGUINS, TWO_POINTS, ok, problem


def ask_export(version, name):
    return version.service.get(f"{version.path}/export", params={"format": name})


def export(version, name):
    response = ask_export(version, name)
    assert response.status_code == 200, response.text
    return response.content


def penguin_rows(columns):
    """With None for what is missing."""
    types = {column["name"]: float if column["type"] == "numeric" else str for column in columns}
    return [
        {name: None if row[name] == "NA" else kind(row[name]) for name, kind in types.items()}
        for row in csv.DictReader(io.StringIO(PENGUINS))
    ]


def test_joblib_is_the_stored_file_and_the_library_opens_it(penguins, tmp_path):
    response = ask_export(penguins, "joblib")
    name = penguins.ref.replace("@", "-")
    assert response.headers["content-disposition"] == f'attachment; filename="{name}.joblib"'
    assert hashlib.sha256(response.content).hexdigest() == penguins.get()["sha256"]
    (path := tmp_path / "model").write_bytes(response.content)
    rows = penguin_rows(penguins.get("preprocessing")["columns"])
    assert maxmargin.load(path).predict(rows).tolist() == penguins.predict(rows)


@pytest.mark.one_machine
def test_a_damaged_file_is_not_handed_out(service):
    version = service.train(**TWO_POINTS)
    (path,) = service.home.glob(f"store/models/{version.job['id']}*")
    path.write_bytes(path.read_bytes()[:100])
    assert "SHA-256" in problem(ask_export(version, "joblib"), 500, "model_damaged")


def test_onnx_takes_a_table_as_it_is(penguins):
    columns = penguins.get("preprocessing")["columns"]
    rows = penguin_rows(columns)
    rows[0]["island"], rows[1]["island"], rows[2]["sex"] = "DREAM", "Atlantis", "n/a"
    inputs = {
        name: np.array([[row[name]] for row in rows], dtype=float)
        if kind == "numeric"
        else np.array([[row[name] or ""] for row in rows])
        for name, kind in ((column["name"], column["type"]) for column in columns)
    }
    outputs = run_onnx(export(penguins, "onnx"), inputs)
    assert outputs["predictions"].tolist() == penguins.predict(rows)
    np.testing.assert_allclose(outputs["decision_values"], penguins.values(rows), atol=1e-9)


def test_a_date_is_days_in_onnx_and_one_term_of_an_explanation(service):
    days = np.arange(19_000, 19_800, 5)
    dates, loads = np.datetime_as_string(days.astype("datetime64[D]")).tolist(), days % 3 * 1.5
    sales = 10 * np.sin(days / 58) + loads + (days % 7 == 2)
    lines = map("{},{},{}".format, dates, loads, sales)
    dataset = service.upload("\n".join(["day,load,sales", *lines]))["id"]
    version = service.train(
        dataset=dataset, target="sales", estimator={"type": "svr", "kernel": "linear"}
    )
    rows = [[dates[7], 0.5], [None, 3.0]]
    inputs = {"day": [[float(days[7])], [np.nan]], "load": [[0.5], [3.0]]}
    outputs = run_onnx(export(version, "onnx"), inputs)
    np.testing.assert_allclose(outputs["predictions"], version.predict(rows), atol=1e-8)
    assert "'day'" in problem(ask_export(version, "libsvm"), code="not_exportable")

    item = ok(service.post(f"{version.path}/explain", json={"instances": rows}))["items"][0]
    assert {term["name"]: term["value"] for term in item["contributions"]} == {
        "day": dates[7],
        "load": 0.5,
    }
    assert item["remainder"] == pytest.approx(item["intercept"])


@pytest.mark.parametrize("classes", [[False, True], [0.5, 1.5]])
def test_onnx_keeps_the_type_of_the_labels(service, classes):
    rows = [{"predictions": 1.0}, {"predictions": 2.5}]  # a column with an output's name
    version = service.train(x=rows, y=classes, estimator={"type": "svc"})
    labels = run_onnx(export(version, "onnx"), {"predictions_": [[1.0], [2.5]]})["predictions"]
    assert repr(labels.tolist()) == repr(classes)
    assert "whole numbers" in problem(ask_export(version, "libsvm"), code="not_exportable")


@pytest.mark.parametrize("base", [0, 1])
def test_libsvm_keeps_the_training_files_indices(service, tmp_path, base):
    x, codes, _ = blobs(2)
    lines = [" ".join(f"{at}:{value}" for at, value in enumerate(row, base)) for row in x]
    content = "\n".join(f"{2 * code - 1} {line}" for code, line in zip(codes, lines, strict=True))
    version = service.train(dataset=service.upload(content)["id"], scale={"divide": 2})
    (path := tmp_path / "model").write_bytes(export(version, "libsvm"))
    labels, values = libsvm_predict(path, x, base)
    assert labels.tolist() == version.predict(lines)
    np.testing.assert_allclose(values, version.values(lines), atol=1e-9)


def test_refusals_name_the_cause(penguins):
    assert "'island'" in problem(ask_export(penguins, "libsvm"), code="not_exportable")
    assert "onnx" in problem(ask_export(penguins, "pmml"))
    problem(penguins.service.get("/v1/models/nothing/export"), 404)
    ok(penguins.service.get("/health/ready"))


def test_without_the_extra_onnx_export_says_how_to_install_it():
    code = "import sys; sys.modules['onnx'] = None; import maxmargin.exchange.onnx_file"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert "InvalidInputError" in run.stderr
    assert "maxmargin[onnx]" in run.stderr
