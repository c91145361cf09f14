import numpy as np
import pytest

from maxmargin import SVC, CancelledError, InvalidInputError, Monitor
from maxmargin.estimators.perceptron import Perceptron
from maxmargin.estimators.svr import SVR
from maxmargin.training.updating import Update
from tests.core import oracles
from tests.core.cases import Watcher, codes, examples, train

X, Y = oracles.classification(1, 3000, 20, n_classes=3, noise=0.05)
X = 50 + 10 * X
SGD = SVC(kernel="linear", solver="sgd")


def first_model(estimator):
    return train(estimator, X[:40], Y[:40], scale="standard", validation="none")


def accuracy(model):
    return np.mean(model.predict(X[2000:]) == Y[2000:])


@pytest.mark.parametrize("estimator", [SGD, Perceptron(averaged=True)], ids=repr)
def test_further_rows_give_a_better_model_and_leave_the_old_one_alone(estimator):
    old = first_model(estimator)
    before = old.decision_values(X)
    update = Update(old, examples(X[40:2000], Y[40:2000]))
    new = update.run(Monitor()).model
    assert accuracy(new) > accuracy(old) + 0.1
    assert new.preprocessor is old.preprocessor
    assert new.metrics["training"]["n_rows"] == 1960
    assert np.array_equal(old.decision_values(X), before)
    assert np.array_equal(update.run(Monitor()).model.decision_values(X), new.decision_values(X))


def test_rows_of_one_class_keep_all_the_classes():
    rows = np.flatnonzero(Y == 1)[-5:]
    new = Update(first_model(SGD), examples(X[rows], Y[rows])).run(Monitor()).model
    assert new.classes_.tolist() == sorted(set(new.predict(X))) == [0, 1, 2]


def test_probabilities_stay_as_first_fitted_with_a_warning():
    old = first_model(SGD.unfitted_copy(probability=True))
    new = Update(old, examples(X[40:99], Y[40:99])).run(Monitor()).model
    assert np.array_equal(new.estimator.sigmoids_, old.estimator.sigmoids_)
    assert codes(new.warnings) == ["unreliable_probabilities"]
    with pytest.raises(InvalidInputError, match="call fit first"):
        SGD.unfitted_copy(probability=True).partial_fit(X, Y)


@pytest.mark.parametrize(
    ("estimator", "further", "message"),
    [
        (SVC(), examples(X, Y), "svc model cannot be updated"),
        (SVR(), examples(X, Y), "svr model cannot be updated"),
        (SGD, examples(X, Y + 1), "labels 3, which training never saw"),
        (SGD, examples(X[:, :4], Y), "4 features, but the model has 20"),
    ],
)
def test_construction_makes_the_checks(estimator, further, message):
    with pytest.raises(InvalidInputError, match=message):
        Update(first_model(estimator), further)


def test_a_cancel_stops_it():
    with pytest.raises(CancelledError):
        Update(first_model(SGD), examples(X, Y)).run(Watcher(0, Monitor.cancel))
