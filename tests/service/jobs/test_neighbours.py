"""A job's model does not depend on the jobs around it."""

import time
from contextlib import contextmanager
from datetime import timedelta

import numpy as np
import pytest
from sqlalchemy import select

from maxmargin_service.backend import Backend
from maxmargin_service.database.connection import Database
from maxmargin_service.database.tables import JobRow
from maxmargin_service.jobs import backfill
from maxmargin_service.jobs.executor import Executor
from maxmargin_service.settings import Settings
from tests.service.harness import PATIENCE_S, TWO_POINTS, codes, environment, eventually, npz, ok

GAMMAS = np.linspace(0.1, 1.2, 12).tolist()


@contextmanager
def writing(service):
    database = Database(service.database_url)
    with database.writing() as session:
        yield session
    database.engine.dispose()


def tried_out(service, job):
    """Whether the job has had a trial, and will get no other."""
    with writing(service) as session:
        row = session.get(JobRow, job["id"])
        return row.attempt > 0 and row.tried_s is None


def submit_search(service, **body):
    """On four clusters, far apart: the fits look long enough for parts, but are quick."""
    x = np.random.default_rng(0).normal(size=(9000, 2))
    x += 4 * np.sign(x)
    dataset = service.upload(npz(x=x, y=x[:, 0] * x[:, 1] > 0))["id"]
    body |= {"search": {"grid": {"gamma": GAMMAS}}, "validation": {"folds": 3}}
    return ok(service.submit(dataset=dataset, **body), 202)


@pytest.mark.slow
def test_a_search_and_its_parts_go_before_later_jobs(own_service):
    service = own_service.start("--workers", "0")
    search = submit_search(service, time_limit_s=600)
    later = service.submit_endless()
    service.spawn("worker")
    service.await_fit(later["id"])
    assert service.job(search["id"])["status"] == "succeeded"
    with writing(service) as session:
        assert session.scalar(select(JobRow.id).filter_by(parent_id=search["id"]))


@pytest.mark.slow
@pytest.mark.parametrize("first_release", [False, True])
def test_a_search_is_not_charged_for_waiting(own_service, first_release):
    service = own_service.start("--workers", "0")
    search = submit_search(service, time_limit_s=600)
    worker = service.spawn("worker")
    eventually(lambda: "Part " in service.log)
    worker.terminate()
    worker.wait()
    assert service.job(search["id"])["status"] != "succeeded"
    with writing(service) as session:  # as if all that had been an hour ago
        for job in session.scalars(select(JobRow)):
            job.started_at = job.started_at and job.started_at - timedelta(hours=1)
            job.finished_at = job.finished_at and job.finished_at - timedelta(hours=1)
            if job.parent_id and first_release:  # which gave a part a time of day to end at
                kept = {name: job.request[name] for name in ("sweeps", "share", "end")}
                job.request = kept | {"deadline": time.time() - 3000}
    service.spawn("worker")
    ended = service.job(search["id"], wait=PATIENCE_S)
    assert (ended["status"], codes(ended)) == ("succeeded", [])
    metrics = ok(service.get(f"/v1/models/{search['model']}/metrics"))
    assert [own["dropped"] for own in metrics["search"]["candidates"]] == [False] * 12
    assert metrics["baselines"]["linear"]


@pytest.mark.slow
def test_a_job_that_passes_another_makes_the_same_model_and_is_not_cut_short(service):
    x = np.random.default_rng(0).normal(size=(300, 3))
    body = {"x": x.tolist(), "y": (x[:, 0] > 0).tolist(), "validation": "none"}
    alone, long_job = service.train(**body), service.submit_endless()
    try:
        service.await_fit(long_job["id"])
        passing = service.train(**body)
        hurried = ok(service.submit(**body, time_limit_s=1e-3), 202)
        eventually(lambda: tried_out(service, hurried))
        service.train(**body)  # so that trial is over
        assert service.job(hurried["id"])["status"] == "queued"
    finally:
        service.cancel(long_job["id"])
    assert service.job(hurried["id"], wait=PATIENCE_S)["status"] == "succeeded"
    np.testing.assert_array_equal(passing.values(body["x"]), alone.values(body["x"]))


@pytest.mark.slow
def test_a_trial_has_the_workers_memory_and_gives_up_rather_than_take_much(
    own_service, monkeypatch
):
    service = own_service.start("--workers", "0")
    job, seen = ok(service.submit(**TWO_POINTS), 202), []
    for name, value in (
        environment(home=service.home, memory_mb=300).items() | service.backend.items()
    ):
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(backfill, "MEMORY_MB", 32)
    monkeypatch.setattr(backfill, "HEAD_START_S", 0)

    def greedy(backend, _, monitor):
        seen.append(backend.settings.memory_mb)
        held = np.ones(400 << 20, np.uint8)
        eventually(lambda: monitor.stop_flag[0] and held[0])
        monitor.raise_if_cancelled()

    backend = Backend.open(Settings())
    executor = Executor(backend, {"train": greedy})
    monkeypatch.setattr(executor, "busy_s", lambda: 0 if seen else 200)
    executor.run_trials()
    backend.database.engine.dispose()
    assert seen == [300]
    assert tried_out(service, job)
    assert service.job(job["id"])["status"] == "queued"
