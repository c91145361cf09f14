"""Models know their training rows, and comparisons leave those out."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import sparse

import maxmargin
from maxmargin import Monitor
from maxmargin.inference.comparison import Comparison, Side
from maxmargin.inference.evaluation import checked_examples
from maxmargin.inference.fields import TargetFields
from maxmargin.io.sources import as_source
from maxmargin.validation.seen_rows import fingerprints, seen_rows, training_fingerprints

pytestmark = pytest.mark.filterwarnings("ignore::maxmargin.MaxmarginWarning")
PLAIN = {"search": "none", "validation": "none"}
LOGISTIC = {"kernel": "linear", "loss": "logistic"}
PINNED = [979083974, 0, -1478260363]


def noisy(n_rows, seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(n_rows, 4))
    return x, (x[:, 0] + random.normal(size=n_rows) > 0.7).astype(int)


def compare(first, second, x, y):
    notices, source = [], as_source(x, None, [])
    sides = [
        Side(number, model, checked_examples(model, source, y.tolist(), TargetFields(), notices))
        for number, model in ((1, first), (2, second))
    ]
    return Comparison(*sides, None, notices).run(Monitor()) | {"warnings": notices}


def test_fingerprints_are_part_of_the_format_and_know_no_layout():
    x = np.array([[1.5, 0, np.nan], [0, -0.0, 0], [0.1, 2, 3]])
    assert fingerprints(x).tolist() == PINNED
    for same in (x.astype(np.float32), np.asfortranarray(x), sparse.csr_array(x)):
        assert fingerprints(same).tolist() == PINNED


def test_rows_that_repeat_by_chance_are_not_seen_but_copies_are():
    random = np.random.default_rng(0)
    old, new = random.integers(3, size=(2, 500, 4))
    assert not seen_rows(training_fingerprints(old), new).any()
    assert seen_rows(training_fingerprints(old), old[::-1]).all()
    x = noisy(200, 0)[0]
    doubled = training_fingerprints(np.vstack([x[:100]] * 2))
    assert seen_rows(doubled, x).tolist() == [True] * 100 + [False] * 100


def test_evaluate_counts_a_tables_training_rows_by_any_route(tmp_path):
    x, y = noisy(300, 0)
    days = [f"2024-03-{1 + row % 28:02}" for row in range(300)]
    columns = {"size": x[:, 0].round(3), "kind": np.where(x[:, 1] > 0, "A", "b"), "day": days}
    frame = pl.DataFrame(columns | {"note": [f"call back on {n}" for n in range(300)], "y": y})
    model = maxmargin.train(frame[:200], target="y", text={"note": "tfidf"}, **PLAIN)
    frame[150:].with_columns(pl.col("kind").str.to_lowercase()).write_csv(tmp_path / "later.csv")
    model.save(tmp_path / "whole", training_rows=True)
    for data in (tmp_path / "later.csv", frame[150:].reverse().to_dicts()):
        assert maxmargin.load(tmp_path / "whole").evaluate(data)["n_seen"] == 50
    model.save(tmp_path / "shared", training_rows=False)
    assert maxmargin.load(tmp_path / "shared").evaluate(frame)["n_seen"] is None


def test_a_model_that_learned_its_rows_by_heart_does_not_win_on_them():
    (x, y), (new_x, new_y) = noisy(400, 1), noisy(600, 2)
    champion = maxmargin.train(*noisy(400, 0), estimator=LOGISTIC, **PLAIN)
    by_heart = maxmargin.train(x, y, estimator={"C": 100, "gamma": 5}, **PLAIN)
    own = compare(champion, by_heart, x, y)
    assert (own["better"], own["n_seen"], own["versions"][0]["metrics"]) == (None, 400, None)
    mixed = compare(champion, by_heart, np.vstack([x, new_x]), np.append(y, new_y))
    fresh = compare(champion, by_heart, new_x, new_y)
    assert (mixed["better"], mixed["difference"]) == (1, pytest.approx(fresh["difference"]))
    assert fresh["warnings"] == []
    assert compare(champion, replace(by_heart, seen=None), x, y)["better"] is None


@pytest.mark.parametrize("order", [1, -1])
def test_a_version_that_misses_the_least_recall_does_not_win_by_its_precision(order):
    fields = {"estimator": LOGISTIC, "goal": {"min_recall": 0.8}}
    sound, timid = (maxmargin.train(*noisy(1000, seed), **fields) for seed in (0, 1))
    timid.estimator.threshold_ = 0.6
    result = compare(*[sound, timid][::order], *noisy(1500, 2))
    assert (result["metric"], result["better"]) == ("recall", 1 if order == 1 else 2)
    both = compare(sound, maxmargin.train(*noisy(1000, 3), **fields), *noisy(300, 2))
    assert both["metric"] == "precision"


def test_a_new_label_is_an_error_but_another_spelling_is_refused():
    model, (x, y) = maxmargin.train(*noisy(200, 0), **PLAIN), noisy(100, 1)
    known, scores = model.evaluate(x[1:], y[1:]), model.evaluate(x, labels := np.append(7, y[1:]))
    assert (scores["n_rows"], scores["roc_auc"]) == (100, known["roc_auc"])
    assert scores["accuracy"] == pytest.approx(0.99 * known["accuracy"])
    assert compare(model, model, x, labels)["versions"][1]["metrics"]["n_rows"] == 100
    with pytest.raises(maxmargin.InvalidInputError, match="never saw"):
        model.evaluate(x, y + 5)
