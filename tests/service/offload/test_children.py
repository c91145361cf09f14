"""What becomes of requests when a child of the API is busy, dies or is no longer needed."""

import os
import signal
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import suppress

import psutil
import pytest

from tests.service.harness import PENGUINS, TWO_POINTS, eventually, ok, problem, raw_request

LARGE_CSV = "a,b\n" + "1,2\n" * 100_000


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def freeze_children(service):
    frozen = [pid for pid in service.pids("child") if not has_ended(pid)]
    for pid in frozen:
        os.kill(pid, signal.SIGSTOP)
    return frozen


@pytest.mark.one_machine
@pytest.mark.slow
def test_a_child_costs_no_request_but_its_own(own_service):
    own_service.settings = {"child_processes": 1, "max_waiting_requests": 1}
    service = own_service.start()
    version = service.train(**TWO_POINTS)
    assert version.predict([[1, 1]]) == [-1]
    assert service.pids("child") == []
    service.upload(PENGUINS)

    [child] = freeze_children(service)
    with ThreadPoolExecutor() as threads:
        uploads = [threads.submit(service.send_file, PENGUINS) for _ in range(3)]
        [refused], admitted = wait(uploads, return_when=FIRST_COMPLETED)
        assert "MAX_WAITING_REQUESTS" in problem(refused.result(), 429, "queue_full")
        assert refused.result().headers["retry-after"]
        assert version.predict([[2, 2]]) == [1]
        assert service.upload(LARGE_CSV)["n_rows"] == 100_000  # which has another queue
        os.kill(child, signal.SIGKILL)
        waited, lost = sorted((each.result() for each in admitted), key=lambda a: a.status_code)
    assert ok(waited, 201)["n_rows"] == 344
    assert "memory" in problem(lost, 500, "process_died")
    assert ok(service.get("/v1/datasets"))["total"] == 3
    assert list(service.home.glob("store/scratch/*")) == []

    # A long answer ends with its client.
    frozen = freeze_children(service)
    body = b'{"instances": [%s[1, 1]]}' % (b"[1, 1], " * 500_000)
    raw_request(service, f"POST {version.path}/predict", body).close()
    eventually(lambda: f"POST {version.path}/predict 400" in service.log)

    for pid in frozen:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    eventually(lambda: all(map(has_ended, frozen)))
    service.upload(PENGUINS)  # a child that died while idle costs nothing
    [api] = service.pids("api")
    children = [pid for pid in service.pids("child") if pid not in frozen]
    os.kill(api, signal.SIGKILL)
    eventually(lambda: all(map(has_ended, children)))
