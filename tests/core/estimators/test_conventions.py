"""Every class keeps scikit-learn's conventions."""

import numpy as np
import pytest
import sklearn
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import maxmargin
from maxmargin.estimators import ESTIMATORS

WEIGHT_CHECKS = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
TIGHT = {"tol": 1e-11}  # the weight checks compare two fits to 1e-7
SETTINGS = {"svc": TIGHT, "svr": TIGHT, "nu_svr": TIGHT, "nu_svc": {**TIGHT, "nu": 0.2}}
EXCEPTED = {
    "one_class": dict.fromkeys(WEIGHT_CHECKS, "Rows on the boundary get 1 or -1 by rounding"),
    "perceptron": dict.fromkeys(WEIGHT_CHECKS, "Its answer depends on the order of the rows"),
    "nu_svc": {
        "check_class_weight_classifiers": "Its weights make nu infeasible, which is refused"
    },
}


def test_the_export_list():
    classes = {kind.__name__ for kind in ESTIMATORS.values()}
    assert len(classes) == 10
    assert classes < set(maxmargin.__all__)
    assert all(hasattr(maxmargin, name) for name in maxmargin.__all__)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_scikit_learns_estimator_checks(name):
    results = check_estimator(ESTIMATORS[name](**SETTINGS.get(name, {})), on_fail=None)
    failed = {own["check_name"]: own["exception"] for own in results if own["status"] == "failed"}
    assert failed.keys() == EXCEPTED.get(name, {}).keys(), failed
    assert len(results) > 40


@pytest.mark.filterwarnings("ignore::maxmargin.MaxmarginWarning")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_in_a_pipeline_under_a_grid_search(name):
    x = np.random.default_rng(0).normal(size=(120, 2)) * [1, 1000]
    estimator = ESTIMATORS[name]()
    y, scoring = (
        (x[:, 0], "r2") if estimator.task == "regression" else (np.sign(x[:, 0]), "accuracy")
    )
    pipeline = make_pipeline(StandardScaler(), estimator)
    grid = {f"{pipeline.steps[-1][0]}__threads": [1, 2]}
    search = GridSearchCV(pipeline, grid, cv=3, scoring=scoring, error_score="raise").fit(x, y)
    assert search.best_score_ > (0.3 if estimator.task == "novelty" else 0.85)


@pytest.mark.filterwarnings("ignore::maxmargin.MaxmarginWarning")
@pytest.mark.parametrize("name", [name for name in ESTIMATORS if name != "one_class"])
def test_metadata_is_routed(name):
    x = np.random.default_rng(0).normal(size=(60, 2))
    y, weights = np.sign(x[:, 0] + x[:, 1]), np.where(x[:, 1] > 0, 5.0, 0.0) + 1
    alone = ESTIMATORS[name]().fit(x, y, weights)
    with sklearn.config_context(enable_metadata_routing=True):
        assert make_pipeline(ESTIMATORS[name]()).fit(x, y).score(x, y) > 0.5
        asking = ESTIMATORS[name]().set_fit_request(sample_weight=True)
        pipeline = sklearn.clone(make_pipeline(asking.set_score_request(sample_weight=True)))
        score = pipeline.fit(x, y, sample_weight=weights).score(x, -y, sample_weight=weights)
    assert score == pytest.approx(alone.score(x, -y, weights))


@pytest.mark.parametrize("kind", ESTIMATORS.values())
def test_a_docstring_lists_each_parameter(kind):
    assert all(f"\n{name}\n" in kind.__doc__ for name in kind().get_params())
