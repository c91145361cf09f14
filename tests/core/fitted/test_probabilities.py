import numpy as np
import pytest
from scipy import optimize, special

from maxmargin import Monitor
from maxmargin.fitted.multiclass import class_pairs_of
from maxmargin.fitted.probabilities import HeldOutValues, class_probabilities, fit_sigmoids


def platt(values, positive, weights):
    counts = weights @ positive, weights @ (1 - positive)
    targets = np.where(positive, (counts[0] + 1) / (counts[0] + 2), 1 / (counts[1] + 2))

    def loss(point):
        odds = point[0] * values + point[1]
        return weights @ (np.logaddexp(0, odds) - targets * odds)

    return optimize.minimize(loss, [1, 0], method="Nelder-Mead", tol=1e-9).x


@pytest.mark.parametrize("size", [1e-8, 1, 1e8])
def test_each_sigmoid_minimises_platts_loss(size):
    rng = np.random.default_rng(0)
    machines, positive = rng.integers(3, size=600), (rng.random(600) < 0.3).astype(float)
    values = positive * np.array([0.5, 2, 30])[machines] + rng.normal(size=600)
    weights = rng.uniform(1, 3, 600)
    evidence = HeldOutValues(machines, size * values, positive, weights)
    (slopes, offsets), flat = fit_sigmoids(evidence, 3, Monitor())
    expected = [
        platt(values[own], positive[own], weights[own]) for own in np.eye(3)[:, machines] > 0
    ]
    np.testing.assert_allclose(np.column_stack([size * slopes, offsets]), expected, atol=1e-3)
    assert not len(flat)


@pytest.mark.parametrize("values", [[1.0, 1, 1, 1], [0.0, 0, 0, 0], [3.0, 2, 1, -5]])
def test_values_that_are_no_guide_give_the_base_rate(values):
    values, positive = np.repeat(values, 250), np.repeat([0.0, 0, 0, 1], 250)
    evidence = HeldOutValues(np.zeros(1000, int), values, positive, np.full(1000, 1e-3))
    (slopes, offsets), flat = fit_sigmoids(evidence, 1, Monitor())
    assert flat.tolist() == [0]
    np.testing.assert_allclose(special.expit(slopes * values + offsets), 0.25, atol=1e-3)


@pytest.mark.parametrize("n_classes", [2, 3, 12])
@pytest.mark.parametrize("positive", [None, 0])
def test_coupling_recovers_the_probabilities_behind_consistent_pairs(n_classes, positive):
    truth = np.random.default_rng(1).dirichlet(np.full(n_classes, 2), 1000)
    sides = class_pairs_of("ovo", n_classes, positive)
    odds = np.log([truth[:, own.positive] / truth[:, own.negative] for own in sides]).T
    np.testing.assert_allclose(class_probabilities(odds, sides, n_classes), truth, atol=1e-9)


def test_coupling_minimises_the_disagreement_of_inconsistent_pairs():
    sides, odds = class_pairs_of("ovo", 4, None), np.random.default_rng(2).normal(0, 2, (1, 6))
    wins, (first, second) = special.expit(odds[0]), np.array(sides).T

    def disagreement(free):
        p = np.append(free, 1 - free.sum())
        return (1 - wins) * p[first] - wins * p[second]

    expected = optimize.least_squares(disagreement, np.full(3, 0.25)).x
    np.testing.assert_allclose(class_probabilities(odds, sides, 4)[0, :3], expected, atol=1e-7)


@pytest.mark.parametrize("scheme", ["ovo", "ovr"])
def test_extreme_odds_still_give_probabilities(scheme):
    odds = np.random.default_rng(3).choice([-1e9, 1e9], (40, 3))
    probabilities = class_probabilities(odds, class_pairs_of(scheme, 3, None), 3)
    assert (probabilities >= 0).all()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
