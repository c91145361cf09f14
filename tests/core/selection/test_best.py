import numpy as np
import pytest

from maxmargin import KNN, RVR, SVC, SVR, Monitor, NuSVC
from maxmargin.data.splits import Folds, Holdout
from maxmargin.selection.leaderboard import simplest_of_equals
from maxmargin.selection.operating_point import accurate_shift
from maxmargin.training.training import Training
from maxmargin.validation.examples import Examples
from tests.core.cases import searching, searching_best

X = np.random.default_rng(0).normal(size=(4000, 6))
NOISE = np.random.default_rng(1).normal(size=4000)


def examples(x, y):
    return Examples(x, y, np.ones(len(y)), np.arange(len(y)))


def best(x, y, estimator=None, **options):
    options = {"validation": Holdout(0.4), "scale": "standard"} | options
    return searching_best(examples(x, y), estimator or SVC(), **options).run(Monitor()).model


def test_it_learns_features_where_that_pays_and_lists_each_configuration_once():
    x, y = np.hstack([X, X[::-1]]), X[:, 0] * X[:, 1] > 0
    model = best(x[:300], y[:300], scale=None)
    search = model.metrics["search"]
    assert search["metric"] == "roc_auc"
    assert search["candidates"][0]["params"] == search["best"]
    assert search["best"]["feature_learning"]
    assert model.preprocessor.scale == search["best"]["scale"]
    assert np.mean(model.predict(x) == y) > 0.93
    choices = [
        tuple(value for value in row["params"].values() if isinstance(value, str))
        for row in search["candidates"]
    ]
    assert len(set(choices)) == len(choices)
    assert {choice[0] for choice in choices} == {"linear", "rbf", "laplacian", "exponential"}


def test_a_linear_target_gets_a_linear_model():
    model = best(X[:120], X[:120] @ np.arange(6) + NOISE[:120], SVR())
    assert model.estimator.kernel == "linear"
    assert not model.estimator.feature_learning


def test_what_is_given_stays_and_rules_out_what_it_cannot_go_with():
    model = best(
        X[:80], X[:80, 0] > 0, SVC(gamma=0.3, C=2), fixed={"gamma", "C", "feature_learning"}
    )
    tried = [row["params"] for row in model.metrics["search"]["candidates"]]
    assert {params["kernel"] for params in tried} == {"rbf", "laplacian", "exponential"}
    assert not {"gamma", "C", "scale", "feature_learning"} & set().union(*tried)
    assert (model.estimator.gamma_, model.estimator.C) == (0.3, 2)


@pytest.mark.parametrize("estimator", [KNN(), NuSVC(), RVR(), SVC(probability=True)], ids=repr)
def test_any_estimator_can_be_searched(estimator):
    y = X[:90, 0] > 0.8 if estimator.task == "classification" else X[:90, 0]
    model = best(X[:90, :2], y, estimator, fixed={"kernel", "feature_learning", "probability"})
    assert model.estimator.score(model.encode(X[:90, :2], []), y) > 0.8
    assert bool(model.metrics["validation"].get("log_loss")) == bool(
        getattr(estimator, "probability", 0)
    )


def test_weights_that_help_the_ranking_do_not_cost_accuracy():
    y = X[:, 0] + NOISE > 1.7
    model = best(X[:500, :2], y[:500], SVC(kernel="rbf"), fixed={"kernel", "feature_learning"})
    rows = model.metrics["search"]["candidates"]
    assert all(
        row["params"]["intercept_shift"] < 0 for row in rows if "class_weight" in row["params"]
    )
    assert any("class_weight" in row["params"] for row in rows)
    assert np.mean(model.predict(X[:, :2]) == y) > np.mean((X[:, 0] > 1.7) == y) - 0.02


def test_the_shift_is_near_the_bayes_threshold():
    assert accurate_shift(X[:, 0] + NOISE / 4 > 1, X[:, 0]) == pytest.approx(-1, abs=0.08)


@pytest.mark.parametrize(("wobble", "winner"), [(0.1, "linear"), (0.001, "rbf")])
def test_a_lead_within_the_noise_goes_to_the_simpler_model(wobble, winner):
    finalists = [
        {
            "params": {"kernel": kernel},
            "validation": np.mean(scores),
            "subscores": scores,
            "n_scored": 50,
        }
        for kernel, scores in (("rbf", [0.81 + wobble, 0.81 - wobble] * 5), ("linear", [0.8] * 10))
    ]
    assert simplest_of_equals(finalists, "accuracy")["params"]["kernel"] == winner


