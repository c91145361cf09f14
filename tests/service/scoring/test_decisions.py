"""From a model to a decision: thresholds, intervals, drift, label errors and comparisons."""

import io
import re

import numpy as np
import onnxruntime
import polars as pl
import pytest

from tests.service.harness import TWO_POINTS, Version, codes, ok, problem

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(600, 2)).round(3)
Y = (X[:, 0] + RANDOM.normal(size=600) / 2 < 1).astype(int)  # the rarer class is 0
PRICE = (10 + X[:, 0] + RANDOM.normal(size=600) / 2).round(3)
COSTS = {"costs": {"false_positive": 1, "false_negative": 9}}
TABLE = pl.DataFrame({"size": X[:, 0], "hum": X[:, 1], "kind": ["a", "b"] * 300, "y": Y})


def table_of(response):
    assert response.status_code == 200, response.text
    return pl.read_csv(io.BytesIO(response.content))


@pytest.fixture(scope="module")
def dataset(service):
    return service.upload(TABLE.write_csv())["id"]


@pytest.fixture(scope="module")
def champion(service, dataset):
    return service.train(dataset=dataset, target="y", goal=COSTS, tags={"owner": "Zoë"})


@pytest.mark.parametrize(
    "estimator", [{}, {"probability": True, "class_weight": "balanced"}, {"type": "rvc"}], ids=str
)
def test_every_way_of_predicting_uses_the_stored_threshold(service, estimator):
    rows = X.tolist()
    model = service.train(
        x=rows[:300], y=Y[:300].tolist(), goal={"min_recall": 0.97}, estimator=estimator
    )
    threshold, answer = model.get()["threshold"], ok(model.ask(rows, decision_values=True))
    values = np.array(answer.get("probabilities") or answer["decision_values"])[:, 0]
    labels = answer["predictions"]
    assert labels == np.where(values >= threshold, 0, 1).tolist()
    usual = ok(model.ask(rows, threshold=0.5 if estimator else 0))["predictions"]
    assert labels.count(0) > usual.count(0)

    tensor = {"name": "x", "shape": [600, 2], "datatype": "FP64", "data": rows}
    inferred = ok(service.post(f"/v2/models/{model.ref}/infer", json={"inputs": [tensor]}))
    assert inferred["outputs"][0]["data"] == labels
    session = onnxruntime.InferenceSession(service.get(f"{model.path}/export?format=onnx").content)
    assert session.run(["predictions"], {"x": X.astype(np.float32)})[0].tolist() == labels
    assert ok(model.result("evaluate", x=rows, y=labels))["accuracy"] == 1
    if "type" not in estimator:
        file, name = service.get(f"{model.path}/export?format=libsvm").content, model.job["id"]
        ok(service.post(f"/v1/models/{name}/import?format=libsvm", content=file), 201)
        assert Version(service, name).predict(rows) == labels


def test_a_curves_thresholds_give_its_points(champion, dataset):
    curve = champion.get("curves")["training"]["per_class"][0]["precision_recall"]
    for at in (20, 70):
        scores = ok(champion.result("evaluate", dataset=dataset, threshold=curve["thresholds"][at]))
        assert scores["threshold"] == curve["thresholds"][at]
        point = scores["recall"], scores["precision"]
        assert point == pytest.approx((curve["x"][at], curve["y"][at]), abs=1e-4)
        assert scores["expected_cost"] > 0


def test_a_version_shows_its_goal_score_and_tags_and_like_keeps_the_goal(
    service, champion, dataset
):
    again = service.train(dataset=dataset, like=champion.ref).get()
    (listed,) = ok(
        service.get(f"/v1/models/{champion.job['model']}/versions", params={"limit": 1})
    )["items"]
    cost = champion.get("metrics")["validation"]["expected_cost"]
    score = listed["validation_score"]
    assert (score["metric"], score["value"]) == ("expected_cost", cost)
    assert 0 < score["standard_error"] < cost
    assert (listed["tags"], again["tags"]) == ({"owner": "Zoë"}, {})
    assert (again["goal"], again["threshold"]) == (COSTS, listed["threshold"])
    problem(service.submit(**TWO_POINTS, tags={"a": "\0"}))


