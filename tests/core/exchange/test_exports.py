"""Every kind of model, against onnxruntime and LIBSVM's predictor."""

import numpy as np
import onnx
import pytest
from scipy import sparse

from maxmargin import (
    KNN,
    RVC,
    RVR,
    SVC,
    SVR,
    InvalidInputError,
    LeastSquares,
    NuSVC,
    NuSVR,
    OneClassSVM,
    Perceptron,
)
from maxmargin.exchange.libsvm_export import write_libsvm
from maxmargin.exchange.onnx import graph as onnx_graph
from maxmargin.exchange.onnx_file import write_onnx
from maxmargin.explanation import explain
from maxmargin.monitor import Monitor
from maxmargin.training.training import Training
from maxmargin.validation.examples import Examples
from tests.service.exchange.peers import blobs, has_tied_votes, libsvm_predict, run_onnx

DIVIDE = {"divide": 3}
IN_LIBSVM = {
    "two classes": (SVC(), 2, DIVIDE),
    "votes": (SVC(C=30), 5, "none"),
    "positive class": (SVC(positive_class=-1, kernel="poly", coef0=1), 4, "maxabs"),
    "sigmoid": (SVC(kernel="sigmoid", gamma=0.05, coef0=-0.3, positive_class=-4), 2, DIVIDE),
    "linear": (SVC(kernel="linear"), 4, "standard"),
    "sgd": (SVC(kernel="linear", solver="sgd", max_iter=5), 2, "minmax"),
    "squared hinge": (SVC(loss="squared_hinge", probability=True), 3, DIVIDE),
    "landmarks": (SVC(n_components=20), 4, DIVIDE),
    "nu_svc": (NuSVC(nu=0.4), 3, "none"),
    "two probabilities": (SVC(probability=True, positive_class=-4), 2, "none"),
    "coupled probabilities": (SVC(probability=True, positive_class=-1), 4, "none"),
    "svr": (SVR(C=10), 2, DIVIDE),
    "linear svr": (SVR(kernel="linear"), 2, "standard"),
    "svr on landmarks": (SVR(n_components=20), 2, "none"),
    "svr without vectors": (SVR(epsilon=1000), 2, "none"),
    "nu_svr": (NuSVR(kernel="poly", degree=2), 2, "none"),
    "one_class": (OneClassSVM(nu=0.2), 2, DIVIDE),
}
NOT_IN_LIBSVM = {
    "scaled": (SVC(), 3, "standard", "standard scaling"),
    "shifted": (SVR(kernel="poly"), 2, "standard", "poly kernel"),
    "cosine": (SVC(kernel="cosine"), 3, "none", "no cosine kernel"),
    "ovr": (SVC(multiclass="ovr", probability=True), 3, "none", "ovr"),
    "joint": (SVC(kernel="linear", multiclass="weston_watkins"), 2, "none", "weston_watkins"),
    "weighted": (SVC(probability=True, class_weight={-4: 3}), 3, "none", "class weight"),
    "rvc": (RVC(), 2, "none", "rvc"),
    "three rvc": (RVC(), 3, "standard", "rvc"),
    "rvr": (RVR(), 2, "standard", "rvr"),
    "linear rvr": (RVR(kernel="linear"), 2, "none", "rvr"),
    "perceptron": (Perceptron(max_iter=5), 3, "standard", "perceptron"),
    "least squares": (LeastSquares(), 3, "none", "least_squares"),
}
CASES = IN_LIBSVM | NOT_IN_LIBSVM


def trained(estimator, n_classes, scale, change=lambda x: x):
    """The model, and new rows for it."""
    x, codes, targets = blobs(n_classes)
    y = {"classification": 3 * codes - 4, "regression": targets, "novelty": None}[estimator.task]
    examples = Examples(change(x), y, np.ones(len(x)), np.arange(len(x)))
    training = Training(examples, estimator.unfitted_copy(threads=1), scale, "none")
    return training.run(Monitor()).model, blobs(n_classes, 500, seed=1)[0]


