import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.neighbors import KNeighborsClassifier

from maxmargin import InvalidInputError
from maxmargin.estimators.knn import KNN
from maxmargin.explanation.inspection import SupportVectors
from tests.core import oracles
from tests.core.cases import train


@pytest.mark.parametrize("p", [1, 1.5, 2, 3])
@pytest.mark.parametrize("k", [1, 6])
def test_it_agrees_with_scikit_learn(k, p):
    x, y = oracles.classification(1, 500, 5, n_classes=4)
    answer = KNN(k=k, p=p, threads=2).fit(x[:200], y[:200]).answer(x[200:])
    peer = KNeighborsClassifier(k, p=p).fit(x[:200], y[:200])
    shares = peer.predict_proba(x[200:])
    np.testing.assert_allclose(answer.scores, shares, atol=1e-8)
    clear = (shares == shares.max(axis=1)[:, None]).sum(axis=1) == 1
    assert np.array_equal(answer.labels[clear], peer.predict(x[200:])[clear])


def test_a_tied_vote_goes_to_the_class_with_the_nearest_voter():
    model = KNN(k=5).fit([[0], [1], [2], [3], [4], [50]], [*"abcbca"])
    assert model.predict([[-1], [1.4], [1.6], [9]]).tolist() == [*"bbcc"]


@pytest.mark.parametrize("k", [1, 4])
def test_weights_are_copies(k):
    x, y = oracles.classification(2, 300, 3, n_classes=3)
    weights = np.random.default_rng(0).integers(0, 4, 100)
    copies = np.repeat(np.arange(100), weights)
    weighted, copied = KNN(k=k).fit(x[:100], y[:100], weights), KNN(k=k).fit(x[copies], y[copies])
    np.testing.assert_equal(weighted.answer(x), copied.answer(x))


def test_light_rows_vote_until_they_add_up_to_k():
    x, y = oracles.classification(3, 200, 3, n_classes=3)
    light = KNN(k=1).fit(x[:100], y[:100], np.full(100, 0.1))
    assert np.array_equal(light.predict(x), KNN(k=10).fit(x[:100], y[:100]).predict(x))


@pytest.mark.parametrize("form", [oracles.dense, sparse.csr_array])
def test_a_stored_model_answers_alike_and_owns_its_rows(form):
    x, y = oracles.classification(4, 80, 60, density=0.05)
    given = form(x.copy())
    model = KNN().fit(given, y)
    answer = model.answer(x)
    given *= 0
    for copy in (KNN.from_state(model.to_state()), pickle.loads(pickle.dumps(model))):
        np.testing.assert_equal(copy.answer(x), answer)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"k": 0}, "k must be"),
        ({"k": 4}, "only 3 rows"),
        ({"k": 1, "p": 0.5}, "p must be"),
        ({"k": 1, "p": np.inf}, "p must be"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(InvalidInputError, match=message):
        KNN(**settings).check((3, 1), [0, 1, 1])


def test_a_trained_model_is_validated_and_has_no_machines():
    x, y = oracles.classification(5, 150, 3)
    model = train(KNN(k=1), x, y)
    assert model.metrics["training"]["accuracy"] == 1
    assert 0.6 < model.metrics["validation"]["accuracy"] < 1
    assert model.estimator.machines_ == []
    assert not len(SupportVectors(model).select(None, None, None, None))
    assert model.answer(x).decision_values is None
