"""A model reads later data by its own rules, on every route."""

import datetime as dt

import numpy as np
import openpyxl
import pandas as pd
import pytest

import maxmargin

pytestmark = pytest.mark.filterwarnings("ignore::maxmargin.errors.MaxmarginWarning")

ROWS = range(1, 31)


def written(path, lines):
    path.write_text("\n".join(lines), encoding="utf-8")
    return path


def saved(source, **fields):
    model = maxmargin.train(source, target="y", search="none", validation="none", **fields)
    model.save(file := source.with_suffix(".maxmargin"))
    return maxmargin.load(file)


def trained(tmp_path, spell, **fields):
    lines = ["x;y", *(f"{spell(n)};{'ab'[n > 15]}" for n in ROWS)]
    return saved(written(tmp_path / "first.csv", lines), **fields)


def seen(model, data):
    return model.preprocessor.scaled_numbers(model.read(data, []))[:, 0].tolist()


def workbook(path, cells):
    book = openpyxl.Workbook()
    for cell in ["x", *cells]:
        book.active.append([cell, "y" if cell == "x" else "a"])
    book.save(path)
    return path


def on_each_route(tmp_path, cells, delimiter=","):
    lines = [f"x{delimiter}y", *(f'"{cell}"{delimiter}a' for cell in cells)]
    frame = pd.DataFrame({"x": cells})
    return [
        written(tmp_path / "later.csv", lines),
        frame,
        maxmargin.read_table(frame),
        [[cell] for cell in cells],
    ]


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(
    ("spell", "cells", "numbers"),
    [
        ("{}.211,5".format, ["74.860", "3"], [74_860, 3]),
        ("{},5".format, ["3,750", "3"], [3.75, 3]),
        ("{}.5".format, ["3,750", "3"], [3750, 3]),
        ("{} km".format, ["4", "5KM"], [4, 5]),
        ("{}m".format, ["4", "5m"], [4, 5]),
        ("${}K".format, ["USD 7", "1.5m"], [7, 1.5e6]),
        ("1h {}m".format, ["0:01:30", "PT2M", "7"], [90, 120, 7]),
        (lambda n: n % 2, ["Yes", "false", "1"], [1, 0, 1]),
        (lambda n: n / 100, ["25%", "3%"], [0.25, 0.03]),
        (lambda n: n / 10, ["2.5%"], [2.5]),
        ("{}%".format, ["25%", "3"], [25, 3]),
        (lambda n: dt.date(2024, 1, n), ["1704067200000", "2024-01-02"], [19723, 19724]),
        (lambda n: dt.date(2024, 1, n), ["1704110400"], [19723.5]),
    ],
)
def test_later_cells_are_read_as_the_first(tmp_path, spell, cells, numbers, delimiter):
    model = trained(tmp_path, spell)
    for data in on_each_route(tmp_path, cells, delimiter)[: 4 if delimiter == "," else 1]:
        assert seen(model, data) == pytest.approx(numbers)


def test_a_later_file_may_show_another_mark_and_typed_numbers_have_none(tmp_path):
    model = trained(tmp_path, "{}.211,5".format)
    assert seen(model, written(tmp_path / "us.csv", ["x,y", "74.860,a", "0.5,b"])) == [74.86, 0.5]
    assert seen(model, workbook(tmp_path / "typed.xlsx", [1.234, 2.345])) == [1.234, 2.345]
    assert seen(model, workbook(tmp_path / "text.xlsx", ["1.234", 7])) == [1234, 7]
    assert seen(model, maxmargin.read_table(pd.DataFrame({"x": [1.234]}))) == [1.234]


def test_a_mark_that_nothing_shows_is_refused(tmp_path):
    with pytest.raises(maxmargin.InvalidInputError, match="decimal"):
        trained(tmp_path, "{}.211".format)
    later = written(tmp_path / "later.csv", ["x;y", "3,750;a"])
    with pytest.raises(maxmargin.InvalidInputError, match="decimal"):
        trained(tmp_path, str).predict(later)


def test_a_workbooks_shares_are_the_percentages_of_a_text_file(tmp_path):
    model = trained(tmp_path, "{}%".format)
    assert seen(model, workbook(tmp_path / "shares.xlsx", [0.25])) == [25]
    assert seen(model, workbook(tmp_path / "points.xlsx", [0.25, 12])) == [0.25, 12]
    assert seen(model, pd.DataFrame({"x": [0.25, 0.1, 0.07]})) == [25, 10, 7]
    assert seen(model, pd.DataFrame({"x": [0.25]})) == seen(model, [[0.25]]) == [0.25]


def test_a_later_target_is_read_by_the_models_rules(tmp_path):
    model = saved(written(tmp_path / "first.csv", ["x,y", *(f"{n},{n}.5%" for n in ROWS)]))
    frame = pd.DataFrame({"x": [5, 10, 20], "y": [0.055, 0.105, 0.205]})
    assert model.evaluate(frame)["r2"] > 0.9


def test_another_unit_is_never_taken_for_the_models(tmp_path):
    model = trained(tmp_path, "${}".format)
    for data in on_each_route(tmp_path, ["€5"]):
        with pytest.raises(maxmargin.InvalidInputError, match=r"in '\$'"):
            model.predict(data)


@pytest.mark.parametrize("pair", [("No", "Yes"), ("False", "True"), ("nein", "ja")])
def test_spellings_of_yes_and_no_match(tmp_path, pair):
    model = trained(tmp_path, lambda n: pair[n > 15])
    for cells in ([1, 0], [True, False], ["Y", "n"], [1.0, 0.0]):
        for data in on_each_route(tmp_path, cells):
            assert list(model.predict(data)) == ["b", "a"]


def test_spellings_of_yes_in_one_column_are_one_category(tmp_path):
    model = trained(tmp_path, lambda n: ["No", "N", "Yes", "Y"][n % 4])
    assert model.encode(model.read([["Yes"], ["Y"], [0]], []), []).tolist() == [
        [0, 1],
        [0, 1],
        [1, 0],
    ]


def test_f_is_not_false_beside_m(tmp_path):
    model = trained(tmp_path, lambda n: "FM"[n > 15])
    assert not model.encode(model.read([[False]], []), []).any()


def test_a_time_is_a_daily_cycle(tmp_path):
    model = trained(tmp_path, lambda n: f"{n * 47 // 60}:{n * 47 % 60:02}")
    rows = [["23:59"], ["12:01 AM"], [dt.time(12)], [12], ["2024-03-05 12:00"]]
    late, early, *noons = model.encode(model.read(rows, []), [])
    assert np.linalg.norm(late - early) < 0.01 < 1.9 < np.linalg.norm(late - noons[0])
    np.testing.assert_allclose(noons, [noons[0]] * 3)


def test_messages_name_the_files_lines(tmp_path):
    model = trained(tmp_path, str)
    later = written(tmp_path / "later.csv", ["x,y", "1,a", "", "2,", "oops,b", "9000,b", "3,a"])
    with pytest.warns(maxmargin.MaxmarginWarning) as caught:
        model.evaluate(later)
    details = " ".join(str(warning.message) for warning in caught)
    assert "The first is in line 4" in details
    assert "'oops' in line 5" in details
    assert "9,000 in line 6" in details
    with pytest.raises(maxmargin.InvalidInputError, match="weight of line 5 is missing"):
        maxmargin.train(later, target="y", features=["x"], weight="x", types={"x": "numeric"})
