import numpy as np
import pandas as pd
import pytest

import maxmargin
from tests.service.harness import codes

pytestmark = pytest.mark.filterwarnings("ignore::maxmargin.MaxmarginWarning")

N = 200
RANDOM = np.random.default_rng(0)
SIZE = RANDOM.normal(size=N)
IS_GOOD = RANDOM.random(N) < 0.5
WORDS = [start + end for start in ("ba", "ko", "mi", "su", "te") for end in ("n", "lo", "rd", "x")]
QUICK = {"validation": "none", "search": "none"}


def phrases(n_words):
    return [" ".join(RANDOM.choice(WORDS, n_words)) for _ in range(N)]


def trained(columns, y=IS_GOOD, **fields):
    return maxmargin.train(pd.DataFrame({"size": SIZE, **columns, "y": y}), target="y", **fields)


def test_prose_is_used_beside_other_columns_and_an_id_needs_no_warning():
    said = np.char.add(np.where(IS_GOOD, "Loved the ", "Hated the "), phrases(3))
    model = trained({"ticket_id": np.arange(N), "said": said}, search="none")
    assert model.describe()["feature_types"] == {"size": "numeric", "said": "text"}
    assert model.metrics["validation"]["accuracy"] > 0.95
    assert not model.warnings


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("x", [text.title() for text in phrases(8)], "text"),
        ("description", [text.upper() for text in phrases(2)], "text"),
        ("x", ["".join(RANDOM.choice(list("山川花鳥風月雪星"), 9)) for _ in range(N)], "text"),
        ("x", [text if row % 5 == 0 else "none" for row, text in enumerate(phrases(6))], "text"),
        ("x", RANDOM.choice(phrases(6)[:25], N), "categorical"),
        ("x", [text.title().replace(" ", ", Mr. ", 1) for text in phrases(3)], None),
        ("full_name", phrases(3), None),
        ("Address", [f"{row} {text} road" for row, text in enumerate(phrases(5))], None),
        ("x", [f"{text.replace(' ', '.')}@example.org" for text in phrases(3)], None),
        ("note", [f"order number {row}" for row in range(N)], None),
        ("x", [f"AB {row}-K" for row in range(N)], None),
    ],
)
def test_only_names_and_codes_are_left_out(name, cells, kind):
    model = trained({name: cells}, **QUICK)
    assert model.describe()["feature_types"].get(name) == kind
    assert ("column_left_out" in codes(model.describe())) == (kind is None)


def test_repeated_subjects_are_categories_and_unseen_ones_get_a_score():
    patient = np.arange(N) // 8
    y = RANDOM.normal(0, 2, N)[patient] + SIZE
    model = trained({"patient": patient}, y, estimator={"kernel": "linear"})
    assert model.describe()["feature_types"]["patient"] == "categorical"
    assert codes(model.describe()) == ["ids_as_categories", "repeated_subjects"]
    unseen = model.metrics["unseen_subjects"]
    assert (unseen["group"], unseen["n_groups"], unseen["n_rows"]) == ("patient", 25, N)
    assert unseen["r2"] < 0.4 < 0.9 < model.metrics["validation"]["r2"]
    for fields in ({"validation": {"group": "patient"}}, {"types": {"patient": "numeric"}}):
        assert (
            "unseen_subjects"
            not in trained({"patient": patient}, y, search="none", **fields).metrics
        )


def test_a_count_of_patients_stays_a_quantity():
    model = trained({"patients": np.arange(N) // 8}, **QUICK)
    assert model.describe()["feature_types"]["patients"] == "numeric"


@pytest.mark.parametrize("has_score", [True, False])
def test_a_column_with_nearly_all_the_importance_is_named(has_score):
    a, b, c, noise = np.random.default_rng(1).normal(size=(4, N))
    risk = a + b + c + 2 * noise
    columns = {"a": a, "b": b, "c": c} | ({"risk": risk + SIZE[::-1]} if has_score else {})
    model = trained(columns, risk > 0, estimator={"kernel": "linear"})
    leaks = [one["columns"] for one in model.warnings if one["code"] == "likely_leak"]
    assert leaks == [["risk"]] * has_score
