import numpy as np
import pytest

from maxmargin import InvalidInputError
from maxmargin.data.classes import classify_rows
from maxmargin.data.splits import Folds, Holdout, default_split, held_out_rows
from maxmargin.data.targets import weighted_rows
from tests.core.cases import codes

LABELS = np.repeat([0, 1, 2], [50, 20, 10])
CLASSIFIED = classify_rows(LABELS, None, None)


def test_folds_share_out_every_row_and_every_class():
    folds = held_out_rows(Folds(5), CLASSIFIED, 0, [])
    assert sorted(np.concatenate(folds)) == list(range(80))
    assert [np.bincount(LABELS[rows]).tolist() for rows in folds] == [[10, 4, 2]] * 5


def test_a_holdout_keeps_the_proportions_and_a_row_of_each_class():
    (rows,) = held_out_rows(Holdout(0.2), CLASSIFIED, 0, [])
    assert np.bincount(LABELS[rows]).tolist() == [10, 4, 2]
    (rows,) = held_out_rows(Holdout(0.999), CLASSIFIED, 0, [])
    assert np.bincount(LABELS[rows]).tolist() == [49, 19, 9]


def test_plain_folds_are_shuffled_by_the_seed_and_skip_rows_of_weight_zero():
    counted = weighted_rows(np.arange(40) % 2, 40)
    first, again, other = (held_out_rows(Folds(4), counted, seed, []) for seed in (1, 1, 2))
    assert sorted(np.concatenate(first)) == list(range(1, 40, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_only_row_of_a_class_is_never_held_out():
    notices = []
    folds = held_out_rows(Folds(5), classify_rows(np.append(LABELS, 7), None, None), 0, notices)
    assert 80 not in np.concatenate(folds)
    assert codes(notices) == ["rare_class"]


@pytest.mark.parametrize("split", [Folds(5), Holdout(0.1)])
def test_a_split_with_an_empty_part_is_refused(split):
    with pytest.raises(InvalidInputError, match=r"too few rows \(4\)"):
        held_out_rows(split, weighted_rows(None, 4), 0, [])


@pytest.mark.parametrize(
    ("n_rows", "expected"), [(9, None), (10, Folds(5)), (10_000, Folds(5)), (10_001, Holdout(0.2))]
)
def test_the_default_goes_by_the_number_of_rows(n_rows, expected):
    notices = []
    assert default_split(weighted_rows(None, n_rows), notices) == expected
    assert codes(notices) == ([] if expected else ["no_validation"])
