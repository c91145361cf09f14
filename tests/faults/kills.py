"""Jobs on three workers, while workers and API processes are killed and PostgreSQL restarts."""

import os
import random
import signal
from collections import Counter
from contextlib import suppress
from functools import partial
from typing import Any

import httpx

from tests.faults.servers import until
from tests.faults.stage import Stage, upload_noise
from tests.service.harness import Service, Version, ok

JOBS_PER_KILL = 5
LEASE_S = 5
SEARCH = {"search": {"grid": {"gamma": [0.03, 0.1, 0.3]}}, "validation": {"folds": 2}}
SLOW_FIT = {"estimator": {"C": 1e5, "tol": 1e-9}, "time_limit_s": 1, "validation": "none"}


def run(stage: Stage) -> str:
    n_kills, chance = 3 if stage.is_short else 20, random.Random(stage.seed)
    workers = [stage.worker(worker_timeout_s=LEASE_S) for _ in range(3)]
    apis = [stage.machine(workers=0).start() for _ in range(2)]
    dataset = upload_noise(apis[0], 3000)
    accepted: list[str] = []
    for turn in range(n_kills):
        for worker in workers:
            until(partial(_is_ready, worker))
        for number in range(turn * JOBS_PER_KILL, (turn + 1) * JOBS_PER_KILL):
            body = {"dataset": dataset, **(SLOW_FIT if number % 10 else SEARCH)}
            accepted.append(until(partial(_submit, chance.choice(apis), number, body)))
        if turn == n_kills // 2:
            stage.servers.postgres.stop(signal.SIGQUIT)  # as in a crash
            stage.servers.postgres.start()
        if turn % 3 == 2:
            os.kill(chance.choice(apis).pids("api")[-1], signal.SIGKILL)
        else:  # its machine is lost, so only the lease can free its job
            workers.pop(chance.randrange(3)).kill()
            workers.append(stage.worker(worker_timeout_s=LEASE_S))

    api = apis[0]
    jobs = [until(partial(_ended, api, job_id), 600) for job_id in accepted]
    assert ok(api.get("/v1/jobs"))["total"] == len(set(accepted)) == n_kills * JOBS_PER_KILL
    for job in jobs:
        versions = api.get(f"/v1/models/{job['model']}/versions")
        if job["status"] == "succeeded":
            assert [version["job"] for version in ok(versions)["items"]] == [job["id"]]
            assert Version(api, job["model"]).predict([[0] * 10]) in ([0], [1])
        else:
            assert (job["error"]["code"], versions.status_code) == ("worker_died", 404), job
    n_restarts = sum(
        machine.log.count(", try 2") + machine.log.count(", try 3") for machine in stage.machines
    )
    return (
        f"{len(jobs)} jobs, {n_kills} kills and a crash of PostgreSQL: "
        f"{dict(Counter(job['status'] for job in jobs))}, with {n_restarts} restarts"
    )


def _is_ready(worker: Service) -> bool:
    assert worker.processes[0].poll() is None, worker.log
    return "is ready" in worker.log


def _submit(api: Service, number: int, body: dict[str, Any]) -> str | None:
    with suppress(httpx.TransportError):
        response = api.submit(f"model-{number}", headers={"Idempotency-Key": str(number)}, **body)
        if response.status_code != 503:
            return str(ok(response, 202)["id"])
    return None


def _ended(api: Service, job_id: str) -> dict[str, Any] | None:
    with suppress(httpx.TransportError):
        job: dict[str, Any] = api.job(job_id, wait=10)
        return job if job["finished_at"] else None
    return None
