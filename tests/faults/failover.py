"""PostgreSQL restarts while a job reads its data set's row, and then fails over during fits."""

import signal
import time

import psycopg

from tests.faults.servers import until
from tests.faults.stage import Stage, upload_noise
from tests.service.harness import PATIENCE_S, TWO_POINTS, Service, ok, problem

FIT_S = 2
BLOCKED_READS = (
    "SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE '%description%'"
)


def run(stage: Stage) -> str:
    service = stage.machine(workers=0).start()
    _restart_under_a_read(stage, service)
    loaded = service.train(**TWO_POINTS)
    assert loaded.predict([[2, 2]]) == [1]

    ending = service.submit_endless(time_limit_s=FIT_S)
    service.await_fit(ending["id"])
    with stage.servers.read_only():
        for refused in (service.submit(**TWO_POINTS), service.get("/health/ready")):
            assert "read-only" in problem(refused, 503, "unavailable")
        assert loaded.predict([[2, 2]]) == [1]
        time.sleep(FIT_S + 1)
        assert service.job(ending["id"])["status"] == "running"
    _assert_first_try_succeeds(service, ending["id"])

    endless = service.submit_endless()
    service.await_fit(endless["id"])
    with stage.servers.read_only():
        time.sleep(2)
    before = service.job(endless["id"])["progress"]
    until(lambda: service.job(endless["id"])["progress"] != before, 30)
    service.cancel(endless["id"])
    until(lambda: f"Job {endless['id']} is cancelled" in service.log, 30)
    service.train(**TWO_POINTS)
    assert '"exception":' not in service.log, service.log
    return "jobs ended on their first try, writes and readiness gave 503, and cancel still worked"


def _restart_under_a_read(stage: Stage, service: Service) -> None:
    job = ok(service.submit(dataset=upload_noise(service, 100)), 202)
    connection = psycopg.connect(service.database_url)
    connection.execute("LOCK TABLE datasets")
    service.spawn("worker")
    with psycopg.connect(service.database_url, autocommit=True) as observer:
        until(lambda: observer.execute(BLOCKED_READS).rowcount)
    stage.servers.postgres.stop(signal.SIGQUIT)
    connection.close()
    stage.servers.postgres.start()
    _assert_first_try_succeeds(service, job["id"])


def _assert_first_try_succeeds(service: Service, job_id: str) -> None:
    until(lambda: service.get("/health/ready").is_success)
    job = service.job(job_id, wait=PATIENCE_S)
    assert (job["status"], job["tries"]) == ("succeeded", 1), job
