"""`maxmargin.svm` against `sklearn.svm`. `make test-conformance` runs scikit-learn's own tests."""

import inspect
import pickle
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
import sklearn.svm
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import maxmargin
import maxmargin.svm
from tests.core import oracles

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
CLASSES = [name for name in maxmargin.svm.__all__ if name != "l1_min_c"]


def fitted_pair(name, n_classes=3, form=np.asarray, **settings):
    x, y = oracles.classification(0, 90, 5, n_classes)
    weights = 1 + np.arange(90) % 3 / 2
    y = y + x[:, 0] + 3 if "SVR" in name else np.array(["b", "c", "a", "d"])[y]
    kinds = getattr(maxmargin.svm, name), getattr(sklearn.svm, name)
    return *(kind(**settings).fit(form(x + 0.5), y, weights) for kind in kinds), form(x[::-1] * 0.9)


def answers(estimator, x):
    return getattr(estimator, "decision_function", estimator.predict)(x)


@pytest.mark.parametrize("name", CLASSES)
def test_the_arguments_are_the_same(name):
    ours, theirs = getattr(maxmargin.svm, name), getattr(sklearn.svm, name)
    assert inspect.signature(ours) == inspect.signature(theirs)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("SVC", {"class_weight": {"b": 3}, "decision_function_shape": "ovo"}),
        ("SVC", {"kernel": "poly", "gamma": "auto", "coef0": 1, "class_weight": "balanced"}),
        ("NuSVC", {"nu": 0.2, "class_weight": {"b": 3}}),
        ("SVR", {}),
        ("NuSVR", {"kernel": "linear"}),
        ("OneClassSVM", {"nu": 0.3}),
    ],
)
def test_kernel_machines_have_the_same_attributes(name, settings, n_classes, form):
    ours, theirs, x = fitted_pair(name, n_classes, form, tol=1e-9, **settings)
    for attribute in ("support_", "support_vectors_", "n_support_", "dual_coef_", "intercept_"):
        mine, expected = getattr(ours, attribute), getattr(theirs, attribute)
        assert (type(mine), mine.dtype) == (type(expected), expected.dtype)
        np.testing.assert_allclose(oracles.dense(mine), oracles.dense(expected), 1e-3, 1e-3)
    np.testing.assert_allclose(answers(ours, x), answers(theirs, x), 1e-4, 1e-4)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(ours)).predict(x), ours.predict(x))
    assert ours.optimality_["converged"]


def test_tied_votes_go_to_the_first_class():
    x, y = oracles.classification(1, 60, 2, n_classes=6, noise=9)
    queries = oracles.random_rows(2, 2000, 2)
    ours, theirs = (m.SVC(tol=1e-9).fit(x, y) for m in (maxmargin.svm, sklearn.svm))
    assert (theirs.predict(queries) != theirs.decision_function(queries).argmax(axis=1)).sum() > 20
    assert (ours.predict(queries) == theirs.predict(queries)).mean() > 0.999


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("LinearSVC", {"class_weight": {"b": 3}}),
        ("LinearSVC", {"loss": "hinge", "intercept_scaling": 0.2}),
        ("LinearSVC", {"penalty": "l1", "C": 0.1}),
        ("LinearSVC", {"fit_intercept": False, "dual": True}),
        ("LinearSVC", {"multi_class": "crammer_singer", "class_weight": {"b": 3}}),
        ("LinearSVR", {"epsilon": 0.2}),
        ("LinearSVR", {"epsilon": 0.2, "loss": "squared_epsilon_insensitive"}),
    ],
)
def test_linear_machines_solve_liblinears_problems(name, settings, n_classes, form):
    ours, theirs, x = fitted_pair(name, n_classes, form, tol=1e-9, max_iter=10**6, **settings)
    assert (ours.coef_.shape, np.shape(ours.intercept_)) == (
        theirs.coef_.shape,
        np.shape(theirs.intercept_),
    )
    np.testing.assert_allclose(answers(ours, x), answers(theirs, x), atol=2e-3)


