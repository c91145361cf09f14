"""Answers and metrics are made in chunks, since pairs of classes are many."""

import numpy as np
import pytest

from maxmargin import SVC, Monitor
from maxmargin.estimators.classifier import Classifier
from maxmargin.runtime import chunks
from maxmargin.training.training import Training
from maxmargin.validation.examples import Examples

Y = np.arange(96) % 8
X = np.random.default_rng(0).normal(size=(96, 2)) + Y[:, None]
N_MACHINES = 28


def trained(validation):
    examples = Examples(X, Y, np.ones(96), np.arange(96))
    validation = examples if validation == "rows" else validation
    return Training(examples, SVC(probability=True), validation=validation).run(Monitor()).model


def in_small_chunks(monkeypatch):
    """Returns the list to which each answer adds its number of rows."""
    heights, answer = [], Classifier.answer
    monkeypatch.setattr(chunks, "MAX_CELLS", 10 * N_MACHINES)

    def noting(estimator, x):
        if len(estimator.machines_) == N_MACHINES:  # the baseline has fewer, so taller chunks
            heights.append(len(x))
        return answer(estimator, x)

    monkeypatch.setattr(Classifier, "answer", noting)
    return heights


@pytest.mark.parametrize("validation", ["auto", "rows"])
def test_metrics_and_curves_do_not_depend_on_the_chunks(validation, monkeypatch):
    whole = trained(validation)
    heights = in_small_chunks(monkeypatch)
    chunked = trained(validation)
    assert max(heights) == 10
    assert chunked.curves == whole.curves
    for name in ("training", "validation"):
        assert chunked.metrics[name]["confusion_matrix"] == whole.metrics[name]["confusion_matrix"]


def test_only_what_was_asked_for_is_kept(monkeypatch):
    model = trained("none")
    whole = model.answer(X)
    heights = in_small_chunks(monkeypatch)
    kept = model.apply(X, [], keep=["scores"])
    assert (kept.decision_values, kept.probabilities) == (None, None)
    assert kept.scores == pytest.approx(whole.scores)
    for predictor in (model, model.estimator):
        assert predictor.predict(X).tolist() == whole.labels.tolist()
        assert predictor.predict_proba(X) == pytest.approx(whole.probabilities)
    assert max(heights) == 10
