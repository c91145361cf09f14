import numpy as np
import pytest
from sklearn import svm
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV

from maxmargin import SVC, CancelledError, InvalidInputError, MaxmarginWarning, Monitor
from maxmargin.estimators.nu_svc import NuSVC
from maxmargin.formulations.solver_choice import SOLVERS
from tests.core import cases, oracles


@pytest.mark.filterwarnings("ignore::FutureWarning")  # scikit-learn is retiring its probabilities
@pytest.mark.parametrize("kind", [SVC, NuSVC])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_log_loss_is_as_good_as_libsvms(kind, n_classes):
    x, y = oracles.classification(1, 1500, 8, n_classes)
    peer = getattr(svm, kind.__name__)(probability=True, random_state=0)
    own, libsvm = (
        log_loss(y[500:], model.fit(x[:500], y[:500]).predict_proba(x[500:]))
        for model in (kind(probability=True), peer)
    )
    assert own <= 1.05 * libsvm


@pytest.mark.parametrize("settings", [{"multiclass": "ovr"}, {"C": 1000, "gamma": 3.0}], ids=str)
def test_confidence_matches_accuracy_on_new_rows(settings):
    x, y = oracles.classification(2, 2500, 6, n_classes=3)
    answer = SVC(probability=True, **settings).fit(x[:500], y[:500]).answer(x[500:])
    np.testing.assert_allclose(answer.probabilities.sum(axis=1), 1)
    confidence = answer.probabilities.max(axis=1).mean()
    assert confidence == pytest.approx(np.mean(answer.labels == y[500:]), abs=0.06)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "settings",
    [
        *(
            {"solver": name, "loss": SOLVERS[name].losses[0]}
            for name in SOLVERS
            if name not in ("smo", "streamed_newton")
        ),
        {"multiclass": "weston_watkins"},
        {"kernel": "rbf", "gamma": 0.5, "n_components": 60},
        {"kernel": "rbf", "gamma": 0.5, "n_components": 60, "solver": "streamed_newton"},
    ],
    ids=str,
)
def test_every_solver_and_scheme_gives_probabilities(n_classes, settings):
    x, y = oracles.classification(10, 1200, 5, n_classes)
    usual = SVC(kernel="linear", probability=True)
    own, expected = (
        log_loss(y[200:], model.fit(x[:200], y[:200]).predict_proba(x[200:]))
        for model in (usual.unfitted_copy(**settings), usual)
    )
    assert own <= 1.25 * expected


def rare_positives():
    rng = np.random.default_rng(3)
    y = (rng.random(600) < 0.15).astype(int)
    return rng.normal(size=(600, 2)) + y[:, None], y


def test_class_weights_move_the_labels_and_keep_the_base_rate():
    x, y = rare_positives()
    model = SVC(probability=True, class_weight={1: 5}).fit(x, y)
    probabilities = model.predict_proba(x)
    assert probabilities[:, 1].mean() == pytest.approx(y.mean(), abs=0.02)
    assert model.predict(x).tolist() == (probabilities * [1, 5]).argmax(axis=1).tolist()
    assert model.predict(x).mean() > 1.5 * y.mean()


@pytest.mark.parametrize("unit", [1, 0.01])
def test_row_weights_move_the_base_rate(unit):
    x, y = rare_positives()
    weights = unit * (1 + 4 * y)
    probabilities = SVC(probability=True, C=1 / unit).fit(x, y, weights).predict_proba(x)
    rate = np.average(probabilities[:, 1], weights=weights)
    assert rate == pytest.approx(np.average(y, weights=weights), abs=0.03)


@pytest.mark.parametrize("positive", [0, 1])
def test_a_threshold_is_on_the_positive_class(positive):
    x, y = rare_positives()
    model = SVC(probability=True, class_weight="balanced", positive_class=positive).fit(x, y)
    answer = model.answer(x)
    labels = model.with_threshold(answer, 0.3).labels
    assert ((labels == positive) == (answer.probabilities[:, positive] >= 0.3)).all()
    assert answer.probabilities[y == 1, 1].mean() > answer.probabilities[y == 0, 1].mean()


