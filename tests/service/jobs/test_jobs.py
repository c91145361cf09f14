import json
import uuid
from concurrent.futures import ThreadPoolExecutor

from tests.service.harness import PATIENCE_S, TWO_POINTS, codes, eventually, ok, problem


def test_a_job_from_submission_to_success(service):
    response = service.submit(**TWO_POINTS)
    job = ok(response, 202)
    assert response.headers["location"] == f"/v1/jobs/{job['id']}"
    done = service.job(job["id"], wait=PATIENCE_S)
    assert (done["kind"], done["status"], done["version"]) == ("train", "succeeded", 1)
    assert (done["progress"]["fraction"], done["error"]) == (1, None)
    assert done["created_at"] <= done["started_at"] <= done["finished_at"]
    assert done["fit_seconds"] > 0
    listed = ok(service.get("/v1/jobs", params={"model": job["model"], "status": "succeeded"}))
    assert listed == {"total": 1, "items": [done]}
    problem(service.post(f"/v1/jobs/{job['id']}/cancel"), 409, "job_ended")


def test_an_unknown_job(service):
    for response in (
        service.get("/v1/jobs/none"),
        service.get("/v1/jobs/none/events"),
        service.post("/v1/jobs/none/cancel"),
    ):
        problem(response, 404, "job_not_found")


def test_cancel_frees_the_worker_and_the_api_answers_meanwhile(service, penguins):
    endless = service.submit_endless()
    assert service.await_fit(endless["id"])["progress"]["stage"] == "fit"
    history = f"/v1/jobs/{endless['id']}/history"
    eventually(lambda: any(point["kkt_violation"] for point in ok(service.get(history))["items"]))
    assert penguins.predict([["Biscoe", 48, 15, 220, 5500, "male", 2008]]) == ["Gentoo"]
    problem(service.delete(f"/v1/datasets/{endless['dataset']}"), 409, "dataset_in_use")
    waiting = ok(service.submit(endless["model"], **TWO_POINTS, wait=0.1), 202)
    assert waiting["status"] == "queued"

    for job in (waiting, endless, endless):
        assert ok(service.post(f"/v1/jobs/{job['id']}/cancel"))["status"] == "cancelled"
    service.train(**TWO_POINTS)  # on the only worker
    for job in (waiting, endless):
        assert service.job(job["id"])["status"] == "cancelled"
        problem(service.get(f"/v1/models/{job['model']}"), 404)
        assert not list(service.home.rglob(f"{job['id']}*"))


def test_events_show_progress_and_the_time_limit_keeps_the_model_so_far(service):
    job = service.submit_endless(time_limit_s=1.5)
    with service.stream("GET", f"/v1/jobs/{job['id']}/events") as stream:
        assert stream.headers["content-type"].startswith("text/event-stream")
        events = [json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:")]
    fractions = [event["progress"]["fraction"] for event in events]
    assert fractions == sorted(fractions)
    assert "running" in [event["status"] for event in events]
    assert (events[-1]["status"], codes(events[-1])) == ("succeeded", ["not_converged"])
    optimality = ok(service.get(f"/v1/models/{job['model']}"))["optimality"]
    assert (optimality["converged"], optimality["stop_reason"]) == (False, "time_limit")

    points = ok(service.get(f"/v1/jobs/{job['id']}/history"))["items"]
    assert [point["seconds"] for point in points] == sorted(point["seconds"] for point in points)
    assert (points[-1]["stage"], points[-1]["iterations"]) == ("done", optimality["iterations"])


def test_an_idempotency_key_makes_one_job(service):
    name = uuid.uuid4().hex
    headers = {"Idempotency-Key": name}

    def send(_):
        return ok(service.submit(name, headers=headers, **TWO_POINTS), 202)["id"]

    with ThreadPoolExecutor(6) as pool:
        (job_id,) = set(pool.map(send, range(6)))
    reordered = dict(reversed(TWO_POINTS.items()))
    assert ok(service.submit(name, headers=headers, wait=PATIENCE_S, **reordered))["id"] == job_id
    assert ok(service.get(f"/v1/models/{name}/versions"))["total"] == 1
    for other in (
        service.submit(name, headers=headers, seed=1, **TWO_POINTS),
        service.submit("another", headers=headers, **TWO_POINTS),
    ):
        problem(other, code="idempotency_key_reused")
