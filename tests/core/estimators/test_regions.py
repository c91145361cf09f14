"""Local machines, which `region_rows` asks for."""

import numpy as np
import onnxruntime
import pytest
from scipy import sparse
from sklearn import svm

import maxmargin
from maxmargin import SVC, SVR, InvalidInputError
from maxmargin.exchange.libsvm_export import write_libsvm
from maxmargin.exchange.onnx_file import write_onnx

pytestmark = pytest.mark.filterwarnings("ignore::maxmargin.MaxmarginWarning")

RNG = np.random.default_rng(0)
X, NEW = RNG.normal(size=(400, 3)) * [3, 1, 1], RNG.normal(size=(60, 3)) * [3, 1, 1]
VALUES = np.sin(X[:, 0]) + X[:, 1] + RNG.normal(size=400) / 5
BANDS = np.digitize(X[:, 0], [-3, -1, 1, 3])  # of which each region lacks some


@pytest.mark.parametrize(
    ("ours", "theirs", "y"), [(SVC, svm.SVC, VALUES > 0), (SVR, svm.SVR, VALUES)]
)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_each_region_has_libsvms_machine_of_its_rows(ours, theirs, y, form):
    model = ours(gamma=0.3, tol=1e-6, region_rows=100).fit(form(X), y)
    regions, values = model.solution_.regions, model.decision_values(form(NEW))[:, 0]
    assert np.bincount(regions(X)).tolist() == [100] * 4
    support = []
    for number in range(4):
        rows, asked = np.flatnonzero(regions(X) == number), regions(NEW) == number
        oracle = theirs(gamma=0.3, tol=1e-6).fit(X[rows], y[rows])
        expected = getattr(oracle, "decision_function", oracle.predict)(NEW[asked])
        np.testing.assert_allclose(values[asked], expected, atol=1e-4)
        support += rows[oracle.support_].tolist()
    assert sorted(model.support_) == sorted(support)
    assert model.optimality_["converged"]
    assert model.optimality_["approximate"]
    assert model.optimality_["relative_gap"] < 1e-4


@pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_a_region_may_lack_classes(multiclass, loss):
    model = SVC(C=30, loss=loss, multiclass=multiclass, probability=True, region_rows=100)
    assert (
        np.mean(model.fit(X, BANDS).predict(NEW) == np.digitize(NEW[:, 0], [-3, -1, 1, 3])) > 0.85
    )


def test_several_labels():
    assert np.mean(SVC(region_rows=100).fit(X, X > 0).predict(NEW) == (NEW > 0)) > 0.85


def test_equal_rows_stay_in_one_region():
    x = np.repeat([[0.0], [1.0]], 250, axis=0)
    model = SVC(region_rows=100).fit(x, x[:, 0] > 0)
    assert model.predict([[0.0], [1.0], [7.0]]).tolist() == [False, True, True]


def test_few_rows_are_fitted_whole():
    local, whole = (SVR(region_rows=rows).fit(X, VALUES) for rows in (400, None))
    np.testing.assert_array_equal(local.predict(NEW), whole.predict(NEW))


@pytest.mark.parametrize("fields", [{"kernel": "linear"}, {"n_components": 9}, {"region_rows": 9}])
def test_what_does_not_go_with_regions_is_refused(fields):
    with pytest.raises(InvalidInputError, match="region_rows"):
        SVC(**{"region_rows": 100} | fields).fit(X, BANDS)


@pytest.fixture(scope="module")
def model():
    estimator = {"type": "svr", "region_rows": 100}
    return maxmargin.train(X, VALUES, estimator=estimator, validation="none")


@pytest.mark.parametrize("name", ["model.maxmargin", "model.joblib"])
def test_a_saved_model_answers_alike(model, name, tmp_path):
    model.save(tmp_path / name)
    np.testing.assert_array_equal(maxmargin.load(tmp_path / name).predict(NEW), model.predict(NEW))


def test_onnx_answers_alike_and_libsvm_is_refused(model, tmp_path):
    write_onnx(model, tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    (given,) = session.get_inputs()
    rows = NEW.astype(np.float32 if given.type == "tensor(float)" else np.float64)
    (answers,) = session.run(["predictions"], {given.name: rows})
    np.testing.assert_allclose(answers, model.predict(rows), atol=1e-6)
    with pytest.raises(InvalidInputError, match="regions"):
        write_libsvm(model, tmp_path / "model.txt")


def test_the_terms_of_a_rows_own_region_add_up(model):
    for item in model.explain(NEW[:5], top=100)["items"]:
        total = sum(term["contribution"] for term in item["contributions"]) + item["intercept"]
        assert total == pytest.approx(item["decision_value"])


def test_a_compression_follows_the_regions(model):
    assert np.corrcoef(model.compress(60).predict(NEW), model.predict(NEW))[0, 1] > 0.98


def test_a_grid_scores_the_local_machines():
    fields = {"estimator": {"type": "svc", "region_rows": 100}, "validation": {"folds": 2}}
    searched = maxmargin.train(X, BANDS, search={"grid": {"C": [1.0]}}, **fields)
    plain = maxmargin.train(X, BANDS, **fields)
    assert searched.metrics["validation"]["accuracy"] == plain.metrics["validation"]["accuracy"]
