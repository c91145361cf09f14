import numpy as np
import pytest
from sklearn.metrics import r2_score

import maxmargin
from maxmargin import KNN, RVR, SVC, SVR, Monitor, NuSVC
from maxmargin.data.splits import Folds, Holdout
from maxmargin.selection.default import Default
from maxmargin.training.training import Training
from maxmargin.validation.examples import Examples
from tests.core.cases import codes, searching, searching_best

X = np.random.default_rng(0).normal(size=(4000, 6))
NOISE = np.random.default_rng(1).normal(size=4000)


def examples(x, y):
    return Examples(x, y, np.ones(len(y)), np.arange(len(y)))


def best(x, y, estimator=None, **options):
    """On so few rows it runs out of recipes long before its time ends."""
    options = {"validation": Holdout(0.4)} | options
    estimator = (estimator or SVC()).set_params(threads=1)
    return searching_best(examples(x, y), estimator, **options).run(Monitor()).model


def tried(model):
    return [row["params"] for row in model.metrics["search"]["candidates"]]


def test_it_goes_on_from_the_default_model_and_lists_each_recipe_once():
    y = X[:, 0] * X[:, 1] > 0
    model, default = (best(X[:200], y[:200], **kind) for kind in ({}, {"kind": Default}))
    search = model.metrics["search"]
    assert search["metric"] == "roc_auc"
    assert tried(model)[0].items() <= search["best"].items()
    assert model.preprocessor.scale == search["best"]["scale"]
    assert np.mean(model.predict(X) == y) > 0.9
    assert model.estimator.has_probabilities
    assert model.metrics["validation"]["optimistic"]
    assert model.metrics["validation"]["log_loss"] <= default.metrics["validation"]["log_loss"]
    recipes = [
        repr({name: value for name, value in params.items() if name not in ("C", "gamma")})
        for params in tried(model)
    ]
    assert len(set(recipes)) == len(recipes)
    kernels = {params["kernel"] for params in tried(model)}
    assert kernels == {"linear", "rbf", "laplacian", "matern", "exponential"}


def test_a_linear_target_is_fitted_as_well_as_by_a_linear_model():
    truth = X @ np.arange(6)
    model = best(X[:120], (truth + NOISE)[:120], SVR())
    assert model.metrics["validation"]["r2"] >= model.metrics["baselines"]["linear"]["r2"]
    assert r2_score(truth[:500], model.predict(X[:500])) > 0.99


def test_what_is_given_stays_and_rules_out_what_it_cannot_go_with():
    model = best(
        X[:80], X[:80, 0] > 0, SVC(gamma=0.3, C=2), fixed={"gamma", "C", "feature_learning"}
    )
    kernels = {params["kernel"] for params in tried(model)}
    assert kernels == {"rbf", "laplacian", "matern", "exponential"}
    assert not {"gamma", "C", "feature_learning"} & set().union(*tried(model))
    assert (model.estimator.gamma_, model.estimator.C) == (0.3, 2)


@pytest.mark.parametrize("given", [{"solver": "sgd"}, {"multiclass": "weston_watkins"}], ids=str)
def test_a_field_of_linear_models_alone_leaves_it_the_linear_kernel(given):
    model = best(X[:80], np.digitize(X[:80, 0], [-0.5, 0.5]), SVC(**given), fixed=set(given))
    assert {params["kernel"] for params in tried(model)} == {"linear"}


@pytest.mark.parametrize("estimator", [KNN(), NuSVC(), RVR(), SVC(probability=True)], ids=repr)
def test_any_estimator_can_be_searched(estimator):
    y = X[:90, 0] > 0.8 if estimator.task == "classification" else X[:90, 0]
    model = best(X[:90, :2], y, estimator, fixed={"kernel", "feature_learning", "probability"})
    assert model.estimator.score(model.encode(X[:90, :2], []), y) > 0.8
    assert bool(model.metrics["validation"].get("log_loss")) == bool(
        getattr(estimator, "probability", 0)
    )


@pytest.mark.filterwarnings("ignore::maxmargin.MaxmarginWarning")
def test_a_training_like_it_refits_its_winner_without_a_search():
    x, y = X[:80, :2], np.exp(X[:80, 0] + NOISE[:80] / 4)
    model = maxmargin.train(x, y, search="best", validation={"holdout": 0.4}, threads=1)
    again = maxmargin.train(x, y, like=model, threads=1)
    assert "search" not in again.metrics
    np.testing.assert_allclose(again.decision_values(x), model.decision_values(x), atol=0.02)


@pytest.mark.filterwarnings("ignore::maxmargin.MaxmarginWarning")
def test_a_training_like_it_still_finds_a_rare_class():
    x, y = X[:, :2], X[:, 0] + 2 * NOISE > 3
    fields = {"estimator": {"kernel": "linear"}, "validation": {"folds": 2}, "threads": 1}
    model = maxmargin.train(x[:600], y[:600], search="best", **fields)
    again = maxmargin.train(x[600:1200], y[600:1200], like=model)
    assert "threshold_chosen" in codes(model.warnings)
    assert again.predict(x[y]).mean() > 0.2
    assert maxmargin.train(x[:600], y[:600], like=model, validation="none").threshold is None


