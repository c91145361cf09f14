"""Cut files, and what LIBSVM does at the edges of its options, in the import and the commands."""

import uuid
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from maxmargin import InvalidInputError
from maxmargin.exchange.libsvm_import import read_model
from maxmargin_service.cli import app
from tests.service.exchange.peers import blobs, libsvm_predict, libsvm_rows, libsvm_train, run_onnx
from tests.service.exchange.test_import import SETTINGS, imported, send
from tests.service.harness import Version, ok, problem

X, CODES, _ = blobs(2, 40)
MODEL = (
    "svm_type c_svc\nkernel_type rbf\ngamma 0.5\nnr_class 2\ntotal_sv 2\nrho 0.25\nlabel 1 -1\n"
    "nr_sv 1 1\nSV\n1 1:0.5 2:0.25 \n-1 1:-0.75 2:0.125 \n"
)
RANGES = "x\n-1 1\n1 0 125\n2 -3 17.5\n"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_rows(CODES)


def write_rows(labels):
    rows = (" ".join(f"{at}:{value}" for at, value in row.items()) for row in libsvm_rows(X))
    Path("rows").write_text("".join(map("{} {}\n".format, labels, rows)))


def run(line, status=0):
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_every_cut_of_a_model_or_its_ranges_is_refused():
    read_model(MODEL.encode(), SETTINGS, range_file=RANGES.encode())
    cuts = [(MODEL[:end], RANGES) for end in range(len(MODEL))]
    for model, ranges in cuts + [(MODEL, RANGES[:end]) for end in range(len(RANGES))]:
        with pytest.raises(InvalidInputError):
            read_model(model.encode(), SETTINGS, range_file=ranges.encode())


def test_the_commands_refuse_a_cut_file():
    for end in range(MODEL.index("SV") + 2, len(MODEL)):
        Path("model").write_text(MODEL[:end])
        assert "cut short" in run("svm-predict rows model out", status=1)
    assert not Path("out").exists()
    Path("ranges").write_text(RANGES[:-3])
    assert "cut short" in run("svm-scale -r ranges rows", status=1)


def test_the_service_refuses_a_cut_file(service):
    assert "cut short" in problem(send(service, MODEL[:-4]), code="invalid_model_file")
    texts = {"file": MODEL, "range": RANGES[:-3]}
    assert "cut short" in problem(service.post("/v1/models/cut/import", json=texts))


@pytest.mark.parametrize(
    ("options", "labels"),
    [
        ("-t 1 -d 0", CODES),
        ("-s 3 -t 1 -d 0", X[:, 0]),
        ("-s 0", [7] * 40),
        ("-s 1 -t 0", [7] * 40),
    ],
    ids=["degree 0", "degree 0 regression", "one class", "one class linear"],
)
def test_a_constant_model_answers_as_in_libsvm(service, options, labels):
    write_rows(labels)
    run(f"svm-train {options} rows ours")
    libsvm_train(Path("theirs"), X, labels, options)
    for path in map(Path, ("ours", "theirs")):
        expected = libsvm_predict(path, X)[0]
        run(f"svm-predict rows {path} out")
        np.testing.assert_allclose(np.loadtxt("out"), expected)
        version = imported(service, path.read_bytes(), n_features=4)
        np.testing.assert_allclose(version.predict(X.tolist()), expected)

    def exported(name):
        response = service.get(f"{version.path}/export", params={"format": name})
        assert response.status_code == 200, response.text
        return response.content

    path.write_bytes(exported("libsvm"))
    np.testing.assert_allclose(libsvm_predict(path, X)[0], expected)
    outputs = run_onnx(exported("onnx"), {"x": X.astype(np.float32)})
    np.testing.assert_allclose(outputs["predictions"], expected)
    ok(
        service.post(
            f"/v1/models/{(name := uuid.uuid4().hex)}/import", content=exported("maxmargin")
        ),
        201,
    )
    np.testing.assert_allclose(Version(service, name).predict(X.tolist()), expected)
    ok(service.post(f"{version.path}/explain", json={"instances": X[:1].tolist()}))
    for part in ("machines", "support-vectors", "metrics", "preprocessing"):
        version.get(part)


def test_a_single_class_is_certain_and_gets_a_warning(service):
    write_rows([7] * 40)
    assert "Every row has the label 7" in run("svm-train -b 1 rows model")
    assert libsvm_predict(Path("model"), X, probability=True)[1].tolist() == [[1]] * 40
    run("svm-predict -b 1 rows model out")
    assert Path("out").read_text() == "labels 7\n" + "7 1\n" * 40
    assert "100%" in run("svm-train -v 2 rows")
    version = imported(service, Path("model").read_bytes())
    assert ok(version.ask([[0.5]]))["probabilities"] == [[1]]
    assert ok(version.result("evaluate", x=[[0], [1]], y=[7, 7]))["accuracy"] == 1


@pytest.mark.parametrize("weights", ["-w1 2 -w1 3", "-w+1 2 -w0 0.5 -w1 3"])
def test_repeated_class_weights_multiply(weights):
    options = f"-c 0.05 -e 1e-8 {weights}"
    run(f"svm-train {options} rows ours")
    libsvm_train(Path("theirs"), X, CODES, options)
    ours, theirs = (libsvm_predict(Path(name), X)[1] for name in ("ours", "theirs"))
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize(
    "line",
    [
        "svm-train rows ./rows",
        "svm-predict rows model rows",
        "svm-predict rows model model",
        "svm-scale -s rows rows",
    ],
)
def test_no_command_writes_over_its_input(line):
    Path("model").write_text(MODEL)
    before = Path("rows").read_text()
    assert "destroy the input" in run(line, status=1)
    assert (Path("rows").read_text(), Path("model").read_text()) == (before, MODEL)
