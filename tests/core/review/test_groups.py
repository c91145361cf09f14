import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import maxmargin
from maxmargin import InvalidInputError


def test_validation_finds_the_group_whose_labels_are_noise(classifier):
    groups = classifier.metrics["groups"]
    worse = [(one["column"], one["value"]) for one in groups if "accuracy" in one["worse"]]
    assert ("region", "south") in worse
    assert not {"north", "east"} & {value for _, value in worse}
    assert sum(one["n_rows"] for one in groups if one["column"] == "region") == 900


def test_a_group_has_the_scores_of_its_own_rows(classifier, loans):
    rows = loans.assign(branch=np.tile(["a", "A ", "b", None], 225))
    with pytest.warns(maxmargin.MaxmarginWarning, match="count as one value"):
        groups = classifier.evaluate(rows, by=["branch", "Income"])["groups"]
    counts = [(one["value"], one["n_rows"]) for one in groups if one["column"] == "branch"]
    assert counts == [("a", 450), ("b", 225), (None, 225)]
    assert not any(one["worse"] for one in groups[:3])
    for group in groups[3:]:
        own = loans[(rows.income > (group["low"] or 0)) & (rows.income <= (group["high"] or 999))]
        assert len(own) == group["n_rows"] == pytest.approx(180, abs=2)
        metrics, right = group["metrics"], classifier.predict(own) == own.late
        assert metrics["accuracy"] == pytest.approx(right.mean())
        assert metrics["standard_errors"]["accuracy"] == pytest.approx(right.sem(ddof=0))
        auc = roc_auc_score(own.late, classifier.predict_proba(own)["yes"])
        assert metrics["roc_auc"] == pytest.approx(auc)


def test_a_regressor_and_a_matrix():
    random = np.random.default_rng(0)
    x = np.column_stack([random.normal(size=600), random.integers(2, size=600)])
    y = x[:, 0] + random.normal(size=600) * (0.1 + x[:, 1])
    model = maxmargin.train(x, y, search="none")
    calm, noisy = model.evaluate(x, y, by=["x1"])["groups"]
    assert (calm["value"], calm["worse"], noisy["worse"]) == ("0", [], ["mae"])
    with pytest.raises(InvalidInputError, match="the columns are 'x0', 'x1'"):
        model.evaluate(x, y, by=["age"])
