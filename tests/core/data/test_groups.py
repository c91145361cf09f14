from dataclasses import replace

import numpy as np
import pytest

from maxmargin import SVC, InvalidInputError, Monitor
from maxmargin.data.classes import classify_rows
from maxmargin.data.splits import Folds, Holdout, held_out_groups
from maxmargin.data.targets import weighted_rows
from maxmargin.training.training import Training
from tests.core.cases import codes, examples, searching


@pytest.mark.parametrize("split", [Folds(5), Holdout(0.2)])
def test_groups_stay_whole_and_classes_in_proportion(split):
    random = np.random.default_rng(0)
    groups = random.integers(100, size=1000)
    labels = (groups < 20) | (random.random(1000) < 0.05)
    parts = held_out_groups(split, classify_rows(labels, None, None), groups, 0, [])
    assert len(parts) == split.n_parts
    for rows in parts:
        assert not set(groups[rows]) & set(np.delete(groups, rows))
        shares = np.bincount(labels[rows]) / np.bincount(labels)
        np.testing.assert_allclose(shares, 0.2, atol=0.02)


@pytest.mark.parametrize("split", [Folds(3), Holdout(0.01), Holdout(0.99)])
def test_no_part_is_empty_however_uneven_the_groups(split):
    groups = np.repeat([0, 1, 2], [90, 6, 4])
    parts = held_out_groups(split, weighted_rows(None, 100), groups, 0, [])
    assert all(0 < len(rows) < 100 for rows in parts)


@pytest.mark.parametrize(("n_folds", "cause"), [(3, "only 2"), (2, "leaves one class")])
def test_too_few_groups_are_refused(n_folds, cause):
    labels = np.arange(20) % 2
    with pytest.raises(InvalidInputError, match=cause):
        held_out_groups(Folds(n_folds), classify_rows(labels, None, None), labels, 0, [])


@pytest.mark.parametrize("settings", [{}, {"candidates": [{"C": 1}, {"C": 10}]}])
def test_a_fold_that_loses_a_class_counts_its_rows_as_errors(settings):
    labels, groups = np.repeat([*"abc"], 20), np.append(np.zeros(20, int), 1 + np.arange(40) % 4)
    x = np.repeat(5 * np.eye(3), 20, axis=0) + np.random.default_rng(0).normal(0, 0.1, (60, 3))
    estimator = SVC(probability=True, class_weight={"a": 2}, positive_class="a", threads=1)
    given = replace(examples(x, labels), groups=groups)
    job = (searching if settings else Training)(given, estimator, validation=Folds(2), **settings)
    model = job.run(Monitor()).model
    scores = model.metrics["validation"]
    assert codes(model.warnings) == ["rare_class", "class_never_predicted"]
    assert [own["recall"] for own in scores["per_class"]] == [0, 1, 1]
    assert (scores["n_groups"], scores["log_loss"] > 10) == (5, True)
