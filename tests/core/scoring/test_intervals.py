import numpy as np
import pytest
from scipy import stats

from maxmargin import InvalidInputError
from maxmargin.scoring.comparison import paired_difference
from maxmargin.scoring.intervals import Residuals


def growing_errors(n_rows, seed):
    random = np.random.default_rng(seed)
    predicted = random.lognormal(size=n_rows)
    return predicted * (1 + 0.2 * random.standard_t(4, n_rows)), predicted


@pytest.mark.parametrize("level", [0.5, 0.9, 0.99])
def test_each_quartile_is_covered_where_errors_grow(level):
    truth, predicted = growing_errors(40_000, 1)
    low, high = Residuals.fit(*growing_errors(4000, 0)).intervals(predicted, level).T
    inside = ((low <= truth) & (truth <= high))[predicted.argsort()]
    assert inside.mean() == pytest.approx(level, abs=0.02)
    assert inside.reshape(4, -1).mean(axis=1) == pytest.approx([level] * 4, abs=0.05)


def test_few_rows_cover_on_average_and_vouch_for_no_more():
    truth, predicted = growing_errors(2000, 1000)
    fits = [Residuals.fit(*growing_errors(19, seed)) for seed in range(300)]
    reaches = [np.diff(fit.intervals(predicted, 0.9))[:, 0] / 2 for fit in fits]
    assert np.mean(np.abs(truth - predicted) <= reaches) == pytest.approx(0.9, abs=0.015)
    with pytest.raises(InvalidInputError, match=r"at most 0\.95"):
        fits[0].intervals(predicted, 0.96)


def test_a_model_without_errors_has_intervals_without_width():
    same = np.ones(200)
    assert Residuals.fit(same, same).intervals(same[:1], 0.9).tolist() == [[1, 1]]


def test_the_interval_of_a_mean_difference_is_students():
    gaps = np.random.default_rng(0).normal(0.3, size=30)
    difference, interval = paired_difference(lambda rows: gaps[rows].mean(), 30)
    assert difference == pytest.approx(gaps.mean())
    assert interval == pytest.approx(tuple(stats.ttest_1samp(gaps, 0).confidence_interval()))
