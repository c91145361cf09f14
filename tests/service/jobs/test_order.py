"""Which job waits for which."""

import uuid

import pytest

from tests.service.harness import PATIENCE_S, TWO_POINTS, npz, ok

ONLINE = {"estimator": {"kernel": "linear", "solver": "sgd"}, **TWO_POINTS}


def update(service, name, **body):
    return ok(service.post(f"/v1/models/{name}@latest/update", json=body or TWO_POINTS), 202)


@pytest.mark.slow
def test_updates_form_a_chain_on_two_workers_and_past_a_cancelled_one(own_service):
    service = own_service.start("--workers", "2")
    service.train("online", **ONLINE)
    first = service.submit_endless("online")
    jobs = [update(service, "online") for _ in range(12)]
    service.train(**TWO_POINTS)  # the waiting updates hold no worker
    assert {service.job(job["id"])["status"] for job in jobs} == {"queued"}
    service.cancel(jobs.pop(5)["id"])
    service.cancel(first["id"])

    ended = [service.job(job["id"], wait=PATIENCE_S) for job in jobs]
    assert [(job["version"], job["tries"]) for job in ended] == [(n, 1) for n in range(2, 13)]
    versions = ok(service.get("/v1/models/online/versions"))["items"]
    assert [version["continues"] for version in versions] == [None, *range(1, 12)]


def test_short_jobs_pass_long_ones_on_the_only_worker(service):
    dataset = service.upload(npz(**TWO_POINTS))["id"]
    online = service.train(uuid.uuid4().hex, **ONLINE)
    long_jobs = [service.submit_endless(), service.submit_endless()]
    same_model = ok(service.submit(long_jobs[0]["model"], **TWO_POINTS), 202)
    try:
        service.await_fit(long_jobs[0]["id"])
        assert online.result("score", dataset=dataset).text.count("\n") == 3
        for job in (service.train(**TWO_POINTS).job, online.run("update", **TWO_POINTS)):
            assert job["tries"] == 1
            assert job["created_at"] <= job["started_at"] <= job["finished_at"]
        waiting = [service.job(job["id"]) for job in (long_jobs[1], same_model)]
        assert [(job["status"], job["tries"]) for job in waiting] == [("queued", 0)] * 2
        service.cancel(long_jobs[0]["id"])
        service.await_fit(long_jobs[1]["id"], tries=1)  # it kept its place, and used no try
    finally:
        for job in long_jobs:
            service.cancel(job["id"])
    assert service.job(same_model["id"], wait=PATIENCE_S)["version"] == 1
    assert ok(service.get(f"/v1/models/{online.job['model']}/versions"))["total"] == 2
