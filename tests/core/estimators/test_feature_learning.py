import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm

from maxmargin import RVC, RVR, SVC, SVR, CancelledError, InvalidInputError, Monitor, NuSVC, NuSVR

X = np.random.default_rng(0).normal(size=(600, 20))
XOR = X[:, 3] * X[:, 7] > 0
TRAINING, TEST = slice(300), slice(300, None)


def score(estimator, y, x=X):
    return estimator.fit(x[TRAINING], y[TRAINING], monitor=Monitor()).score(x[TEST], y[TEST])


@pytest.mark.parametrize("kind", [SVC, NuSVC, RVC, SVR, NuSVR, RVR])
def test_the_columns_that_matter_are_found_and_the_rest_dropped(kind):
    y = XOR if kind.task == "classification" else X[:, 3] * np.tanh(X[:, 7])
    learner = kind(feature_learning="diagonal")
    assert score(kind(), y) < 0.8 < 0.88 < score(learner, y)
    features = learner.feature_map_
    assert set(features.kept[np.argsort(-features.weights)[:2]]) == {3, 7}
    assert learner.support_vectors_.shape[1] == len(features.kept) < 10
    assert np.array_equal(pickle.loads(pickle.dumps(learner)).predict(X), learner.predict(X))


def test_a_full_map_finds_a_direction_that_no_column_has():
    direction = np.resize([1.0, -1.0], 20) / 20**0.5
    y, full = np.sin(2 * X @ direction), SVR(feature_learning="full")
    assert score(SVR(feature_learning="diagonal"), y) < 0.5 < 0.8 < score(full, y)
    assert abs(np.linalg.eigh(full.feature_map_.factors)[1][:, -1] @ direction) > 0.95


@pytest.mark.parametrize(
    ("kernel", "form"), [("rbf", "diagonal"), ("rbf", "full"), ("linear", "diagonal")]
)
def test_the_last_fit_is_libsvms_on_the_mapped_rows(kernel, form):
    y = X[:, 3] + X[:, 7] ** 3 > 0
    ours = SVC(kernel=kernel, feature_learning=form, tol=1e-6).fit(X[TRAINING], y[TRAINING])
    features = ours.feature_map_
    assert features.rounds
    theirs = svm.SVC(kernel=kernel, tol=1e-6).fit(features(X[TRAINING]), y[TRAINING])
    assert ours.decision_function(X) == pytest.approx(
        theirs.decision_function(features(X)), abs=2e-3
    )
    if kernel == "rbf":  # so that a given γ keeps its meaning
        assert ours.gamma_ == pytest.approx(1 / (20 * X[TRAINING].var()))


def test_the_map_depends_on_neither_the_threads_nor_the_matrix_form():
    maps = [
        SVC(kernel="laplacian", feature_learning="diagonal", threads=threads)
        .fit(x, XOR[:200])
        .feature_map_
        for x, threads in ((X[:200], 1), (X[:200], 3), (sparse.csr_array(X[:200]), 1))
    ]
    assert np.array_equal(maps[0].factors, maps[1].factors)
    assert maps[2].factors == pytest.approx(maps[0].factors, rel=1e-2)


def test_probabilities_come_from_folds_that_learn_their_own_features():
    """A map that had seen all the rows would make noise look certain."""
    rng = np.random.default_rng(1)
    x, y = rng.normal(size=(160, 300)), np.arange(160) % 2
    model = SVC(feature_learning="diagonal", probability=True).fit(
        x[:80], y[:80], monitor=Monitor()
    )
    assert model.predict_proba(x[80:]).max(axis=1).mean() < 0.7


@pytest.mark.parametrize("x", [np.ones((30, 3)), X[:4], X[:30, :1], X[:30] * 1e60])
def test_degenerate_rows_still_give_a_model(x):
    y = np.arange(len(x)) % 2
    assert np.isfinite(
        SVC(feature_learning="full").fit(x, y, monitor=Monitor()).decision_function(x)
    ).all()


def test_learning_heeds_a_cancel_and_a_time_limit():
    (monitor := Monitor()).cancel()
    with pytest.raises(CancelledError):
        SVC(feature_learning="full").fit(X, XOR, monitor=monitor)
    assert SVC(feature_learning="full").fit(X, XOR, monitor=Monitor(1e-9)).feature_map_.rounds == 0


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"kernel": "precomputed"}, "needs a gradient"),
        ({"kernel": "chi2"}, "negative values"),
        ({"kernel": "linear", "solver": "sgd"}, "all the rows"),
    ],
)
def test_what_cannot_learn_features_is_refused(settings, cause):
    with pytest.raises(InvalidInputError, match=cause):
        SVC(feature_learning="full", **settings).fit(X, XOR)


def test_an_intercept_shift_moves_every_decision_value_even_from_a_warm_start():
    shifted = SVC(intercept_shift=0.4, warm_start=True).fit(X, XOR).fit(X, XOR)
    expected = SVC().fit(X, XOR).decision_function(X) + 0.4
    assert shifted.decision_function(X) == pytest.approx(expected, abs=5e-3)
    with pytest.raises(InvalidInputError, match="two classes"):
        shifted.fit(X, np.arange(600) % 3)
