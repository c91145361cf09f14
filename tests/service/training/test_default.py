"""The default model through HTTP: a training that names no estimator, and each route on it."""

import io
import warnings

import numpy as np
import onnxruntime
import polars as pl
import pytest

import maxmargin
from tests.service.harness import TWO_POINTS, Version, codes, ok, problem

RANDOM = np.random.default_rng(0)
SIZE, AGE = RANDOM.uniform(0, 3, (2, 150)).round(3)
TOWN = RANDOM.choice(["east", "west"], 150)
WORTH = np.exp(np.sin(2 * SIZE) + AGE / 2 + (TOWN == "east") / 2 + RANDOM.normal(0, 0.1, 150))
COLUMNS = pl.DataFrame({"size": SIZE, "age": AGE, "town": TOWN})
ROWS = COLUMNS.to_dicts()
TARGETS = {"svc": np.where(WORTH > 3.5, "dear", "fair"), "svr": WORTH.round(3)}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("default")
    for kind, y in TARGETS.items():
        COLUMNS.with_columns(y=y).write_csv(folder / f"{kind}.csv")
    return {kind: folder / f"{kind}.csv" for kind in TARGETS}


@pytest.fixture(scope="module")
def versions(service, files):
    datasets = {kind: service.upload(path.read_text())["id"] for kind, path in files.items()}
    return {
        kind: service.train(dataset=dataset, target="y", default=True)
        for kind, dataset in datasets.items()
    }


@pytest.fixture(params=TARGETS)
def kind(request):
    return request.param


@pytest.fixture
def version(versions, kind):
    return versions[kind]


def answers(version, kind):
    """The probabilities of the first class, or the predicted quantities."""
    if kind == "svr":
        return np.array(version.predict(ROWS))
    return np.array(ok(version.ask(ROWS))["probabilities"])[:, 0]


def test_the_version_shows_what_validation_chose(version, kind):
    described, metrics = version.get(), version.get("metrics")
    estimator, search = described["estimator"], metrics["search"]
    assert (estimator["type"], estimator["feature_learning"]) == (kind, "curves")
    for name in ("kernel", "C", "feature_learning"):
        assert estimator[name] == search["best"][name]
    assert "linear" in {candidate["params"]["kernel"] for candidate in search["candidates"]}
    name = {"svc": "roc_auc", "svr": "r2"}[kind]
    assert metrics["validation"][name] > max(0.9, metrics["baselines"]["linear"][name])
    assert not metrics["validation"].get("optimistic")
    assert described["optimality"]["converged"]
    assert codes(described) == []
    assert "search" not in described["settings"]


def test_a_classifier_has_probabilities_and_takes_the_rarer_class_as_positive(versions):
    estimator = versions["svc"].get()["estimator"]
    assert (estimator["probability"], estimator["positive_class"]) == (True, "dear")
    of_dear = answers(versions["svc"], "svc")
    assert versions["svc"].predict(ROWS) == np.where(of_dear > 0.5, "dear", "fair").tolist()
    assert of_dear.mean() == pytest.approx(np.mean(TARGETS["svc"] == "dear"), abs=0.03)


def test_a_regressor_has_intervals_in_the_targets_units(versions):
    low, high = np.transpose(ok(versions["svr"].ask(ROWS, interval=0.9))["intervals"])
    assert low.min() > 0
    assert np.mean((low <= WORTH) & (high >= WORTH)) > 0.85
    assert np.mean(high - low) < 2 * WORTH.std()


def test_it_is_the_librarys_model(service, version, kind, files, tmp_path):
    exported = service.get(f"{version.path}/export?format=maxmargin&training_rows=true")
    (tmp_path / "served").write_bytes(exported.content)
    with warnings.catch_warnings(action="ignore", category=maxmargin.MaxmarginWarning):
        ours, theirs = maxmargin.train(files[kind], target="y"), maxmargin.load(tmp_path / "served")
    assert ours.describe() == theirs.describe()
    assert (ours.metrics, ours.importance) == (theirs.metrics, theirs.importance)
    np.testing.assert_allclose(
        np.ravel(ours.decision_values(ROWS)), version.values(ROWS).ravel(), atol=1e-9
    )


