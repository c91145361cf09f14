"""Large fits that begin with samples, and folds that begin with the fit on all rows."""

import numpy as np
import pytest

from maxmargin import SVC, SVR, Monitor
from maxmargin.estimators.kernel_machine import SupportVectorMachine
from maxmargin.kernels.families import make_kernel
from maxmargin.solvers.dual import samples
from maxmargin.training.training import Training
from maxmargin.validation.examples import Examples
from tests.core import oracles


@pytest.fixture
def small_samples(monkeypatch):
    monkeypatch.setattr(samples, "FROM_VARIABLES", 1000)
    monkeypatch.setattr(samples, "SMALLEST", 100)


@pytest.mark.parametrize(("noise", "n_features"), [(3, 2), (0, 30)])
def test_samples_lead_to_a_certified_optimum(small_samples, noise, n_features):
    x, y = oracles.classification(0, 3000, n_features, noise=noise)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    (machine,) = SVC(C=3, gamma=0.1).fit(x, y, weights).machines_
    oracles.check_certificate(machine, make_kernel("rbf", 0.1), x, 2 * y - 1, 3 * weights)


@pytest.mark.parametrize("kind", [SVC, SVR])
def test_samples_save_steps_where_classes_overlap(kind, request):
    x, y = oracles.classification(0, 6000, 2, noise=3)
    y = y if kind is SVC else x[:, 0] + np.random.default_rng(0).normal(size=len(y))
    cold = kind().fit(x, y).optimality_
    request.getfixturevalue("small_samples")
    sampled = kind().fit(x, y).optimality_
    assert sampled["dual"] == pytest.approx(cold["dual"], rel=1e-5)
    assert sampled["iterations"] < cold["iterations"]


@pytest.mark.parametrize("max_iter", [1, 150, 600])
def test_a_fit_that_stops_among_the_samples_is_feasible_and_honest(small_samples, max_iter):
    x, y = oracles.classification(0, 3000, 2, noise=3)
    model = SVC(gamma=0.5, max_iter=max_iter).fit(x, y, monitor=Monitor())
    beta, signs = model.machines_[0].coefficients_at(np.arange(3000)), 2 * y - 1
    gradient = oracles.gram(make_kernel("rbf", 0.5), x) @ beta - signs
    violation = oracles.kkt_violation(beta, gradient, np.minimum(signs, 0), np.maximum(signs, 0))
    assert (model.n_iter_, abs(beta.sum()) < 1e-9) == (max_iter, True)
    assert model.optimality_["kkt_violation"] == pytest.approx(violation, abs=1e-6)


def test_samples_that_lack_a_rare_class(small_samples):
    x = oracles.random_rows(0, 3000, 2)
    x[5] = 4
    assert SVC(C=10).fit(x, np.arange(3000) == 5).predict(x).sum() == 1


@pytest.mark.parametrize(
    "estimator", [SVC(C=5, class_weight="balanced", probability=True), SVC(multiclass="ovr"), SVR()]
)
def test_started_folds_score_as_folds_from_zero(estimator, monkeypatch):
    x, y = oracles.classification(0, 500, 90, n_classes=3, noise=2)
    examples = Examples(x, y, np.arange(500) % 7 * 0.5, np.arange(500))

    def scores():
        found = Training(examples, estimator).run(Monitor()).model.metrics["validation"]
        return [found.get(name) for name in ("accuracy", "log_loss", "rmse")]

    started = scores()
    monkeypatch.setattr(SupportVectorMachine, "starts_for", lambda *_: {})
    assert started == pytest.approx(scores(), abs=3e-3)


@pytest.mark.parametrize(
    "settings", [{"max_iter": 10**6}, {"tol": 0.1}, {"kernel": "sigmoid"}, {"n_components": 9}]
)
def test_a_fold_that_might_remember_its_held_out_rows_starts_from_zero(settings):
    x, y = oracles.classification(0, 60, 3)
    plain, other = SVC().fit(x, y), SVC(**settings).fit(x, y)
    assert plain.starts_for(plain.solution_, np.arange(40))
    assert not other.starts_for(other.solution_, np.arange(40))
