"""A matrix goes into an ONNX graph as float32, unless that is too coarse for a column."""

import numpy as np
import onnxruntime
import pytest
from sklearn import linear_model, svm
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from maxmargin import SVC
from maxmargin.exchange.onnx_file import write_onnx
from maxmargin.exchange.sklearn.pipeline import convert
from maxmargin.monitor import Monitor
from maxmargin.training.training import Training
from maxmargin.validation.examples import Examples

TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64}


def rows(offset, unit):
    x = np.random.default_rng(0).normal(size=(300, 2))
    return x * [unit, 1] + [offset, 0], (x.sum(axis=1) > 0).astype(int)


def trained(x, y, scale, **parameters):
    examples = Examples(x, y, np.ones(len(x)), np.arange(len(x)))
    return Training(examples, SVC(threads=1, **parameters), scale, "none").run(Monitor()).model


def exported(model, x, path):
    """The type of the input, and the labels."""
    write_onnx(model, path)
    session = onnxruntime.InferenceSession(path)
    dtype = TYPES[session.get_inputs()[0].type]
    return dtype, session.run(["predictions"], {"x": x.astype(dtype)})[0].tolist()


@pytest.mark.parametrize(
    ("scale", "offset", "unit"),
    [
        *((scale, 1.7e9, 300) for scale in ("standard", "minmax", "robust", "quantile")),
        ("none", 1.7e9, 1),
        ("standard", 0, 1e40),
        ("maxabs", 0, 1e-50),
    ],
)
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_a_column_that_float32_cannot_hold_keeps_its_labels(tmp_path, kernel, scale, offset, unit):
    x, y = rows(offset, unit)
    model = trained(x, y, scale, kernel=kernel, **({"gamma": 0.5} if kernel == "rbf" else {}))
    assert exported(model, x, tmp_path / "onnx")[1] == model.predict(x).tolist()


@pytest.mark.parametrize(
    "fitted",
    [
        svm.SVC(gamma=0.5),
        linear_model.RidgeClassifier(),
        make_pipeline(MinMaxScaler(), svm.LinearSVC()),
    ],
    ids=["vectors", "intercept", "scaler"],
)
def test_so_does_that_of_a_converted_model(tmp_path, fitted):
    x, y = rows(1e7, 1)
    model = convert(fitted.fit(x, y))
    assert exported(model, x, tmp_path / "onnx")[1] == fitted.predict(x).tolist()


@pytest.mark.parametrize("scale", ["none", "standard", "quantile"])
@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (2008, 2), (1e6, 1e5)])
def test_other_models_take_float32(tmp_path, scale, offset, unit):
    x, y = rows(offset, unit)
    assert exported(trained(x, y, scale), x, tmp_path / "onnx")[0] == np.float32
