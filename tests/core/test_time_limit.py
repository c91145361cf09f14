"""No phase of a training does much work past its time limit. Work is counted, not timed."""

import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

from maxmargin import KNN, SVC, Monitor, NuSVC, NuSVR, OneClassSVM, monitor
from maxmargin.data.splits import Folds
from maxmargin.formulations import nu
from maxmargin.kernels import whitening
from maxmargin.runtime import chunks
from maxmargin.solvers.dual import base
from maxmargin.training.training import Training
from maxmargin.validation.examples import Examples
from tests.core.cases import searching

pytestmark = pytest.mark.usefixtures("as_if_large")

RNG = np.random.default_rng(0)
Y = np.arange(2000) >= 1000  # sorted, so that the first rows are no fair sample
X = RNG.normal(size=(len(Y), 4)) + 2 * Y[:, None]
EXAMPLES = Examples(X, Y, np.ones(len(Y)), np.arange(len(Y)))


@pytest.fixture(autouse=True)
def _small_chunks_and_no_grace(monkeypatch):
    monkeypatch.setattr(chunks, "MAX_COST", 2e6)
    monkeypatch.setattr(monitor, "MIN_GRACE_S", 0)
    monkeypatch.setattr(monitor, "GRACE_SHARE", 0)


def codes(model):
    return [warning["code"] for warning in model.warnings]


@pytest.mark.parametrize("estimator", [NuSVC(), KNN()])
def test_training_scores_come_from_a_fair_sample_once_the_time_is_up(estimator):
    scores = Training(EXAMPLES, estimator).run(Monitor(0)).model.metrics["training"]
    assert scores["sampled"]
    assert 10 < scores["n_rows"] < len(Y) / 4
    assert scores["roc_auc"] > 0.9


def test_a_limit_that_is_not_reached_changes_no_score():
    work = Training(EXAMPLES, KNN(), validation=Folds(2))
    assert work.run(Monitor(1000)).model.metrics == work.run(Monitor()).model.metrics


@pytest.mark.parametrize("validation", [Folds(2), EXAMPLES])
@pytest.mark.parametrize("candidates", [None, [{"k": 3}]])
def test_the_time_limit_ends_the_prediction_of_held_out_rows(validation, candidates, monkeypatch):
    watcher, answer, n_answered = Monitor(1000), KNN.answer, []

    def use_up_the_time(estimator, x):
        watcher.deadline = 0
        n_answered.append(len(x))
        return answer(estimator, x)

    monkeypatch.setattr(KNN, "answer", use_up_the_time)
    work = Training(EXAMPLES, KNN(), validation=validation)
    if candidates:
        work = searching(EXAMPLES, KNN(), validation=validation, candidates=candidates)
    model = work.run(watcher).model
    assert codes(model) == ["search_cut_short" if candidates else "no_validation"]
    assert model.metrics["validation"] is None
    assert sum(n_answered) < 200


@pytest.fixture
def _slow_start(monkeypatch):
    monkeypatch.setattr(base, "START_CHUNK", 16)
    monkeypatch.setattr(base, "NEGLIGIBLE_SECONDS", 0)
    monkeypatch.setattr(
        base.SlowStartError,
        "seconds_needed",
        property(lambda _: 25 * nu.NEGLIGIBLE_SECONDS, lambda *_: None),
        raising=False,
    )


@pytest.mark.usefixtures("_slow_start")
@pytest.mark.parametrize("estimator", [NuSVC(gamma=0.2), OneClassSVM(gamma=0.2)])
def test_a_sample_stands_in_if_the_first_gradient_would_pass_the_limit(estimator):
    fitted = estimator.unfitted_copy().fit(X, Y, monitor=Monitor(0))
    certificate = fitted.optimality_
    assert (certificate["stop_reason"], certificate["converged"]) == ("time_limit", False)
    assert certificate["kkt_violation"] is certificate["dual"] is None
    assert len(fitted.support_) <= len(Y) / 5
    values = rbf_kernel(X, X[fitted.support_], gamma=0.2) @ fitted.dual_coef_[0] + fitted.intercept_
    np.testing.assert_allclose(fitted.decision_values(X)[:, 0], values, atol=1e-3)
    assert np.mean(fitted.predict(X) == estimator.fit(X, Y).predict(X)) > 0.65  # chance is 0.5


@pytest.mark.usefixtures("_slow_start")
def test_the_start_of_nu_regression_needs_no_kernel_values(monkeypatch):
    parts = []
    monkeypatch.setattr(base, "chunks", lambda *given: parts.append(given[0]) or [])
    NuSVR().fit(X[:200], X[:200, 0])
    assert parts == [0]


def test_an_indefinite_kernel_gets_fewer_components(monkeypatch):
    monkeypatch.setattr(whitening, "TRIAL_SIZE", 20)
    sizes, eigh = [], np.linalg.eigh
    monkeypatch.setattr(np.linalg, "eigh", lambda gram: sizes.append(len(gram)) or eigh(gram))
    fitted = SVC(kernel="sigmoid", n_components=200).fit(X, Y, monitor=Monitor(0))
    assert max(sizes) == 20
    assert "fewer_components" in [warning["code"] for warning in fitted.warnings_]
