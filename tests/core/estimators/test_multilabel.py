"""Several labels for a row: each machine is the two-class model of its label."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from maxmargin import SVC, InvalidInputError, Monitor, NuSVC, load
from maxmargin.model_file import save
from maxmargin.training.training import Training
from maxmargin.validation.examples import Examples
from tests.core import oracles
from tests.core.cases import searching

X = oracles.random_rows(0, 160, 110)
Y = (X[:, :3] + X[:, 3:6] > [0, 0.05, 0.1]).astype(int)
LISTS = [[name for name, flag in zip("abc", row, strict=True) if flag] for row in Y]
WAYS = [
    {},
    {"class_weight": "balanced"},
    {"loss": "squared_hinge", "class_weight": "balanced"},
    {"kernel": "linear", "solver": "dual_cd", "class_weight": "balanced"},
    {"kernel": "linear", "loss": "squared_hinge"},
    {"kernel": "linear", "loss": "logistic"},
    {"kernel": "linear", "loss": "squared_hinge", "penalty": "l1"},
]


@pytest.mark.parametrize("way", WAYS, ids=repr)
def test_each_label_has_its_own_machine_even_if_no_row_has_it(way):
    y, weights = np.column_stack([Y, np.zeros(160), np.ones(160)]), np.arange(160) % 3
    model = SVC(tol=1e-8, **way).fit(X, y, weights)
    for label in range(3):
        alone = SVC(tol=1e-8, **way).fit(X, Y[:, label], weights).decision_function(X)
        np.testing.assert_allclose(model.decision_function(X)[:, label], alone, atol=2e-3)
    assert model.predict(X).tolist() == (model.decision_function(X) > 0).tolist()
    assert (model.predict(X)[:, 3:] == [0, 1]).all()
    assert model.optimality_["converged"]


def test_lists_and_frames_name_the_labels():
    by_lists = SVC(C=100).fit(X, LISTS)
    assert (by_lists.predict(X).tolist(), by_lists.score(X, LISTS)) == (LISTS, 1)
    assert SVC().fit(X, pd.DataFrame(Y, columns=list("zyx"))).classes_.tolist() == list("zyx")


def test_probabilities_are_each_labels_own():
    model = SVC(kernel="linear", C=10, probability=True).fit(X, Y)
    probabilities = model.predict_proba(X)
    np.testing.assert_allclose(probabilities.mean(axis=0), Y.mean(axis=0), atol=0.08)
    assert model.predict(X).tolist() == (probabilities > 0.5).tolist()


@pytest.mark.parametrize("kind", [Training, searching])
def test_scores_agree_with_scikit_learn_and_the_model_is_stored(kind, tmp_path):
    training, held_out = (
        Examples(X[rows], Y[rows], np.ones(80), np.arange(80))
        for rows in (slice(80), slice(80, None))
    )
    save(
        kind(training, SVC(kernel="linear"), validation=held_out).run(Monitor()).model,
        tmp_path / "m",
    )
    model = load(tmp_path / "m")
    predicted, scores = model.decision_values(X[80:]) > 0, model.metrics["validation"]
    assert model.predict(X[80:]).tolist() == [np.flatnonzero(row).tolist() for row in predicted]
    for average in ("micro", "macro"):
        expected = metrics.f1_score(Y[80:], predicted, average=average)
        assert scores[f"{average}_f1"] == pytest.approx(expected)
    assert scores["hamming_loss"] == pytest.approx(metrics.hamming_loss(Y[80:], predicted))
    assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(Y[80:], predicted))


@pytest.mark.parametrize(
    ("estimator", "y", "cause"),
    [
        (NuSVC(), Examples(X, Y, np.ones(160), np.arange(160)).labels, 'Only an "svc"'),
        (SVC(kernel="linear", solver="sgd"), Y, "several labels"),
        (SVC(positive_class=1), Y, "leave positive_class"),
        (SVC(), Y * 2, "must be 0 or 1"),
        (SVC(), [[1, "a"], *LISTS[1:]], "one type"),
        (SVC(), [["a", "b"]] * 160, "same labels"),
    ],
)
def test_refusals(estimator, y, cause):
    with pytest.raises(InvalidInputError, match=cause):
        estimator.fit(X, y)
