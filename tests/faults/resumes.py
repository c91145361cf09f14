"""One long fit through a kill, a deploy and a takeover, each just before its next checkpoint."""

import signal
import time

from maxmargin.journal import INTERVAL_S
from tests.faults.servers import until
from tests.faults.stage import Stage
from tests.service.harness import Service

LEASE_S = 5
FAULTS = {"a kill": signal.SIGKILL, "a deploy": signal.SIGTERM, "a takeover": signal.SIGSTOP}


def run(stage: Stage) -> str:
    api = stage.machine(workers=0).start()
    worker = stage.worker(worker_timeout_s=LEASE_S, log_level="debug")
    job_id = api.submit_endless()["id"]
    costs = []
    for name, number in FAULTS.items():
        successor = worker
        if number == signal.SIGSTOP:
            successor = stage.worker(worker_timeout_s=LEASE_S)
            _await_line(successor, "is ready")
        if not (stage.is_short and costs):
            before = _iterations(api, job_id)
            _await_line(worker, "Saved a checkpoint")
            saved = (before + _iterations(api, job_id)) // 2  # the checkpoint is later than this
        time.sleep(0 if stage.is_short else INTERVAL_S - 0.5)

        reached, broken_at = _iterations(api, job_id), time.monotonic()
        worker.processes[-1].send_signal(number)
        if successor is worker:
            worker.processes[-1].wait()
            worker.spawn("worker")
        _await_line(successor, "started, try")
        started_at = time.monotonic()
        assert until(lambda: _iterations(api, job_id)) >= saved > 0, "the fit started over"
        until(lambda reached=reached: _iterations(api, job_id) >= reached)  # type: ignore[misc]
        costs.append(f"{name} {started_at - broken_at:.1f} + {time.monotonic() - started_at:.1f} s")
    assert api.cancel(job_id)["tries"] == 3  # a deploy uses none
    return f"until a worker has the job, and until it has caught up: {', '.join(costs)}"


def _iterations(api: Service, job_id: str) -> int:
    return int(api.job(job_id)["progress"]["iterations"])


def _await_line(machine: Service, text: str) -> None:
    """One that is logged from now on."""
    n_before = machine.log.count(text)
    until(lambda: machine.log.count(text) > n_before)
