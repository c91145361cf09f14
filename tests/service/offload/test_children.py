"""What becomes of requests when an API's child is busy, dies, freezes or is no longer needed."""

import asyncio
import ctypes
import os
import signal
import sqlite3
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import closing, suppress

import psutil
import pytest

from maxmargin_service.backend import Backend
from maxmargin_service.offload.lanes import Lane
from maxmargin_service.offload.pool import Pool
from maxmargin_service.settings import Settings
from tests.service.harness import PENGUINS, ROOT, TWO_POINTS, eventually, ok, problem, raw_request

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


def upload_hit_by(number, service):
    """The database's lock keeps the child in the middle of the upload until the signal is sent."""
    stored = set(service.home.glob("store/datasets/*"))
    with ThreadPoolExecutor() as threads:
        with closing(sqlite3.connect(service.home / "maxmargin.db", timeout=60)) as database:
            database.execute("BEGIN IMMEDIATE")
            upload = threads.submit(service.send_file, PENGUINS)
            eventually(lambda: set(service.home.glob("store/datasets/*")) - stored)
            for pid in freeze_children(service):
                os.kill(pid, number)
        return upload.result()


@pytest.mark.one_machine
@pytest.mark.slow
def test_frozen_children_are_replaced_and_readiness_tells(own_service):
    own_service.settings = {"child_timeout_s": 5, "workers": 0}
    service = own_service.start()
    with ThreadPoolExecutor() as threads:
        list(threads.map(service.upload, 4 * [PENGUINS]))
        frozen = freeze_children(service)
        assert len(frozen) >= 2
        uploads = [threads.submit(service.upload, PENGUINS) for _ in range(3)]
        eventually(lambda: service.get("/health/ready").status_code == 503)
        assert "frozen" in ok(service.get("/v2/health/ready"), 503)["error"]
        assert [upload.result()["n_rows"] for upload in uploads] == [344] * 3
    ok(service.get("/health/ready"))
    eventually(lambda: all(map(has_ended, frozen)))

    assert "froze" in problem(upload_hit_by(signal.SIGSTOP, service), 500, "process_died")
    service.upload(PENGUINS)


def sleep_with_the_lock(seconds):
    """Holds the interpreter's lock, as a parser does. Returns the seconds that a signal cut off."""
    return ctypes.PyDLL(None).sleep(seconds)


@pytest.mark.slow
def test_a_busy_child_is_neither_killed_nor_interrupted(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)

    async def run():
        pool = Pool(Backend.open(Settings(home=tmp_path, child_timeout_s=3)))
        try:
            return await pool.run(Lane.SHORT, sleep_with_the_lock, 5)
        finally:
            for child in pool._idle:
                child.close()

    assert asyncio.run(run()) == 0


@pytest.mark.one_machine
@pytest.mark.slow
def test_a_child_costs_no_request_but_its_own(own_service):
    own_service.settings = {"child_processes": 1, "max_waiting_requests": 1, "child_timeout_s": 600}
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
        assert [ok(each.result(), 201)["n_rows"] for each in admitted] == [344, 344]
    assert "memory" in problem(upload_hit_by(signal.SIGKILL, service), 500, "process_died")
    assert ok(service.get("/v1/datasets"))["total"] == 4
    eventually(lambda: not list(service.home.glob("store/scratch/*")))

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
