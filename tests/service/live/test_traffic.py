"""An alias's canary and shadow, its log, and the scores and data sets that come of that."""

import io
import re
from datetime import UTC, datetime

import numpy as np
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from tests.service.customers import as_csv, customers, point, train
from tests.service.harness import Version, codes, eventually, ok, problem

ROWS, LABELS = customers(200, seed=5)
IDS = [f"c{number}" for number in range(len(ROWS))]


@pytest.fixture
def model(service):
    """The bare name of a model with two versions."""
    train(service, name := train(service).job["model"], seed=1)
    return Version(service, name)


def at(model, version):
    return Version(model.service, f"{model.ref}@{version}")


def route(model, **body):
    return ok(point(model.service, model.ref, **{"version": 1} | body))


def live(model, n_predictions, **query):
    """By version. Another process may have answered, and writes its log a little later."""

    def when_whole():
        items = model.items("live", **query)
        return sum(item["n_predictions"] for item in items) == n_predictions and [items]

    return {item["version"]: item for item in eventually(when_whole, 20)[0]}


def report(model, ids=IDS, y=LABELS, **body):
    return model.service.post(f"{model.path}/outcomes", json={"ids": ids, "y": y, **body})


def test_a_canary_gets_its_share_and_an_id_stays_with_its_version(service, model):
    route(model, canary={"version": 2, "share": 0.3})
    answered = [ok(model.ask(ROWS[:1]))["version"] for _ in range(150)]
    assert 20 < answered.count(2) < 70
    together = ok(model.ask(ROWS, ids=IDS))
    assert 35 < together["versions"].count(2) < 85
    own = {number: ok(at(model, number).ask(ROWS))["probabilities"] for number in (1, 2)}
    expected = [own[number][row] for row, number in enumerate(together["versions"])]
    np.testing.assert_allclose(together["probabilities"], expected)
    for row in range(20):
        assert ok(model.ask([ROWS[row]], ids=[IDS[row]]))["version"] == together["versions"][row]
    route(model, canary={"version": 2, "share": 0.6})
    assert (np.array(ok(model.ask(ROWS, ids=IDS))["versions"]) >= together["versions"]).all()
    counted = rf'predictions_total{{model="{model.ref}",version="(\d)"}}'
    assert sorted(re.findall(counted, service.get("/metrics").text)) == ["1", "2"]
    assert model.items("live") == []
    assert "production" in problem(service.delete(at(model, 2).path), 409, "version_in_use")


def test_live_scores_are_those_of_the_answers_that_callers_got(service, model):
    route(model, shadow=2, log=True)
    answers = [ok(model.ask([list(ROWS[0].values())], ids=IDS[:1]))]
    answers += [ok(model.ask(ROWS[1:50], ids=IDS[1:50])), ok(model.ask(ROWS[50:], ids=IDS[50:]))]
    ok(model.ask(ROWS[:7]))
    assert {answer["version"] for answer in answers} == {1}
    assert ok(report(model, IDS[:150], [label.upper() for label in LABELS[:150]]))["warnings"] == []
    items, truth = live(model, 2 * 207), np.equal(LABELS[:150], "yes")
    labels = {number: at(model, number).predict(ROWS + ROWS[:7]) for number in (1, 2)}
    for number, item in items.items():
        risk = np.array(ok(at(model, number).ask(ROWS[:150]))["probabilities"])[:, 1]
        assert (item["n_predictions"], item["n_outcomes"]) == (207, 150)
        assert item["metrics"]["roc_auc"] == pytest.approx(roc_auc_score(truth, risk))
        assert item["metrics"]["log_loss"] == pytest.approx(log_loss(truth, risk))
        assert not any(column["moved"] for column in item["drift"])
    assert (items[1]["agreement"], items[2]["n_shadowed"]) == (None, 207)
    assert items[2]["agreement"] == pytest.approx(np.mean(np.equal(labels[1], labels[2])))

    moment = datetime.now(UTC).isoformat()
    ok(model.ask([row | {"bill": row["bill"] + 40} for row in ROWS]))
    later = live(model, 2 * 200, since=moment)[1]
    assert [column["name"] for column in later["drift"] if column["moved"]] == ["bill"]
    assert (later["n_outcomes"], live(model, 2 * 207, until=moment)[1]["n_outcomes"]) == (0, 150)


def test_a_shadow_alone_keeps_no_row_and_its_refusals_reach_no_caller(service, model):
    rows, labels = customers(region="north")
    service.train(model.ref, x=rows, y=labels, features=["months", "bill", "region"])
    route(model, shadow=3)
    ok(model.ask(ROWS[:3], ids=IDS[:3]))
    ok(model.ask(rows[:5], ids=IDS[3:8]))
    ok(report(model))
    shadow = live(model, 8 + 5)[3]
    assert (shadow["n_refused"], shadow["n_outcomes"], shadow["drift"]) == (3, 0, None)
    problem(service.post(f"{model.path}/log"), 409, "no_outcomes")


