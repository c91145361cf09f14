import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.service.harness import TWO_POINTS, Version, ok, problem


@pytest.fixture
def name(service):
    """A model whose version n calls the origin n."""
    model_name = uuid.uuid4().hex
    for number in (1, 2):
        service.train(model_name, x=[[0], [9]], y=[number, 99])
    return model_name


def served(service, ref):
    answer = ok(Version(service, ref).ask([[0]]))
    assert answer["predictions"] == [answer["version"]]
    return answer["version"]


def point(service, name, alias, version):
    body = {"version": version, "force": True}  # since each version has other classes
    return service.put(f"/v1/models/{name}/aliases/{alias}", json=body)


def test_a_bare_name_is_production_where_set_else_the_newest(service, name):
    assert [served(service, name + tail) for tail in ("", "@1", "@latest")] == [2, 1, 2]
    ok(point(service, name, "production", 1))
    service.train(name, x=[[0], [9]], y=[3, 99])
    assert [served(service, name + tail) for tail in ("", "@production", "@latest")] == [1, 1, 3]
    models = ok(service.get("/v1/models", params={"limit": 10_000}))["items"]
    (summary,) = [model for model in models if model["name"] == name]
    assert (summary["version"], summary["latest_version"], summary["aliases"]) == (
        1,
        3,
        {"production": 1},
    )
    page = ok(service.get(f"/v1/models/{name}/versions", params={"limit": 2}))
    assert page["total"] == 3
    assert [(v["version"], v["aliases"]) for v in page["items"]] == [(1, ["production"]), (2, [])]
    ok(service.delete(f"/v1/models/{name}/aliases/production"), 204)
    assert served(service, name) == 3


def test_no_request_fails_while_an_alias_moves(service, name):
    ok(point(service, name, "live", 1))
    with ThreadPoolExecutor(3) as pool:
        answers = pool.map(lambda _: served(service, f"{name}@live"), range(90))
        for version in (2, 1) * 5:
            ok(point(service, name, "live", version))
            assert served(service, f"{name}@live") == version
        assert len(list(answers)) == 90


def test_deleting_respects_aliases_and_never_frees_a_number(service, name):
    path = f"/v1/models/{name}"
    job = ok(service.get(f"{path}@2"))["job"]
    ok(point(service, name, "canary", 2))
    problem(service.delete(path), code="ambiguous_delete")
    problem(service.delete(f"{path}@1?all=true"), code="ambiguous_delete")
    for refused in (f"{path}@2", f"{path}?all=true"):
        assert "'canary'" in problem(service.delete(refused), 409)
    assert served(service, f"{name}@1") == 1

    ok(point(service, name, "canary", 1))
    ok(service.delete(f"{path}@2"), 204)
    problem(Version(service, f"{name}@2").ask([[0]]), 404, "version_not_found")
    assert not list(service.home.rglob(f"{job}*"))
    ok(service.delete(f"{path}/aliases/canary"), 204)
    ok(service.delete(f"{path}?all=true"), 204)
    problem(service.get(f"{path}/versions"), 404, "model_not_found")
    assert service.train(name, **TWO_POINTS).job["version"] == 3


def test_bad_names_and_unknown_refs(service, name):
    for alias in ("7", "latest", "a b"):
        problem(point(service, name, alias, 1), code="invalid_name")
    for bad in ("a@1", ".hidden", "a%00", "x" * 129):
        problem(service.submit(bad, **TWO_POINTS), code="invalid_name")
    problem(point(service, name, "next", 9), 404, "version_not_found")
    problem(service.get(f"/v1/models/{name}@{'9' * 30}"), 404, "version_not_found")
    problem(service.get(f"/v1/models/{name}@next"), 404, "alias_not_found")
    problem(service.delete(f"/v1/models/{name}/aliases/next"), 404, "alias_not_found")


@pytest.mark.one_machine
def test_a_model_file_cut_in_half_fails_alone_and_can_be_restored(service):
    name = uuid.uuid4().hex
    damaged, _ = (service.train(name, x=[[0], [9]], y=[number, 99]) for number in (1, 2))
    (path,) = service.home.rglob(f"{damaged.job['id']}*.joblib")
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2])
    assert f"{name}@1 is damaged" in problem(damaged.ask([[0]]), 500, "model_damaged")
    path.unlink()
    assert "missing" in problem(damaged.ask([[0]]), 500, "model_damaged")
    assert served(service, name) == 2
    ok(service.get("/health/ready"))
    path.touch(0o600)  # another test checks that the shared home is private
    path.write_bytes(content)
    assert served(service, damaged.ref) == 1
