from functools import partial

import numpy as np
import pytest
from sklearn import metrics, svm
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from maxmargin import SVC, CancelledError, InvalidInputError, Monitor
from maxmargin.data.splits import Folds, Holdout, held_out_rows
from maxmargin.estimators.base import Prediction
from maxmargin.estimators.nu_svc import NuSVC
from maxmargin.estimators.one_class import OneClassSVM
from maxmargin.estimators.svr import SVR
from maxmargin.pipeline import TargetScale
from maxmargin.runtime import chunks
from maxmargin.training.training import Training
from maxmargin.validation import reports
from tests.core import oracles
from tests.core.cases import Watcher, codes, examples, regression, searching, train


def same_folds(estimator, x, y):
    folds = held_out_rows(Folds(5), estimator.check(x.shape, y), 0, [])
    return [(np.delete(np.arange(len(x)), rows), rows) for rows in folds]


def test_a_classifier_is_validated_with_scaling_fitted_in_each_fold():
    x, y = oracles.classification(1, 120, 4)
    x *= [1, 1000, 1, 1]
    scores = train(SVC(tol=1e-7), x, y, scale="standard").metrics["validation"]
    peer, folds = make_pipeline(StandardScaler(), svm.SVC(tol=1e-7)), same_folds(SVC(), x, y)
    values = cross_val_predict(peer, x, y, cv=folds, method="decision_function")
    assert (scores["method"], scores["folds"], scores["log_loss"]) == ("folds", 5, None)
    assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(y, values > 0))
    assert scores["roc_auc"] == pytest.approx(metrics.roc_auc_score(y, values))


def test_standard_scaling_covers_a_regression_target():
    x, y = regression(2, 120, 3)
    y = 2e5 + 5e4 * y
    model = train(SVR(tol=1e-7), x, y, scale="standard")
    inner = make_pipeline(StandardScaler(), svm.SVR(tol=1e-7))
    peer = TransformedTargetRegressor(inner, transformer=StandardScaler())
    assert model.target_scale[:3] == pytest.approx((y.mean(), y.std(), None))
    assert model.classes_ is None
    np.testing.assert_allclose(model.predict(x), peer.fit(x, y).predict(x), rtol=1e-5)
    assert np.array_equal(model.decision_values(x)[:, 0], model.predict(x))
    held_out = cross_val_predict(peer, x, y, cv=same_folds(SVR(), x, y))
    rmse = metrics.root_mean_squared_error(y, held_out)
    assert model.metrics["validation"]["rmse"] == pytest.approx(rmse, rel=1e-5)
    assert train(SVR(), x, y, scale="minmax", validation="none").target_scale[:3] == (0, 1, None)


def test_a_standard_deviation_is_scaled_but_not_shifted():
    restored = TargetScale(10, 2).restore(Prediction(np.array([1.0]), std=np.array([3.0])))
    assert (restored.labels[0], restored.std[0]) == (12, 6)


def test_weights_are_copies_for_the_scaling_too():
    x, y = regression(3, 40, 2)
    weights = np.arange(40.0) % 4
    y[weights == 0] = 1e6
    copies = np.repeat(np.arange(40), weights.astype(int))
    weighted = train(SVR(tol=1e-9), x, y, weights, scale="standard", validation="none")
    copied = train(SVR(tol=1e-9), x[copies], y[copies], scale="standard", validation="none")
    np.testing.assert_allclose(weighted.apply(x, []).labels, copied.apply(x, []).labels, atol=1e-6)


def test_a_novelty_detector_needs_no_target():
    x = oracles.random_rows(4, 300, 3)
    model = train(OneClassSVM(nu=0.2, gamma=0.2), x)
    assert model.classes_ is model.support_labels is None
    assert model.predict([[0, 0, 0], [9, 9, 9]]).tolist() == [1, -1]
    for scores in (model.metrics["training"], model.metrics["validation"]):
        assert scores["outlier_share"] == pytest.approx(0.2, abs=0.04)


def test_known_outliers_score_a_novelty_detector():
    x = oracles.random_rows(5, 200, 3)
    truth = np.repeat([1, -1], [80, 20])
    known = examples(x[100:] + 5 * (truth < 0)[:, None], truth)
    scores = train(OneClassSVM(nu=0.1), x[:100], validation=known).metrics["validation"]
    assert scores["roc_auc"] == scores["per_class"][0]["recall"] == 1


def test_probabilities_bring_a_log_loss_and_take_the_seed():
    x, y = oracles.classification(6, 200, 5, n_classes=3)
    settings = {"validation": examples(x[150:], y[150:]), "seed": 7}
    model = train(SVC(probability=True), x[:150], y[:150], **settings)
    expected = SVC(probability=True, seed=7).fit(x[:150], y[:150]).predict_proba(x[150:])
    assert np.array_equal(model.predict_proba(x[150:]), expected)
    loss = model.metrics["validation"]["log_loss"]
    assert loss == pytest.approx(metrics.log_loss(y[150:], expected))


