"""A version that is broken, or that would surprise callers, is stored but not served."""

import numpy as np
import pytest

from tests.service.customers import QUICK, as_csv, customers, point, train
from tests.service.harness import TWO_POINTS, Version, codes, ok, problem

ROWS, LABELS = customers(seed=1)
RANDOM = np.random.default_rng(0)
SHUFFLED = RANDOM.permutation(LABELS).tolist()
NOISY = np.where(RANDOM.random(len(LABELS)) < 0.5, SHUFFLED, LABELS).tolist()
SGD = {"kernel": "linear", "solver": "sgd"}


@pytest.fixture
def served(service):
    """The bare name of a model with one sound version."""
    return Version(service, train(service).job["model"])


def retrain(served, rows=ROWS, labels=LABELS, **fields):
    dataset = served.service.upload(as_csv(rows, labels))["id"]
    return served.service.train(served.ref, dataset=dataset, **fields or {"like": served.ref})


def held(version):
    return [reason["code"] for reason in version.get()["held"]]


def answering(model):
    return ok(model.ask(ROWS[:1]))["version"]


def test_a_sound_retraining_is_served(served):
    new = retrain(served)
    assert (held(new), codes(new.job), answering(served)) == ([], [], 2)


@pytest.mark.parametrize(
    ("rows", "labels", "fields", "reason"),
    [
        (customers(seed=1, plan="")[0], LABELS, {}, "columns_emptied"),
        (customers(seed=1, plan="basic")[0], LABELS, {}, "columns_emptied"),
        (ROWS, ["maybe"] * 3 + LABELS[3:], {}, "classes_changed"),
        (ROWS, [int(label == "yes") for label in LABELS], {}, "classes_changed"),
        (ROWS, SHUFFLED, {}, "no_better_than_constant"),
        (ROWS, NOISY, {}, "clearly_worse"),
        (ROWS, LABELS, {"ignore": ["plan"]}, "columns_changed"),
        (ROWS, LABELS, {"estimator": {"probability": False}}, "probabilities_lost"),
        (ROWS, LABELS, {"time_limit_s": 1e-6}, "no_validation"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_harmful_retraining_is_held(served, rows, labels, fields, reason):
    new = retrain(served, rows, labels, like=served.ref, **fields)
    assert reason in held(new)
    assert f"promote {new.ref} --force" in new.job["warnings"][-1]["detail"]
    assert (answering(served), served.get()["version"]) == (1, 1)
    assert answering(new) == answering(Version(served.service, f"{served.ref}@latest")) == 2
    listed = ok(served.service.get("/v1/models", params={"containing": served.ref}))["items"]
    assert [(one["version"], one["latest_version"]) for one in listed] == [(1, 2)]


def test_a_fresh_training_is_served_and_says_what_changes(served):
    new = retrain(served, target="left", ignore=["plan"], **QUICK)
    assert (held(new), answering(served)) == ([], 2)
    assert codes(new.job) == ["callers_affected"]
    assert "'plan'" in new.job["warnings"][0]["detail"]


def test_a_broken_model_is_held_only_if_an_earlier_one_exists(service):
    shuffled = {"x": ROWS, "y": SHUFFLED, **QUICK}
    first = service.train(**shuffled)
    second = service.train(name := first.job["model"], **shuffled)
    assert held(first) == []
    assert "no_better_than_constant" in held(second)
    ok(service.delete(first.path), 204)
    assert f"{name}@2" in problem(Version(service, name).ask(ROWS), 404, "version_held")
    assert ok(service.get(f"/v1/models/{name}/versions"))["total"] == 1
    ok(service.delete(f"/v1/models/{name}?all=true"), 204)


def test_too_few_rows_to_validate_are_no_fault(service):
    name = service.train(**TWO_POINTS).job["model"]
    assert held(service.train(name, **TWO_POINTS)) == []


def test_a_compression_is_held_if_it_disagrees(service):
    x = np.random.default_rng(0).normal(size=(600, 2))
    model = service.train(x=x.tolist(), y=(x.prod(axis=1) > 0).tolist(), validation="none")
    for n_vectors, reasons in ((1, ["low_agreement"]), (60, [])):
        number = model.run("compress", n_vectors=n_vectors)["version"]
        assert held(Version(service, f"{model.job['model']}@{number}")) == reasons


@pytest.mark.parametrize("kind", ["sound", "one class", "shuffled"])
def test_an_update_is_held_if_its_labels_harm_the_model(service, kind):
    model = Version(service, train(service, estimator=SGD).job["model"])
    rows, labels = customers(seed=2)
    model.run("update", x=rows, y=labels)
    rows, labels = ROWS, LABELS
    if kind == "one class":
        rows = [row for row, label in zip(ROWS, LABELS, strict=True) if label == "yes"]
        labels = ["yes"] * len(rows)
    elif kind == "shuffled":
        labels = SHUFFLED
    model.run("update", x=rows, y=labels)
    assert answering(model) == (2 if kind == "shuffled" else 3)


def test_an_alias_needs_force_for_a_held_version_and_none_to_go_back(service, served):
    name, new = (
        served.ref,
        retrain(served, ROWS, [label.replace("yes", "maybe") for label in LABELS]),
    )
    ok(point(service, name, version=1))
    for body in ({"version": 2}, {"version": 1, "canary": {"version": 2, "share": 0.1}}):
        assert "'maybe'" in problem(refusal := point(service, name, **body), 409, "version_held")
        assert [reason["code"] for reason in refusal.json()["reasons"]] == ["classes_changed"]
    ok(point(service, name, version=1, shadow=2))
    ok(point(service, name, "staging", version=2, force=True))
    assert (held(new), answering(served)) == (["classes_changed"], 1)
    ok(point(service, name, version=2, force=True))
    assert (held(new), answering(served)) == ([], 2)
    ok(point(service, name, version=1))
    ok(point(service, name, version=1))
    ok(service.delete(f"{served.path}/aliases/staging"), 204)
    fields = ("alias", "from_version", "to_version", "shadow", "overridden")
    assert [tuple(map(move.get, fields)) for move in served.items("history")] == [
        ("production", None, 1, None, []),
        ("production", 1, 1, 2, []),
        ("staging", None, 2, None, ["classes_changed"]),
        ("production", 1, 2, None, ["classes_changed"]),
        ("production", 2, 1, None, []),
        ("staging", 2, None, None, []),
    ]


def test_an_alias_does_not_move_to_a_version_that_breaks_its_callers(service, served):
    ok(point(service, served.ref, version=1))
    retrain(served, target="left", ignore=["plan"], **QUICK)
    assert "'plan'" in problem(point(service, served.ref, version=2), 409, "breaks_callers")
    assert answering(served) == 1
    ok(point(service, served.ref, "new", version=2))
