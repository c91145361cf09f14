"""`maxmargin.client` against a real service."""

import io
import re
import subprocess
import sys
import uuid
from dataclasses import replace
from functools import partial

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from maxmargin import InvalidInputError
from maxmargin.client import Client, JobFailedError, ServiceError, ServiceWarning
from tests.core import oracles
from tests.service.harness import ROOT, eventually

PENGUINS = ROOT / "examples" / "penguins.csv"


def name():
    return uuid.uuid4().hex


def test_a_path_and_both_kinds_of_frame_give_one_model(client):
    frames = pd.read_csv(PENGUINS), pl.read_csv(PENGUINS, null_values="NA")
    train = partial(client.train, search="none")
    models = [train(name(), data, target="species") for data in (PENGUINS, *frames)]
    models.append(train(name(), frames[0].drop(columns="species"), frames[0].species))
    expected = models[0].predict(PENGUINS)
    assert (expected == frames[0].species).mean() > 0.98
    for model in models:
        for rows in (*frames, frames[1].to_dicts()):
            np.testing.assert_array_equal(model.predict(rows), expected)
        assert model.describe()["optimality"] == pytest.approx(models[0].describe()["optimality"])


def test_awkward_cells_of_a_frame_arrive(client):
    days = pd.date_range("2024-01-01", periods=40, freq="7D", tz="UTC")
    frame = pd.DataFrame(
        {
            0: np.arange(40.0) % 7,
            "day": days.where(np.arange(40) != 3),
            "count": pd.array([1, None, 3, 4] * 10, "Int64"),
            "mixed": [1, "a", None, 2.5] * 10,
            "kind": pd.Categorical(["x", "y"] * 20),
            "flag": [True, False, False, True] * 10,
            "late": days > "2024-05-20",
        }
    )
    model = client.train(name(), frame, target="late", estimator={"C": 100})
    types = [column["type"] for column in model.preprocessing()["columns"]]
    assert types == ["numeric", "date", "numeric", "categorical", "categorical", "categorical"]
    np.testing.assert_array_equal(model.predict(frame), frame.late)


@pytest.mark.parametrize("form", [np.asarray, sparse.coo_matrix, np.ndarray.tolist])
def test_matrices_train_and_predict_in_batches(client, form, monkeypatch):
    monkeypatch.setattr("maxmargin.client.rows.MAX_BATCH_ROWS", 50)
    x, y = oracles.classification(0, 120, 4, n_classes=3)
    x, y = x * (x > -0.2), np.array(["a", "b", "c"], object)[y]
    model = client.train(name(), form(x), y, estimator={"probability": True}, validation="none")
    local = client.pull(model.ref)
    np.testing.assert_array_equal(model.predict(form(x)), local.predict(x))
    np.testing.assert_allclose(model.predict_proba(form(x)), local.predict_proba(x))
    np.testing.assert_array_equal(
        model.predict(pd.DataFrame(x, columns=list("wxyz"))), local.predict(x)
    )
    with pytest.raises(InvalidInputError, match="infinite"):
        model.predict(form(x + np.inf))


def test_the_same_bytes_are_sent_once(client, service):
    x = np.random.default_rng().random((9, 2))
    first = client.upload(x)
    with Client(str(service.base_url)) as other:
        assert other.upload(x.copy())["id"] == first["id"] == client.upload(x)["id"]
    assert [request.method for request in client.sent].count("POST") == 1
    assert client.upload(x[1:])["id"] != first["id"] != client.upload(x, name="other")["id"]
    client.delete_dataset(first["id"])
    assert client.upload(x)["created_at"] > first["created_at"]
    taken = service.send_file("a,b\n1,2\n", id=first["id"])
    assert (taken.status_code, client.dataset(first["id"])["n_rows"]) == (409, 9)


def test_errors_and_warnings_carry_their_codes(client, service, penguins):
    with pytest.raises(ServiceError, match="species") as refused:
        client.train(name(), PENGUINS, target="speceis")
    assert (refused.value.status, refused.value.code) == (422, "unknown_column")
    with pytest.raises(JobFailedError) as failed:
        client.train(
            name(), [[0], [1], [2]], [0, 1, 0], estimator={"kernel": "linear", "hard_margin": True}
        )
    assert (failed.value.code, failed.value.job["status"]) == ("not_separable", "failed")
    with pytest.raises(ServiceError) as hostile:
        client.model("../jobs?x=#").describe()
    assert hostile.value.status in (404, 422)
    with Client(str(service.base_url)) as plain, pytest.warns(ServiceWarning) as caught:
        plain.model(penguins.ref).predict([["Atlantis", 40, 18, 190, 3700, None, 2008]])
    assert [warning.message.code for warning in caught] == ["unseen_category"]


