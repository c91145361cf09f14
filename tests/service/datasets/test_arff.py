"""ARFF's separators and dates, as Weka reads them."""

from datetime import date, timedelta

import pytest

from maxmargin import InvalidInputError
from tests.service.datasets.files import read
from tests.service.harness import codes


def arff(attributes, rows):
    return "\n".join(["@relation r", *(f"@attribute {one}" for one in attributes), "@data", *rows])


def days(declared, *cells):
    found = read(arff([f"day date {declared}", "n real"], [f"{cell},1" for cell in cells]))
    return [row["day"][:10] for row in found["preview"]]


@pytest.mark.parametrize("year", ["yy", "y"])
def test_a_two_digit_year_is_within_80_years_before_today_and_20_after(year):
    dates = [date.today() + timedelta(365.25 * years) for years in (-79.9, -72, -30, 0, 19.9)]
    cells = [f"{one:%d/%m/%y}" for one in dates]
    assert days(f"dd/MM/{year}", *cells, "02/03/1855") == [*map(str, dates), "1855-03-02"]


def test_a_year_beside_another_field_has_two_digits():
    assert days("yyMMdd", "200311") == ["2020-03-11"]
    with pytest.raises(InvalidInputError, match="declared format"):
        days("yyMMdd", "551311")


@pytest.mark.parametrize(
    "declared",
    ['"yyyy/dd/MM" % the day', "'yyyy/dd/MM'%it's", "yyyy/dd/MM % the day", "yyyy/dd/MM\t%1"],
)
def test_a_comment_leaves_the_date_format(declared):
    assert days(declared, "2020/02/03") == ["2020-03-02"]


def test_a_comment_is_no_date_format():
    assert days("% 2020", "2020-03-02T00:00:00") == ["2020-03-02"]


@pytest.mark.parametrize("values", ["{red green 'a, b'}", "{ red\tgreen,'a, b' }"])
@pytest.mark.parametrize(
    "rows",
    [
        ["1 red 'a, b'", "2\tgreen\t?"],
        ["1,red 'a, b'", "2 green, ?"],
        ["1 'red','a, b' % one more", "2 green ? % another"],
        ["1,'red' 'a, b'", "2,,green,?"],
        ["{0 1 2 'a, b'}", "{0,2,1,green,2,?}"],
    ],
)
def test_spaces_and_tabs_stand_for_commas(values, rows):
    found = read(arff(["n real", f"first {values}", f"second {values}"], rows))
    assert found["preview"] == [
        {"n": 1, "first": "red", "second": "a, b"},
        {"n": 2, "first": "green", "second": None},
    ]
    assert codes(found) == []


def test_a_value_with_a_space_may_still_go_unquoted_between_commas():
    found = read(arff(["town {New York, Rome}", "n real"], ["New York,1", "Rome, 2"]))
    assert [row["town"] for row in found["preview"]] == ["New York", "Rome"]
    assert codes(found) == []
