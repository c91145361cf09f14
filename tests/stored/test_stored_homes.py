"""What any release stored opens, whole, in this one."""

import json
import tarfile
from operator import itemgetter
from pathlib import Path

import numpy as np
import pytest

import maxmargin
from tests.service.harness import PATIENCE_S, Version, codes, ok, problem

RECORDINGS = sorted(Path(__file__).parent.glob("*.tar.xz"))


def test_there_is_a_recording():
    assert RECORDINGS


def test_a_home_whose_path_was_cut_at_a_question_mark_finds_its_database(own_service, tmp_path):
    with tarfile.open(RECORDINGS[0]) as archive:
        archive.extractall(tmp_path, filter="data")
    own_service.home = own_service.home.rename(tmp_path / "cut?here")
    for file in own_service.home.glob("maxmargin.db*"):
        file.rename(tmp_path / file.name.replace("maxmargin.db", "cut"))
    assert Version(own_service.start("--workers", "0"), "sparse@production").get()["version"] == 1


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda path: path.name)
def test_an_earlier_home_opens(own_service, recording):
    with tarfile.open(recording) as archive:
        archive.extractall(own_service.home.parent, filter="data")
    expected = json.loads((own_service.home / "expected.json").read_text())
    own_service.settings["prediction_log_days"] = 36_500  # or the recorded log would expire
    service = own_service.start()

    for name, row in expected["rows"].items():
        version = Version(service, name)
        answer = ok(version.ask([row]))
        for part, before in expected["answers"][name].items():
            is_numeric = np.asarray(before).dtype.kind == "f" and len(before)
            assert np.allclose(answer[part], before) if is_numeric else answer[part] == before, name
        for part in ("", "machines", "support-vectors", "preprocessing", "metrics"):
            assert version.get(part)
    assert Version(service, "sparse@production").get()["version"] == 1
    assert service.job(expected["queued"], wait=PATIENCE_S)["status"] == "succeeded"
    for name in ("svc", "dense", "sparse"):
        described, path = Version(service, name).get(), own_service.home.parent / "old.maxmargin"
        service.train(name, dataset=described["dataset"], like=name)
        path.write_bytes(service.get(f"/v1/models/{name}@1/export?format=maxmargin").content)
        assert maxmargin.load(path).lineage["settings"] == described["settings"] is not None
    Version(service, "sgd").run("update", x=[expected["rows"]["sgd"]])
    # An earlier version is known by its data set, and an update builds on it unheld.
    dense = Version(service, "dense@1").get()["dataset"]
    compared = ok(Version(service, "dense").result("compare", dataset=dense, versions=[1, 2]))
    assert ok(Version(service, "dense@1").result("evaluate", dataset=dense))["n_seen"] == 24
    assert (compared["better"], Version(service, "sgd").get()["version"]) == (None, 2)
    if "live" in expected:
        counts = itemgetter("version", "n_predictions", "n_outcomes", "n_refused")
        found = Version(service, "goal").items("live")
        assert list(map(counts, found)) == list(map(counts, expected["live"])) != []
        rights = service.get("/v1/key", headers={"Authorization": f"Bearer {expected['key']}"})
        assert ok(rights)["name"] == "shop"
    if recording == RECORDINGS[0]:
        assert_retraining_is_advised(service, expected["rows"]["svr"])


def assert_retraining_is_advised(service, row):
    """Format 1 has no held-out errors, typical rows or profile."""
    old = Version(service, "svr")
    for refused in (
        old.ask([row], interval=0.9),
        service.get(f"{old.path}/importance"),
        service.post(f"{old.path}/explain", json={"instances": [row], "by": "columns"}),
    ):
        assert "Retraining adds" in problem(refused, code="needs_retraining")
    dataset = old.get()["dataset"]
    assert codes(old.run("score", dataset=dataset)) == ["needs_retraining"]
    assert old.result("label-errors", dataset=dataset).text.startswith("row,")
