"""The kernels for counts, fingerprints and heavy tails, against their matrices in NumPy."""

import numpy as np
import onnxruntime
import pytest
from scipy import sparse
from sklearn import svm

from maxmargin import RVC, RVR, SVC, SVR, InvalidInputError, Monitor, NuSVC, NuSVR, OneClassSVM
from maxmargin.data.tables import Table
from maxmargin.exchange.libsvm_export import write_libsvm
from maxmargin.exchange.onnx_file import write_onnx
from maxmargin.explanation import explain
from maxmargin.kernels.families import make_kernel
from maxmargin.kernels.tiles import usable_paths
from maxmargin.training.training import Training
from maxmargin.validation.examples import Examples
from tests.core import oracles
from tests.core.cases import searching
from tests.core.kernels.test_sources import assert_close, matrices, source_of
from tests.core.oracles import FURTHER_KERNELS

each_kernel = pytest.mark.parametrize("kernel", FURTHER_KERNELS.values(), ids=list(FURTHER_KERNELS))
WITH_GAMMA = [kernel for kernel in FURTHER_KERNELS.values() if kernel.parameters]


def problem(kernel, n_features=6, density=None, n_classes=2):
    x, y = oracles.classification(1, 150, n_features, n_classes, density)
    return (x if kernel.takes_negatives else abs(x) + x), y


def examples_of(data, y):
    return Examples(data, y, np.ones(len(y)), np.arange(len(y)))


@each_kernel
@pytest.mark.parametrize("path", usable_paths())
@pytest.mark.parametrize("layout", ["float32", "float64", "sparse"])
def test_tiles_and_updates(kernel, layout, path):
    for x in matrices(layout):
        x, rows = x if kernel.takes_negatives else abs(x), np.arange(x.shape[0])
        for in_double in (True, False)[: 1 + (kernel.name != "exponential")]:
            with oracles.vector_path(path):
                source, expected = source_of(x, kernel, in_double=in_double)
            precisely = in_double and kernel.name != "exponential"
            assert_close(tile := source.matrix(rows), expected, precisely)
            if layout != "sparse":
                np.testing.assert_array_equal(tile, tile.T)
            source.add(rows[::2], np.ones(len(rows[::2])), rows, gradient := np.zeros(len(rows)))
            assert_close(gradient, expected[::2].sum(axis=0), precisely)


@each_kernel
@pytest.mark.parametrize("path", usable_paths())
@pytest.mark.parametrize(("n_features", "density"), [(6, None), (130, None), (200, 0.1)])
def test_decision_values_and_certificate(kernel, n_features, density, path):
    x, y = problem(kernel, n_features, density)
    with oracles.vector_path(path):
        ours = SVC(C=3, **oracles.settings(kernel)).fit(x[:120], y[:120])
        values = ours.decision_function(x)
    gram = oracles.gram(kernel, x, x[:120])
    theirs = svm.SVC(C=3, kernel="precomputed", tol=1e-7).fit(gram[:120], y[:120])
    np.testing.assert_allclose(values, theirs.decision_function(gram), atol=5e-3)
    signs, costs = 2.0 * y[:120] - 1, np.full(120, 3.0)
    oracles.check_certificate(ours.machines_[0], kernel, x[:120], signs, costs)


@each_kernel
@pytest.mark.parametrize("kind", [NuSVC, SVR, NuSVR, OneClassSVM, RVC, RVR])
def test_every_estimator_agrees_with_the_given_matrix(kind, kernel):
    x, y = problem(kernel)
    gram, tol = oracles.gram(kernel, x, x[:100]), {"tol": 1e-7}
    by_name = kind(**tol, **oracles.settings(kernel)).fit(x[:100], y[:100], monitor=Monitor())
    given = kind(**tol, kernel="precomputed").fit(gram[:100], y[:100], monitor=Monitor())
    np.testing.assert_allclose(by_name.decision_values(x), given.decision_values(gram), atol=2e-3)


@each_kernel
def test_all_rows_as_landmarks_give_the_exact_model(kernel):
    x, y = problem(kernel)
    exact, approximate = (
        SVC(kernel=kernel.name, tol=1e-6, n_components=count).fit(x, y) for count in (None, 150)
    )
    np.testing.assert_allclose(approximate.decision_values(x), exact.decision_values(x), atol=0.02)


@pytest.mark.parametrize("kernel", WITH_GAMMA, ids=repr)
@pytest.mark.parametrize("density", [None, 0.05])
def test_scale_suits_the_distances_and_counts_weights_as_copies(kernel, density):
    x, _ = problem(kernel, 200, density)
    x, counts = 50 * x, np.arange(150) % 3 + 1
    gamma = kernel.scale_gamma(x, counts.astype(float))
    copies = oracles.dense(x).repeat(counts, axis=0)
    assert kernel.scale_gamma(copies, np.ones(len(copies))) == pytest.approx(gamma)
    assert 0.6 < np.median(-np.log(oracles.gram(make_kernel(kernel.name, gamma), x))) < 1.6


@pytest.mark.parametrize("kernel", WITH_GAMMA, ids=repr)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_close_rows_among_far_ones_keep_their_distances(kernel, form):
    x = np.zeros((6, 40))
    x[:, 0], x[:, 1] = [0, 0, 0, 1e13, 1e13, 1e13], [1, 2, 4, 1, 2, 4]
    source, expected = source_of(form(x), kernel)
    np.testing.assert_allclose(source.matrix(np.arange(6)), expected, atol=1e-9)


@each_kernel
def test_search_explanations_and_exports(kernel, tmp_path):
    x, y = problem(kernel, n_classes=3)
    model = searching(examples_of(x, y), SVC(kernel=kernel.name)).run(Monitor()).model
    assert model.metrics["validation"]["accuracy"] > 0.5
    [item] = explain(model, x[:1], top=1)
    term = item["contributions"][0]
    fitted = model.estimator.solution_.functions.kernel
    assert term["kernel_value"] == pytest.approx(
        oracles.gram(fitted, x[:1], x[[term["row"]]]).item()
    )
    write_onnx(model, tmp_path / "model")
    session = onnxruntime.InferenceSession(tmp_path / "model")
    [values] = session.run(["decision_values"], {session.get_inputs()[0].name: np.float32(x)})
    np.testing.assert_allclose(values, model.decision_values(x), atol=1e-4)
    with pytest.raises(InvalidInputError, match=f"no {kernel.name} kernel"):
        write_libsvm(model, tmp_path / "model")


@pytest.mark.parametrize("name", ["chi2", "intersection"])
def test_counts_stay_unscaled_and_a_negative_one_is_named(name):
    counts, y = np.arange(20.0), np.arange(20) // 10

    def training(second, **settings):
        return Training(
            examples_of(Table({"a": counts, "b": second}), y), SVC(kernel=name), **settings
        )

    model = training(counts).run(Monitor()).model
    assert model.preprocessor.scale == "none"
    with pytest.raises(InvalidInputError, match="Row 1 is negative in column 'b'"):
        model.predict([[1, 1], [1, -1]])
    with pytest.raises(InvalidInputError, match="Row 8 is negative in column 'b'"):
        training(7 - counts)
    with pytest.raises(InvalidInputError, match="'standard' makes some"):
        training(counts, scale="standard")
    with pytest.raises(InvalidInputError, match="Row 2 is negative in column 0"):
        SVC(kernel=name).fit(sparse.csr_array(1 - counts[:, None]), y)