def test_with_no_time_at_all_there_is_still_a_model():
    model = searching_best(examples(X, X[:, 0] > 0), SVC()).run(Monitor(1e-6)).model
    assert "search_cut_short" in codes(model.warnings)
    assert len(model.predict(X[:3])) == 3


@pytest.mark.parametrize(
    ("weights", "metric"),
    [(None, "roc_auc"), ("balanced", "balanced_accuracy"), ({True: 9}, "weighted_accuracy")],
)
def test_the_default_metric_follows_the_class_weights(weights, metric):
    y = X[:, 0] + NOISE > 1.7
    search = searching(
        examples(X[:400, :2], y[:400]), SVC(class_weight=weights), validation=Folds(2)
    )
    model = search.run(Monitor()).model
    assert model.metrics["search"]["metric"] == metric
    assert (model.predict(X[y, :2]).mean() > 0.6) == (weights is not None)


def test_nested_validation_is_not_flattered_by_the_choice():
    """On noise, the best of many candidates looks good by luck alone."""
    candidates = [{"gamma": gamma, "C": 30} for gamma in np.geomspace(0.02, 5, 6)]
    scores = {False: [], True: []}
    for seed in range(6):
        rows = examples(X[40 * seed :][:40], np.arange(40) % 2)
        for nested, found in scores.items():
            search = searching(
                rows, SVC(), validation=Folds(2), candidates=candidates, nested=nested
            )
            validation = search.run(Monitor()).model.metrics["validation"]
            assert (validation.get("nested", False), "optimistic" in validation) == (
                nested,
                not nested,
            )
            found.append(validation["accuracy"])
    assert np.mean(scores[True]) < np.mean(scores[False]) - 0.02


RING = examples(X[:300, :2], np.hypot(*X[:300, :2].T) > 1.2)


def cut_short(search, n_sweeps):
    allowed = iter(range(n_sweeps))

    def with_time_for_few_fits(sweeps, monitor, *span):
        if next(allowed, None) is None:
            monitor.deadline -= 1000
            return []
        first = sweeps[0] | {"paths": [sweeps[0]["paths"][0][:1]]}
        return search.chooser.sweeper.run_sweeps([first], monitor, *span)

    model = search.run(Monitor(1000), with_time_for_few_fits).model
    assert "search_cut_short" in codes(model.warnings)
    assert len(tried(model)) == n_sweeps
    return model


@pytest.mark.parametrize("n_sweeps", [0, 1])
def test_an_automatic_search_that_is_cut_short_is_as_good_as_none(n_sweeps):
    model = cut_short(searching(RING, SVC(), validation=Folds(2)), n_sweeps)
    plain = Training(RING, SVC(), validation="none").run(Monitor()).model
    assert (model.estimator.kernel, model.estimator.C) == ("rbf", 1)
    assert model.estimator.gamma_ == pytest.approx(plain.estimator.gamma_, rel=0.1)  # a fold's


@pytest.mark.parametrize("n_sweeps", [0, 1])
def test_cut_short_it_has_the_default_models_first_recipe(n_sweeps):
    model = cut_short(searching_best(RING, SVC(), validation=Folds(2)), n_sweeps)
    assert (model.estimator.kernel, model.estimator.feature_learning) == ("laplacian", "curves")
    assert np.mean(model.predict(X[:, :2]) == (np.hypot(*X[:, :2].T) > 1.2)) > 0.9
    assert model.estimator.has_probabilities


def test_the_final_fit_keeps_its_reserve_when_the_search_overruns():
    search, monitor = searching_best(RING, SVC(), validation=Folds(2)), Monitor(1000)

    def overrunning(*arguments):
        trials = search.chooser.sweeper.run_sweeps(*arguments)
        monitor.deadline -= 2000
        return trials

    model = search.run(monitor, overrunning).model
    assert monitor.seconds_left > 0
    assert model.metrics["baselines"]["linear"]


def test_nested_validation_takes_no_time_from_the_stored_model():
    def stored(nested):
        candidates = [{"gamma": 1e-4}, {"gamma": 1e-5}, {"C": 10}]
        search = searching(RING, SVC(), validation=Folds(4), candidates=candidates, nested=nested)

        def slowly(sweeps, monitor, *span):
            trials = []
            for sweep in sweeps:
                trials += search.chooser.sweeper.run_sweeps([sweep], monitor, *span)
                monitor.deadline -= 200
            return trials

        return search.run(Monitor(1000), slowly).model

    nested, plain = stored(nested=True), stored(nested=False)
    assert nested.metrics["search"] == plain.metrics["search"]
    assert nested.metrics["validation"]["nested"]