def test_a_query_in_a_path_joins_the_keywords(client):
    client.request("GET", "/v1/jobs?limit=1&model=a")
    client.request("GET", "/v1/jobs?limit=1&model=a", limit=2, offset=3, status=None)
    assert [dict(request.url.params) for request in client.sent] == [
        {"limit": "1", "model": "a"},
        {"limit": "2", "model": "a", "offset": "3"},
    ]


def test_a_files_name_decides_its_format(client, penguins, tmp_path):
    model = client.model(penguins.ref)
    job = model.start("score", PENGUINS).wait()
    job.download(tmp_path / "table.parquet")
    assert pl.read_parquet(tmp_path / "table.parquet").equals(job.table())
    model.export(tmp_path / "model.joblib")
    assert joblib.load(tmp_path / "model.joblib")["origin"]["target"] == "species"
    for write, file in ((job.download, "table.xlsx"), (model.export, "penguins.csv")):
        with pytest.raises(InvalidInputError, match="End the name in"):
            write(tmp_path / file)
        assert not (tmp_path / file).exists()


def test_python_prints_no_terminal_code_of_a_message():
    error = ServiceError("a\x1b[2J")
    assert (str(error), error.detail) == (r"a\x1b[2J", "a\x1b[2J")
    assert str(ServiceWarning("a\x9b")) == r"a\x9b"


def test_a_pipeline_is_pushed_and_a_table_model_moves(client, penguins):
    frame = pd.read_csv(PENGUINS)
    steps = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["bill_length_mm", "body_mass_g"]),
        (OneHotEncoder(drop="first"), ["island", "sex"]),
    )
    pipeline = make_pipeline(steps, svm.SVC()).fit(frame, frame.species)
    pushed = client.push(name(), pipeline)
    np.testing.assert_array_equal(pushed.predict(frame), pipeline.predict(frame))
    np.testing.assert_array_equal(pushed.predict(PENGUINS), pipeline.predict(frame))
    assert len(pushed.explain(frame[:2])["items"]) == 2

    original = client.model(penguins.ref)
    moved = client.push(name(), client.pull(original.ref))
    for ask in ("metrics", "importance", "curves", "preprocessing", "support_vectors", "machines"):
        assert getattr(moved, ask)() == getattr(original, ask)()
    assert (
        moved.answer(frame, decision_values=True)["decision_values"]
        == original.answer(frame, decision_values=True)["decision_values"]
    )


def test_training_rows_move_only_on_request(client):
    x, y = oracles.classification(0, 40, 2)
    model = client.train(name(), x, y, estimator={"kernel": "linear"}, validation="none")
    bare, whole = client.pull(model.ref), client.pull(model.ref, training_rows=True)
    assert (len(bare.support_rows), bare.predict(x).tolist()) == (0, whole.predict(x).tolist())
    assert client.push(name(), whole).support_vectors() == model.support_vectors() != []
    assert client.push(name(), whole, training_rows=False).describe()["n_support_vectors"] == 0