@pytest.mark.parametrize(
    ("n_classes", "probability", "threshold"), [(3, True, 0.5), (2, False, 0.5), (2, True, 2)]
)
def test_a_threshold_that_cannot_apply_is_refused(n_classes, probability, threshold):
    x, y = oracles.classification(4, 90, 5, n_classes)
    model = SVC(probability=probability).fit(x, y)
    with pytest.raises(InvalidInputError, match="threshold"):
        model.with_threshold(model.answer(x), threshold)


def test_probabilities_leave_the_machines_alone_and_follow_the_seed():
    x, y = oracles.classification(5, 150, 4, n_classes=3)
    first, again, other = (SVC(probability=True, seed=seed).fit(x, y) for seed in (1, 1, 2))
    assert np.array_equal(first.predict_proba(x), again.predict_proba(x))
    assert not np.array_equal(first.predict_proba(x), other.predict_proba(x))
    plain = again.set_params(probability=False).fit(x, y)
    assert np.array_equal(first.decision_values(x), plain.decision_values(x))
    assert not hasattr(plain, "predict_proba")
    assert plain.answer(x).probabilities is None


def test_one_row_for_each_class_is_refused():
    with pytest.raises(InvalidInputError, match="one row for each class"):
        SVC(probability=True).check((3, 1), ["a", "b", "c"])


def test_two_rows_for_each_class_agree_with_their_labels():
    x, y = np.array([[0.0], [1], [10], [11], [20], [21]]), np.repeat([0, 1, 2], 2)
    assert SVC(probability=True, C=10).fit(x, y).predict(x).tolist() == y.tolist()


def test_a_class_with_one_row_is_a_warning():
    x, y = np.array([[0.0], [1], [2], [10], [11], [12], [30]]), np.array([*"aaabbbc"])
    with pytest.warns(MaxmarginWarning, match="No row of 'c' was held out"):
        model = SVC(probability=True, C=10).fit(x, y)
    assert model.predict(x).tolist() == y.tolist()


def test_a_fold_may_be_too_uneven_for_the_nu_that_all_rows_allow():
    x, y = np.arange(20.0)[:, None], np.repeat([0, 1], [17, 3])
    assert NuSVC(nu=0.3, probability=True).fit(x, y).predict([[0], [19]]).tolist() == [0, 1]


@pytest.mark.usefixtures("as_if_large")
def test_progress_covers_the_folds():
    watcher = cases.Watcher()
    SVC(probability=True).fit(*oracles.classification(6, 300, 4, n_classes=3), monitor=watcher)
    fractions = [progress.fraction for progress in watcher.seen]
    assert fractions[-1] == 1
    assert np.diff([0, *fractions]).max() < 0.2


@pytest.mark.usefixtures("as_if_large")
def test_a_cancel_reaches_the_folds():
    watcher = cases.Watcher(0.4, Monitor.cancel)
    with pytest.raises(CancelledError):
        SVC(probability=True).fit(*oracles.classification(7, 300, 4), monitor=watcher)
    assert watcher.seen[-1].fraction < 0.6


@pytest.mark.parametrize(("after", "n_folds"), [(0.01, 0), (0.4, 2)])
@pytest.mark.usefixtures("as_if_large")
def test_a_time_limit_costs_folds_before_it_costs_the_model(after, n_folds):
    x, y = oracles.classification(8, 300, 4)
    model = SVC(probability=True).fit(x, y, monitor=cases.Watcher(after, cases.Watcher.expire))
    assert model.optimality_["converged"]
    assert f"after {n_folds} of their folds" in model.warnings_[0]["detail"]
    assert log_loss(y, model.predict_proba(x)) < 0.5


def test_a_grid_search_can_score_the_probabilities():
    search = GridSearchCV(
        NuSVC(probability=True), {"gamma": [30, 0.3]}, scoring="neg_log_loss", cv=2
    )
    assert search.fit(*oracles.classification(9, 200, 3)).best_params_ == {"gamma": 0.3}
