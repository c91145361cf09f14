"""Named keys: their roles, their models, and their revocation."""

import subprocess
import sys
import time

import pytest

from maxmargin.client import Client
from tests.service.customers import as_csv, customers, point, train
from tests.service.harness import Service, Version, environment, ok, problem

ROWS, LABELS = customers(30, seed=5)
PREDICT = {"instances": ROWS[:1]}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, new_backend):
    service = Service(tmp_path_factory.mktemp("guarded") / "home", api_keys="root")
    service.backend, service.headers["Authorization"] = new_backend(), "Bearer root"
    try:
        service.start()
        service.jobs = {name: train(service, name).job for name in ("churn", "churn2")}
        yield service
    finally:
        service.kill()
        service.close()


def make(service, name, role, models=None):
    made = ok(service.post("/v1/keys", json={"name": name, "role": role, "models": models}), 201)
    return {"Authorization": f"Bearer {made['key']}"}


@pytest.mark.parametrize(("rank", "role"), [(0, "predict"), (1, "read"), (2, "admin")])
def test_a_role_may_do_what_the_lesser_ones_may(guarded, rank, role):
    headers = make(guarded, role, role)
    for needed, method, path, body in [
        (0, "POST", "/v1/models/churn/predict", PREDICT),
        (0, "GET", "/v2/models/churn", None),
        (1, "POST", "/v1/models/churn/explain", PREDICT),
        (1, "GET", "/v1/models/churn/live", None),
        (1, "GET", "/metrics", None),
        (2, "GET", "/v1/keys", None),
        (2, "POST", "/v1/models/churn/outcomes", {"ids": ["a"], "y": ["no"]}),
        (2, "PUT", "/v1/models/churn/aliases/test", {"version": 1}),
    ]:
        response = guarded.request(method, path, json=body, headers=headers)
        assert response.status_code == (200 if rank >= needed else 403), path


def test_a_key_for_one_model_reaches_no_other(guarded):
    headers, (own, other) = make(guarded, "team", "admin", ["churn"]), guarded.jobs.values()

    def ask(method, path, body=None):
        return guarded.request(method, path, json=body, headers=headers)

    for path in ("/v1/models", "/v1/jobs"):
        assert "churn2" not in (listing := ask("GET", path)).text
        assert ok(listing)["total"] >= 1
    ok(ask("GET", f"/v1/jobs/{own['id']}"))
    ok(ask("POST", "/v1/models/churn@1/predict", PREDICT))
    for method, path, body in [
        ("POST", "/v1/models/churn2/predict", PREDICT),
        ("POST", "/v1/models/churn2%40latest/predict", PREDICT),
        ("GET", "/v2/models/churn2/versions/1", None),
        ("GET", f"/v1/jobs/{other['id']}/settings", None),
        ("GET", f"/v1/jobs/{other['id']}/result", None),
        ("DELETE", f"/v1/jobs/{other['id']}", None),
        ("POST", "/v1/models/churn/train", {"dataset": own["dataset"], "like": "churn2"}),
        ("GET", "/v1/datasets", None),
        ("GET", "/metrics", None),
        ("POST", "/v1/keys", {"name": "more", "role": "admin"}),
    ]:
        refusal = ask(method, path, body)
        assert (refusal.status_code, "is for 'churn'" in refusal.text) == (403, True), path
    ok(guarded.put("/v1/models/churn/aliases/ours", json={"version": 1}, headers=headers))
    ok(point(guarded, "churn", "ours", version=1, log=True))
    moves = Version(guarded, "churn").items("history")
    assert [move["key"] for move in moves[-2:]] == ["team", "API_KEYS[0]"]
    assert '"key": "team"' in guarded.log


def test_a_key_is_shown_once_and_stops_within_a_second_of_its_revocation(guarded):
    headers = make(guarded, "brief", "predict")
    secret = headers["Authorization"].split("_")[1]
    problem(guarded.post("/v1/keys", json={"name": "brief", "role": "read"}), 409, "key_exists")
    ok(guarded.post("/v1/models/churn/predict", json=PREDICT, headers=headers))
    assert secret not in guarded.get("/v1/keys").text + guarded.log
    assert not any(secret.encode() in path.read_bytes() for path in guarded.home.glob("*.db*"))
    ok(guarded.delete("/v1/keys/brief"), 204)
    time.sleep(1)
    problem(guarded.post("/v1/models/churn/predict", json=PREDICT, headers=headers), 401)
    problem(guarded.delete("/v1/keys/brief"), 404, "key_not_found")


def test_a_predict_key_scores_a_file_as_an_admin_key_does_and_leaves_nothing(guarded, tmp_path):
    rows = [*ROWS[1:], ROWS[0] | {"plan": "gold"}]
    (file := tmp_path / "new.csv").write_text(as_csv(rows, LABELS, map(str, range(30))))
    url, before = str(guarded.base_url), ok(guarded.get("/v1/datasets"))["total"]
    with Client(url, "root", on_warning=lambda _: None) as admin:
        key = admin.make_key("shop", "predict", ["churn"])["key"]
        command = [sys.executable, "-m", "maxmargin_service", "predict", "churn", file, "--keep=id"]
        run = subprocess.run(
            command, env=environment(url=url, api_key=key), capture_output=True, check=True
        )
        assert len(admin.datasets()) == before
        admin.model("churn").save_scores(file, tmp_path / "scored.csv", keep=["id"])
    assert run.stdout == (tmp_path / "scored.csv").read_bytes()
    assert b"'gold'" in run.stderr