def test_a_class_without_weight_is_never_predicted():
    x, y = oracles.classification(0, 90, 3, n_classes=3)
    for lost in range(3):
        model = maxmargin.svm.SVC(probability=True).fit(x, y, sample_weight=y != lost)
        kept = sklearn.svm.SVC(gamma=model._gamma).fit(x[y != lost], y[y != lost])
        np.testing.assert_array_equal(model.predict(x), kept.predict(x))
        assert model.predict_proba(x)[:, lost].max() < 0.01


def test_an_edited_attribute_shows_in_predictions():
    ours, _, x = fitted_pair("SVR")
    before = ours.predict(x)
    ours._intercept_[0] += 1
    np.testing.assert_allclose(ours.predict(x), before + 1)


@pytest.mark.parametrize("name", CLASSES)
def test_skl2onnx_converts_them(name):
    if sklearn.__version__.startswith("1.10."):
        pytest.skip("skl2onnx 1.20 cannot be imported beside this scikit-learn")
    from skl2onnx import to_onnx

    ours, theirs, x = fitted_pair(name, tol=1e-6, max_iter=10**6)
    graphs = (to_onnx(one, x.astype("f")).SerializeToString() for one in (ours, theirs))
    mine, expected = (
        onnxruntime.InferenceSession(one).run(None, {"X": x.astype("f")}) for one in graphs
    )
    assert list(map(type, mine)) == list(map(type, expected))
    if "SVR" in name:
        np.testing.assert_allclose(mine[0].ravel(), ours.predict(x), atol=1e-4)
    else:
        np.testing.assert_array_equal(mine[0].ravel(), ours.predict(x))


def test_a_broken_skl2onnx_does_not_break_the_import(tmp_path):
    (tmp_path / "skl2onnx.py").write_text("print('tried'); raise AttributeError('a lost name')")
    program = "from maxmargin.svm import SVC; print(SVC().fit([[0], [1]], [3, 4]).predict([[1]]))"
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.split() == ["tried", "[4]"], done.stderr


def test_our_own_classes_take_scikit_learns_spellings():
    x, y = oracles.classification(0, 60, 4)
    spelt = maxmargin.SVC(gamma="auto", max_iter=-1, random_state=3, probability=True).fit(x, y)
    plain = maxmargin.SVC(gamma=0.25, seed=3, probability=True).fit(x, y)
    np.testing.assert_array_equal(spelt.predict_proba(x), plain.predict_proba(x))
    other = spelt.set_params(random_state=np.random.RandomState(0)).fit(x, y)
    assert (other.predict_proba(x) != plain.predict_proba(x)).any()


@pytest.mark.parametrize("name", CLASSES)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_plain_arrays_skip_the_checks_and_change_nothing(name, n_classes):
    x, y = oracles.classification(0, 60, 3, n_classes)
    kind = getattr(maxmargin.svm, name)
    given = {"random_state": 0} if name.startswith("Linear") else {}
    quick, checked = vars(kind(**given).fit(x, y)), vars(kind(**given).fit(x.tolist(), y.tolist()))
    np.testing.assert_equal(quick, checked)
    with pytest.raises(ValueError, match="'tol' parameter"):
        kind(tol=-1).fit(x, y)
    x[0, 0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        kind().fit(x, y)


@pytest.mark.parametrize("name", ["LinearSVC", "LinearSVR"])
def test_a_linear_fit_that_max_iter_stops_says_so(name):
    x, y = oracles.classification(0, 200, 5, 3)
    with pytest.warns(ConvergenceWarning, match="Liblinear failed to converge"):
        stopped = getattr(maxmargin.svm, name)(max_iter=1).fit(x, y)
    assert (stopped.n_iter_, stopped.optimality_["converged"]) == (1, False)
