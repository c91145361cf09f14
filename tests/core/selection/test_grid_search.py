import json

import numpy as np
import pytest
from sklearn import metrics, svm
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from maxmargin import (
    SVC,
    SVR,
    CancelledError,
    InvalidInputError,
    Monitor,
    NuSVC,
    OneClassSVM,
)
from maxmargin.data.splits import Folds, Holdout, held_out_rows
from maxmargin.preprocessing.preprocessor import Preprocessor
from maxmargin.selection import budget
from maxmargin.selection.grid import every_combination
from maxmargin.training import Training
from tests.core import oracles
from tests.core.cases import Watcher, codes, examples, regression, searching

GRID = {"C": [10, 0.1, 1], "gamma": [0.02, 0.5]}
X, Y = oracles.classification(1, 90, 3)


def search(estimator, grid, x=X, y=Y, **settings):
    settings = {"validation": Folds(3), **settings}
    estimator = estimator.unfitted_copy(threads=1)
    return searching(examples(x, y), estimator, candidates=every_combination(grid), **settings)


def candidates(job):
    return job.run(Monitor()).model.metrics["search"]["candidates"]


def same_folds(estimator, x, y, split):
    folds = held_out_rows(split, estimator.check(x.shape, y), 0, [])
    return [(np.delete(np.arange(len(x)), rows), rows) for rows in folds]


@pytest.mark.parametrize(
    ("n_classes", "split", "metric"), [(3, Folds(3), "accuracy"), (2, Holdout(0.4), "roc_auc")]
)
def test_a_grid_scores_as_grid_search_cv_does(n_classes, split, metric):
    x, y = oracles.classification(2, 150, 4, n_classes)
    x *= [1, 1000, 1, 1]
    job = search(SVC(tol=1e-7), GRID, x, y, scale="standard", validation=split, metric=metric)
    model = job.run(Monitor()).model
    peer = GridSearchCV(
        make_pipeline(StandardScaler(), svm.SVC(tol=1e-7, break_ties=True)),
        {f"svc__{name}": values for name, values in GRID.items()},
        scoring=metric,
        cv=same_folds(SVC(), x, y, split),
        return_train_score=True,
    ).fit(x, y)
    found = model.metrics["search"]
    for ours, theirs in (("training", "mean_train_score"), ("validation", "mean_test_score")):
        scores = [own[ours] for own in found["candidates"]]
        np.testing.assert_allclose(scores, peer.cv_results_[theirs], atol=1e-9)
    assert {f"svc__{name}": value for name, value in found["best"].items()} == peer.best_params_
    assert model.metrics["validation"][metric] == pytest.approx(peer.best_score_)
    assert model.metrics["validation"]["optimistic"]
    assert np.array_equal(model.predict(x), peer.predict(x))


def test_a_regression_grid_keeps_the_least_error_over_all_held_out_rows():
    x, y = regression(3, 90, 2)
    found = search(SVR(tol=1e-7), GRID, x, y).run(Monitor()).model.metrics["search"]
    folds, errors = same_folds(SVR(), x, y, Folds(3)), []
    for params in every_combination(GRID):
        predicted = cross_val_predict(svm.SVR(tol=1e-7, **params), x, y, cv=folds)
        errors.append(metrics.root_mean_squared_error(y, predicted))
    assert [own["validation"] for own in found["candidates"]] == pytest.approx(errors, rel=1e-4)
    assert (found["metric"], found["best"]) == ("rmse", every_combination(GRID)[np.argmin(errors)])


def test_preprocessing_is_fitted_once_for_each_fold(monkeypatch):
    sizes, fit = [], Preprocessor.fit
    monkeypatch.setattr(
        Preprocessor,
        "fit",
        lambda data, *rest: sizes.append(len(data)) or fit(data, *rest),
    )
    monkeypatch.setattr(Training, "_plan_importance", lambda *_: None)  # which fits again
    kept = candidates(search(SVC(), GRID, scale="standard"))
    assert sizes == [60, 60, 60, 90] + [60] * 3  # the last are for the linear baseline
    for own, other in zip(
        candidates(search(SVC(memory_mb=0.001), GRID, scale="standard")), kept, strict=True
    ):
        assert own["validation"] == other["validation"]
    assert len(sizes) > 8  # with no room for the folds, they were made again


