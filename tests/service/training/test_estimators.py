"""Every estimator through HTTP: trained, stored, asked and inspected like the library's own."""

import numpy as np
import pytest

from maxmargin.estimators import ESTIMATORS
from tests.service.harness import PENGUINS, TWO_POINTS, Version, codes, ok, problem

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(90, 3))
TARGETS = {
    "classification": np.array(["a", "b", "c"])[X.argmax(axis=1)],
    "regression": np.sin(X[:, 0]) + X[:, 1] / 2 + RANDOM.normal(size=90) / 10,
    "novelty": None,
}
LINEAR = {"type": "svc", "kernel": "linear"}
EVERY_METHOD = [
    *({"type": name} for name in ESTIMATORS),
    *({**LINEAR, "solver": name} for name in ("platt", "qp", "dual_cd", "sgd", "subgradient")),
    *({**LINEAR, "multiclass": "weston_watkins", "solver": s} for s in ("dual_cd", "sgd")),
    {**LINEAR, "solver": "sgd", "batch_size": 8, "learning_rate": 0.5},
    {"type": "svc", "n_components": 30},
    {"type": "svc", "probability": True},
    {"type": "svr", "kernel": "linear", "solver": "dual_cd", "epsilon": 0.2},
    {"type": "svr", "n_components": 30},
    {"type": "perceptron", "averaged": True, "max_iter": 5},
    {"type": "least_squares", "ridge": 1},
    {"type": "knn", "k": 3, "p": 1},
]


@pytest.mark.filterwarnings("ignore::maxmargin.MaxmarginWarning")
@pytest.mark.parametrize(
    "fields", EVERY_METHOD, ids=lambda fields: "-".join(map(str, fields.values()))
)
def test_the_service_gives_the_librarys_model(service, fields):
    kind = ESTIMATORS[fields["type"]]
    y = TARGETS[kind.task]
    version = service.train(x=X.tolist(), y=y if y is None else y.tolist(), estimator=fields)
    given = {name: value for name, value in fields.items() if name != "type"}
    local = kind(**given | ({"nu": 0.05} if fields["type"] == "one_class" else {})).fit(X, y)

    answer, expected = ok(version.ask((X / 2).tolist())), local.answer(X / 2)
    assert answer["predictions"] == pytest.approx(expected.labels.tolist())
    for part in ("probabilities", "std"):
        values = getattr(expected, part)
        assert part not in answer if values is None else np.allclose(answer[part], values)
    model = version.get()
    assert model["estimator"].items() >= fields.items()
    assert model["estimator"].get("solver") != "auto"
    assert model["optimality"]["approximate"] == ("n_components" in fields)
    machines, vectors = version.items("machines"), version.items("support-vectors")
    assert len(machines) == len(local.machines_)
    assert len(vectors) == sum(machine["n_support_vectors"] for machine in machines)
    score = {"classification": "accuracy", "regression": "r2", "novelty": "outlier_share"}[
        kind.task
    ]
    least, most = (0.02, 0.3) if y is None else (0.7, 1)
    assert least < version.get("metrics")["validation"][score] <= most
    # What it reports is a request for the same model.
    again = service.train(
        x=X.tolist(),
        y=y if y is None else y.tolist(),
        estimator=model["estimator"],
        validation="none",
    )
    assert again.predict((X / 2).tolist()) == pytest.approx(answer["predictions"])


def test_a_quantity_gets_a_regressor_that_answers_in_the_users_units(service, penguins):
    version = service.train(dataset=penguins.get()["dataset"], target="body_mass_g")
    model, scale = version.get(), version.get("preprocessing")["target"]
    assert (model["estimator"]["type"], model["classes"]) == ("svr", None)
    assert codes(model) == ["missing_target", "task_guessed"]
    assert scale == pytest.approx({"shift": 4201.75, "divisor": 800.78, "lower": 0}, abs=0.01)
    assert version.items("machines")[0]["epsilon"] == pytest.approx(0.1 * scale["divisor"])
    assert version.get("metrics")["validation"]["r2"] > 0.8
    (item,) = version.get("support-vectors", sort="-slack", limit=1, include="features")["items"]
    error = abs(version.predict([item["features"]])[0] - item["label"])
    assert (item["kind"], item["slack"]) == ("outside_tube", pytest.approx(error - 80.078, abs=0.1))
    assert "no scores" in problem(version.ask([item["features"]], scores=True))


def test_one_stray_word_does_not_turn_a_quantity_into_classes(service):
    dataset = service.upload(PENGUINS.replace(",3450,", ",heavy,", 1))["id"]
    version = service.train(dataset=dataset, target="body_mass_g", estimator={"type": "svr"})
    assert codes(version.job) == ["odd_cell", "missing_target"]


