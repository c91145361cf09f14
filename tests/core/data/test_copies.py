from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import maxmargin
from maxmargin import SVC, Monitor
from maxmargin.data.classes import classify_rows
from maxmargin.data.splits import Folds, Holdout, held_out_rows, partitions
from maxmargin.data.tables import Categorical, Table
from maxmargin.preprocessing.columns.text import Texts
from maxmargin.training.training import Training
from maxmargin.validation.copies import first_copies
from tests.core.cases import codes, examples, searching

RANDOM = np.random.default_rng(0)
SOURCE = RANDOM.permutation(np.r_[np.arange(200), np.repeat(np.arange(200, 240), 5)])
X, Y = RANDOM.normal(size=(240, 6))[SOURCE], SOURCE >= 200


def drawn(split, given, notices=None):
    targets, notices = classify_rows(given.labels, None, None), [] if notices is None else notices
    parts = partitions(split, targets, given.groups, range(1), notices, given.units)
    return [part.held_out for part in parts]


@pytest.mark.parametrize(
    ("kind", "options"), [(Training, {}), (searching, {"candidates": [{"C": 1}, {"C": 10}]})]
)
def test_oversampled_noise_validates_at_chance(kind, options):
    model = kind(examples(X, Y), SVC(gamma=2), **options).run(Monitor()).model
    scores = model.metrics["validation"]
    assert scores["roc_auc"] == pytest.approx(0.5, abs=0.12)
    # The 200 rare rows are as sure as 40, for which Mann and Whitney give 0.05.
    assert scores["standard_errors"]["roc_auc"] == pytest.approx(0.05, rel=0.2)


def test_an_oversampled_table_validates_at_chance():
    frame = pd.DataFrame(X, columns=[*"abcdef"]).assign(kind=SOURCE % 3 == 0, y=Y)
    with pytest.warns(maxmargin.MaxmarginWarning, match="not clearly better"):
        model = maxmargin.train(frame, target="y", estimator={"gamma": 2})
    assert model.metrics["validation"]["roc_auc"] < 0.62


@pytest.mark.parametrize(
    "data",
    [
        np.where(X > 1.5, np.nan, X),
        sparse.random_array((240, 5000), density=0.003, rng=0, format="csr")[SOURCE],
        RANDOM.integers(2, size=(240, 30))[SOURCE].astype(np.float32),
        Table({"note": Texts.from_cells(f"note {number}" for number in SOURCE)}),
        Table({"a": X[:, 0], "b": X[:, 1], "c": Categorical.from_cells("ab"[y] for y in 1 * Y)}),
    ],
    ids=["gaps", "sparse", "bits", "text", "table"],
)
@pytest.mark.parametrize("split", [Folds(5), Holdout(0.2)])
def test_copies_stay_together_in_even_stratified_parts(data, split):
    for rows in drawn(split, examples(data, Y)):
        assert not set(SOURCE[rows]) & set(np.delete(SOURCE, rows))
        assert np.bincount(Y[rows]).tolist() == [40, 40]


@pytest.mark.parametrize(
    "x",
    [
        X + RANDOM.normal(size=X.shape),
        RANDOM.integers(3, size=(400, 3)).astype(float),
        np.eye(40)[RANDOM.integers(40, size=400)],
        np.hstack([np.eye(4)[RANDOM.integers(4, size=400)] for _ in range(2)]),
        np.repeat(RANDOM.integers(3, size=(400, 1)), 9, axis=1).astype(float),
    ],
    ids=["no repeats", "few values", "one-hot", "two one-hot", "redundant"],
)
def test_rows_that_repeat_by_chance_or_never_keep_their_folds(x):
    plain = held_out_rows(Folds(5), classify_rows(Y, None, None), 0, [])
    assert np.array_equal(drawn(Folds(5), examples(x, Y)), plain)


def test_a_class_of_one_copied_row_is_never_held_out():
    x, notices = np.vstack([X, np.full((20, 6), 7.0)]), []
    parts = drawn(Folds(5), examples(x, np.r_[Y, [2] * 20]), notices)
    assert (sorted(np.concatenate(parts)), codes(notices)) == (list(range(400)), ["rare_class"])


def test_too_few_different_rows_are_still_validated():
    labels = np.arange(60) % 6
    assert first_copies(x := np.eye(6)[labels] @ X[:6]).tolist() == labels.tolist()
    assert list(map(len, drawn(Folds(5), examples(x, labels)))) == [12] * 5


def test_groups_that_share_a_copy_are_held_out_together():
    groups = np.where(Y, np.arange(400), 400 + np.arange(400) // 8)
    for rows in drawn(Folds(5), replace(examples(X, Y), groups=groups)):
        for numbers in (SOURCE, groups):
            assert not set(numbers[rows]) & set(np.delete(numbers, rows))
