import numpy as np
import pytest

from maxmargin import SVC, SVR, Monitor, OneClassSVM
from maxmargin.data.label_sets import as_lists
from maxmargin.data.splits import Folds
from maxmargin.scoring.goals import Goal, evaluate_for
from maxmargin.scoring.uncertainty import with_standard_errors
from maxmargin.training.training import Training
from tests.core.cases import examples

RANDOM = np.random.default_rng(0)
X, NOISE = RANDOM.normal(size=(800, 3)), RANDOM.normal(size=800)
SIGNAL = X[:, 0] + NOISE
COSTS = Goal(costs={"false_positive": 1, "false_negative": 4}, positive=True)


@pytest.mark.parametrize(
    ("estimator", "y", "goal", "threshold"),
    [
        (SVR(), SIGNAL, None, None),
        (SVC(probability=True), SIGNAL > 0.7, COSTS, 0.3),
        (SVC(class_weight={0: 3}), np.digitize(SIGNAL, [-1, 0.5]), None, None),
        (SVC(), as_lists(X + NOISE[:, None] > 0.3, np.arange(3)), None, None),
        (OneClassSVM(nu=0.3), np.where(abs(SIGNAL) > 1.5, -1, 1), None, None),
    ],
    ids=["quantity", "two classes", "three classes", "label sets", "outliers"],
)
def test_each_score_has_the_standard_error_of_a_bootstrap(estimator, y, goal, threshold):
    prediction, y = estimator.fit(X[:300], y[:300]).answer(X[300:]), y[300:]

    def scores(rows):
        return evaluate_for(goal, estimator, y[rows], prediction.at(rows), None, threshold)

    whole = scores(np.arange(500))
    errors = with_standard_errors(whole, estimator, y, prediction, goal=goal)["standard_errors"]
    assert errors.keys() == {name for name in whole if type(whole[name]) is float} - {"threshold"}
    again = list(map(scores, np.random.default_rng(1).integers(500, size=(400, 500))))
    expected = {name: np.std([some[name] for some in again]) for name in errors}
    assert errors == pytest.approx(expected, rel=0.12)


def trained(x, y, estimator, **options):
    return Training(examples(x, y), estimator, **options).run(Monitor()).model


def test_repeats_of_the_same_rows_make_a_score_no_surer():
    once, often = (
        trained(X[:200], SIGNAL[:200], SVR(), validation=Folds(3), repeats=repeats).describe()
        for repeats in (1, 4)
    )
    error = once["validation_score"]["standard_error"]
    assert often["validation_score"]["standard_error"] == pytest.approx(error, rel=0.15)


def test_an_evaluation_has_standard_errors():
    scores = trained(X[:300], SIGNAL[:300] > 0, SVC()).evaluate(X[300:], SIGNAL[300:] > 0)
    binomial = (scores["accuracy"] * (1 - scores["accuracy"]) / 500) ** 0.5
    assert scores["standard_errors"]["accuracy"] == pytest.approx(binomial)


def test_an_importance_varies_by_its_standard_error_over_fresh_rows():
    random, found = np.random.default_rng(2), []
    for _ in range(40):
        x = random.normal(size=(200, 3))
        second = examples(x, x[:, 0] + random.normal(size=200))
        items = trained(X[:60], SIGNAL[:60], SVR(), validation=second).importance["items"]
        items = sorted(items, key=lambda item: item["name"])
        found.append([(item["importance"], item["standard_error"]) for item in items])
    drops, errors = np.transpose(found)
    assert errors.mean(axis=1) == pytest.approx(drops.std(axis=1), rel=0.35)
