import numpy as np
import pytest
from scipy import special
from sklearn import metrics

import maxmargin
from maxmargin import KNN, RVC, SVC, SVR, Goal, InvalidInputError, LeastSquares, Monitor, Perceptron
from maxmargin.data.splits import Folds, Holdout
from maxmargin.model_file import save
from maxmargin.training.training import Training
from maxmargin.validation.examples import Examples
from tests.core.cases import searching, searching_best

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(22_000, 2))
CHANCE = special.expit(2 * X[:, 0] - 2.5)
Y = np.where(RANDOM.random(len(X)) < CHANCE, "buys", "declines")  # the rarer sorts first
TEST, BUYS = slice(2000, None), Y[2000:] == "buys"
COSTS = {"false_positive": 1, "false_negative": 9}


def train(goal, estimator=None, n_rows=2000, kind=Training, y=Y, **options):
    rows = Examples(X[:n_rows], y[:n_rows], np.ones(n_rows), np.arange(n_rows))
    estimator = estimator or SVC(kernel="linear", loss="logistic")
    return kind(rows, estimator, goal=goal, **options).run(Monitor()).model


def cost_of(is_called):
    return np.mean((is_called & ~BUYS) + 9 * (~is_called & BUYS))


LEAST_COST = cost_of(CHANCE[TEST] > 0.1)


@pytest.mark.parametrize(
    "estimator",
    [
        SVC(kernel="linear", loss="logistic"),
        SVC(kernel="linear", class_weight="balanced", probability=True),
        SVC(kernel="linear", multiclass="weston_watkins", class_weight="balanced"),
        LeastSquares(),
        KNN(k=100),
    ],
    ids=repr,
)
def test_costs_come_near_the_bayes_rule_and_the_threshold_is_stored(estimator, tmp_path):
    model = train(Goal(costs=COSTS), estimator)
    save(model, tmp_path / "model")
    stored = maxmargin.load(tmp_path / "model")
    assert cost_of(stored.predict(X[TEST]) == "buys") < 1.06 * LEAST_COST
    assert (stored.threshold, stored.goal) == (model.threshold, model.goal)
    scores = model.metrics["validation"]
    (_, missed), (false_alarms, _) = scores["confusion_matrix"]
    assert scores["expected_cost"] == pytest.approx((false_alarms + 9 * missed) / 2000)
    assert scores["threshold"] == model.metrics["training"]["threshold"] == model.threshold
    assert model.metrics["baselines"]["constant"]["expected_cost"] == np.mean(Y[:2000] != "buys")


@pytest.mark.parametrize("estimator", [RVC(), Perceptron(averaged=True, max_iter=5)], ids=repr)
def test_every_classifier_takes_the_rarer_class_as_positive(estimator):
    model = train(Goal(min_recall=0.9), estimator, 300)
    assert model.estimator.resolved_parameters()["positive_class"] == "buys"
    assert np.mean(model.predict(X[TEST])[BUYS] == "buys") > 0.8


@pytest.mark.parametrize("name", ["recall", "precision"])
def test_a_least_share_holds_in_validation_and_nearly_on_new_rows(name):
    model = train(Goal(**{f"min_{name}": 0.75}))
    assert 0.75 <= model.metrics["validation"][name] < 0.8
    called = model.predict(X[TEST]) == "buys"
    share = BUYS[called].mean() if name == "precision" else called[BUYS].mean()
    assert share == pytest.approx(0.75, abs=0.06)


@pytest.mark.parametrize("metric", ["f1", "macro_f1", "balanced_accuracy", "accuracy"])
def test_a_metric_is_near_its_best_over_all_thresholds(metric):
    score = {
        "f1": metrics.f1_score,
        "macro_f1": lambda *given: metrics.f1_score(*given, average="macro"),
        "balanced_accuracy": metrics.balanced_accuracy_score,
        "accuracy": metrics.accuracy_score,
    }[metric]
    best = max(score(BUYS, CHANCE[TEST] > level) for level in np.arange(0.1, 0.6, 0.05))
    assert score(BUYS, train(Goal(metric)).predict(X[TEST]) == "buys") > best - 0.015


def test_classes_that_lie_apart_are_parted_whatever_the_costs():
    y = np.where(X[:, 0] > 1, "buys", "declines")
    model = train(Goal(costs=COSTS), SVC(kernel="linear", C=1000), y=y)
    assert np.mean(model.predict(X[TEST]) == y[TEST]) > 0.995


def test_a_named_positive_class_wins():
    model = train(
        Goal(min_recall=0.99), SVC(kernel="linear", loss="logistic", positive_class="declines")
    )
    assert model.metrics["validation"]["per_class"][1]["recall"] >= 0.99


def test_a_precision_out_of_reach_is_said_so():
    model = train(Goal(min_precision=0.9), y=np.where(np.arange(len(Y)) % 5, "declines", "buys"))
    assert "goal_not_met" in [notice["code"] for notice in model.warnings]


@pytest.mark.parametrize(
    ("kind", "estimator", "options"),
    [
        (
            searching,
            SVC(),
            {"candidates": [{"gamma": 300}, {"gamma": 0.01, "class_weight": "balanced"}]},
        ),
        (searching, SVC(kernel="linear", loss="logistic"), {"nested": True}),
        (
            searching_best,
            SVC(probability=True),
            {"fixed": {"kernel", "probability", "feature_learning"}},
        ),
    ],
)
def test_a_search_serves_the_goal(kind, estimator, options):
    validation = Holdout(0.5) if kind is searching_best else Folds(2)
    model = train(Goal(costs=COSTS), estimator, 1000, kind, validation=validation, **options)
    assert model.metrics["search"]["metric"] == "expected_cost"
    assert cost_of(model.predict(X[TEST]) == "buys") < 1.15 * LEAST_COST


@pytest.mark.parametrize(
    ("goal", "options", "cause"),
    [
        ({}, {}, "exactly one"),
        ({"min_recall": 0.5, "metric": "f1"}, {}, "exactly one"),
        ({"min_recall": 80}, {}, "at most 1"),
        ({"costs": {"false_positive": 1}}, {}, "false_negative"),
        ({"metric": "recall"}, {}, "min_recall"),
        ({"metric": "r2"}, {}, "another task"),
        ({"metric": "f1"}, {"validation": "none"}, "held-out rows"),
        ({"min_recall": 0.5}, {"y": X[:, 0], "estimator": SVR()}, "two classes"),
    ],
)
def test_a_goal_that_cannot_be_served_is_refused(goal, options, cause):
    with pytest.raises(InvalidInputError, match=cause):
        train(Goal(**goal), n_rows=50, **options)
