import numpy as np
import pytest
from scipy import sparse

import maxmargin
from maxmargin import SVC, SVR, Monitor, NuSVC, OneClassSVM, model_file
from maxmargin.training.training import Training
from maxmargin.validation.examples import Examples
from tests.core import oracles


def trained(estimator, x, y):
    examples = Examples(x, y, np.ones(x.shape[0]), np.arange(x.shape[0]))
    return Training(examples, estimator).run(Monitor()).model


def rows(n_classes=2, n_features=3, seed=0):
    x, y = oracles.classification(seed, 1500, 3, n_classes=n_classes, noise=1)
    return x @ oracles.random_rows(1, 3, n_features) / n_features**0.5, y


CASES = {
    "two classes": (SVC(probability=True), *rows()),
    "pairs on their own vectors": (SVC(), *rows(5)),
    "pairs on all vectors": (NuSVC(nu=0.8), *rows(3, 40)),
    "against the rest": (SVC(multiclass="ovr", kernel="poly", coef0=1), *rows(3)),
    "sparse": (SVC(), sparse.csr_array(rows()[0]), rows()[1]),
    "landmarks": (SVC(n_components=200), *rows()),
    "learned features": (SVC(feature_learning="diagonal"), *rows()),
    "indefinite": (SVC(kernel="sigmoid", gamma=0.05), *rows()),
    "several labels": (SVC(), rows()[0], (rows()[0][:, :2] > 0).astype(int)),
    "regression": (SVR(), rows()[0], np.sin(rows()[0][:, 0]) + rows()[1]),
    "novelty": (OneClassSVM(nu=0.3), rows()[0], None),
}


@pytest.mark.parametrize("with_rows", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_a_compressed_model_agrees_and_travels(case, with_rows, tmp_path):
    estimator, x, y = CASES[case]
    model = trained(estimator, x, y)
    before = model.predict(x)
    small = maxmargin.compress(model, 60, x if with_rows else None)
    figures, after = small.metrics["compression"], small.predict(x)
    assert small.estimator.solution_.functions.basis.shape[0] == figures["n_vectors"] == 60
    assert small.estimator.optimality_["converged"] is None
    np.testing.assert_array_equal(model.predict(x), before)
    is_quantity = case == "regression"
    agreement = (
        1 - np.mean((after - before) ** 2) / before.var()
        if is_quantity
        else np.mean(after == before)
    )
    assert agreement > 0.93
    if with_rows:
        assert figures["agreement"] == pytest.approx(agreement, abs=0.05)
    for write in (model_file.save, model_file.write_archive):
        write(small, tmp_path / "small")
        np.testing.assert_array_equal(maxmargin.load(tmp_path / "small").predict(x), after)
    assert maxmargin.compress(small, 30).metrics["compression"]["original_n_vectors"] == 60


def test_too_few_vectors_warn_and_widen_the_intervals():
    estimator, x, y = CASES["regression"]
    small = maxmargin.compress(trained(estimator, x, y), 1)
    assert small.warnings[0]["code"] == "low_agreement"
    low, high = small.predict_interval(x, 0.9).T
    assert 0.85 < np.mean((low <= y) & (y <= high)) < 0.99
