import pytest

from tests.service.harness import PENGUINS, Service


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """Shared by the tests that do it no harm."""
    shared = Service(tmp_path_factory.mktemp("shared") / "home")
    try:
        yield shared.start("--api-processes", "2")
        assert "Traceback" not in shared.log
    finally:
        shared.kill()
        shared.close()


@pytest.fixture
def own_service(tmp_path):
    """Not yet started."""
    own = Service(tmp_path / "home")
    yield own
    own.kill()
    own.close()


@pytest.fixture(scope="session")
def penguins(service):
    return service.train(dataset=service.upload(PENGUINS)["id"], target="species")
