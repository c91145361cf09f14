"""Addresses under a proxy's path prefix. tests/console/test_proxy.py has a real proxy."""

import pytest

from tests.service.harness import PENGUINS, TWO_POINTS, ok, problem

FORWARDED = {"X-Forwarded-Prefix": "/ml/svm/"}


def test_addresses_bear_the_prefix_that_a_proxy_names(service):
    uploaded = service.post("/v1/datasets", content=PENGUINS, headers=FORWARDED)
    assert uploaded.headers["location"] == f"/ml/svm/v1/datasets/{ok(uploaded, 201)['id']}"
    submitted = service.submit(**TWO_POINTS, headers=FORWARDED)
    assert submitted.headers["location"] == f"/ml/svm/v1/jobs/{ok(submitted, 202)['id']}"
    redirected = service.get("/v1/jobs/?limit=1", headers=FORWARDED)
    assert redirected.headers["location"] == "/ml/svm/v1/jobs?limit=1"
    assert "/ml/svm/docs" in problem(service.get("/nothing", headers=FORWARDED), 404)
    assert ok(service.get("/openapi.json", headers=FORWARDED))["servers"] == [{"url": "/ml/svm"}]
    assert "servers" not in ok(service.get("/openapi.json"))


@pytest.mark.parametrize("prefix", ["//example.com", "svm", "/a/../b", "/a?b", "/\\example.com"])
def test_a_prefix_that_is_no_plain_path_is_passed_over(service, prefix):
    assert "servers" not in ok(service.get("/openapi.json", headers={"X-Forwarded-Prefix": prefix}))


def test_a_set_prefix_may_be_left_on_and_opens_no_route(own_service):
    own_service.settings = {"path_prefix": "/svm/", "api_keys": "secret"}
    service = own_service.start("--workers", "0")
    assert service.get("/svm").headers["location"] == "/svm/"
    for prefix in ("", "/svm"):
        assert service.get(f"{prefix}/").status_code == 200
        problem(service.get(f"{prefix}/v1/jobs"), 401)
        path, key = f"{prefix}/v1/models/m/train", {"Authorization": "Bearer secret"}
        submitted = service.post(path, json=TWO_POINTS, headers=key | FORWARDED)
        assert submitted.headers["location"] == f"/svm/v1/jobs/{ok(submitted, 202)['id']}"