def test_columns_are_ranked_and_explain_a_row(service, champion):
    importance = champion.get("importance")
    assert [item["name"] for item in importance["items"]][:1] == ["size"]
    assert (importance["metric"], importance["total"]) == ("roc_auc", 3)
    asked = {"instances": [[2.0, 0, "a"]], "by": "columns", "top": 1}
    (item,) = ok(service.post(f"{champion.path}/explain", json=asked))["items"]
    (term,) = item["contributions"]
    assert (term["name"], term["value"], item["positive"]) == ("size", 2, 0)
    total = item["baseline"] + term["contribution"] + item["remainder"]
    assert total == pytest.approx(champion.values(asked["instances"])[0, 0])


def test_intervals_come_with_predictions_and_scored_files(service, champion):
    dataset = service.upload(TABLE.with_columns(y=PRICE).write_csv())["id"]
    model = service.train(dataset=dataset, target="y")
    intervals = np.array(ok(model.ask(TABLE.drop("y").rows(), interval=0.8))["intervals"])
    assert np.mean((intervals[:, 0] < PRICE) & (intervals[:, 1] > PRICE)) == pytest.approx(
        0.8, abs=0.05
    )
    scored = table_of(model.result("score", dataset=dataset, interval=0.8))
    assert scored["interval_low", "interval_high"].to_numpy() == pytest.approx(intervals)
    rows = [[0, 0, "a"], [0, 9, "a"], [0, 30, "a"]]
    far = ok(model.ask(rows, interval=0.8))
    assert codes(far) == ["out_of_range"]
    assert np.diff(np.diff(far["intervals"]).ravel()).min() > 1
    assert np.min(far["intervals"]) == 0
    shifted = service.upload(pl.DataFrame(rows, TABLE.columns[:3], orient="row").write_csv())["id"]
    scored = table_of(model.result("score", dataset=shifted, interval=0.8))
    assert np.allclose(scored["interval_low", "interval_high"].to_numpy(), far["intervals"])
    assert "for regressors" in problem(champion.ask([[0, 0, "a"]], interval=0.9))
    unvalidated = service.train(dataset=dataset, target="y", validation="none")
    assert "with validation" in problem(
        unvalidated.ask([[0, 0, "a"]], interval=0.9), code="needs_retraining"
    )
    problem(service.get(f"{unvalidated.path}/importance"), code="needs_retraining")


def test_a_scored_file_can_be_ranked(champion, dataset):
    scored = table_of(champion.result("score", dataset=dataset, decision_values=True, scores=True))
    assert scored.columns == ["prediction", "decision_value", "score_0", "score_1"]
    assert scored["decision_value"].to_numpy() == pytest.approx(
        champion.values(TABLE.drop("y").rows())[:, 0]
    )


@pytest.mark.parametrize("action", ["score", "evaluate"])
def test_a_file_in_another_unit_warns(service, champion, dataset, action):
    assert codes(champion.run(action, dataset=dataset)) == []
    in_cents = service.upload(TABLE.with_columns(pl.col("hum") * 100).write_csv())["id"]
    job = champion.run(action, dataset=in_cents)
    assert codes(job) == ["drift", "out_of_range"]
    first, *others = ok(service.get(f"/v1/jobs/{job['id']}/drift"))["items"]
    assert (first["name"], first["moved"], first["n_out_of_range"] > 450) == ("hum", True, True)
    assert [column["moved"] for column in others] == [False, False]
    problem(service.get(f"/v1/jobs/{champion.job['id']}/drift"), 409)


