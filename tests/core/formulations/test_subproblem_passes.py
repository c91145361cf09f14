import numpy as np
import pytest

from maxmargin.formulations.subproblem_passes import are_all_below, balanced_start, interleave


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 1])
def test_two_classes_merge_in_the_order_of_their_rows(share):
    random = np.random.default_rng(0)
    rows = np.flatnonzero(random.random(200) < 0.5)
    is_positive = random.random(len(rows)) < share
    merged, signs = interleave(rows[is_positive], rows[~is_positive])
    assert merged.tolist() == rows.tolist()
    assert signs.tolist() == np.where(is_positive, 1, -1).tolist()


@pytest.mark.parametrize("sign", [1.0, -1.0])
def test_a_start_drops_lost_and_relabelled_rows_and_is_clipped_and_balanced(sign):
    rows, signs = np.array([1, 2, 4, 6, 7]), sign * np.array([1, 1, -1, -1, 1])
    earlier = {0: 9.0, 1: 5.0, 2: 1.0, 4: -2.0, 5: -9.0, 6: 1.0, 8: -9.0}
    beta = sign * np.array([*earlier.values()])
    start = balanced_start(rows, signs, np.full(5, 3.0), np.array([*earlier]), beta)
    assert (sign * start).tolist() == [1.5, 0.5, -2, 0, 0]


def test_an_alpha_at_its_bound_or_without_one_is_not_below_it():
    bounds = np.array([9.0, 2.0, 1.0])
    assert are_all_below(np.array([8.0, 0.5]), np.array([0, 2]), bounds)
    assert not are_all_below(np.array([8.0, 1.0]), np.array([0, 2]), bounds)
    assert not are_all_below(np.array([8.0, 0.5]), np.array([0, 3]), bounds)
