import io
import pickle

import joblib
import numpy as np
import pytest
from scipy import sparse

import maxmargin
from maxmargin import SVC, ModelFileError, load
from maxmargin.data.tables import Categorical, Table
from maxmargin.estimators.knn import KNN
from maxmargin.estimators.least_squares import LeastSquares
from maxmargin.estimators.nu_svc import NuSVC
from maxmargin.estimators.one_class import OneClassSVM
from maxmargin.estimators.perceptron import Perceptron
from maxmargin.estimators.rvm import RVC, RVR
from maxmargin.estimators.svr import SVR, NuSVR
from maxmargin.explanation.inspection import SupportVectors, describe_machine
from maxmargin.model_file import save
from tests.core import oracles
from tests.core.cases import train

X, NUMBERS = oracles.classification(1, 90, 5, n_classes=3)
FORMS = {
    "dense": X,
    "sparse": sparse.csr_array(X * (X > -0.3)),
    "table": Table({"size": X[:, 0], "shade": Categorical(NUMBERS, ["red", "green", "blue"])}),
}
MODELS = [
    (SVC(probability=True, class_weight={"b": 2}), np.array([*"abc"])[NUMBERS]),
    (SVC(kernel="linear", positive_class=False, class_weight={True: 2}), NUMBERS == 1),
    (NuSVC(nu=0.3, multiclass="ovr", probability=True), NUMBERS),
    (SVR(kernel="poly"), 100.0 * NUMBERS),
    (SVR(n_components=20), 100.0 * NUMBERS),
    (SVR(kernel="linear", solver="dual_cd"), 100.0 * NUMBERS),
    (SVC(kernel="linear", solver="sgd", probability=True), NUMBERS),
    (SVC(n_components=20, multiclass="weston_watkins"), NUMBERS),
    (Perceptron(max_iter=5), NUMBERS),
    (LeastSquares(), NUMBERS),
    (RVC(), NUMBERS),
    (RVR(), 100 * X[:, 1]),
    (KNN(), NUMBERS),
    (SVR(epsilon=9), 100.0 * NUMBERS),
    (NuSVR(kernel="linear"), 100 * X[:, 0]),
    (OneClassSVM(), None),
]


def check_plain(value):
    if isinstance(value, np.ndarray):
        assert np.isfinite(value).all()
    elif type(value) in (dict, list):
        for part in value.values() if isinstance(value, dict) else value:
            check_plain(part)
    else:
        assert type(value) in (str, int, float, bool, type(None))


def everything_shown(model, data):
    vectors = SupportVectors(model)
    return (
        list(model.apply(data, [])),
        list(vectors.describe(vectors.select(None, None, None, None), with_features=True)),
        [describe_machine(model, index) for index in range(len(model.estimator.machines_))],
        model.estimator.resolved_parameters(),
        model.estimator.optimality_,
        model.metrics,
        model.warnings,
    )


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("estimator", "y"), MODELS, ids=[repr(own) for own, _ in MODELS])
def test_a_model_comes_back_the_same_from_plain_values(tmp_path, form, estimator, y):
    data, path = FORMS[form], tmp_path / "model.joblib"
    model = train(estimator, data, y, scale="standard", validation="none")
    save(model, path)
    check_plain(joblib.load(path))
    for copy in (load(path), pickle.loads(pickle.dumps(model))):
        np.testing.assert_equal(everything_shown(copy, data), everything_shown(model, data))
    load(path).estimator.check(data.shape, y)  # its stored parameters can train again


@pytest.mark.parametrize("form", ["maxmargin", "joblib"])
@pytest.mark.parametrize(("kernel", "learning"), [("laplacian", "curves"), ("rbf", "diagonal")])
def test_learned_features_of_sparse_rows_come_back_from_a_stream(form, kernel, learning):
    x, y = oracles.classification(0, 120, 60, density=0.1)
    estimator = SVC(kernel=kernel, feature_learning=learning)
    model = maxmargin.train(x, y, estimator=estimator, validation="none")
    model.save(stream := io.BytesIO(), form)
    stream.seek(0)
    np.testing.assert_allclose(load(stream).decision_values(x), model.decision_values(x.toarray()))


def test_files_that_cannot_be_read_say_why(tmp_path):
    path = tmp_path / "model.joblib"
    save(train(SVC(), X, NUMBERS, validation="none"), path)
    state = joblib.load(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ModelFileError, match="damaged"):
        load(path)
    joblib.dump([1, 2], path)
    with pytest.raises(ModelFileError, match="not a Maxmargin model"):
        load(path)
    joblib.dump({**state, "format_version": 99}, path)
    with pytest.raises(ModelFileError, match="Upgrade"):
        load(path)
