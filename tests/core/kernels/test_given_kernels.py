"""A precomputed matrix, and a function, give the model that the named kernel does."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_score

from maxmargin import RVR, SVC, SVR, InvalidInputError, Monitor, OneClassSVM, load
from maxmargin.exchange.onnx_file import write_onnx
from maxmargin.explanation import explain
from maxmargin.kernels.tiles import usable_paths
from maxmargin.model_file import save
from maxmargin.training.training import Training
from maxmargin.validation.examples import Examples
from tests.core import oracles
from tests.core.cases import searching

X, Y = oracles.classification(2, 330, 5, 3)
GRAM, NAMED = rbf_kernel(X), {"gamma": 1 / 5}
WEIGHTS = np.arange(330) % 4.0


@pytest.mark.parametrize("path", usable_paths())
@pytest.mark.parametrize(
    "estimator",
    [
        SVC(tol=1e-6),
        SVC(tol=1e-6, multiclass="ovr", probability=True),
        SVC(tol=1e-6, solver="platt"),
        SVC(tol=1e-6, solver="qp"),
        SVR(tol=1e-6),
        OneClassSVM(tol=1e-6),
        RVR(),
    ],
    ids=repr,
)
def test_the_same_answers_also_with_rows_of_weight_zero(estimator, path):
    expected = estimator.unfitted_copy(**NAMED).fit(X, Y, WEIGHTS).answer(X)
    for kernel, rows in (("precomputed", GRAM), (rbf_kernel, X)):
        with oracles.vector_path(path):
            fitted = estimator.unfitted_copy(kernel=kernel).fit(rows, Y, WEIGHTS)
        answer = pickle.loads(pickle.dumps(fitted)).answer(rows)
        for field in ("decision_values", "probabilities", "std"):
            if (values := getattr(expected, field)) is not None:
                np.testing.assert_allclose(getattr(answer, field), values, atol=2e-3)


@pytest.mark.parametrize("form", [np.float32, sparse.csr_array])
def test_other_forms_of_the_matrix(form):
    fitted = SVC(kernel="precomputed").fit(form(GRAM), Y)
    expected = SVC(**NAMED).fit(X, Y).decision_values(X)
    np.testing.assert_allclose(fitted.decision_values(form(GRAM)), expected, atol=5e-3)


@pytest.mark.parametrize("candidates", [None, [{"C": 0.1}, {"C": 10}]])
def test_folds_cut_rows_and_columns(candidates, tmp_path):
    def trained(rows, **settings):
        examples = Examples(rows, Y, np.ones(330), np.arange(330))
        estimator = SVC(tol=1e-6, **settings)
        if candidates is None:
            return Training(examples, estimator).run(Monitor()).model
        return searching(examples, estimator, candidates=candidates).run(Monitor()).model

    given, named = trained(GRAM, kernel="precomputed"), trained(X, **NAMED)
    assert given.metrics["validation"] == named.metrics["validation"]
    save(given, tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < GRAM.nbytes / 10
    assert load(tmp_path / "model").predict(GRAM).tolist() == named.predict(X).tolist()
    term = explain(given, GRAM[:1])[0]["contributions"][0]
    assert term["kernel_value"] == GRAM[0, term["row"]]
    with pytest.raises(InvalidInputError, match="no formula"):
        write_onnx(given, tmp_path / "model")


def test_scikit_learn_cuts_the_matrix_too():
    given = cross_val_score(SVC(kernel="precomputed", tol=1e-6), GRAM, Y)
    assert given.tolist() == cross_val_score(SVC(**NAMED, tol=1e-6), X, Y).tolist()


def test_distances_in_place_of_similarities_get_no_certificate():
    fitted = SVC(kernel="precomputed").fit(1 - GRAM, Y, monitor=Monitor())
    assert "indefinite_kernel" in [warning["code"] for warning in fitted.warnings_]
    assert fitted.optimality_["relative_gap"] is None
    assert SVC(kernel="precomputed").fit(np.float32(X @ X.T), Y).optimality_["relative_gap"] < 0.01


@pytest.mark.parametrize(
    ("settings", "rows", "cause"),
    [
        ({}, X, "330 rows of 5 values"),
        ({}, GRAM + np.eye(330, k=7), "row 0, column 7 is"),
        ({"n_components": 9}, GRAM, "leave n_components out"),
        ({"hard_margin": True}, 1 - GRAM, "positive definite"),
        ({"kernel": lambda x, z: x}, X, "must return the shape"),
        ({"kernel": lambda x, z: x @ z.T * np.nan}, X, "NaN or infinity in row 0"),
    ],
)
def test_refusals(settings, rows, cause):
    with pytest.raises(InvalidInputError, match=cause):
        SVC(**{"kernel": "precomputed"} | settings).fit(rows, Y)
