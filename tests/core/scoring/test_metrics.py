import numpy as np
import pytest
from sklearn import metrics

from maxmargin.scoring.metrics import classification_metrics, novelty_metrics, regression_metrics


@pytest.mark.parametrize("n_classes", [2, 4])
def test_classification_agrees_with_scikit_learn(n_classes):
    rng = np.random.default_rng(0)
    truth, predicted = rng.integers(n_classes, size=(2, 200))
    probabilities = rng.dirichlet(np.ones(n_classes), 200)
    own = classification_metrics([*"abcd"][:n_classes], truth, predicted, None, probabilities)
    assert own["accuracy"] == pytest.approx(metrics.accuracy_score(truth, predicted))
    balanced = metrics.balanced_accuracy_score(truth, predicted)
    assert own["balanced_accuracy"] == pytest.approx(balanced)
    assert own["macro_f1"] == pytest.approx(metrics.f1_score(truth, predicted, average="macro"))
    assert own["log_loss"] == pytest.approx(metrics.log_loss(truth, probabilities))
    assert own["confusion_matrix"] == metrics.confusion_matrix(truth, predicted).tolist()
    expected = metrics.precision_recall_fscore_support(truth, predicted)
    for name, values in zip(("precision", "recall", "f1", "support"), expected, strict=True):
        assert [entry[name] for entry in own["per_class"]] == pytest.approx(values)


@pytest.mark.parametrize("positive", [0, 1])
def test_ranking_scores_agree_with_scikit_learn_despite_ties(positive):
    rng = np.random.default_rng(1)
    truth = rng.integers(2, size=300)
    scores = np.round((truth == positive) + rng.normal(size=300))
    own = classification_metrics([0, 1], truth, truth, (positive, scores))
    assert own["roc_auc"] == pytest.approx(metrics.roc_auc_score(truth == positive, scores))
    precision = metrics.average_precision_score(truth == positive, scores)
    assert own["average_precision"] == pytest.approx(precision)


def test_what_is_undefined_is_none():
    zeros = np.zeros(3, dtype=int)
    own = classification_metrics(["a", "b"], zeros, zeros, (1, np.arange(3.0)))
    assert own["roc_auc"] is own["average_precision"] is own["log_loss"] is None
    assert own["per_class"][1]["precision"] is own["per_class"][1]["recall"] is None
    assert regression_metrics(np.full(3, 0.1), np.arange(3.0))["r2"] is None


def test_a_certain_mistake_has_a_finite_log_loss():
    truth, probabilities = np.array([0, 1]), np.array([[0.0, 1], [0, 1]])
    own = classification_metrics([0, 1], truth, truth, None, probabilities)
    assert own["log_loss"] == pytest.approx(metrics.log_loss(truth, probabilities))


def test_regression_agrees_with_scikit_learn():
    truth, predicted = np.random.default_rng(2).normal(1e6, 3, (2, 100))
    assert regression_metrics(truth, predicted) == pytest.approx(
        {
            "n_rows": 100,
            "rmse": metrics.root_mean_squared_error(truth, predicted),
            "mae": metrics.mean_absolute_error(truth, predicted),
            "r2": metrics.r2_score(truth, predicted),
        }
    )


def test_novelty_counts_outliers():
    own = novelty_metrics(np.array([True, False, False, False]))
    assert own == {"n_rows": 4, "n_outliers": 1, "outlier_share": 0.25}
