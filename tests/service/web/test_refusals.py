import gzip
import io
from collections import defaultdict

import numpy as np
import pytest

from tests.service.harness import TWO_POINTS, ok, problem


def test_unknown_routes_methods_and_parameters_are_problems(service):
    problem(service.get("/v1/nothing"), 404, "not_found")
    problem(service.put("/v1/jobs"), 405, "method_not_allowed")
    assert "did you mean 'limit'" in problem(service.get("/v1/jobs?limt=1"))
    assert "2 times" in problem(service.get("/v1/jobs?limit=1&limit=2"))
    assert "offset" in problem(service.get(f"/v1/jobs?offset={10**30}"))
    assert "wait" in problem(service.get("/v1/jobs/any?wait=nan"))


def test_allow_lists_every_method_of_a_path(service):
    for path, operations in ok(service.get("/openapi.json"))["paths"].items():
        refused = service.patch(path.format_map(defaultdict(lambda: "1")))
        assert refused.status_code == 405
        assert set(refused.headers["allow"].split(", ")) - {"HEAD"} == set(
            map(str.upper, operations)
        )


def test_json_is_taken_as_curl_sends_it(service):
    form = {"content-type": "application/x-www-form-urlencoded"}
    path = "/v1/models/from-curl/train"
    ok(service.post(path, content='{"x": [[0], [1]], "y": [0, 1]}', headers=form), 202)
    detail = problem(service.post(path, content='{"x": [[0], [-Infinity]]}'), code="not_finite")
    assert detail.startswith("x[1][0]")


@pytest.mark.one_machine
def test_each_limit_refuses_and_names_its_setting(own_service):
    own_service.settings = {
        "max_upload_mb": 0.1,
        "max_request_mb": 0.01,
        "max_queued_jobs": 2,
        "max_columns": 3,
        "max_classes": 3,
        "max_one_hot_width": 3,
        "max_fit_memory_mb": 0.1,
    }
    service = own_service.start("--workers", "0")
    big = b"1,2\n" * 50_000
    packed = io.BytesIO()
    np.savez_compressed(packed, x=np.zeros((50_000, 1)))
    for content in (big, iter([big]), gzip.compress(big), packed.getvalue()):
        assert "MAX_UPLOAD_MB" in problem(service.send_file(content), 413, "too_large")
    assert "MAX_UPLOAD_MB" in problem(service.post("/v1/datasets", files={"file": big}), 413)
    assert "MAX_REQUEST_MB" in problem(service.submit(x=[[1]] * 5000), 413)
    assert "MAX_COLUMNS" in problem(service.send_file("1,2,3,4"))
    assert "MAX_CLASSES" in problem(service.submit(x=[[0]] * 4, y=list("abcd")))
    wide = service.submit(x=[{"town": name} for name in "abcd" * 5], y=[0, 1] * 10)
    assert "'town' has 4 categories" in problem(wide, 422, "too_many_categories")
    rows = {"x": [[row] for row in range(200)], "y": [0, 1] * 100}
    for estimator, remedy in (({"type": "rvc"}, '"svc"'), ({"n_components": 99}, "n_components")):
        assert remedy in problem(service.submit(**rows, estimator=estimator), 422, "out_of_memory")

    jobs = [ok(service.submit(**TWO_POINTS), 202) for _ in range(2)]
    refused = service.submit(**TWO_POINTS)
    assert "MAX_QUEUED_JOBS" in problem(refused, 429, "queue_full")
    assert refused.headers["retry-after"]
    stored = [path.stem for path in service.home.glob("store/*/*")]
    assert sorted(stored) == sorted(job["id"] for job in jobs)
