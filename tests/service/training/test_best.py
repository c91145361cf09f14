import numpy as np
import onnxruntime
import pytest

from maxmargin import Monitor
from maxmargin.runtime.limits import Limits
from maxmargin.training.fields import TrainFields
from maxmargin.training.plan import plan_training
from maxmargin_service.database.tables import JobRow
from maxmargin_service.training import distributed_search
from tests.service.harness import ok, problem

X = np.random.default_rng(0).normal(size=(150, 4)).round(3)
NAMES = ["left", "noise", "right", "hum"]
ROWS = [dict(zip(NAMES, row, strict=True)) for row in X.tolist()]
XOR = (X[:, 0] * X[:, 2] > 0).tolist()
SEARCH = {"x": ROWS, "y": XOR, "search": "best", "validation": {"holdout": 0.4}}


@pytest.fixture(scope="module")
def winner(service):
    return service.train(**SEARCH)


def test_like_retrains_the_winner_without_a_search(service, winner):
    metrics = winner.get("metrics")
    assert metrics["search"]["best"]["feature_learning"]
    assert metrics["validation"]["roc_auc"] > 0.95 > 0.7 > metrics["baselines"]["linear"]["roc_auc"]
    again = service.train(x=ROWS, y=XOR, like=winner.ref)
    assert again.get("metrics")["search"] is None
    assert again.values(ROWS) == pytest.approx(winner.values(ROWS))


def test_like_with_a_search_of_its_own_chooses_afresh(service, winner):
    given = {
        "search": {"strategy": "best", "metric": "accuracy"},
        "estimator": {"kernel": "linear"},
    }
    search = service.train(x=ROWS, y=XOR, like=winner.ref, **given).get("metrics")["search"]
    assert search["metric"] == "accuracy"
    assert not any("kernel" in row["params"] for row in search["candidates"])
    assert len({row["params"].get("feature_learning") for row in search["candidates"]}) > 1


def test_the_learned_map_is_shown_by_column(winner, penguins):
    columns = winner.get("feature-map")["columns"]
    assert {column["name"] for column in columns[:2]} == {"left", "right"}
    assert penguins.get("feature-map")["form"] is None


@pytest.mark.parametrize(
    ("scale", "estimator"),
    [
        ("quantile", {"kernel": "laplacian", "feature_learning": "diagonal"}),
        ("unit", {"type": "rvr", "feature_learning": "full"}),
        ("robust", {"kernel": "linear", "feature_learning": "full"}),
    ],
)
def test_maps_scalings_and_log_targets_are_exported_and_explained(service, scale, estimator):
    y = np.exp(X[:, 0] + X[:, 2]).tolist()
    model = service.train(
        x=ROWS, y=y, scale=scale, estimator=estimator, target_transform="log", validation="none"
    )
    learned = model.get("feature-map")
    assert learned["rounds"]
    assert set(model.get()["selected_features"]) == {one["name"] for one in learned["columns"]}
    queries = 1.5 * X[:20]
    session = onnxruntime.InferenceSession(service.get(f"{model.path}/export?format=onnx").content)
    (exported,) = session.run(
        ["predictions"], {name: queries[:, [at]] for at, name in enumerate(NAMES)}
    )
    assert exported == pytest.approx(model.predict(queries.tolist()), rel=1e-6)
    problem(service.get(f"{model.path}/export?format=libsvm"), code="not_exportable")
    asked = {"instances": queries[:1].tolist(), "top": 150}
    (item,) = ok(service.post(f"{model.path}/explain", json=asked))["items"]
    total = item["intercept"] + sum(term["contribution"] for term in item["contributions"])
    assert np.exp(total) == pytest.approx(exported[0], rel=1e-6)


def test_a_search_is_nested_and_by_time(service):
    days = np.datetime64("2024-01-01") + np.arange(150)[::-1]
    rows = [row | {"day": str(day)} for row, day in zip(ROWS, days, strict=True)]
    validation = {"time": "DAY", "folds": 2, "nested": True}
    model = service.train(
        x=rows, y=XOR, ignore=["day"], search={"grid": {"C": [1, 10]}}, validation=validation
    )
    scores = model.get("metrics")["validation"]
    assert (scores["nested"], scores["time"], scores["n_rows"]) == (True, "DAY", 100)
    assert scores["per_class"][1]["support"] == sum(XOR[:100])


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"validation": {"nested": True}}, "is for a search"),
        ({"validation": {"time": "left", "repeats": 2}}, "neither groups nor repeats"),
        ({"validation": {"time": "when"}}, "not a column"),
        ({"validation": {"time": "left", "dataset": "abc"}}, "second data set"),
        ({"search": {"strategy": "best", "grid": {"C": [1]}}}, "not both"),
        ({"target_transform": "log"}, "for regression"),
    ],
)
def test_what_does_not_go_together_is_refused_at_once(service, body, cause):
    assert cause in problem(service.submit(x=ROWS, y=XOR, **body))


@pytest.mark.parametrize(("given", "share"), [({}, 0.05), ({"nu": 0.5}, 0.5)])
def test_one_class_flags_few_rows_unless_nu_asks_for_more(service, given, share):
    model = service.train(x=ROWS, estimator={"type": "one_class", **given})
    assert model.get()["estimator"]["nu"] == share
    assert np.mean(np.equal(model.predict(ROWS), -1)) == pytest.approx(share, abs=0.05)


@pytest.mark.slow
def test_it_stays_in_one_job_beside_an_idle_worker(own_service):
    service = own_service.start("--workers", "2")
    x = np.random.default_rng(0).normal(size=(3000, 30)).round(2)
    model = service.train(x=x.tolist(), y=(x[:, 0] > 0).tolist(), search="best", time_limit_s=8)
    assert np.mean(np.equal(model.predict(x.tolist()), x[:, 0] > 0)) > 0.95
    assert "search_part" not in service.log


def test_a_part_that_an_earlier_release_queued_leaves_the_work_to_its_job():
    training = plan_training(ROWS, XOR, TrainFields(search="best"), Limits())
    sweeps = [{"paths": [[{"kernel": "rbf", "scale": "quantile", "C": 1}]], "most_rows": None}]
    part = JobRow(request={"sweeps": sweeps, "deadline": None})
    assert distributed_search.run_part(part, training, Monitor()).found == {}


@pytest.mark.parametrize(
    ("estimator", "action", "body"),
    [
        ({"kernel": "rbf"}, "compress", {"n_vectors": 5}),
        ({"kernel": "linear", "solver": "sgd"}, "update", {"x": ROWS, "y": XOR}),
    ],
)
def test_like_remembers_the_winner_of_a_version_made_from_it(service, estimator, action, body):
    first = service.train(**SEARCH, estimator=estimator | {"C": 2}, features=["left", "right"])
    job = first.run(action, **body)
    again = service.train(x=ROWS, y=XOR, like=f"{job['model']}@{job['version']}")
    assert again.get("metrics")["search"] is None
    assert again.values(ROWS) == pytest.approx(first.values(ROWS))
