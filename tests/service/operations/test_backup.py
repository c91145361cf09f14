"""A backup restores whole, whatever the service deletes while it is taken."""

import subprocess
import sys

import pytest

from maxmargin_service.backend import Backend
from maxmargin_service.database.connection import Database
from maxmargin_service.job_queue import Queue
from maxmargin_service.operations.backup import back_up
from maxmargin_service.settings import Settings
from maxmargin_service.storage.folder import FolderStore
from tests.service.harness import PATIENCE_S, TWO_POINTS, environment, npz, ok

pytestmark = pytest.mark.one_machine


def command(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "maxmargin_service", "backup", *arguments],
        env=environment(),
        capture_output=True,
        text=True,
    )


@pytest.mark.slow
def test_files_that_vanish_during_a_backup_leave_it_whole(own_service, tmp_path):
    service = own_service.start("--workers", "0")
    datasets, jobs = [service.upload(npz(**TWO_POINTS))["id"]], []

    class ChurningStore(FolderStore):
        """Just before a data set is read, it is replaced, and a job is queued."""

        def reading(self, key):
            if key.startswith("datasets/") and len(datasets) < 4:
                ok(service.delete(f"/v1/datasets/{datasets[-1]}"), 204)
                datasets.append(service.upload(npz(**TWO_POINTS))["id"])
                jobs.append(ok(service.submit(**TWO_POINTS), 202)["id"])
            return super().reading(key)

    store, database = ChurningStore(service.home / "store"), Database(service.database_url)
    backend = Backend(Settings(home=service.home), database, store, Queue(database.engine))
    with store.scratch() as scratch:
        (scratch / "half-written").touch()
        assert back_up(backend, tmp_path / "backup") == set()
    assert not list((tmp_path / "backup").rglob("half-written"))
    service.kill()

    service.home = tmp_path / "backup"
    service.start()
    assert [item["id"] for item in ok(service.get("/v1/datasets"))["items"]] == datasets[-1:]
    service.train(dataset=datasets[-1])
    assert [service.job(job, wait=PATIENCE_S)["status"] for job in jobs] == ["succeeded"] * 3


@pytest.mark.slow
def test_the_command_names_lost_files_and_overwrites_nothing(own_service, tmp_path):
    service = own_service.start("--workers", "0")
    kept, lost = (service.upload(npz(**TWO_POINTS))["id"] for _ in range(2))
    next(service.home.glob(f"store/datasets/{lost}*")).unlink()
    done = command(tmp_path / "backup", "--home", service.home)
    assert (done.returncode, lost in done.stderr) == (1, True)
    assert [path.stem for path in tmp_path.glob("backup/store/datasets/*")] == [kept]
    assert not any(path.stat().st_mode & 0o077 for path in tmp_path.glob("backup/**/*"))

    assert "exists already" in command(tmp_path / "backup", "--home", service.home).stderr
    assert "no database" in command(tmp_path / "other", "--home", tmp_path / "typo").stderr
    assert {path.name for path in tmp_path.iterdir()} == {"backup", "home", "home.log"}
