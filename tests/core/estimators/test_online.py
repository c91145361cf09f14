"""The perceptron, and learning from further rows by it and by `sgd`."""

import pickle

import numpy as np
import pytest

from maxmargin import SVC, InvalidInputError, MaxmarginWarning, Monitor
from maxmargin.estimators.perceptron import Perceptron
from maxmargin.training.updating import Update
from tests.core import cases, linear_oracles, oracles

SGD = {"solver": "sgd", "kernel": "linear"}
LEARNERS = {
    "perceptron": lambda: Perceptron(averaged=True, max_iter=10),
    "ovo": lambda: SVC(**SGD),
    "ovr": lambda: SVC(**SGD, multiclass="ovr", batch_size=8),
    "joint": lambda: SVC(**SGD, multiclass="weston_watkins"),
    "nystrom": lambda: SVC(solver="sgd", n_components=40, gamma=0.3),
}


@pytest.fixture(params=LEARNERS)
def learner(request):
    return LEARNERS[request.param]()


@pytest.mark.parametrize("averaged", [False, True])
@pytest.mark.parametrize("density", [None, 0.2])
def test_the_perceptron_ends_on_separable_rows(averaged, density):
    x, y = oracles.classification(0, 100, 30, density=density, noise=0)
    model = Perceptron(averaged=averaged).fit(x, y)
    assert model.score(x, y) == 1
    assert (model.optimality_["stop_reason"], model.optimality_["primal"]) == ("separated", 0)
    assert model.optimality_["converged"]


def test_the_perceptron_minds_neither_offset_nor_unit():
    x, y = oracles.classification(0, 60, 3, noise=0)
    plain, moved = Perceptron().fit(x, y), Perceptron().fit(1000 + x / 64, y)
    np.testing.assert_allclose(
        moved.decision_values(1000 + x / 64), plain.decision_values(x), atol=1e-6
    )


def test_the_perceptron_says_when_it_did_not_converge_and_averaging_steadies_it():
    x, y = oracles.classification(0, 2000, 10, 3)
    with pytest.warns(MaxmarginWarning, match="max_iter"):
        plain = Perceptron(max_iter=5).fit(x, y)
    assert [machine.optimality["iterations"] for machine in plain.machines_] == [5, 5, 5]
    margins = np.where(y[:, None] == np.arange(3), 1, -1) * plain.decision_values(x)
    assert plain.optimality_["primal"] == pytest.approx(np.maximum(0, -margins).sum())
    averaged = Perceptron(max_iter=5, averaged=True).fit(x, y, monitor=Monitor())
    assert averaged.score(x, y) > plain.score(x, y) + 0.02


def test_weights_decide_a_disputed_point():
    x, y = np.array([[0.0], [1], [1], [2]]), [0, 0, 1, 1]
    for weights, expected in [([1, 5, 1, 1], 0), ([1, 1, 5, 1], 1)]:
        model = Perceptron(averaged=True).fit(x, y, weights, monitor=Monitor())
        assert model.predict([[1]]) == expected


@pytest.mark.parametrize("density", [None, 0.3])
def test_instalments_come_near_a_fit_on_all_rows(learner, density):
    x, y = oracles.classification(1, 4000, 10, 3, density, noise=0.2)
    whole = learner.unfitted_copy().fit(x[:3000], y[:3000], monitor=Monitor())
    for top in range(0, 3000, 300):
        learner.partial_fit(x[top : top + 300], y[top : top + 300])
    assert learner.score(x[3000:], y[3000:]) > whole.score(x[3000:], y[3000:]) - 0.025


def test_single_rows_descend_on_the_objective_of_all():
    x, y = oracles.classification(1, 600, 4)
    model, signs, costs = SVC(**SGD, threads=1), 2.0 * y - 1, np.ones(600)
    for row in range(600):
        model.partial_fit(x[row : row + 1] + 50, y[row : row + 1], classes=[0, 1])
    optimum = linear_oracles.hinge_optimum(x, signs, costs)
    assert linear_oracles.hinge_objective(model, x + 50, signs, costs) < 1.1 * optimum


