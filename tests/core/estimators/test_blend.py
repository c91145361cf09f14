import pickle

import numpy as np
import pytest

from maxmargin import SVC, SVR, InvalidInputError, MaxmarginWarning, Monitor
from maxmargin.errors import CancelledError
from maxmargin.formulations.fit import FitPath

CURVES = {"kernel": "matern", "feature_learning": "curves", "C": 4, "seed": 3}
LINEAR = {"kernel": "linear", "loss": "logistic"}
X, LATER = np.random.default_rng(0).normal(size=(2, 120, 4))
VALUES = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2]
CLASSES = np.digitize(VALUES, [-0.5, 0.5])


@pytest.mark.parametrize(
    ("kind", "y", "lead", "last"),
    [
        (SVC, CLASSES, {"class_weight": "balanced"}, LINEAR),
        (SVC, CLASSES, {"kernel": "linear", "multiclass": "ovr"}, {"kernel": "poly", "degree": 2}),
        (SVC, VALUES > 0, {"positive_class": False}, {"n_components": 20}),
        (SVR, VALUES, {"kernel": "laplacian", "feature_learning": "diagonal"}, {"epsilon": 0.3}),
    ],
)
def test_a_blend_is_the_weighted_sum_of_separate_fits(kind, y, lead, last):
    weights = np.arange(len(y)) % 3
    blend = kind(**lead, blend=[{"weight": 0.3, **CURVES}, {"weight": 0.2, **last}])
    blend.fit(X, y, weights)
    fits = [kind(**lead | changes).fit(X, y, weights) for changes in ({}, CURVES, last)]
    expected = np.average([fit.decision_values(LATER) for fit in fits], 0, [0.5, 0.3, 0.2])
    np.testing.assert_allclose(blend.decision_values(LATER), expected, atol=1e-9)
    np.testing.assert_array_equal(blend.support_, fits[0].support_)
    assert blend.optimality_ == fits[0].optimality_
    assert blend.row_cost == sum(fit.row_cost for fit in fits)
    unpickled = pickle.loads(pickle.dumps(blend))
    refitted = kind.from_state(blend.to_state()).unfitted_copy().fit(X, y, weights)
    for other in (unpickled, refitted):
        np.testing.assert_allclose(other.decision_values(LATER), expected, atol=1e-6)


def test_probabilities_are_fitted_on_blends_whose_members_keep_their_own_gamma():
    x, y = 30 * X, VALUES > 0
    blend = SVC(kernel="linear", C=1e-6, probability=True)
    blend.set_params(blend=[{"weight": 1 - 1e-6, "kernel": "rbf", "C": 1}]).fit(x, y)
    expected = SVC(probability=True).fit(x, y).predict_proba(30 * LATER)
    np.testing.assert_allclose(blend.predict_proba(30 * LATER), expected, atol=0.02)


def test_members_share_learned_features_through_the_path():
    path, monitor = FitPath(), Monitor()
    blend = SVR(**CURVES, blend=[{"weight": 0.2, "C": 1}, {"weight": 0.2, "seed": 4}])
    blend.fit_on_path(path, X, VALUES, None, monitor)
    maps = [id(member.feature_map) for member in blend.solution_.all_members]
    assert maps == [id(list(path.feature_maps.values())[at]) for at in (0, 0, 1)]
    assert monitor.progress.fraction == 1


def test_a_member_that_did_not_converge_shows():
    limit = 2 * SVR().fit(X, VALUES).n_iter_
    with pytest.warns(MaxmarginWarning, match="limit of iterations"):
        blend = SVR(max_iter=limit, blend=[{"weight": 0.5, "C": 1e4}]).fit(X, VALUES)
    assert blend.machines_[0].optimality["converged"]
    assert blend.optimality_["stop_reason"] == "max_iter"


def test_a_cancellation_reaches_a_member():
    class CancelsAfterTheLead(Monitor):
        def report(self, machine, *rest):
            if machine == 1:
                self.cancel()

    with pytest.raises(CancelledError):
        SVR(blend=[{"weight": 0.2, "C": 3}] * 2).fit(X, VALUES, monitor=CancelsAfterTheLead())


def test_a_member_that_the_time_limit_cuts_is_left_out():
    class EndsAfterOneMember(Monitor):
        def report(self, machine, fraction, *rest):
            if (machine, fraction) == (1, 1):
                self.set_time_limit(0)

    blend = SVR(blend=[{"weight": 0.2, "C": 3}, {"weight": 0.6, "C": 9}])
    blend.fit(X, VALUES, monitor=EndsAfterOneMember())
    expected = sum(SVR(C=C).fit(X, VALUES).predict(LATER) for C in (1, 3)) / 2
    np.testing.assert_allclose(blend.predict(LATER), expected, atol=1e-9)
    assert blend.optimality_["stop_reason"] == "time_limit"
    assert "blend[1]" in blend.warnings_[-1]["detail"]


@pytest.mark.parametrize(
    ("blend", "message"),
    [
        ({"weight": 0.5}, "a list"),
        ([{"C": 2}], r"blend\[0\].weight"),
        ([{"weight": 0.5}, {"weight": 0.5}], "below 1"),
        ([{"weight": 0.5, "multiclass": "ovr"}], "A key of"),
        ([{"weight": 0.5, "epsilon": 1}], "no parameter"),
        ([{"weight": 0.1}, {"weight": 0.1, "C": -1}], r"In blend\[1\]: C"),
        ([{"weight": 0.5, "kernel": "precomputed"}], "formula"),
        ([{"weight": 0.5, "kernel": "chi2"}], "negative"),
    ],
)
def test_a_wrong_blend_is_refused(blend, message):
    with pytest.raises(InvalidInputError, match=message):
        SVC(blend=blend).fit(X, CLASSES)
