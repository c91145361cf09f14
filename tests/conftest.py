import os

import pytest

from tests.faults.servers import Servers
from tests.service.harness import PENGUINS, Service

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # before any test module imports onnxruntime


def pytest_addoption(parser):
    parser.addoption("--cluster", action="store_true", help="run services on PostgreSQL and S3")


def pytest_make_parametrize_id(val, argname):
    """Keeps files out of test ids: archives hold the time, and all workers' ids must agree."""
    if isinstance(val, bytes):
        return argname
    return ascii(val[:40])[1:-1] if isinstance(val, str) else None


def pytest_runtest_setup(item):
    if item.config.getoption("cluster") and item.get_closest_marker("one_machine"):
        pytest.skip("it looks into SQLite or the home")


@pytest.fixture
def as_if_large(monkeypatch):
    """Gives small problems to the general solver, with its caches, audits and checkpoints."""
    monkeypatch.setattr("maxmargin.kernels.space.MAX_HELD_ROWS", 0)


@pytest.fixture(scope="session")
def new_backend(request):
    """Makes the environment variables of an empty database and store."""
    if not request.config.getoption("cluster"):
        yield dict
        return
    with Servers.running() as servers:
        yield servers.new_backend


@pytest.fixture(scope="session")
def service(tmp_path_factory, new_backend):
    """Shared by the tests that do it no harm."""
    shared = Service(tmp_path_factory.mktemp("shared") / "home")
    shared.backend = new_backend()
    try:
        yield shared.start("--api-processes", "2")
        assert "Traceback" not in shared.log
    finally:
        shared.kill()
        shared.close()


@pytest.fixture
def own_service(tmp_path, new_backend):
    """Not yet started."""
    own = Service(tmp_path / "home")
    own.backend = new_backend()
    yield own
    own.kill()
    own.close()


@pytest.fixture(scope="session")
def penguins(service):
    return service.train(dataset=service.upload(PENGUINS)["id"], target="species")
