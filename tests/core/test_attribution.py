import itertools
import math

import numpy as np
import pytest
from scipy import sparse

import maxmargin
from maxmargin import KNN, SVC, SVR, Monitor, OneClassSVM
from maxmargin.data.tables import Categorical, Table
from maxmargin.explanation import explain, shapley
from maxmargin.preprocessing.columns.text import Texts
from maxmargin.training.training import Training
from maxmargin.validation.examples import Examples
from tests.core.cases import searching

X = np.random.default_rng(0).normal(size=(600, 60))
ROWS = [
    [a, None if b > 1 else b, "xyz"[at % 3], f"{'good' if c > 0 else 'bad'} day {at % 2}"]
    for at, (a, b, c) in enumerate(X[:24, :3].tolist())
]
SIGNAL = X[:24, 0] * X[:24, 1] + X[:24, 2] + np.arange(24) % 3


def train(data, y, estimator, kind=Training, **options):
    examples = Examples(data, y, np.ones(data.shape[0]), np.arange(data.shape[0]))
    return kind(examples, estimator, **options).run(Monitor()).model


def table(n_columns):
    a, b, kinds, notes = zip(*ROWS, strict=True)
    columns = [
        np.array(a),
        np.array(b, float),
        Categorical.from_cells(kinds),
        Texts.from_cells(notes),
    ]
    return Table(dict(zip("abcd", columns[:n_columns], strict=False)))


def by_definition(output, row, background):
    """The mean gain over every order, from the rows as a user would send them."""
    count = len(row)
    worth = {
        taken: output(
            [np.where(taken, np.array(row, object), other).tolist() for other in background]
        ).mean()
        for taken in itertools.product([False, True], repeat=count)
    }
    values = np.zeros(count)
    for order in itertools.permutations(range(count)):
        taken = [False] * count
        for at in order:
            before, taken[at] = worth[tuple(taken)], True
            values[at] += (worth[tuple(taken)] - before) / math.factorial(count)
    return values, worth[(False,) * count]


def listed(item, names):
    found = {term["name"]: term["contribution"] for term in item["contributions"]}
    return [found.get(name, 0) for name in names]


@pytest.mark.parametrize("n_columns", [3, 4], ids=["dense", "with text"])
@pytest.mark.parametrize(
    ("estimator", "scale"),
    [
        (SVC(), "standard"),
        (SVC(kernel="linear"), "quantile"),
        (SVC(kernel="linear"), "unit"),
        (SVR(kernel="laplacian", feature_learning="diagonal"), "standard"),
        (SVR(n_components=5), "standard"),
        (OneClassSVM(), "standard"),
        (KNN(), "standard"),
    ],
    ids=repr,
)
def test_small_models_get_their_exact_shapley_values(estimator, scale, n_columns):
    y = 100 * SIGNAL if estimator.task == "regression" else np.digitize(SIGNAL, [0.5, 1.5])
    model = train(table(n_columns), y, estimator, scale=scale, validation="none")
    background, row = [row[:n_columns] for row in ROWS], [0.3, None, "y", "good day 1"][:n_columns]
    (item,) = explain(model, [row], by="columns")

    def output(rows):
        if item["machine"] is not None:
            return model.decision_values(rows)[:, item["machine"]]
        scores = model.answer(rows).scores
        return (scores[:, item["positive"]] - scores[:, item["negative"]]) / 2

    values, baseline = by_definition(output, row, np.array(background, object))
    assert listed(item, model.features) == pytest.approx(values, abs=1e-8)
    assert (item["baseline"], item["remainder"]) == pytest.approx((baseline, 0), abs=1e-8)
    assert item["decision_value"] == pytest.approx(output([row])[0])
    assert item["prediction"] == model.predict([row])[0]


def test_sampled_orders_come_near_the_exact_values_and_add_up(monkeypatch):
    x = X[:, :9]
    model = train(x, x[:, 0] * x[:, 1] + x[:, 2] > 0, SVC(C=10), validation="none")
    monkeypatch.setattr(shapley, "COST", np.inf)
    exact = explain(model, x[:3], by="columns")
    monkeypatch.setattr(shapley, "MAX_MIXED_ROWS", 2000)
    for wanted, item in zip(exact, explain(model, x[:3], by="columns"), strict=True):
        misses = np.subtract(listed(item, model.features), listed(wanted, model.features))
        assert 0 < np.abs(misses).mean() < 0.03
        assert item["remainder"] == pytest.approx(0, abs=1e-6)
        assert item["baseline"] == pytest.approx(model.decision_values(x).mean(), abs=0.15)


def test_of_too_many_columns_the_promising_ones_are_explained(monkeypatch):
    monkeypatch.setattr(shapley, "MAX_MIXED_ROWS", 320)
    model = train(X, X[:, 7] > 0, SVC(), validation="none")
    (item,) = explain(model, X[[X[:, 7].argmax()]], by="columns", top=60)
    assert len(item["contributions"]) == 10
    assert item["contributions"][0]["name"] == "x7"
    assert abs(item["remainder"]) < item["contributions"][0]["contribution"] / 2


@pytest.mark.parametrize(
    ("kind", "options"), [(Training, {}), (searching, {"candidates": [{"C": 1}]})]
)
def test_importance_is_the_fall_that_theory_gives(kind, options):
    """Shuffling a term of variance v adds 2v to the squared error."""
    x = X[:, :3]
    model = train(x, 2 * x[:, 1] + x[:, 2], SVR(kernel="linear"), kind, **options)
    assert model.importance["metric"] == "r2"
    assert [item["name"] for item in model.importance["items"]] == ["x1", "x2", "x0"]
    falls = [item["importance"] for item in model.importance["items"]]
    assert falls == pytest.approx([8 / 5, 2 / 5, 0], rel=0.35, abs=0.01)


def test_the_default_model_tells_its_top_columns_from_noise():
    random = np.random.default_rng(0)
    x = random.normal(size=(1500, 20))
    y = (x[:, 0] + x[:, 1] * x[:, 2] + 0.8 * x[:, 3] + random.normal(size=1500)) > 0
    items = maxmargin.train(x, y).importance["items"][:4]
    assert {item["name"] for item in items} == {"x0", "x1", "x2", "x3"}
    assert all(item["importance"] > 3 * item["standard_error"] for item in items)


def test_importance_is_not_earned_by_what_was_learned_by_heart():
    model = train(X[:, :2], X[:, 5] > 0, SVC(gamma=1000, C=100))
    assert model.metrics["training"]["accuracy"] > 0.99
    assert max(item["importance"] for item in model.importance["items"]) < 0.2


def test_importance_finds_the_column_among_thousands():
    x = sparse.hstack([sparse.random_array((600, 6000), density=0.001, rng=0), X[:, :1]], "csr")
    model = train(x, X[:, 0] > 0, SVC(kernel="linear"))
    first, second, *_ = model.importance["items"]
    assert (first["name"], first["importance"] > 0.3 > 10 * second["importance"]) == ("x6000", True)