def test_batches_give_the_same_answer(monkeypatch):
    x, y = oracles.classification(7, 60, 3)
    model = train(SVC(probability=True), x, y, validation="none")
    whole = model.apply(x, [])
    monkeypatch.setattr(chunks, "MAX_CELLS", 7)
    for part, expected in zip(model.apply(x, [])[:4], whole, strict=False):
        np.testing.assert_allclose(part, expected, atol=1e-12)


def test_costly_training_scores_come_from_a_sample(monkeypatch):
    monkeypatch.setattr(reports, "TRAINING_METRICS_COST", 1)
    monkeypatch.setattr(reports, "MIN_SAMPLE", 30)
    scores = train(SVR(), *regression(8, 100, 3), validation="none").metrics["training"]
    assert (scores["sampled"], scores["n_rows"]) == (True, 30)


@pytest.mark.parametrize(
    ("estimator", "labels", "validation", "code"),
    [
        (SVC(), [1, 1, 1, 1], "auto", "one_class"),
        (SVC(C=-1), [0, 0, 1, 1], "auto", "invalid_parameter"),
        (NuSVC(nu=0.9), [0, 0, 0, 1], "auto", "infeasible_nu"),
        (SVR(), [*"abcd"], "auto", "non_numeric_target"),
        (SVR(), [1, 2, 3, 4], Folds(5), "too_few_rows"),
        (SVC(), [0, 0, 1, 1], examples(np.eye(4), np.arange(4)), "unknown_label"),
        (SVR(), [0, 0, 1, 1], examples(np.eye(4), np.array([*"abcd"])), "non_numeric_target"),
    ],
)
def test_construction_makes_the_checks(estimator, labels, validation, code):
    with pytest.raises(InvalidInputError) as refusal:
        Training(examples(np.eye(4), np.array(labels)), estimator, validation=validation)
    assert refusal.value.code == code


def test_a_class_with_one_row_gives_a_model_with_a_warning():
    x, y = oracles.classification(9, 40, 3)
    y[-1] = 2
    model = train(SVC(), x, y, validation=Folds(5))
    assert codes(model.warnings) == ["rare_class"]
    assert model.metrics["validation"]["n_rows"] == 39


def test_a_fold_that_cannot_be_fitted_costs_only_the_validation():
    model = train(NuSVC(nu=0.3), np.arange(20.0)[:, None], np.repeat([0, 1], [17, 3]))
    assert model.metrics["validation"] is None
    assert "infeasible" in model.warnings[-1]["detail"]


def test_a_time_limit_costs_the_validation_before_the_model():
    job = Training(examples(*regression(10, 100, 3)), SVR())
    model = job.run(Watcher(0.3, Watcher.expire)).model
    assert model.estimator.optimality_["converged"]
    assert codes(model.warnings) == ["no_validation"]


def test_progress_runs_through_the_stages_and_a_cancel_stops_it():
    job = Training(examples(*regression(11, 100, 3)), SVR(), validation=Holdout(0.3))
    watcher = Watcher()
    job.run(watcher)
    assert list(dict.fromkeys(seen.stage for seen in watcher.seen)) == ["fit", "validation"]
    with pytest.raises(CancelledError):
        job.run(Watcher(0.7, Monitor.cancel))


def test_a_model_says_what_it_lacks():
    x, y = regression(12, 20, 2)
    model = train(SVR(), x, y, validation="none")
    with pytest.raises(InvalidInputError, match="svr model has no probabilities"):
        model.predict_proba(x)
    with pytest.raises(InvalidInputError, match="svr model has no classes"):
        model.with_threshold(model.answer(x), 0.5)


@pytest.mark.parametrize(("given", "kept"), [({}, 7), ({"seed": 0}, 0), ({"seed": 3}, 3)])
@pytest.mark.parametrize("kind", [Training, partial(searching, candidates=[{"C": 2}])])
def test_an_estimator_keeps_its_seed_unless_training_is_given_one(kind, given, kept):
    rows = examples(*oracles.classification(7, 30, 3))
    assert kind(rows, SVC(seed=7), **given).run(Monitor()).model.estimator.seed == kept


@pytest.mark.parametrize("index", [[2, 0, 1], [1, 1, 0]])
def test_examples_are_taken_in_the_order_asked_for(index):
    taken = examples(np.arange(3.0)[:, None], np.arange(3)).take(np.array(index))
    assert taken.data[:, 0].tolist() == taken.labels.tolist() == taken.rows.tolist() == index


def test_a_copy_refuses_a_parameter_that_no_estimator_has():
    with pytest.raises(InvalidInputError, match="no parameter 'gama'"):
        SVC().unfitted_copy(gama=1)
    assert SVR(C=2).unfitted_copy(gamma=3, probability=True).get_params() == (
        SVR(C=2, gamma=3).get_params()
    )
