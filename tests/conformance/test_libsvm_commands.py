"""svm-train, svm-predict and svm-scale, against LIBSVM's own programs in both directions."""

import re
import shutil
import subprocess
import uuid
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from maxmargin_service.cli import app
from tests.core import oracles
from tests.service.harness import ok, problem

needs_libsvm = pytest.mark.skipif(not shutil.which("svm-train"), reason="libsvm-tools is missing")


def write(name, x, y, start=1):
    pairs = (
        " ".join(f"{at}:{v:.6g}" for at, v in enumerate(row, start) if v or not start) for row in x
    )
    Path(name).write_text(
        "".join(f"{label:g} {row}\n" for label, row in zip(y, pairs, strict=True))
    )


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, y = oracles.classification(0, 260, 6, n_classes=3, noise=0.8)
    x = (x > -0.2) * x * [1, 2, 3, 1, 0, 2]
    for name, labels in {
        "two": np.where(y, -1, 1),
        "three": np.array([7, -2, 3])[y],
        "real": y + x[:, 0],
    }.items():
        write(name, x[:160], labels[:160])
        write(f"{name}.t", np.column_stack([x, x[:, 0] > 0.7])[160:], labels[160:])
        write(f"{name}.raw", x * [1e3, 1, 1e-2, 5, 1, 7] + [0, 0, 0, 50, 4, 0], labels)
    values, serials = x @ x[:160].T, np.arange(1, 261)
    write("kernel", np.column_stack([serials, values])[:160], y[:160], start=0)
    write("kernel.t", np.column_stack([serials, values])[160:], y[160:], start=0)


def ours(line, status=0):
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stderr if status else result.stdout


def theirs(line):
    return subprocess.run(line.split(), capture_output=True, text=True, check=True).stdout


def figures(text):
    """Of the result lines, by name. The count of iterations is each solver's own."""
    found = re.findall(r"([A-Za-z][A-Za-z ]*) = (-?[\d.]+(?:e-?\d+)?)", text)
    return [(name, float(value)) for name, value in found if name != "iter"]


def assert_same_lines(mine, expected, tolerance):
    assert [name for name, _ in figures(mine)] == [name for name, _ in figures(expected)] != []
    for (name, value), (_, other) in zip(figures(mine), figures(expected), strict=True):
        assert value == pytest.approx(other, rel=tolerance, abs=tolerance), name


@needs_libsvm
@pytest.mark.parametrize(
    "line",
    [
        "two",
        "-c 4 -w1 3 -w-1 0.5 -h 0 two",
        "-t 1 -d 2 -r 1 -g 0.7 three",
        "-t 3 -g 0.1 -w7 2 three",
        "-s 1 -n 0.6 -g 1 three",
        "-s 2 -n 0.2 two",
        "-s 3 -t 0 -p 0.3 real",
        "-s 4 -c 3 real",
        "-t 4 kernel",
    ],
)
def test_training_and_prediction_agree_both_ways(line):
    trained = ours(f"svm-train -e 1e-7 {line} mine"), theirs(f"svm-train -e 1e-7 {line} theirs")
    assert_same_lines(*trained, 1e-3)
    answers = []
    for model in ("mine", "theirs"):
        reports = []
        for run in (ours, theirs):
            reports.append(run(f"svm-predict {line.split()[-1]}.t {model} out"))
            answers.append(np.loadtxt("out"))
        assert_same_lines(*reports, 1e-5)
    np.testing.assert_allclose(answers, [answers[-1]] * 4, atol=1e-3)


@needs_libsvm
@pytest.mark.parametrize(
    "line", ["two", "-c 10 three", "-s 1 -n 0.6 three", "-s 2 two", "-s 3 real"]
)
def test_cross_validation_draws_the_same_folds(line):
    expected = theirs(f"svm-train -q -e 1e-7 -v 4 {line}")
    assert_same_lines(ours(f"svm-train -e 1e-7 -v 4 {line}"), expected, 1e-4)


@needs_libsvm
@pytest.mark.parametrize("line", ["two", "-s 1 -n 0.6 three", "-s 3 real"])
def test_probabilities_agree_both_ways(line):
    outputs = []
    for model, train in (("mine", ours), ("theirs", theirs)):
        train(f"svm-train -q -b 1 {line} {model}")
        command = f"svm-predict -b 1 {line.split()[-1]}.t {model}"
        assert ours(f"{command} a") == theirs(f"{command} b")
        heads = [Path(name).read_text().split()[:3] for name in "ab"]
        assert heads[0] == heads[1] or "real" in line
        outputs += [np.loadtxt(name, skiprows=1, ndmin=2) for name in "ab"]
        np.testing.assert_allclose(*outputs[-2:], atol=1e-5)
    assert np.abs(outputs[0][:, -1] - outputs[-1][:, -1]).mean() < 0.03  # from other folds


@needs_libsvm
@pytest.mark.parametrize("flags", ["", "-l 0 -u 2", "-y -1 1"])
def test_scaling_gives_the_same_text(flags):
    assert ours(f"svm-scale {flags} -s a real.raw") == theirs(f"svm-scale {flags} -s b real.raw")
    assert Path("a").read_text() == Path("b").read_text()
    assert ours("svm-scale -r b real.t") == theirs("svm-scale -r a real.t")


@needs_libsvm
@pytest.mark.parametrize(
    ("name", "scaling", "training"), [("three", "", ""), ("real", "-l 0 -y 0 1", "-s 3")]
)
def test_an_import_with_the_range_file_takes_raw_rows(service, name, scaling, training):
    Path("scaled").write_text(theirs(f"svm-scale {scaling} -s range {name}.raw"))
    theirs(f"svm-train {training} scaled model")
    theirs("svm-predict scaled model out")
    path, given = (
        f"/v1/models/{uuid.uuid4().hex}",
        {"file": Path("model").read_text(), "range": Path("range").read_text()},
    )
    ok(service.post(f"{path}/import", files={key: (key, text) for key, text in given.items()}), 201)
    rows, expected = Path(f"{name}.raw").read_text().splitlines(), np.loadtxt("out")
    if training:
        labels = [float(row.split()[0]) for row in rows]
        expected = min(labels) + expected * np.ptp(labels)
    answer = ok(service.post(f"{path}/predict", json={"instances": rows}))
    np.testing.assert_allclose(answer["predictions"], expected, atol=1e-4)
    another = given | {"range": "x\n-1 1\n1 0 5\n"}
    assert "another model's" in problem(service.post(f"{path}/import", json=another))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("svm-train", "Usage: maxmargin svm-train"),
        ("svm-train -x 1 two", "no option '-x'"),
        ("svm-train -s 9 two", "-s cannot take '9'"),
        ("svm-train -c", "-c cannot take"),
        ("svm-train -c 0 two", "C must be"),
        ("svm-train real", "give -s 3"),
        ("svm-train -t 4 two", "serial number"),
        ("svm-train -s 1 -n 0.99 three", "infeasible"),
        ("svm-train absent", "No such file"),
        ("svm-predict two two out", "no field of a LIBSVM model"),
        ("svm-scale -r two two", "range file is wrong"),
    ],
)
def test_bad_input_gets_a_message(line, message):
    assert message in ours(line, status=1)
