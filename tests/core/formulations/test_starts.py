import numpy as np
import pytest

from maxmargin.formulations.starts import adapt, fill


def test_fill_takes_the_first_variables():
    assert fill(np.array([1.0, 2, 2, 1]), 3.5).tolist() == [1, 2, 0.5, 0]


def test_rounding_leaves_no_variable_just_off_its_bound():
    assert set(fill(np.full(20, 0.1), 0.7).tolist()) == {0, 0.1}


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 1])
def test_adapt_is_feasible(share):
    rng = np.random.default_rng(0)
    caps = rng.uniform(0.1, 2, 50)
    values = adapt(rng.normal(size=50), caps, share * caps.sum())
    assert ((values >= 0) & (values <= caps)).all()
    assert values.sum() == pytest.approx(share * caps.sum())


def test_adapt_keeps_a_feasible_point():
    assert adapt(np.array([0, 0.25, 1]), np.ones(3), 1.25).tolist() == [0, 0.25, 1]
