"""Nothing is deleted from under a job that was accepted."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.service.harness import PATIENCE_S, TWO_POINTS, npz, ok, problem

ONLINE = {"estimator": {"kernel": "linear", "solver": "sgd"}, **TWO_POINTS}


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
