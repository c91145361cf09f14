"""How a row's names and categories find those of training."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from maxmargin import SVC, InvalidInputError, MaxmarginWarning, Monitor
from maxmargin.data.tables import Categorical, Dates, Table
from maxmargin.training.training import Training
from maxmargin.validation.examples import Examples


def trained(data, y):
    examples = Examples(data, np.array(y), np.ones(len(y)), np.arange(len(y)))
    return Training(examples, SVC(C=100), "standard", validation="none").run(Monitor()).model


def model_of_codes(codes, **options):
    """Answers with a code's place among them."""
    return trained(Table({"code": Categorical.from_cells(codes, **options)}), range(len(codes)))


def test_case_sensitive_categories_stay_apart():
    model = model_of_codes(["mS", "ms", "MS", "m  s", "m s"], case_sensitive=True)
    assert model.predict([["mS"], [" ms"], ["MS"], ["m  s"], ["m s"]]).tolist() == [0, 1, 2, 3, 4]
    with pytest.warns(MaxmarginWarning, match="never saw 'Ms'"):
        model.predict([["Ms"]])


def test_a_number_matches_its_only_spelling():
    model = model_of_codes(["00730", "4.10", "4.1", "9" * 20, "TRUE"], case_sensitive=True)
    rows = [["730.0"], [730], ["4.10"], [4.1], ["9" * 20 + ".0"], [True]]
    assert model.predict(rows).tolist() == [0, 0, 1, 2, 3, 4]
    for unseen in ("4.100", "9" * 19 + "8", "73e1"):
        with pytest.warns(MaxmarginWarning, match="never saw"):
            model.predict([[unseen]])


def test_names_that_differ_in_case_are_two_columns():
    table = Table({"T": np.array([0.0, 1]), "t": np.array([1.0, 0]), "Size": np.zeros(2)})
    model = trained(table, ["a", "b"])
    assert model.predict([{"t": 0, "T": 1, " size": 0}]).tolist() == ["b"]
    with pytest.raises(InvalidInputError, match="lacks the feature 'T'"):
        model.predict([{"t": 0, "T ": 1, "Size": 0}])


@pytest.fixture(scope="module")
def mixed():
    random = np.random.default_rng(0)
    columns = {
        "zip": Categorical.from_cells(random.choice(["501", "902", None], 60)),
        "day": Dates(19000.0 + random.integers(400, size=60)),
        "size": random.normal(size=60),
        "is_new": Categorical.from_cells(random.choice(["true", "false"], 60)),
    }
    return trained(Table(columns), random.integers(2, size=60))


CELLS = {
    "Size": [0.5, None, -1.0],
    "is_new": [True, False, True],
    "day": ["2022-03-01", "2022-09-30", None],
    "zip": [501, None, 902],
}


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(CELLS),
        pd.DataFrame(CELLS).convert_dtypes().astype({"day": "datetime64[s]", "zip": "category"}),
        pl.DataFrame(CELLS),
        pl.DataFrame(CELLS).with_columns(
            pl.col("day").str.to_date(), pl.col("Size").cast(pl.Decimal(5, 2))
        ),
    ],
    ids=["pandas", "typed pandas", "polars", "typed polars"],
)
def test_a_model_takes_a_frame_by_name(mixed, frame):
    rows = [dict(zip(CELLS, row, strict=True)) for row in zip(*CELLS.values(), strict=True)]
    np.testing.assert_array_equal(mixed.decision_values(frame), mixed.decision_values(rows))


def test_a_frame_with_other_columns_is_reported(mixed):
    frame = pd.DataFrame(CELLS)
    with pytest.warns(MaxmarginWarning, match="Passed over 'note'"):
        mixed.predict(frame.assign(note="x"))
    with pytest.raises(InvalidInputError, match="lacks the feature 'zip'"):
        mixed.predict(frame.drop(columns="zip"))
    with pytest.raises(InvalidInputError, match=r"\[1\]\['size'\] is inf"):
        mixed.predict(frame.assign(Size=[0, np.inf, 0]))


def test_a_model_of_a_matrix_takes_a_frame_by_position_unless_it_has_the_names():
    model = trained(np.eye(2), ["a", "b"])
    assert model.predict(pd.DataFrame({"p": [1], "q": [0]})).tolist() == ["a"]
    assert model.predict(pd.DataFrame({"x1": [1], "x0": [0]})).tolist() == ["b"]
    with pytest.raises(InvalidInputError, match="has 1 columns, but needs 2"):
        model.predict(pd.DataFrame({"p": [1]}))


@pytest.mark.parametrize("at", range(4))
def test_a_cell_that_is_no_value_is_named(mixed, at):
    row = ["501", "2022-03-01", Decimal(1), True]
    row[at] = {"a": 1}
    with pytest.raises(InvalidInputError, match=rf"\[0\]\['{mixed.features[at]}'\] is {{'a': 1}}"):
        mixed.predict([row])