@pytest.mark.parametrize(("fit_seconds", "is_approximate"), [(0.001, False), (10, True)])
def test_a_kernel_is_approximated_only_if_its_exact_fit_would_not_end_in_time(
    fit_seconds, is_approximate, monkeypatch
):
    monkeypatch.setattr("maxmargin.selection.halving.MAX_FIRST_SAMPLE", 300)
    monkeypatch.setattr("maxmargin.selection.halving.FIRST_COMPONENTS", 50)
    x, y = X[:2400, :2], np.hypot(*X[:2400, :2].T) > 1.2
    search = searching_best(
        examples(x, y), SVC(), "none", Holdout(0.2), fixed={"kernel", "feature_learning", "C"}
    )

    def on_a_slow_machine(*arguments):
        trials = search.chooser.sweeper.run_sweeps(*arguments)
        for trial in trials:
            trial["timing"]["fit"] = 0.5 if "n_components" in trial["params"] else fit_seconds
        return trials

    model = search.run(Monitor(), on_a_slow_machine).model
    assert model.estimator.optimality_["approximate"] == is_approximate
    assert model.metrics["search"]["candidates"][0]["n_rows"] == (300 if is_approximate else 1920)
    assert model.metrics["validation"]["accuracy"] > 0.95
    assert model.metrics["baselines"]["constant"]["n_rows"] == model.metrics["validation"]["n_rows"]


def test_with_no_time_at_all_there_is_still_a_model():
    model = searching_best(examples(X, X[:, 0] > 0), SVC()).run(Monitor(1e-6)).model
    assert "search_cut_short" in [notice["code"] for notice in model.warnings]
    assert len(model.predict(X[:3])) == 3


@pytest.mark.parametrize(
    ("weights", "metric"),
    [(None, "accuracy"), ("balanced", "balanced_accuracy"), ({True: 9}, "weighted_accuracy")],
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


@pytest.mark.parametrize("kind", [searching, searching_best])
@pytest.mark.parametrize("n_sweeps", [0, 1])
def test_a_search_that_is_cut_short_is_as_good_as_none(kind, n_sweeps):
    search, allowed = kind(RING, SVC(), validation=Folds(2)), iter(range(n_sweeps))

    def with_time_for_few_fits(sweeps, *rest):
        first = sweeps[0] | {"paths": [sweeps[0]["paths"][0][:1]]}
        return (
            [] if next(allowed, None) is None else search.chooser.sweeper.run_sweeps([first], *rest)
        )

    model = search.run(Monitor(1000), with_time_for_few_fits).model
    plain = Training(RING, SVC(), validation="none").run(Monitor()).model
    assert "search_cut_short" in [notice["code"] for notice in model.warnings]
    assert len(model.metrics["search"]["candidates"]) == n_sweeps
    assert (model.estimator.kernel, model.estimator.C) == ("rbf", 1)
    assert model.estimator.gamma_ == pytest.approx(plain.estimator.gamma_, rel=0.1)  # a fold's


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


def test_the_memory_does_not_choose_the_number_of_components(monkeypatch):
    monkeypatch.setattr("maxmargin.selection.halving.MAX_FIRST_SAMPLE", 300)
    monkeypatch.setattr("maxmargin.selection.halving.FIRST_COMPONENTS", 50)
    rows = examples(X[:2400, :2], np.hypot(*X[:2400, :2].T) > 1.2)

    def counts_tried(memory_mb):
        fixed, counts = {"kernel", "feature_learning", "C", "gamma"}, set()
        search = searching_best(rows, SVC(memory_mb=memory_mb), "none", Holdout(0.2), fixed=fixed)

        def on_a_slow_machine(*arguments):
            for trial in (trials := search.chooser.sweeper.run_sweeps(*arguments)):
                counts.add(count := trial["params"].get("n_components"))
                trial["timing"]["fit"] = 0.5 if count else 10
            return trials

        search.run(Monitor(), on_a_slow_machine)
        return counts

    assert counts_tried(0.1) == counts_tried(2048) == {None, 50, 300}
