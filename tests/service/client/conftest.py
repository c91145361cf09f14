import pytest

from maxmargin.client import Client


@pytest.fixture
def notices():
    return []


@pytest.fixture
def client(service, notices):
    with Client(str(service.base_url), on_warning=notices.append) as connected:
        connected.sent = []
        connected.transport.http.event_hooks["request"].append(connected.sent.append)
        yield connected