def test_a_tie_goes_to_the_simpler_model():
    grid = {"C": [100, 10], "gamma": [0.1, 0.05]}
    found = search(SVC(), grid, X + 10 * Y[:, None]).run(Monitor()).model.metrics["search"]
    assert {own["validation"] for own in found["candidates"]} == {1}
    assert found["best"] == {"C": 10, "gamma": 0.05}


def test_known_outliers_in_a_second_data_set_tune_a_novelty_detector():
    truth = np.repeat([1, -1], [70, 20])
    known = examples(oracles.random_rows(4, 90, 3) + 5 * (truth < 0)[:, None], truth)
    job = search(OneClassSVM(gamma=0.1), {"nu": [0.9, 0.05]}, X, None, validation=known)
    found = job.run(Monitor()).model.metrics
    assert (found["search"]["best"], found["validation"]["method"]) == ({"nu": 0.05}, "dataset")


@pytest.mark.parametrize(
    ("estimator", "grid", "code"),
    [
        (NuSVC(), {"nu": [1, 0.7]}, "infeasible_nu"),
        (SVC(kernel="linear"), {"hard_margin": [True, False]}, "not_separable"),
        (SVC(kernel="poly", gamma=1), {"degree": [900, 1]}, "kernel_overflow"),
    ],
)
def test_a_candidate_that_fails_is_recorded_and_the_search_goes_on(estimator, grid, code):
    failed, fitted = candidates(search(estimator, grid))
    assert (failed["error"]["code"], failed["validation"]) == (code, None)
    assert (fitted["error"], fitted["validation"] > 0.6) == (None, True)


def test_a_search_fails_if_every_candidate_does():
    with pytest.raises(InvalidInputError, match="Every candidate failed"):
        search(SVC(kernel="linear", hard_margin=True), {"tol": [0.01]}).run(Monitor())


def test_a_slow_candidate_is_given_up_with_those_above_it_unless_max_iter_is_set(monkeypatch):
    monkeypatch.setattr(budget, "FOR_A_GRID", budget.IterationBudget(100, 1))
    monkeypatch.setattr(budget, "UPDATES_PER_ROW", 0)
    grid, noise = {"C": [0.01, 1e4, 1e6]}, np.arange(90) % 2
    errors = [own["error"] for own in candidates(search(SVC(kernel="linear"), grid, y=noise))]
    assert [error and error["code"] for error in errors] == [None, "too_slow", "too_slow"]
    limited = candidates(search(SVC(kernel="linear", max_iter=50), grid, y=noise))
    assert not any(own["error"] for own in limited)


def test_sweeps_give_the_same_trials_through_json_in_any_order_and_process():
    def elsewhere(sweeps, monitor, start, end):
        done = [
            search(SVC(), GRID).chooser.sweeper.run_sweeps([sweep], Monitor(), 0, 1)
            for sweep in json.loads(json.dumps(sweeps))[::-1]
        ]
        return json.loads(json.dumps([trial for trials in done for trial in trials]))

    here, there = (search(SVC(), GRID).run(Monitor(), run).model for run in (None, elsewhere))
    assert here.metrics == there.metrics


@pytest.mark.parametrize(("after", "n_whole"), [(0.2, 0), (0.5, 3)])
def test_at_the_time_limit_the_best_so_far_is_refitted(after, n_whole):
    model = search(SVC(), GRID).run(Watcher(after, Watcher.expire)).model
    found = model.metrics["search"]
    assert codes(model.warnings)[0] == "search_cut_short"
    assert sum(not own["dropped"] for own in found["candidates"]) == n_whole
    assert found["best"] == {"C": model.estimator.C, "gamma": 0.5}


def test_progress_rises_through_the_search_and_a_cancel_stops_it():
    search(SVC(), GRID).run(watcher := Watcher())
    assert list(dict.fromkeys(seen.stage for seen in watcher.seen)) == ["search", "fit", "metrics"]
    with pytest.raises(CancelledError):
        search(SVC(), GRID).run(Watcher(0.4, Monitor.cancel))


def test_candidates_that_differ_in_scale_are_each_scored_with_their_own():
    x, scales = X * [1, 1, 1000], ["none", "standard", {"divide": 1000}]
    together = candidates(search(SVC(gamma=0.5), {"scale": scales}, x))
    apart = [candidates(search(SVC(gamma=0.5), {"C": [1]}, x, scale=one))[0] for one in scales]
    assert [own["validation"] for own in together] == [own["validation"] for own in apart]
    assert len({own["validation"] for own in apart}) == 3
