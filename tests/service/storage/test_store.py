import pytest

from maxmargin_service.storage.bucket import endpoint_of
from maxmargin_service.storage.folder import FolderStore


@pytest.mark.parametrize("key", ["../x", "models/../../x", "/etc/x", "models/..", "", "a\\..\\b"])
def test_no_key_leads_out_of_the_store(tmp_path, key):
    store = FolderStore(tmp_path / "store")
    for use in (store.reading, store.writing):
        with pytest.raises(ValueError, match="out of the store"), use(key):
            pass


def test_an_endpoint_of_ones_own_needs_credentials():
    environment = {"AWS_ENDPOINT_URL": "http://127.0.0.1:1"}
    with pytest.raises(OSError, match="AWS_ACCESS_KEY_ID"):
        endpoint_of(environment)
    assert endpoint_of(environment | {"AWS_ACCESS_KEY_ID": "a"}) == "http://127.0.0.1:1"
