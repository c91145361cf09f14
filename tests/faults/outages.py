"""Each server stops, and then hangs, during a fit. Last, a worker cannot write its model."""

import re
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from tests.faults.servers import Server, until
from tests.faults.stage import Stage, upload_noise
from tests.service.customers import point
from tests.service.harness import PATIENCE_S, TWO_POINTS, Version, ok, problem

TIMEOUT_S = 2


def run(stage: Stage) -> str:
    service = stage.machine(backend_timeout_s=TIMEOUT_S, worker_timeout_s=6, workers=2).start()
    loaded, dataset = service.train(**TWO_POINTS), upload_noise(service, 3000)
    assert loaded.predict([[2, 2]]) == [1]
    name = service.train(loaded.job["model"], **TWO_POINTS).job["model"]
    ok(point(service, name, version=1, shadow=2, log=True))
    loaded = Version(service, name)
    assert loaded.predict([[2, 2]]) == [1]
    postgres, s3 = stage.servers.postgres, stage.servers.s3
    outages = [_stopped(postgres, signal.SIGINT), postgres.frozen(), s3.frozen()]
    outages += [] if stage.is_short else [_stopped(s3, signal.SIGKILL)]
    slowest_s = 0.0
    for outage in outages:
        fit = {"estimator": {"C": 1e5, "tol": 1e-9}, "time_limit_s": 2, "validation": "none"}
        job = ok(service.submit(dataset=dataset, **fit), 202)
        service.await_fit(job["id"])
        with outage:
            end = time.monotonic() + (3 if stage.is_short else 10)
            while (started := time.monotonic()) < end:
                refused = service.submit(**TWO_POINTS)
                slowest_s = max(slowest_s, time.monotonic() - started)
                problem(refused, 503, "unavailable")
                assert refused.headers["retry-after"]
                problem(service.get("/health/ready"), 503, "unavailable")
                assert loaded.predict([[2, 2]]) == [1]
                assert service.get("/metrics").status_code == 200
        until(lambda: service.get("/health/ready").is_success)
        job = service.job(job["id"], wait=PATIENCE_S)
        assert (job["status"], job["tries"]) == ("succeeded", 1), job
    n_dropped = re.search(r"log_dropped_rows_total{.*} (\d+)", service.get("/metrics").text)
    assert int(n_dropped[1]) > 0
    assert slowest_s < 5 * TIMEOUT_S
    assert len(service.pids("api") + service.pids("worker")) == 3, "a process was restarted"

    for pid in service.pids("worker"):  # as good as a full disk, for a model of this size
        psutil.Process(pid).rlimit(psutil.RLIMIT_FSIZE, (2**20, 2**20))
    stored = service.submit(dataset=upload_noise(service, 30, 20_000), wait=PATIENCE_S)
    assert ok(stored)["error"]["code"] == "storage_failed"
    service.train(**TWO_POINTS)
    return (
        f"{len(outages)} outages: predictions went on, the slowest 503 took {slowest_s:.1f} s "
        f"with a timeout of {TIMEOUT_S} s, and each running fit ended on its first try"
    )


@contextmanager
def _stopped(server: Server, number: int) -> Iterator[None]:
    server.stop(number)
    try:
        yield
    finally:
        server.start()
