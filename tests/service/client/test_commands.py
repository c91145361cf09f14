"""The commands over the client, against a real service."""

import contextlib
import json
import os
import pty
import shutil
import signal
import socket
import subprocess
import sys
import uuid

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import maxmargin
from maxmargin_service.cli import app
from tests.service.customers import as_csv, customers
from tests.service.harness import PATIENCE_S, ROOT, eventually, npz, ok

PENGUINS = ROOT / "examples" / "penguins.csv"


@pytest.fixture
def run(service, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, status=0):
        environment = {"MAXMARGIN_URL": str(service.base_url)}
        result = CliRunner().invoke(
            app, list(map(str, arguments)), env=environment, catch_exceptions=False
        )
        assert result.exit_code == status, result.output
        return result

    return invoke


def test_from_a_file_to_predictions_and_another_model(run):
    name = uuid.uuid4().hex
    verdict = run("train", name, PENGUINS, "--target", "species", "--set", "estimator.C=4").stdout
    assert verdict.startswith(f"{name}@1: svc, rbf")
    assert all(
        part in verdict for part in ("linear baseline", "constant baseline", "bill_length_mm")
    )
    second = json.loads(
        run(
            "train",
            name,
            PENGUINS,
            "--target",
            "species",
            "--kernel",
            "linear",
            "--ignore",
            "year",
            "--set",
            "validation=none",
            "--json",
        ).stdout
    )
    assert (second["version"], second["estimator"]["kernel"], second["n_features"]) == (
        2,
        "linear",
        6,
    )
    assert "is now version 1" in run("promote", f"{name}@1").stdout
    assert "production=1" in run("models").stdout
    assert json.loads(run("models", name, "--json").stdout)[0]["estimator"]["C"] == 4
    assert "production  svc" in run("models", name).stdout

    table = pl.read_csv(run("predict", name, PENGUINS, "--keep", "species").stdout_bytes)
    accuracy = (table["prediction"] == table["species"]).mean()
    assert (
        json.loads(run("evaluate", name, PENGUINS, "--json").stdout)["accuracy"] == accuracy > 0.98
    )
    assert "Chinstrap" in run("evaluate", name, PENGUINS).stdout
    assert [line.split()[1] for line in run("jobs", "--model", name).stdout.splitlines()][:4] == [
        "kind",
        "evaluate",
        "evaluate",
        "score",
    ]

    run("export", name)
    assert run("import", f"{name}-moved", f"{name}-1.maxmargin").stdout == f"Made {name}-moved@1.\n"
    run("predict", f"{name}-moved", PENGUINS, "-o", "scored.parquet")
    assert pl.read_parquet("scored.parquet")["prediction"].equals(table["prediction"])


def test_failures_and_warnings_go_to_standard_error(run, tmp_path):
    (tmp_path / "rows.csv").write_text("size,kind\n" + "0,a\n1,b\n2,a\n" * 4)
    train = "train", (name := uuid.uuid4().hex), "rows.csv", "--target", "kind"
    failed = run(*train, "--kernel", "linear", "--set", "estimator.hard_margin=true", status=1)
    assert (failed.stdout, "cannot separate" in failed.stderr) == ("", True)
    [job] = json.loads(run("jobs", "--model", name, "--json").stdout)
    assert "failed: not_separable" in run("jobs", job["id"], status=1).stdout
    assert "Warning (not_converged)" in run(*train, "--set", "estimator.max_iter=1").stderr
    assert "\\x1b[2J" in run("predict", name, "\x1b[2J.csv", status=1).stderr
    assert "No such file" in run("predict", name, "absent.csv", status=1).stderr
    assert "NAME=VALUE" in run(*train, "--set", "seed", status=2).stderr


def test_predict_never_writes_over_its_input(run, penguins, tmp_path):
    shutil.copy(PENGUINS, source := tmp_path / "in.csv")
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    for output in ("in.csv", source, "soft.csv", "hard.csv"):
        assert "destroy" in run("predict", penguins.ref, "in.csv", "-o", output, status=2).stderr
    assert source.read_bytes() == PENGUINS.read_bytes()


@pytest.mark.parametrize("command", ["predict", "predict --json", "export"])
def test_an_output_keeps_its_mode_its_link_and_its_neighbour(run, penguins, tmp_path, command):
    given = [*command.split(), penguins.ref] + [PENGUINS, "-o"] * (command != "export")
    (private := tmp_path / "private").touch(0o600)
    (tmp_path / "out").symlink_to(private)
    (tmp_path / "out.part").write_text("mine")
    run(*given, "out")
    assert run(*given, "-").stdout_bytes == private.read_bytes() != b""
    assert (private.stat().st_mode & 0o777, (tmp_path / "out.part").read_text()) == (0o600, "mine")
    assert {file.name for file in tmp_path.iterdir()} == {"private", "out", "out.part"}


def test_an_output_has_the_format_that_its_name_promises(run, penguins, tmp_path):
    predict = "predict", penguins.ref, PENGUINS, "-o"
    for wrong in (["a.xlsx"], ["a.TSV"], ["a.csv.gz"], ["a.parquet", "--json"]):
        assert "End the name in" in run(*predict, *wrong, status=2).stderr
    assert "End the name in" in run("export", penguins.ref, "a.csv", status=2).stderr
    assert list(tmp_path.iterdir()) == []
    run(*predict, "a.json")
    run(*predict, "tmp.Ab12")
    assert pl.read_json("a.json").equals(pl.read_csv("tmp.Ab12"))