def test_an_update_keeps_what_was_learnt_and_follows_a_lasting_change(learner):
    x, y = oracles.classification(1, 2000, 6, 3, noise=0.2)
    before = learner.fit(x[:500], y[:500], monitor=Monitor()).score(x, y)
    few = np.flatnonzero(y == 0)[-10:]
    assert learner.partial_fit(x[few], y[few]).score(x, y) > before - 0.02
    for _ in range(4):
        learner.partial_fit(x, (y + 1) % 3)
    assert learner.score(x, (y + 1) % 3) > before - 0.1


@pytest.mark.parametrize("density", [None, 0.05])
def test_a_stored_model_goes_on_exactly_as_the_original(learner, density):
    x, y = oracles.classification(2, 150, 60, 3, density)
    learner.fit(x[:50], y[:50], monitor=Monitor()).partial_fit(x[50:100], y[50:100])
    stored = pickle.dumps(learner.to_state())
    assert b"maxmargin" not in stored
    assert b"scipy" not in stored
    restored = type(learner).from_state(pickle.loads(stored))
    for model in (learner, restored):
        model.partial_fit(x[100:], y[100:], sample_weight=np.linspace(0, 2, 50))
    np.testing.assert_array_equal(restored.decision_values(x), learner.decision_values(x))


def test_classes_stay_as_first_fitted(learner):
    x = np.array([[0.0], [1], [5], [6]])
    learner.partial_fit(x[:2], ["a", "a"], classes=["c", "b", "a"])
    learner.partial_fit(x[2:], ["b", "b"])
    values = learner.decision_values(x)
    with pytest.raises(InvalidInputError, match="'d'") as refusal:
        learner.partial_fit(x[:1], ["d"])
    assert refusal.value.code == "unknown_label"
    assert learner.classes_.tolist() == ["a", "b", "c"]
    np.testing.assert_array_equal(learner.decision_values(x), values)


def test_a_pair_that_further_rows_do_not_concern_stays_as_it_was():
    x, y = oracles.classification(0, 90, 3, 3)
    model = SVC(**SGD).fit(x, y)
    before = model.decision_values(x)
    after = model.partial_fit(x[y == 2], y[y == 2]).decision_values(x)
    np.testing.assert_array_equal(after[:, 0], before[:, 0])
    assert not np.allclose(after[:, 1], before[:, 1])


def test_only_sgd_has_partial_fit_and_only_after_sgd():
    for solver in ("auto", "smo", "dual_cd", "subgradient"):
        assert not hasattr(SVC(kernel="linear", solver=solver), "partial_fit")
    model = SVC(kernel="linear").fit([[0], [3]], [0, 1]).set_params(solver="sgd")
    with pytest.raises(InvalidInputError, match="Fit it afresh"):
        model.partial_fit([[1]], [0])


def test_an_update_makes_a_new_model_and_leaves_the_old_one(learner):
    x, y = oracles.classification(3, 200, 4, 3, noise=0.1)
    old = cases.train(learner, x[:100], y[:100], validation=None)
    before = old.estimator.decision_values(x)
    new = Update(old, cases.examples(x[100:], y[100:])).run(Monitor()).model
    np.testing.assert_array_equal(old.estimator.decision_values(x), before)
    assert not np.array_equal(new.estimator.decision_values(x), before)
    assert "not_converged" not in cases.codes(new.warnings)


@pytest.mark.parametrize("estimator", [Perceptron(), SVC(kernel="linear", solver="sgd")], ids=repr)
def test_the_arguments_are_in_scikit_learns_order(estimator):
    x, y = oracles.classification(0, 40, 3)
    classes, weights = [0, 1, 2], np.linspace(0.5, 3, 40)

    def learnt(*arguments, **named):
        fitted = estimator.unfitted_copy().partial_fit(x, y, *arguments, **named)
        return fitted.decision_values(x).tolist()

    assert learnt(classes) == learnt(classes=classes) != learnt()
    assert learnt(None, weights) == learnt(sample_weight=weights) != learnt()
    both = learnt(classes=classes, sample_weight=weights)
    assert learnt(classes, weights) == both
    assert learnt(classes, sample_weight=weights) == both


def test_a_class_for_each_row_is_not_taken_as_weights():
    assert len(Perceptron().partial_fit([[0], [1], [2]], [1, 1, 2], [1, 2, 3]).classes_) == 3
    assert len(Perceptron().partial_fit([[0], [1]], ["a", "a"], ["a", "b"]).classes_) == 2