def test_it_can_be_inspected(version):
    found = version.get("feature-map")
    assert (found["form"], {one["name"] for one in found["curves"]}) == ("curves", {"size", "age"})
    vectors = version.items("support-vectors", include="features")
    assert len(vectors) == version.get()["n_support_vectors"]
    assert all(vector["features"] == ROWS[vector["row"]] for vector in vectors)
    assert version.items("machines")[0]["n_support_vectors"] == len(vectors)
    assert version.items("importance")[0]["name"] == "size"
    assert [column["name"] for column in version.get("preprocessing")["columns"]] == COLUMNS.columns
    assert version.get("curves")["validation"]


@pytest.mark.parametrize("by", [None, "columns"])
def test_an_explanation_adds_up_to_the_decision_value(service, version, by):
    asked = {"instances": ROWS[:3], "by": by}
    items = ok(service.post(f"{version.path}/explain", json=asked))["items"]
    assert [item["prediction"] for item in items] == pytest.approx(version.predict(ROWS[:3]))
    for item, value in zip(items, version.values(ROWS[:3]).ravel(), strict=True):
        listed = sum(term["contribution"] for term in item["contributions"])
        assert listed + item["remainder"] + (item.get("baseline") or 0) == pytest.approx(value)


def test_whole_data_sets_get_the_same_answers(version, kind):
    dataset = version.job["dataset"]
    scored = pl.read_csv(io.StringIO(version.result("score", dataset=dataset).text))
    assert scored["prediction"].to_list() == pytest.approx(version.predict(ROWS))
    name = {"svc": "log_loss", "svr": "rmse"}[kind]
    measured = ok(version.result("evaluate", dataset=dataset))[name]
    assert measured == pytest.approx(version.get("metrics")["training"][name])


def test_exports_give_the_same_answers(service, version, kind):
    session = onnxruntime.InferenceSession(
        service.get(f"{version.path}/export?format=onnx").content
    )
    inputs = {name: COLUMNS.select(name).to_numpy() for name in COLUMNS.columns}
    (exported,) = session.run([{"svc": "probabilities", "svr": "predictions"}[kind]], inputs)
    assert exported.reshape(150, -1)[:, 0] == pytest.approx(answers(version, kind), abs=1e-5)
    problem(service.get(f"{version.path}/export?format=libsvm"), code="not_exportable")


def test_it_is_compressed_but_not_updated(service, version, kind):
    problem(version.start("update", dataset=version.job["dataset"]), code="not_updatable")
    job = version.run("compress", n_vectors=30)
    small = Version(service, f"{job['model']}@{job['version']}")
    assert small.get()["n_support_vectors"] == 30
    assert np.corrcoef(answers(small, kind), answers(version, kind))[0, 1] > 0.95


def test_like_gets_the_default_model_again(service, version, kind):
    again = service.train(dataset=version.job["dataset"], like=version.ref)
    assert again.get("metrics") == version.get("metrics")
    assert answers(again, kind) == pytest.approx(answers(version, kind))


def test_search_none_and_rows_too_few_to_validate_get_a_plain_model(service, versions):
    first = versions["svc"]
    for plain in (
        service.train(dataset=first.job["dataset"], like=first.ref, search="none"),
        service.train(**TWO_POINTS, default=True),
    ):
        estimator = plain.get()["estimator"]
        assert (estimator["kernel"], estimator["C"]) == ("rbf", 1)
        assert plain.get("metrics")["search"] is None


def test_a_rare_class_is_found_by_a_stored_threshold(service):
    random = np.random.default_rng(1)
    x = random.normal(size=(200, 2)).round(3)
    y = 0.8 * x[:, 0] + random.normal(size=200) > 1.7
    version = service.train(x=x.tolist(), y=y.tolist(), default=True)
    described, answer = version.get(), ok(version.ask(x.tolist()))
    assert codes(described) == ["threshold_chosen"]
    is_above = np.array(answer["probabilities"])[:, 1] >= described["threshold"]
    assert answer["predictions"] == is_above.tolist()
    assert is_above[y].mean() > 0.25
