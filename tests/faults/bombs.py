"""Bodies far beyond the default limits, sent to a service that may use 1 GB."""

import gzip
import re
import time
from collections.abc import Callable
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import psutil

from tests.faults.servers import LOOPBACK
from tests.faults.stage import Stage
from tests.service.harness import TWO_POINTS, Service

MB, GB = 2**20, 2**30
WITHIN_S = 30


def run(stage: Stage) -> str:
    service = stage.machine().start()
    path = f"{service.train(**TWO_POINTS).path}/predict"
    pids = [service.supervisor.pid, *service.pids("api"), *service.pids("worker")]
    for pid in pids:
        psutil.Process(pid).rlimit(psutil.RLIMIT_DATA, (GB, GB))
    zeros = gzip.compress(bytes(64 * MB)) * 160
    nested = b"[" * 100_000 + b"]" * 100_000
    endless = (b" " * MB for _ in range(200))  # with no length declared
    bombs: dict[str, tuple[Callable[[], int], int]] = {
        "10 GB of zeros in gzip": (lambda: service.send_file(zeros).status_code, 413),
        "JSON 100,000 deep": (lambda: service.post(path, content=nested).status_code, 422),
        "a 5 GB upload": (lambda: _begin_upload(service, 5 * GB), 413),
        "a 200 MB request": (lambda: service.post(path, content=endless).status_code, 413),
    }
    results = []
    for name, (send, status) in bombs.items():
        started = time.monotonic()
        assert send() == status, name
        seconds = time.monotonic() - started
        assert seconds < WITHIN_S, name
        results.append(f"{name} in {seconds:.2f} s")
    assert service.train(**TWO_POINTS).predict([[2, 2]]) == [1]
    peak = sum(map(_peak_bytes, pids))
    assert peak < GB
    return f"refused {', '.join(results)}; all processes together peaked at {peak // MB} MB"


def _begin_upload(service: Service, size: int) -> int:
    with closing(HTTPConnection(LOOPBACK, service.base_url.port, timeout=WITHIN_S)) as connection:
        connection.request("POST", "/v1/datasets", b"1,2\n" * 1000, {"Content-Length": str(size)})
        return connection.getresponse().status


def _peak_bytes(pid: int) -> int:
    (kilobytes,) = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return 1024 * int(kilobytes)
