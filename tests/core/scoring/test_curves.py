import numpy as np
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve

from maxmargin import SVC
from maxmargin.scoring import curves


def scored(n_rows):
    random = np.random.default_rng(0)
    truth = random.random(n_rows) < 0.3
    return truth, random.normal(truth * 1.5)


def test_ranking_curves_match_scikit_learn_with_ties():
    truth, scores = scored(200)
    own = curves.ranking_curves(truth, scores := scores.round(1))
    false_alarms, found, _ = metrics.roc_curve(truth, scores, drop_intermediate=False)
    np.testing.assert_allclose([own["roc"]["x"], own["roc"]["y"]], [false_alarms, found], atol=1e-4)
    precision = metrics.precision_recall_curve(truth, scores)[0][-2::-1]
    np.testing.assert_allclose(own["precision_recall"]["y"][1:], precision, atol=1e-4)


def test_a_thinned_curve_keeps_its_ends_and_its_area():
    truth, scores = scored(50_000)
    roc = curves.ranking_curves(truth, scores)["roc"]
    assert len(roc["x"]) <= curves.MAX_CURVE_POINTS
    assert [roc[axis][end] for axis in "xy" for end in (0, -1)] == [0, 1, 0, 1]
    area = np.trapezoid(roc["y"], roc["x"])
    assert area == pytest.approx(metrics.roc_auc_score(truth, scores), abs=1e-3)


def test_calibration_matches_scikit_learn():
    truth, scores = scored(500)
    probabilities = 1 / (1 + np.exp(-scores - np.linspace(0, 0.01, 500)))
    own = curves.calibration(truth, probabilities)
    expected = calibration_curve(truth, probabilities, n_bins=10, strategy="quantile")
    np.testing.assert_allclose([own["y"], own["x"]], expected, atol=1e-4)


@pytest.mark.parametrize("scheme", ["ovo", "ovr", "weston_watkins"])
def test_the_rows_short_of_the_margin_are_the_support_vectors(scheme):
    y = np.arange(90) % 3
    x = np.random.default_rng(0).normal(3 * np.eye(3)[y])
    svc = SVC(kernel="linear", multiclass=scheme, tol=1e-6).fit(x, y)
    margins = curves.class_margins(svc, svc.decision_values(x))[np.arange(90), y]
    np.testing.assert_array_equal(np.flatnonzero(margins < 1.001), svc.support_)


@pytest.mark.parametrize("spread", [0, 1, 1e12])
def test_a_histogram_counts_every_row_in_few_bins(spread):
    own = curves.histogram(np.r_[1 + spread * scored(1000)[1], -1e30])
    assert sum(own["counts"]) == 1001
    assert len(own["edges"]) - 1 == len(own["counts"]) <= curves.MARGIN_BINS


def test_rows_on_the_margin_share_a_bin_and_those_on_the_boundary_are_wrong():
    own = curves.histogram(np.array([0, 0.999, 1, 1.001, 2]))
    by_upper_edge = dict(zip(own["edges"][1:], own["counts"], strict=True))
    assert {edge: count for edge, count in by_upper_edge.items() if count} == {0: 1, 1: 3, 2: 1}


def test_a_scatter_is_bounded_and_keeps_the_extremes():
    actual = scored(5000)[1]
    own = curves.scatter(actual, 2 * actual)
    assert len(own["actual"]) == curves.MAX_SCATTER_POINTS
    assert (own["actual"][0], own["predicted"][-1]) == (actual.min(), 2 * actual.max())