def test_every_route_is_covered(client, service):
    x, y = oracles.classification(0, 60, 2)
    first = client.train(model := name(), x, y, estimator={"solver": "sgd", "kernel": "linear"})
    second = first.update(x, y)
    assert first.promote()["version"] == client.model(model).version == 1 == second.version - 1
    assert client.compare(model, [1, 2], x, y)["versions"][1]["version"] == 2
    assert first.evaluate(x, y)["accuracy"] == np.mean(first.predict(x) == y)
    scored = first.start("score", x).wait()
    assert scored.table()["prediction"].to_list() == first.predict(x).tolist()
    assert [job["status"] for job in scored.events()] == ["succeeded"]
    assert (len(scored.drift()), len(first.label_errors(x, y, top=1))) == (2, 1)
    assert first.job.history()[-1]["fraction"] > 0
    with pytest.raises(ServiceError, match="succeeded"):
        client.job(scored.id).cancel()
    assert len(client.jobs(model=model)) == 6
    assert model in [one["name"] for one in client.models()]
    assert client.dataset(client.datasets(limit=1)[0]["id"])["n_rows"]
    assert len(first.explain(x[:1])["items"]) == len(first.machines()) == 1
    assert first.feature_map()["form"] is None
    assert all(
        [
            first.metrics(),
            first.curves(),
            first.preprocessing(),
            first.importance(),
            first.support_vectors(),
        ]
    )
    assert client.push(model, client.pull(model)).version == len(client.versions(model)) == 3
    assert client.playground(points=[[1, 1], [2, 2]], labels=[0, 1])["error"] is None
    assert all([client.health(), client.health("live")])
    assert "maxmargin_" in client.counters()
    assert client.request("GET", f"/v2/models/{model}/ready")["ready"]
    assert first.job.settings()["estimator"]["solver"] == "sgd"
    assert client.find_rows(first.job.settings()["dataset"], [5])[0]["row"] == 5
    assert (plain := client.train(name(), x, y, search="none")).compress(2).version == 2
    assert all([plain.effects(), plain.report(), plain.at_threshold(0.5).version == 3])
    table = client.upload(pl.DataFrame({"a": [1, 2, 3], "b": ["u", "v", "v"]}))["id"]
    assert client.classes(table, "b") == [{"label": "v", "n_rows": 2}, {"label": "u", "n_rows": 1}]
    assert first.promote(log=True) == client.aliases(model)[0]
    client.model(model).predict(x, ids=range(60))
    assert client.outcomes(model, np.arange(60), y)["n_outcomes"] == 60
    assert eventually(lambda: client.live(model))[0]["n_outcomes"] == 60
    assert (client.dataset_from_log(model)["n_rows"], len(client.history(model))) == (60, 2)
    client.delete_log(model)
    with Client(str(service.base_url), client.make_key(model, "read")["key"]) as reader:
        reader.transport.http.event_hooks["request"].append(client.sent.append)
        assert reader.model(model).score(x).equals(first.score(x))
    assert model in [key["name"] for key in client.named_keys()]
    client.revoke_key(model)
    client.delete_job(scored.id)
    client.delete_alias(model, "production")
    first.delete()
    client.delete_dataset(client.upload(x[:7])["id"])

    sent = [f"{request.method} {request.url.path}" for request in client.sent]
    for path, operations in service.get("/openapi.json").json()["paths"].items():
        for method in operations if not path.startswith("/v2/") else ():
            pattern = re.sub(r"\{\w+\}", "[^/]+", f"{method.upper()} {path}")
            assert any(re.fullmatch(pattern, one) for one in sent), pattern


def test_progress_shows_the_stage_and_the_time_left(service, monkeypatch):
    monkeypatch.setattr("maxmargin.runtime.progress.DELAY_S", 0)
    monkeypatch.setattr("maxmargin.runtime.progress.REDRAW_S", 0)  # or a quick job shows nothing
    monkeypatch.setattr(sys, "stderr", screen := io.StringIO())
    monkeypatch.setitem(sys.modules, "ipykernel", None)
    with Client(str(service.base_url), on_warning=list) as client:
        client.train(name(), np.random.default_rng().random((50, 2)), [0, 1] * 25, search="none")
    assert re.search(r"upload:.*queued +0%.* left", screen.getvalue(), re.DOTALL)


def test_importing_it_loads_no_service():
    unwanted = {
        "fastapi",
        "starlette",
        "dbos",
        "sqlalchemy",
        "pydantic",
        "maxmargin_service",
        "sklearn",
    }
    code = f"import sys, maxmargin.client; sys.exit(' '.join({unwanted} & set(sys.modules)) or 0)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).stderr == b""


def test_a_model_file_with_false_reports_is_refused(client, penguins, tmp_path):
    model = client.pull(penguins.ref)
    for change in ({"curves": {"training": 5}}, {"importance": {"items": [{"name": 1}]}}):
        with pytest.raises(ServiceError) as refused:
            client.push(name(), replace(model, **change))
        assert (refused.value.status, refused.value.code) == (422, "invalid_model_file")
    client.model(penguins.ref).export(tmp_path / "pickle", "joblib")
    for chosen in ("maxmargin", None):
        with pytest.raises(ServiceError) as refused:
            client.import_file(name(), tmp_path / "pickle", format=chosen)
        assert refused.value.code == "invalid_model_file"
