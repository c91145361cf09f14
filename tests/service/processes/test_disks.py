"""Homes that are full, read-only or oddly named."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from tests.service.harness import PATIENCE_S, PENGUINS, TWO_POINTS, npz, ok, problem

pytestmark = [pytest.mark.one_machine, pytest.mark.slow]


def mount(service, folder, options):
    """A small disk in memory, which only the service's processes see."""
    folder.mkdir(parents=True)
    script = f'mount -t tmpfs -o {options} tmpfs "$0" && exec "$@"'
    service.launcher = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder]
    if sys.platform != "linux" or subprocess.run([*service.launcher, "true"]).returncode:
        pytest.skip("this system lets no process have mounts of its own")


def fill(path):
    with suppress(OSError), path.open("ab", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def test_a_full_disk_fails_the_probe_and_can_be_cleared_through_the_api(own_service):
    mount(own_service, own_service.home, "size=32m")
    service = own_service.start("--workers", "0")
    dataset = service.upload(npz(x=np.ones((200_000, 2)), y=np.arange(200_000) % 2))["id"]
    job = ok(service.submit(dataset=dataset), 202)
    filler = Path(f"/proc/{service.supervisor.pid}/root{service.home}/filler")

    fill(filler)
    for refused in (service.submit(dataset=dataset), service.get("/health/ready")):
        assert "disk is full" in problem(refused, 503, "unavailable")
    service.cancel(job["id"])
    fill(filler)  # whatever filled the disk takes any room that is made
    ok(service.delete(f"/v1/datasets/{dataset}"), 204)
    ok(service.get("/health/ready"))
    ok(service.submit(**TWO_POINTS), 202)


@pytest.mark.parametrize("needed_by", ["database", "worker"])
def test_serve_exits_with_the_cause_if_the_home_is_read_only(own_service, tmp_path, needed_by):
    mount(own_service, own_service.home, "ro")
    own_service.settings = {"storage_url": tmp_path / "store"}
    if needed_by == "worker":
        own_service.settings["database_url"] = f"sqlite:///{tmp_path}/db"
    assert own_service.spawn("serve", "--port", "0").wait(PATIENCE_S) == 1
    assert "Read-only file system" in own_service.log
    assert "Traceback" not in own_service.log


def test_a_home_may_have_any_name(own_service, tmp_path):
    own_service.home = tmp_path / "why? 100%41 [a]#*"
    service = own_service.start()
    dataset = service.upload(PENGUINS)["id"]
    scored = service.train(dataset=dataset, target="species").result("score", dataset=dataset)
    assert scored.text.count("\n") == PENGUINS.count("\n")
    assert (service.home / "maxmargin.db").exists()
    assert set(tmp_path.iterdir()) == {service.home, service.log_path}