def test_the_log_becomes_the_next_trainings_data(service, model):
    route(model, log=True)
    assert route(model, version=2)["log"]
    ok(model.ask([row | {"bill": 0} for row in ROWS], ids=IDS))  # these never get an outcome
    live(model, 200)
    ok(model.ask([{name.upper(): cell for name, cell in row.items()} for row in ROWS], ids=IDS))
    ok(report(model, y=LABELS[::-1]))
    dataset = service.upload(as_csv(ROWS, LABELS, IDS))["id"]
    assert ok(report(model, "id", "left", dataset=dataset))["n_outcomes"] == 200
    ok(model.ask([row | {"bill": 1} for row in ROWS], ids=IDS))  # nor do these
    assert live(model, 600)[2]["n_outcomes"] == 200
    made = ok(service.post(f"{model.path}/log"), 201)
    assert [column["name"] for column in made["columns"]] == ["months", "bill", "plan", "left"]
    from_log = service.train(dataset=made["id"], like=model.ref)
    from_file = service.train(dataset=dataset, like=model.ref)
    np.testing.assert_allclose(from_log.values(ROWS), from_file.values(ROWS))


@pytest.mark.parametrize("task", ["regression", "several labels", "novelty"])
def test_every_task_and_form_of_row_is_logged(service, task):
    x = np.random.default_rng(0).normal(size=(60, 3)).round(2)
    y = {
        "regression": x.sum(axis=1).tolist(),
        "several labels": [np.flatnonzero(row > 0).tolist() for row in x],
        "novelty": np.where(abs(x).max(axis=1) > 2, -1, 1).tolist(),
    }[task]
    fields = {"estimator": {"type": "one_class"}} if task == "novelty" else {"y": y}
    model = Version(service, service.train(x=x.tolist(), **fields).job["model"])
    service.train(model.ref, x=x.tolist(), **fields)
    route(model, shadow=2, log=True)
    rows = [f"1:{x[0, 0]} 2:{x[0, 1]} 3:{x[0, 2]}", {"indices": [0, 1, 2], "values": x[1].tolist()}]
    ok(model.ask(rows + x[2:59].tolist(), ids=list(range(59))))
    tensor = {"name": "x", "shape": [1, 3], "datatype": "FP64", "data": x[59].tolist()}
    ok(service.post(f"/v2/models/{model.ref}/infer", json={"id": "59", "inputs": [tensor]}))
    np.save(file := io.BytesIO(), np.tile(x, (200, 1)))
    ok(service.post(f"{model.path}/predict", content=file.getvalue()))
    ok(report(model, list(range(60)), y))
    items, expected = live(model, 2 * 12_060), ok(model.result("evaluate", x=x.tolist(), y=y))
    metric = "r2" if task == "regression" else "accuracy"
    assert items[1]["metrics"][metric] == pytest.approx(expected[metric])
    assert items[2]["agreement"] == pytest.approx(1)
    assert ok(service.post(f"{model.path}/log"), 201)["n_rows"] == 60


def test_bad_ids_and_outcomes_are_refused_and_a_new_label_is_an_error(model):
    assert "2 instances, but 1 ids" in problem(model.ask(ROWS[:2], ids=["a"]))
    assert "1 ids" in problem(report(model, ["a"], ["yes", "no"]))
    assert "two lists" in problem(report(model, "id", "left"))
    assert "another version" in problem(point(model.service, model.ref, version=1, shadow=1))
    problem(point(model.service, model.ref, version=1, shadow=9), 404, "version_not_found")
    route(model, log=True)
    answers = ok(model.ask(ROWS[:4], ids=IDS[:4]))["predictions"]
    recorded = ok(report(model, IDS[:5], [*answers[:3], "moved", None]))
    assert (recorded["n_outcomes"], codes(recorded)) == (4, ["unknown_label", "missing_target"])
    assert live(model, 4)[1]["metrics"]["accuracy"] == 0.75


@pytest.mark.parametrize("path", ["/log", "?all=true"])
def test_the_log_is_deleted_alone_or_with_its_model(service, model, path):
    route(model, log=True)
    ok(model.ask(ROWS, ids=IDS))
    live(model, 200)
    ok(service.delete(f"{model.path}/aliases/production"), 204)
    ok(service.delete(model.path + path), 204)
    train(service, model.ref)
    assert model.items("live") == []
    assert len(model.items("history")) == (2 if path == "/log" else 0)