def assert_same_in_onnx(model, x, path):
    write_onnx(model, path)
    taken = onnx.load(path).graph.input[0].type.tensor_type.elem_type
    outputs = run_onnx(
        path.read_bytes(), {"x": x.astype(onnx.helper.tensor_dtype_to_np_dtype(taken))}
    )
    expected = model.answer(x)._asdict()
    expected |= {"predictions": expected.pop("labels"), "scores": None}
    assert outputs.keys() == {name for name, own in expected.items() if own is not None}
    for name, values in outputs.items():
        assert values.dtype == expected[name].dtype
        np.testing.assert_allclose(values, expected[name], rtol=1e-8, atol=1e-8, err_msg=name)


@pytest.mark.parametrize("case", CASES)
def test_onnxruntime_gives_the_same_answers(case, tmp_path):
    model, x = trained(*CASES[case][:3])
    x[0, 1] = np.nan
    assert_same_in_onnx(model, x, tmp_path / "model")


def test_an_offset_costs_onnx_no_digits(tmp_path):
    model, x = trained(SVC(gamma=0.3), 3, "none", lambda x: x + np.array([2.0**30, 0, 0, 0]))
    x[:, 0] = 2.0**30
    assert_same_in_onnx(model, x, tmp_path / "model")


def test_sparse_rows_export_like_dense_ones(tmp_path):
    model, x = trained(SVC(), 2, DIVIDE, lambda x: sparse.csr_array(x * (x > 0)))
    assert_same_in_onnx(model, x, tmp_path / "model")
    write_libsvm(model, tmp_path / "model")
    assert (libsvm_predict(tmp_path / "model", x)[0] == model.predict(x)).all()


@pytest.mark.parametrize("case", IN_LIBSVM)
def test_libsvm_gives_the_same_answers(case, tmp_path):
    model, x = trained(*IN_LIBSVM[case])
    write_libsvm(model, path := tmp_path / "model")
    expected, (labels, values) = model.answer(x), libsvm_predict(path, x)
    np.testing.assert_allclose(np.sort(values), np.sort(expected.decision_values), atol=1e-8)
    clear = np.ones(len(x), dtype=bool)
    if expected.probabilities is not None:
        labels, probabilities = libsvm_predict(path, x, probability=True)
        np.testing.assert_allclose(probabilities, expected.probabilities, atol=0.005)
        clear = np.diff(np.sort(probabilities))[:, -1] > 0.01
    elif expected.scores is not None:
        clear = ~has_tied_votes(expected.scores)
    assert clear.mean() > 0.9
    np.testing.assert_allclose(labels[clear], expected.labels[clear], atol=1e-8)


@pytest.mark.parametrize("case", NOT_IN_LIBSVM)
def test_what_libsvm_cannot_express_is_refused(case, tmp_path):
    *settings, cause = NOT_IN_LIBSVM[case]
    with pytest.raises(InvalidInputError, match=f"{cause}.*Export it as onnx"):
        write_libsvm(trained(*settings)[0], tmp_path / "model")


def test_what_onnx_cannot_express_is_refused(tmp_path, monkeypatch):
    with pytest.raises(InvalidInputError, match="knn"):
        write_onnx(trained(KNN(), 2, "none")[0], tmp_path / "model")
    monkeypatch.setattr(onnx_graph, "MAX_BYTES", 100)
    with pytest.raises(InvalidInputError, match="as dense tensors"):
        write_onnx(trained(SVC(), 2, "none")[0], tmp_path / "model")


@pytest.mark.parametrize("case", CASES)
def test_all_contributions_and_the_intercept_are_the_decision_value(case):
    model, x = trained(*CASES[case][:3])
    expected = model.answer(x[:20])
    for row, item in enumerate(explain(model, x[:20], top=1000)):
        assert item["prediction"] == pytest.approx(expected.labels[row])
        total = sum(term["contribution"] for term in item["contributions"]) + item["intercept"]
        assert total == pytest.approx(expected.decision_values[row, item["machine"]], abs=1e-7)
        assert item["remainder"] == pytest.approx(item["intercept"], abs=1e-7)
        if model.classes_ is not None:
            assert item["prediction"] in (item["positive"], item["negative"])