@pytest.mark.one_machine
def test_prometheus_counts_answers_and_odd_values(service, dataset):
    model = service.train(dataset=dataset, target="y")
    answer = ok(model.ask([[2, None, "c"], [-1, 400, None], [-1, 0, "NA"]]))
    assert codes(answer) == ["unseen_category", "out_of_range"]
    model.predict([[-1.0, 0.0, "a"]] * 20_000)  # which a child process answers
    pattern = rf'maxmargin_\w+_total{{(?:class|kind)="(\w+)",model="{model.job["model"]}".*}} (\d+)'
    counts = dict(re.findall(pattern, service.get("/metrics").text))
    assert counts == {"0": "1", "1": "20002", "missing": "3", "unseen": "1", "out_of_range": "1"}


def test_label_errors_name_the_line_in_the_users_file(service):
    lines = ["Export of May", "", "customer,size,note,y"]
    for at in range(30_000):  # enough for the reader to take whole blocks
        is_large = at % 2 == 1
        label = "large" if is_large != (at in (5, 29_990)) else "small"
        note = '"two\nlines"' if at == 3 else "x"
        lines += [f"=C{at:05},{5 * is_large + at % 7 / 10},{note},{label}", *[""] * (at == 100)]
    text = "\n".join(lines)
    dataset = service.upload(text)["id"]
    model = service.train(dataset=dataset, target="y", features=["size"], validation="none")
    found = table_of(model.result("label-errors", dataset=dataset)).sort("row")
    assert found.columns == ["line", "row", "customer", "label", "prediction", "doubt"]
    assert found["customer"].to_list() == ["'=C00005", "'=C29990"]
    assert [text.split("\n")[line - 1][:7] for line in found["line"]] == ["=C00005", "=C29990"]
    assert found["label", "prediction"].rows() == [("small", "large"), ("large", "small")]


def test_a_regressors_label_errors_are_its_outlying_residuals(service):
    rows = {"x": X[:, :1].tolist(), "y": np.where(np.arange(600) == 9, 100, X[:, 0]).tolist()}
    model = service.train(**rows, estimator={"kernel": "linear"}, validation="none")
    assert table_of(model.result("label-errors", **rows, top=1))["row", "label"].rows() == [
        (9, 100)
    ]


def test_a_challenger_is_compared_on_the_same_rows(service, dataset):
    blind = service.train(dataset=dataset, target="y", ignore=["size"])
    name = blind.job["model"]
    challenger = service.train(name, dataset=dataset, target="y", goal=COSTS)
    both = Version(service, name)
    seen = ok(both.result("compare", dataset=dataset, versions=[1, "latest"]))
    assert (seen["better"], seen["n_seen"], codes(seen)) == (None, len(Y), ["seen_rows"])
    dataset = service.upload(TABLE.with_columns(pl.col("hum") + 1e-4).write_csv())["id"]
    result = ok(both.result("compare", dataset=dataset, versions=[1, "latest"]))
    first, second = (side["metrics"] for side in result["versions"])
    assert second.items() <= ok(challenger.result("evaluate", dataset=dataset)).items()
    assert first["expected_cost"] == pytest.approx(9 * np.mean(Y == 0))
    assert result["difference"] == pytest.approx(second["expected_cost"] - first["expected_cost"])
    assert result["interval"][0] < result["difference"] < result["interval"][1] < 0
    assert (result["metric"], result["better"]) == ("expected_cost", 2)
    same = ok(both.result("compare", dataset=dataset, versions=[2, 2], metric="roc_auc"))
    assert (same["difference"], same["interval"], same["better"]) == (0, [0, 0], None)

    service.train(name, dataset=dataset, target="size")
    assert "different things" in problem(both.start("compare", dataset=dataset, versions=[1, 3]))
    problem(both.start("compare", dataset=dataset, versions=[1, 9]), 404, "version_not_found")
    problem(
        both.start("compare", dataset=dataset, versions=[1, 2], metric="r2"), code="invalid_metric"
    )
