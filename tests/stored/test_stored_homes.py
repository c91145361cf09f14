"""What any release stored opens, whole, in this one."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest

from tests.service.harness import PATIENCE_S, Version, ok

RECORDINGS = sorted(Path(__file__).parent.glob("*.tar.xz"))


def test_there_is_a_recording():
    assert RECORDINGS


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda path: path.name)
def test_an_earlier_home_opens(own_service, recording):
    with tarfile.open(recording) as archive:
        archive.extractall(own_service.home.parent, filter="data")
    expected = json.loads((own_service.home / "expected.json").read_text())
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
        service.train(dataset=Version(service, name).get()["dataset"], like=name)
    Version(service, "sgd").run("update", x=[expected["rows"]["sgd"]])
