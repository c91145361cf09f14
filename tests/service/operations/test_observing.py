import json
import uuid

from prometheus_client.parser import text_string_to_metric_families

from tests.service.harness import PATIENCE_S, TWO_POINTS, eventually, ok


def lines(service, **fields):
    every = map(json.loads, service.log.split("\n")[:-1])
    return [line for line in every if fields.items() <= line.items()]


def samples(service, name):
    families = text_string_to_metric_families(service.get("/metrics").text)
    return [sample for family in families for sample in family.samples if sample.name == name]


def test_logs_lead_from_a_request_to_its_job(service):
    mine = {"X-Request-ID": uuid.uuid4().hex}
    response = service.submit(headers=mine, wait=PATIENCE_S, **TWO_POINTS)
    job = ok(response)
    assert response.headers["x-request-id"] == mine["X-Request-ID"]
    assert lines(service, request_id=mine["X-Request-ID"], job_id=job["id"], status=200)
    eventually(lambda: lines(service, job_id=job["id"], status="succeeded"))

    for rows, n_lines in (([[1, 1]], 0), ([[1]], 1)):
        answer = service.post(f"/v1/models/{job['model']}/predict", json={"instances": rows})
        assert len(lines(service, request_id=answer.headers["x-request-id"])) == n_lines
    odd = service.get("/health/live", headers={"X-Request-ID": 'a "quoted" id'})
    assert odd.headers["x-request-id"].isalnum()


def test_metrics_time_jobs_and_keep_paths_out_of_labels(service):
    def n_trained():
        labels = {"kind": "train", "status": "succeeded"}
        counts = samples(service, "maxmargin_job_seconds_count")
        return sum(sample.value for sample in counts if sample.labels == labels)

    before = n_trained()
    service.train(**TWO_POINTS)
    assert n_trained() == before + 1
    assert [sample.value for sample in samples(service, "maxmargin_workers")] == [1]
    assert len(samples(service, "maxmargin_queue_depth")) == 1
    for path in ("/unheard-of", "/v1/models/unheard-of", "/v1/models/unheard-of/predict"):
        service.post(path, json={"instances": [[1]]})
    assert "unheard" not in service.get("/metrics").text
