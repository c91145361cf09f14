"""No job is lost, whichever process dies."""

import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from maxmargin_service.database.connection import Database
from tests.service.harness import (
    PATIENCE_S,
    TWO_POINTS,
    environment,
    eventually,
    ok,
    problem,
)

pytestmark = pytest.mark.slow

LIMIT_S = 3  # which ends an endless fit, and leaves time to interrupt it


def assert_one_version(service, job):
    job = service.job(job["id"], wait=PATIENCE_S)
    assert (job["status"], job["version"]) == ("succeeded", 1), job
    assert ok(service.get(f"/v1/models/{job['model']}/versions"))["total"] == 1
    return job


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_after_kill_9_of_everything_jobs_finish_and_models_predict_as_before(own_service):
    service = own_service.start()
    earlier = service.train(**TWO_POINTS)
    before = earlier.values([[0.3, 2]])
    running = service.submit_endless(time_limit_s=LIMIT_S)
    queued = ok(service.submit(**TWO_POINTS), 202)
    service.await_fit(running["id"])
    service.kill()

    service.start()
    assert earlier.values([[0.3, 2]]) == before
    assert assert_one_version(service, running)["tries"] == 2
    assert assert_one_version(service, queued)["tries"] == 1


def test_killed_children_are_replaced_until_a_job_has_had_three_tries(own_service):
    service = own_service.start()
    survivor = service.submit_endless(time_limit_s=LIMIT_S)
    service.await_fit(survivor["id"])
    with no_descriptors_left(service.supervisor.pid):
        os.kill(service.pids("worker")[-1], signal.SIGKILL)
        os.kill(service.pids("api")[-1], signal.SIGKILL)
        eventually(lambda: sys.platform != "linux" or "Could not start the api" in service.log)
    eventually(lambda: len(service.pids("api")) == 2)
    assert assert_one_version(service, survivor)["tries"] == 2

    doomed = service.submit_endless()
    for tries in (1, 2, 3):
        service.await_fit(doomed["id"], tries)
        os.kill(service.pids("worker")[-1], signal.SIGKILL)
    assert service.job(doomed["id"], wait=PATIENCE_S)["error"]["code"] == "worker_died"
    service.train(**TWO_POINTS)


@contextmanager
def no_descriptors_left(pid):
    """Only Linux lets one process set another's limits."""
    if sys.platform != "linux":
        yield
        return
    limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (0, limits[1]))
    yield
    resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)


def test_a_frozen_workers_job_moves_to_another_and_yields_one_version(own_service):
    own_service.settings = {"worker_timeout_s": 2}
    service = own_service.start("--workers", "0")
    frozen = service.spawn("worker")
    job = service.submit_endless(time_limit_s=LIMIT_S)
    service.await_fit(job["id"])
    freeze_outside_a_transaction(frozen, service)
    service.spawn("worker")
    assert assert_one_version(service, job)["tries"] == 2

    frozen.send_signal(signal.SIGCONT)
    eventually(lambda: service.log.count(f"Job {job['id']} is ") == 2)
    assert_one_version(service, job)
    assert service.backend or len(list(service.home.rglob("models/*"))) == 1


def freeze_outside_a_transaction(process, service):
    """SQLite has one writer, so a process frozen inside a write would stop all the others."""
    database = Database(service.database_url)
    with database.writing():
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
    database.engine.dispose()


def test_a_stop_hands_the_job_back_and_children_never_outlive_the_supervisor(own_service):
    service = own_service.start()
    job = service.submit_endless()
    for number, status in ((signal.SIGTERM, 0), (signal.SIGKILL, -9)):
        service.await_fit(job["id"], tries=1)
        children = service.pids("api") + service.pids("worker")
        with service.stream("GET", f"/v1/jobs/{job['id']}/events") as events:
            service.supervisor.send_signal(number)
            assert events.read().endswith(b"\n\n")  # ended in good order, not cut off
        assert service.supervisor.wait(PATIENCE_S) == status
        for pid in children:
            eventually(lambda pid=pid: is_gone(pid))
        assert "Traceback" not in service.log
        service.start("--workers", "1" if status == 0 else "0")
    handed_back = service.job(job["id"])
    assert (handed_back["status"], handed_back["tries"]) == ("queued", 0)


@pytest.mark.one_machine
def test_a_store_that_cannot_be_written_fails_the_job_and_the_probe(own_service):
    service = own_service.start()
    (service.home / "store" / "models").write_text("in the folder's way")
    assert ok(service.submit(**TWO_POINTS, wait=PATIENCE_S))["error"]["code"] == "storage_failed"
    (service.home / "store" / "scratch").rmdir()
    problem(service.get("/health/ready"), 503, "unavailable")
    problem(service.send_file("1,2"), 503, "unavailable")


def test_a_start_that_cannot_work_says_why(service, tmp_path):
    for settings, cause in (
        ({"port": service.base_url.port}, "Cannot listen"),
        ({"threads": "many"}, "threads"),
        ({"api_keys": " , "}, "api_keys"),
        ({"storage_url": "ftp://somewhere"}, "storage_url"),
    ):
        result = subprocess.run(
            [sys.executable, "-m", "maxmargin_service", "serve", "--home", tmp_path],
            env=environment(**settings),
            capture_output=True,
            text=True,
            timeout=PATIENCE_S,
        )
        assert (result.returncode, cause in result.stderr) == (1, True), result.stderr
        assert "Traceback" not in result.stderr
