"""A client that goes silent, or an API that is killed, leaves nothing held."""

import pytest

from tests.service.harness import TWO_POINTS, eventually, ok, raw_request

pytestmark = pytest.mark.one_machine


def scratch_files(service):
    return list(service.home.glob("store/scratch/**/upload"))


def received(connection):
    """All that comes until the service closes the connection."""
    with connection, connection.makefile("rb") as file:
        return file.read()


def test_silent_clients_are_dropped_but_not_waiting_ones(own_service):
    own_service.settings = {"client_timeout_s": 1}
    service = own_service.start("--workers", "0")
    paths = ("/v1/datasets", "/v1/models/m/import", "/v1/models/m/train", "/v1/models/m/predict")
    in_the_body = [raw_request(service, f"POST {path}", b"1,2", length=100) for path in paths]
    before_the_head, in_the_head = service.connect(), service.connect()
    in_the_head.sendall(b"POST /v1/datasets HTTP/1.1\r\n")
    assert ok(service.submit(**TWO_POINTS, wait=1.5), 202)["status"] == "queued"

    for answer in map(received, in_the_body):
        assert answer.startswith(b"HTTP/1.1 408")
        assert b"CLIENT_TIMEOUT_S" in answer
    assert received(before_the_head) == received(in_the_head) == b""
    assert scratch_files(service) == []


def test_the_file_of_a_killed_upload_is_gone_after_a_restart(own_service):
    service = own_service.start("--workers", "0")
    with raw_request(service, "POST /v1/datasets", b"1,2", length=100):
        eventually(lambda: scratch_files(service))
        service.kill()
    assert scratch_files(service)
    assert scratch_files(service.start("--workers", "0")) == []
