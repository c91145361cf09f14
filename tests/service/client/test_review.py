"""What a reviewer reads is the same over HTTP, in the client and from the commands."""

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import maxmargin
from maxmargin import plots
from tests.service import customers
from tests.service.harness import environment, ok, problem

FIELDS = customers.QUICK | {"search": "none", "goal": {"min_recall": 0.9}}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("review") / "customers.csv"
    path.write_text(customers.as_csv(*customers.customers()))
    return path


@pytest.fixture(scope="module")
def version(service):
    return customers.train(service, **FIELDS)


@pytest.fixture(scope="module")
def local(file):
    return maxmargin.train(file, target="left", **FIELDS)


def test_the_client_answers_as_the_library_does(client, version, local, file):
    remote, frame = client.model(version.ref), pl.read_csv(file)
    assert remote.effects() == local.effects()
    options = {"reasons": 2, "top_k": 1, "min_probability": 0.8, "least_certain": 200}
    assert remote.score(file, **options).equals(local.score(file, **options))
    assert (
        remote.evaluate(file, by=["plan"])["groups"] == local.evaluate(file, by=["plan"])["groups"]
    )
    unsure = remote.predict(frame, min_probability=0.8)
    assert unsure.tolist() == local.predict(frame, min_probability=0.8).tolist()
    assert None in unsure
    assert remote.predict_top(frame, 2) == local.predict_top(frame, 2)
    assert remote.answer(frame[:1])["threshold"] == local.threshold
    assert "The test has 400 rows" in remote.report(data=file, by=["plan"])
    for plot in (plots.importance, lambda model: plots.boundary(model, "months", "bill")):
        np.testing.assert_array_equal(*(plot(one).axes[0].get_xlim() for one in (remote, local)))


def test_the_card_is_a_page_that_can_run_nothing(service, version, penguins):
    answer = service.get(f"{version.path}/report")
    assert answer.headers["content-type"] == "text/html; charset=utf-8"
    assert "default-src 'none'" in answer.headers["content-security-policy"]
    assert version.get()["sha256"] in answer.text
    refused = service.get(f"{version.path}/report", params={"job": penguins.job["id"]})
    assert "no finished evaluation" in problem(refused, 409)
    assert "no probabilities" in problem(penguins.ask([[None] * 7], top_k=2))
    assert len(ok(service.get(f"{penguins.path}/effects?top=2"))["items"]) == 2


def test_the_commands(service, version, file, tmp_path):
    def run(*words):
        command = [
            sys.executable,
            "-m",
            "maxmargin_service",
            *words,
            "--url",
            str(service.base_url),
        ]
        return subprocess.check_output(command, env=environment(), text=True, cwd=tmp_path)

    assert "probability of yes" in run("effects", version.ref, "--column", "plan")
    assert "clearly worse in" in run("evaluate", version.ref, file, "--by", "plan")
    rows = json.loads(run("predict", version.ref, file, "--reasons", "1", "--json"))
    assert {row["reason_1"] for row in rows} == {"months", "bill", "plan"}
    assert "These are of the test rows" in run("report", version.ref, file, "--by", "plan")
    run("plot", version.ref, "calibration", "plot.svg")
    assert "Calibration" in (tmp_path / "plot.svg").read_text()


def test_a_threshold_makes_a_version_whose_scores_are_those_of_the_curve(client, service, file):
    base = client.model(customers.train(service, seed=1).ref)
    curve, frame = (
        base.curves()["validation"]["per_class"][0]["precision_recall"],
        pl.read_csv(file),
    )
    adjusted = base.at_threshold(threshold := curve["thresholds"][20])
    is_positive = base.predict_proba(frame)[:, 1] >= threshold
    assert (adjusted.predict(frame) == np.where(is_positive, "yes", "no")).all()
    scores = adjusted.metrics()["validation"]
    assert (scores["recall"], scores["precision"]) == pytest.approx(
        (curve["x"][20], curve["y"][20]), abs=1e-4
    )
    assert (adjusted.describe()["adjusts"], np.sum(scores["confusion_matrix"])) == (1, 400)
    assert "recall" not in base.at_threshold(0.123).metrics()["validation"]
