"""Folds on the kernel values of the final fit, against folds that compute their own."""

import numpy as np
import pytest

from maxmargin import SVC, Monitor, NuSVC
from maxmargin.kernels.sources.gram import Gram
from maxmargin.training.training import Training
from maxmargin.validation.examples import Examples
from maxmargin.validation.folds import CrossValidation

pytestmark = pytest.mark.usefixtures("as_if_large")

RNG = np.random.default_rng(0)
Y = RNG.integers(3, size=240)
X = RNG.normal(size=(240, 100)) + 0.3 * RNG.normal(size=(3, 100))[Y]
WEIGHTS = RNG.choice([0.5, 1, 2], 240)


@pytest.fixture
def grams(monkeypatch):
    made, make = [], Gram.__init__
    monkeypatch.setattr(Gram, "__init__", lambda *given: made.append(1) or make(*given))
    return made


def trained(estimator, scale, x=X):
    return Training(Examples(x, Y, WEIGHTS, np.arange(240)), estimator, scale).run(Monitor()).model


@pytest.mark.parametrize(
    ("estimator", "scale"),
    [
        (SVC(gamma=0.01, tol=1e-4), "none"),
        (SVC(gamma=1, tol=1e-4, multiclass="ovr"), "unit"),
        (SVC(gamma=0.04, tol=1e-4, probability=True), {"divide": 2}),
        (SVC(kernel="cosine", tol=1e-4, class_weight="balanced"), "none"),
        (NuSVC(gamma=0.01, tol=1e-4), "none"),
    ],
)
def test_sharing_changes_neither_the_model_nor_its_scores(estimator, scale, grams, monkeypatch):
    shared = trained(estimator, scale)
    assert len(grams) == 1
    monkeypatch.setattr(CrossValidation, "whole_cache", lambda *_: None)
    apart = trained(estimator, scale)
    assert len(grams) == 1 + 6
    np.testing.assert_array_equal(shared.estimator.dual_coef_, apart.estimator.dual_coef_)
    ours, theirs = (model.metrics["validation"] for model in (shared, apart))
    assert ours["confusion_matrix"] == theirs["confusion_matrix"]
    assert ours["per_class"][0]["roc_auc"] == pytest.approx(theirs["per_class"][0]["roc_auc"], 1e-3)


def test_folds_take_the_final_gamma(grams):
    trained(SVC(), "none")
    assert len(grams) == 1


@pytest.mark.parametrize(("scale", "cell"), [("standard", 0), ("none", np.nan)])
def test_folds_that_encode_their_rows_differently_share_nothing(scale, cell, grams):
    x = X.copy()
    x[0, 0] = cell
    trained(SVC(gamma=0.01), scale, x)
    assert len(grams) == 6


def test_the_memory_does_not_choose_the_folds_gamma():
    x = X.copy()
    x[0] *= 12  # so that the fold without this row would have a γ of its own
    tight, roomy = (
        trained(SVC(memory_mb=size, tol=1e-6), "none", x).metrics["validation"]["per_class"][0]
        for size in (0.01, 2048)
    )
    assert tight["roc_auc"] == pytest.approx(roomy["roc_auc"], abs=2e-4)


def test_rows_of_weight_0_do_not_stop_the_sharing_or_affect_it(grams):
    weights = np.where(np.arange(240) % 7, WEIGHTS, 0)
    spoilt = np.where(weights[:, None] > 0, X, 1e6)
    with_them, without = (
        Training(rows, SVC(), "none").run(Monitor()).model
        for every in [Examples(spoilt, Y, weights, np.arange(240))]
        for rows in (every, every.take(np.flatnonzero(weights)))
    )
    assert len(grams) == 2
    assert with_them.curves["validation"] == without.curves["validation"]
