"""Nothing is deleted from under a job that was accepted, and an ended job can be deleted."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from obstore.store import S3Store

from tests.service.harness import PATIENCE_S, TWO_POINTS, npz, ok, problem

ONLINE = {"estimator": {"kernel": "linear", "solver": "sgd"}, **TWO_POINTS}
S3_VARIABLES = ("AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION")


def test_a_model_stays_while_its_jobs_need_it(service):
    name = service.train(**ONLINE).job["model"]
    path = f"/v1/models/{name}"
    for _ in range(2):
        service.train(name, **ONLINE)
    training = service.submit_endless(name)
    updating = ok(service.post(f"{path}@2/update", json=TWO_POINTS), 202)
    try:
        assert updating["id"] in problem(service.delete(f"{path}@2"), 409, "version_in_use")
        assert training["id"] in problem(service.delete(f"{path}?all=true"), 409, "version_in_use")
        ok(service.delete(f"{path}@1"), 204)
    finally:
        service.cancel(training["id"])
    assert service.job(updating["id"], wait=PATIENCE_S)["status"] == "succeeded"
    ok(service.delete(f"{path}?all=true"), 204)


@pytest.mark.parametrize("doomed", ["dataset", "model"])
def test_a_deletion_and_a_submission_at_once_refuse_one_of_them(service, doomed):
    with ThreadPoolExecutor(4) as pool:
        for _ in range(4):
            version, dataset = service.train(**TWO_POINTS), service.upload(npz(**TWO_POINTS))["id"]
            path = version.path if doomed == "model" else f"/v1/datasets/{dataset}"
            scorings = [pool.submit(version.start, "score", dataset=dataset) for _ in range(3)]
            assert service.delete(path).status_code in (204, 409)
            for answer in (scoring.result() for scoring in scorings):
                if answer.is_success:
                    assert answer.json()["status"] == "succeeded", answer.text
                else:
                    problem(answer, 404 if doomed == "model" else 422, f"{doomed}_not_found")


def test_a_result_outlives_its_model_and_data_set_and_goes_with_its_job(service):
    dataset = service.upload(npz(**TWO_POINTS))["id"]
    version = service.train(dataset=dataset)
    path = f"/v1/jobs/{version.run('score', dataset=dataset)['id']}"
    scored = service.get(f"{path}/result").text
    ok(service.delete(version.path), 204)
    ok(service.delete(f"/v1/datasets/{dataset}"), 204)
    assert service.get(f"{path}/result").text == scored

    ok(service.delete(path), 204)
    for answer in (service.get(path), service.get(f"{path}/result"), service.delete(path)):
        problem(answer, 404, "job_not_found")
    assert not [key for key in stored_results(service) if path.removeprefix("/v1/jobs/") in key]


def stored_results(service):
    if not (backend := service.backend):
        return [path.name for path in service.home.glob("store/results/*")]
    config = {name.lower(): value for name, value in backend.items() if name in S3_VARIABLES}
    url, options = backend["MAXMARGIN_STORAGE_URL"], {"allow_http": True}
    bucket = S3Store.from_url(url, config=config, client_options=options)
    return [entry["path"] for entry in bucket.list("results").collect()]


def test_a_version_outlives_its_job_whose_idempotency_key_is_free_again(service):
    headers = {"Idempotency-Key": "of a deleted job"}
    version = service.train(headers=headers, **TWO_POINTS)
    ok(service.delete(f"/v1/jobs/{version.job['id']}"), 204)
    assert version.predict([[2, 2]]) == [1]
    assert service.train(headers=headers, **TWO_POINTS).job["id"] != version.job["id"]


def test_a_job_is_deleted_only_once_it_has_ended_and_its_worker_goes_on(service):
    running, queued = service.submit_endless(), service.submit_endless()
    service.await_fit(running["id"])
    for job in (queued, running):
        try:
            problem(service.delete(f"/v1/jobs/{job['id']}"), 409, "job_not_ended")
        finally:
            service.cancel(job["id"])
        ok(service.delete(f"/v1/jobs/{job['id']}"), 204)
    following = service.submit_endless()  # which, unlike a short job, cannot pass a running one
    service.await_fit(following["id"])
    service.cancel(following["id"])
    assert "Traceback" not in service.log
