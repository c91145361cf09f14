"""No other user of the machine can read what the service writes."""

import stat
import tarfile

import pytest

from tests.service.harness import PENGUINS, ROOT

pytestmark = pytest.mark.one_machine

WITH_NO_UMASK = ["sh", "-c", 'umask 0 && exec "$@"', "sh"]


def open_to_others(folder):
    paths = [folder, *folder.rglob("*")]
    return {path.name for path in paths if path.exists() and path.stat().st_mode & 0o077}


def test_a_new_home_is_private(service, penguins):
    penguins.run("score", dataset=penguins.job["dataset"])
    assert (service.home / "maxmargin.db-wal").exists()
    assert open_to_others(service.home) == set()


@pytest.mark.slow
def test_an_earlier_home_is_closed_but_not_the_operators_files(own_service, tmp_path):
    with tarfile.open(ROOT / "tests/stored/format-2.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    home = own_service.home
    (tmp_path / "elsewhere").touch()
    (home / "store/models/link").symlink_to(tmp_path / "elsewhere")
    for path in (home, *home.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
    own_service.launcher = WITH_NO_UMASK
    service = own_service.start()
    dataset = service.upload(PENGUINS)["id"]
    service.train(dataset=dataset, target="species").run("score", dataset=dataset)
    assert open_to_others(home) == {"expected.json", "link"}


@pytest.mark.slow
def test_a_shared_folder_keeps_its_mode_and_the_services_files_in_it_are_private(
    own_service, tmp_path
):
    (shared := tmp_path / "shared").mkdir()
    shared.chmod(0o1777)
    own_service.launcher = WITH_NO_UMASK
    own_service.settings = {"storage_url": shared, "database_url": f"sqlite:///{shared}/db"}
    own_service.start("--workers", "0").upload(PENGUINS)
    assert stat.S_IMODE(shared.stat().st_mode) == 0o1777
    assert open_to_others(shared) == {"shared"}
    assert open_to_others(own_service.home) == set()
