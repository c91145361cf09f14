"""How long a short job, a cancel and a time limit take, on the default single worker."""

import time
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl

from tests.faults.servers import until
from tests.faults.stage import Stage, upload_noise
from tests.service.harness import PATIENCE_S, Service, ok

WITHIN_S = 20  # on any machine; without these features, each takes minutes or never ends


def run(stage: Stage) -> str:
    service = stage.machine().start()
    n_rows = 50_000 if stage.is_short else 1_000_000
    seconds = {
        "a score job behind a fit": _score_behind_a_fit(service),
        **_cancels(service, n_rows),
        **_time_limits(service, n_rows // 5),
    }
    assert max(seconds.values()) < WITHIN_S, seconds
    return ", ".join(f"{name} {value:.2f} s" for name, value in seconds.items())


def _score_behind_a_fit(service: Service) -> float:
    dataset = upload_noise(service, 3000)
    version, fit = service.train(dataset=dataset), service.submit_endless()
    service.await_fit(fit["id"])
    job = version.run("score", dataset=dataset)
    service.cancel(fit["id"])
    return _between(job, "created_at", "finished_at")


def _cancels(service: Service, n_rows: int) -> dict[str, float]:
    """Until the worker is free, at the start of each stage."""
    random = np.random.default_rng(0)
    columns = {f"size {at}": random.normal(size=n_rows).round(3) for at in range(15)}
    columns |= {f"town {at}": random.choice(list("abcdefgh"), n_rows) for at in range(5)}
    table = pl.DataFrame(columns)
    dataset = service.upload(table.write_csv())["id"]

    def cancel_in(stage: str) -> float:
        job = ok(service.submit(dataset=dataset, target="size 0"), 202)
        until(lambda: service.job(job["id"])["progress"]["stage"] in (stage, "fit"))
        started = time.monotonic()
        service.cancel(job["id"])
        until(lambda: f"Job {job['id']} is cancelled" in service.log)
        return time.monotonic() - started

    return {
        f"cancel while a table is {name}": cancel_in(stage)
        for name, stage in (("read", "prepare"), ("encoded", "fit"))
    }


def _time_limits(service: Service, n_rows: int) -> dict[str, float]:
    body = {"dataset": upload_noise(service, n_rows), "time_limit_s": 1, "wait": PATIENCE_S}
    jobs = {
        kind: ok(service.submit(estimator={"type": kind}, **body)) for kind in ("nu_svc", "knn")
    }
    assert all(job["status"] == "succeeded" for job in jobs.values()), jobs
    return {
        f"{kind} with a limit of 1 s": _between(job, "started_at", "finished_at")
        for kind, job in jobs.items()
    }


def _between(job: dict[str, Any], start: str, end: str) -> float:
    return (datetime.fromisoformat(job[end]) - datetime.fromisoformat(job[start])).total_seconds()