def test_labels_are_escaped_on_a_terminal_and_exact_in_a_pipe(run, service, tmp_path):
    name, labels = uuid.uuid4().hex, ["a\x1b]0;x\x07", "b\x9b2J"]
    (tmp_path / "rows.csv").write_text("size,kind\n" + "0,{}\n9,{}\n".format(*labels) * 4)
    run("train", name, "rows.csv", "--target", "kind", "--set", "validation=none")
    piped = pl.read_csv(run("predict", name, "rows.csv").stdout_bytes)
    assert piped["prediction"].to_list() == labels * 4
    screen, terminal = pty.openpty()
    with os.fdopen(terminal, "w") as stdout, contextlib.redirect_stdout(stdout):
        for flags in ([], ["--json"]):
            app(
                ["predict", name, "rows.csv", "--url", str(service.base_url), *flags],
                standalone_mode=False,
            )
        print("end", flush=True)
        shown = b""
        while not shown.endswith(b"end\r\n"):
            shown += os.read(screen, 4096)
    os.close(screen)
    assert shown.decode().replace("\r\n", "").isprintable()
    assert shown.count(rb"b\x9b2J") == 8


def test_an_export_holds_training_rows_on_request(run):
    name = uuid.uuid4().hex
    run(
        "train",
        name,
        PENGUINS,
        "--target",
        "species",
        "--kernel",
        "linear",
        "--set",
        "validation=none",
    )
    held = []
    for flags in ([], ["--training-rows"], ["--no-training-rows"]):
        run("export", name, "model.maxmargin", *flags)
        held.append(len(maxmargin.load("model.maxmargin").support_rows) > 0)
    assert held == [False, True, False]


def test_a_job_is_deleted_with_its_result(run, client, service, penguins):
    first, second = (client.model(penguins.ref).start("score", PENGUINS).wait() for _ in range(2))
    assert "need a job's id" in run("jobs", "--delete", status=2).stderr
    assert run("jobs", first.id, "--delete").stdout == f"Deleted the job {first.id}.\n"
    second.delete()
    for job in (first, second):
        assert service.get(f"/v1/jobs/{job.id}/result").status_code == 404
        run("jobs", job.id, "--delete", status=1)


def test_without_a_service_it_says_how_to_start_one(run):
    with socket.socket() as reserved:  # bound, and not listening
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        assert "`maxmargin serve`" in run("models", "--url", url, status=1).stderr


def test_ctrl_c_cancels_the_job(service):
    random, name = np.random.default_rng(0), uuid.uuid4().hex
    noise = npz(x=random.random((60_000, 10), np.float32), y=random.integers(2, size=60_000))
    command = [
        sys.executable,
        "-m",
        "maxmargin_service",
        "train",
        name,
        "-",
        "--set",
        "estimator.C=1e4",
    ]
    with subprocess.Popen(
        [*command, "--url", str(service.base_url)], stdin=subprocess.PIPE
    ) as process:
        process.stdin.write(noise)
        process.stdin.close()
        [job] = eventually(lambda: ok(service.get("/v1/jobs", params={"model": name}))["items"])
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_S) == 130
    assert service.job(job["id"], wait=PATIENCE_S)["status"] == "cancelled"


def test_a_monthly_round_by_commands(run, client, tmp_path):
    name, ids = uuid.uuid4().hex, [f"c{number}" for number in range(2100)]
    (rows, labels), (may, left) = customers(2100, seed=1), customers()
    (tmp_path / "may.csv").write_text(as_csv(may, left))
    (tmp_path / "june.csv").write_text(as_csv(rows, labels, ids))
    (tmp_path / "wrong.csv").write_text(as_csv(may, left[::-1]))
    run("train", name, "may.csv", "--target", "left", "--kernel", "linear")
    held = run("train", name, "wrong.csv", "--like", name, status=3)
    assert f"{name}@2 (held)" in held.stdout
    assert f"maxmargin promote {name}@2 --force" in held.stderr
    assert "is held" in run("promote", name, status=1).stderr
    assert "present version first" in run("promote", name, "--shadow", status=1).stderr
    run("promote", f"{name}@1", "--log")
    assert "version 1, with shadow 2, logged" in run("promote", name, "--shadow").stdout
    assert client.model(name).answer(rows, ids=ids)["versions"] == [1] * 2100  # in two batches
    assert "2,100 outcomes" in run("outcomes", name, "june.csv").stdout
    eventually(lambda: run("live", name).stdout.count(" 2100  ") == 4)
    run("train", name, "@log", "--like", name)
    assert "no winner" in run("compare", name, "june.csv").stdout
    assert "Version 1 is better" in run("compare", name, "june.csv", "--challenger", 2).stdout
    assert "canary 3 at 50%, with shadow 2" in run("promote", name, "--canary", 0.5).stdout
    answer = client.model(name).answer(rows * 3)  # whose batches must not mix versions
    own = client.model(f"{name}@{answer['version']}").predict(rows * 3)
    assert answer["predictions"] == own.tolist()
    assert "now version 3, logged." in run("promote", name).stdout
    assert len(run("history", name).stdout.splitlines()) == 5


def test_keys_are_made_listed_and_revoked(run):
    made = run("keys", name := uuid.uuid4().hex, "--role", "predict", "--model", "churn")
    assert made.stdout.startswith("mmk_")
    assert "also answers requests with no key" in made.stderr
    assert f"{name}  predict  churn" in run("keys").stdout
    run("keys", name, status=2)
    run("keys", name, "--revoke")
    assert name not in run("keys", "--json").stdout
