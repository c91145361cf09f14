"""Problems whose kernel values are all at hand, against oracles and against the general solver."""

import numpy as np
import pytest

from maxmargin import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from maxmargin.kernels import space
from maxmargin.solvers.dual import small
from maxmargin.solvers.dual.smo import Smo
from tests.core import oracles

X, Y = oracles.classification(0, 120, 4, n_classes=4)
WEIGHTS = np.random.default_rng(0).choice([0.5, 1, 3], len(Y))


@pytest.fixture
def general_fits(monkeypatch):
    made, make = [], Smo.__init__
    monkeypatch.setattr(Smo, "__init__", lambda *given: made.append(1) or make(*given))
    return made


@pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
def test_every_machine_has_a_true_certificate(multiclass, general_fits):
    model = SVC(C=3, multiclass=multiclass).fit(X, Y, WEIGHTS)
    assert not general_fits
    for machine in model.machines_:
        positive, negative = machine.pair
        costs = 3 * WEIGHTS * ((positive == Y) | (negative == Y) | (negative is None))
        signs = np.where(positive == Y, 1.0, -1.0)
        oracles.check_certificate(machine, model.solution_.functions.kernel, X, signs, costs)


@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        (SVC(probability=True), Y),
        (SVC(probability=True, multiclass="ovr", class_weight="balanced"), Y),
        (SVC(probability=True, kernel="linear"), Y % 2),
        (SVC(probability=True, feature_learning="diagonal"), Y % 2),
        (SVC(probability=True, blend=[{"weight": 0.5, "gamma": 2}]), Y % 2),
        (SVC(loss="squared_hinge"), Y),
        (NuSVC(nu=0.3), Y),
        (SVR(), X[:, 0] ** 2),
        (NuSVR(C=0.1, gamma=1), X[:, 0] ** 2),
        (OneClassSVM(), None),
    ],
)
def test_the_general_solver_gives_the_same_answers(estimator, y, general_fits, monkeypatch):
    quick = estimator.unfitted_copy(tol=1e-6).fit(X, y, WEIGHTS).answer(X)
    assert not general_fits
    monkeypatch.setattr(space, "MAX_HELD_ROWS", 0)
    general = estimator.unfitted_copy(tol=1e-6).fit(X, y, WEIGHTS).answer(X)
    assert general_fits
    np.testing.assert_allclose(quick.decision_values, general.decision_values, atol=1e-4)
    if general.probabilities is not None:
        np.testing.assert_allclose(quick.probabilities, general.probabilities, atol=1e-4)


def test_the_general_solver_takes_over_when_the_steps_run_out(general_fits, monkeypatch):
    monkeypatch.setattr(small, "STEPS_PER_VARIABLE", -Smo.spare_steps)
    model = SVC().fit(X, Y % 2)
    assert general_fits
    signs, kernel = 2.0 * (Y % 2) - 1, model.solution_.functions.kernel
    oracles.check_certificate(model.machines_[0], kernel, X, signs, np.ones(len(Y)))