def test_targets_within_the_tube_give_their_middle(service):
    estimator = {"type": "svr", "epsilon": 1}
    version = service.train(x=[[0], [1], [2]], y=[2.0, 2.1, 2.6], estimator=estimator)
    assert version.predict([[0], [9]]) == pytest.approx([2.3, 2.3])
    assert version.get()["n_support_vectors"] == 0


def test_one_class_needs_no_target(service, penguins):
    version = service.train(
        dataset=penguins.get()["dataset"], estimator={"type": "one_class", "nu": 0.1}
    )
    usual = ["Adelie", "Dream", 39, 18, 190, 3700, "female", 2008]
    assert version.predict([usual, [*usual[:5], 20_000, *usual[6:]]]) == [1, -1]


def test_labels_follow_probabilities_class_weights_and_the_threshold(service):
    y = (X[:, 0] + X[:, 1] > 0).tolist()
    estimator = {"probability": True, "class_weight": {"true": 4}}
    version = service.train(x=X[:, :1].tolist(), y=y, estimator=estimator)
    queries = np.linspace(-2, 2, 41)[:, None].tolist()
    answer = ok(version.ask(queries))
    positive = np.array(answer["probabilities"])[:, 1]
    assert answer["predictions"] == (4 * positive > 1 - positive).tolist()
    assert ok(version.ask(queries, threshold=0.6))["predictions"] == (positive >= 0.6).tolist()
    assert version.get("metrics")["validation"]["log_loss"] < 0.69
    assert "probability" in problem(service.train(**TWO_POINTS).ask([[0, 0]], threshold=0.5))


@pytest.mark.parametrize(
    ("estimator", "valid_ones"),
    [
        ({"solver": "sgd"}, ["'smo'", "linear", "n_components"]),
        (
            {"multiclass": "weston_watkins", "kernel": "linear", "solver": "smo"},
            ["'dual_cd'", "'sgd'"],
        ),
        ({"kernel": "linear", "solver": "sgd", "hard_margin": True}, ["'smo'"]),
        ({"kernel": "linear", "solver": "smo", "batch_size": 8}, ["'sgd'"]),
        ({"type": "svr", "solver": "sgd"}, ["'smo'", "'dual_cd'"]),
        ({"type": "svr", "probability": True}, ["'svc'", "'nu_svc'", "'epsilon'"]),
        ({"type": "nu_svc", "C": 1}, ["'nu'"]),
        ({"type": "nu_svc", "multiclass": "weston_watkins"}, ["ovo"]),
        ({"type": "knn", "kernel": "rbf"}, ["'k'", "'p'"]),
        ({"type": "nu_svc"}, ["0.3"]),
    ],
)
def test_an_invalid_combination_names_the_valid_ones(service, estimator, valid_ones):
    rows = {"x": X[:20].tolist(), "y": [0] * 17 + [1] * 3}
    detail = problem(service.submit(**rows, estimator=estimator))
    assert all(valid in detail for valid in valid_ones), detail


@pytest.mark.parametrize("estimator", [{"type": "perceptron"}, {**LINEAR, "solver": "sgd"}])
def test_updates_build_on_each_other_and_keep_preprocessing_and_classes(service, estimator):
    def batch(sign):
        return [
            {"a": sign * a, "b": b, "kind": "up" if a > 0 else "down"} for a, b, _ in X.tolist()
        ]

    first = service.train(x=batch(1), target="kind", estimator=estimator)
    name, probes = first.job["model"], [[-2, 0], [2, 0]]
    flipped = "A,b,kind\n" + "".join(
        f"{r['a']},{r['b']},{r['kind'].upper()}\n" for r in batch(-1) * 40
    )
    path = f"/v1/models/{name}/update"
    ok(service.post(path, json={"dataset": service.upload(flipped)["id"]}), 202)
    job = Version(service, name).run("update", x=batch(-1) * 40)
    latest = Version(service, name)
    assert (job["kind"], job["version"], latest.get()["continues"]) == ("update", 3, 2)
    assert (first.predict(probes), latest.predict(probes)) == (["down", "up"], ["up", "down"])
    assert latest.get("preprocessing") == first.get("preprocessing")
    assert "'left'" in problem(latest.start("update", x=[[0, 0]], y=["left"]), code="unknown_label")


def test_only_online_methods_can_be_updated(service):
    problem(service.train(**TWO_POINTS).start("update", **TWO_POINTS), code="not_updatable")
