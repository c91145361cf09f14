"""A column is what nearly all its cells are, and what only resembles that stays as it is."""

import csv
import datetime as dt
import json
import random

import numpy as np
import pandas as pd
import polars as pl
import pytest

import maxmargin
from maxmargin.tables.features import ColumnFinder, feature_table

pytestmark = pytest.mark.filterwarnings("ignore::maxmargin.errors.MaxmarginWarning")

N = 60
ROWS = range(1, N + 1)
DAY = dt.datetime(2024, 3, 5, 10, 0, 7)
EPOCH = dt.datetime(1970, 1, 1)


def read(tmp_path, cells, name="value", delimiter=","):
    with (path := tmp_path / "table.csv").open("w", newline="", encoding="utf-8") as file:
        rows = [[name, "kind"], *([cell, "ab"[row % 2]] for row, cell in enumerate(cells))]
        csv.writer(file, delimiter=delimiter).writerows(rows)
    return maxmargin.read_table(path, encoding="utf-8", header=True)


def values(dataset):
    table = dataset.contents
    first = table.columns[0]
    column = feature_table(table, {first.name: first.type}, ColumnFinder(table), []).columns
    return getattr(column[first.name], "days", column[first.name])


def codes(dataset):
    return [notice["code"] for notice in dataset.warnings]


NUMBERS = {
    "parentheses": (
        lambda n: f"(${n},000.50)" if n % 2 else "$7",
        lambda n: -1000 * n - 0.5 if n % 2 else 7,
    ),
    "sign inside": (lambda n: f"$ ({n}.25)" if n % 2 else f"-${n}.25", lambda n: -n - 0.25),
    "trailing minus": (lambda n: f"{n}.214,91-", lambda n: -1000 * n - 214.91),
    "percent in parentheses": (lambda n: f"({n}.5)%" if n % 2 else f"({n}.5%)", lambda n: -n - 0.5),
    "US$": (lambda n: f"US${n},234.50" if n % 2 else f"{n},234.50 USD", lambda n: 1000 * n + 234.5),
    "ledger": (
        lambda n: f"{n}.50 CR" if n % 3 else f"{n}.50",
        lambda n: (n + 0.5) * (-1 if n % 3 else 1),
    ),
    "dash for zero": (
        lambda n: f"$ ({n}.50)" if n % 3 else "$ -",
        lambda n: -(n + 0.5) * (n % 3 > 0),
    ),
    "rupiah": (lambda n: f"{n}.50 IDR", lambda n: n + 0.5),
    "reais": (lambda n: f"R$ {n}.234,50", lambda n: 1000 * n + 234.5),
    "francs": (lambda n: f"CHF {n}'234.50", lambda n: 1000 * n + 234.5),
    "kronor": (lambda n: f"{n}\u00a0234,50 kr", lambda n: 1000 * n + 234.5),
    "rupees": (lambda n: f"Rs. {n},23,456", lambda n: 100_000 * n + 23_456),
    "round euros": (lambda n: f"{n},- EUR", float),
    "unit": (lambda n: f"{n}.5 bhp" if n % 2 else f"{n}.5BHP", lambda n: n + 0.5),
    "unit and comma": (lambda n: f"{n},5 m²", lambda n: n + 0.5),
    "unit with a slash": (lambda n: f"{n} m/s", float),
    "fuel": (lambda n: f"{n}.1 l/100km", lambda n: n + 0.1),
    "degrees": (lambda n: f"-{n} °C", lambda n: -n),
    "metres": (lambda n: f"{n}m", float),
    "plural": (lambda n: f"{n} year{'s' * (n > 1)}", float),
    "minutes": (lambda n: f"{n} min", float),
    "magnitudes": (lambda n: f"{n}{['', 'K', 'M'][n % 3]}", lambda n: n * 1000 ** (n % 3)),
    "small magnitudes": (
        lambda n: f"£{n}{['k', 'm', 'bn'][n % 3]}",
        lambda n: n * 1000 ** (1 + n % 3),
    ),
    "magnitude and unit": (
        lambda n: f"{n}K views" if n % 2 else f"{n} views",
        lambda n: n * 1000 ** (n % 2),
    ),
    "rent": (lambda n: f"${n}.5/month", lambda n: n + 0.5),
    "thousands": (lambda n: f"{n},719", lambda n: 1000 * n + 719),
}
DURATIONS = {
    "clock": (lambda n: f"{n // 20}:{n % 60:02}:10", lambda n: n // 20 * 3600 + n % 60 * 60 + 10),
    "past a day": (lambda n: f"{n // 2}:05:00", lambda n: n // 2 * 3600 + 300),
    "laps": (lambda n: f"1:{n % 60:02}.250", lambda n: 60.25 + n % 60),
    "words": (lambda n: f"2h {n}m" if n % 2 else f"{n} min", lambda n: 60 * n + 7200 * (n % 2)),
    "long words": (lambda n: f"{n} days, 3 hours and 1 minute", lambda n: 86400 * n + 10860),
    "ISO 8601": (lambda n: f"P1DT{n}M3.5S", lambda n: 86403.5 + 60 * n),
    "pandas": (lambda n: str(pd.Timedelta(hours=n - 9)), lambda n: 3600 * (n - 9)),
}
TIMES = {
    "24 hours": lambda time: f"{time:%H:%M}",
    "seconds": lambda time: f"{time:%H:%M:%S}",
    "12 hours": lambda time: f"{time:%I:%M %p}".lstrip("0"),
    "dotted": lambda time: f"{time:%I.%M%p}".lower(),
    "French": lambda time: f"{time:%Hh%M}",
}
STAMPS = [
    *("%Y-%m-%d-%H:%M:%S", "%Y-%m-%d_%H-%M-%S", "%Y-%m-%d-%H.%M.%S.000000", "%Y:%m:%d %H:%M:%S"),
    *(
        "%Y%m%dT%H%M%SZ",
        "%Y%m%d_%H%M%S",
        "%Y%m%d%H%M%S",
        "%Y年%m月%d日 %H:%M:%S",
        "%d.%m.%Y - %H:%M:%S",
    ),
]


@pytest.mark.parametrize("case", [*NUMBERS, *DURATIONS])
def test_quantities_are_read_as_people_write_them(tmp_path, case):
    spell, value = (NUMBERS | DURATIONS)[case]
    dataset = read(tmp_path, map(spell, ROWS))
    assert dataset.contents.columns[0].type == ("numeric" if case in NUMBERS else "duration")
    np.testing.assert_allclose(values(dataset), list(map(value, ROWS)))
    assert codes(dataset) == ["ambiguous_decimal" if case == "thousands" else "type_guessed"]


@pytest.mark.parametrize("case", TIMES)
def test_times_of_day(tmp_path, case):
    dataset = read(tmp_path, (TIMES[case](EPOCH + dt.timedelta(minutes=23 * n)) for n in ROWS))
    assert (dataset.contents.columns[0].type, codes(dataset)) == ("time", ["type_guessed"])
    np.testing.assert_allclose(1440 * values(dataset), [23 * n for n in ROWS])


@pytest.mark.parametrize("pattern", STAMPS)
def test_odd_timestamps(tmp_path, pattern):
    moments = [DAY + dt.timedelta(hours=7 * n) for n in ROWS]
    days = values(read(tmp_path, (moment.strftime(pattern) for moment in moments)))
    np.testing.assert_allclose(days, [(it - EPOCH) / dt.timedelta(1) for it in moments], rtol=1e-12)


@pytest.mark.parametrize("pattern", ["%m/%d/%Y", "%d/%m/%y"])
def test_one_day_of_each_month_settles_the_order(tmp_path, pattern):
    months = [dt.datetime(2019 + n // 12, n % 12 + 1, 1) for n in range(30)]
    dataset = read(tmp_path, (month.strftime(pattern) for month in months))
    assert values(dataset).tolist() == [(month - EPOCH).days for month in months]
    with pytest.raises(maxmargin.InvalidInputError, match="in which order"):
        values(read(tmp_path, (month.strftime(pattern) for month in months[:12])))


def picks(words, n):
    return random.Random(n).sample(words.split(), 1 + n % 3)


def pick(words, n):
    return random.Random(f"{n}{words}").choice(words.split())


NEAR_MISSES = {
    "house numbers": lambda n: f"{n}{'ABB'[n % 3] * (n % 11 == 0)}",
    "house numbers with B": lambda n: f"{n}{'B' * (n % 5 == 0)}",
    "seats": lambda n: f"{n}{'ABCDKM'[n % 6]}",
    "products": lambda n: f"SKU {1000 + n}",
    "models": lambda n: f"A{300 + n}",
    "scores": lambda n: f"{n % 5}:{n % 4}",
    "results": lambda n: f"{n % 5}-{n % 4}",
    "ranges": lambda n: f"{n}-{n + 9} kg",
    "opening hours": lambda n: f"{n % 12:02}:00-{12 + n % 7}:00",
    "phones": lambda n: f"(555) 010-{1000 + n}",
    "versions": lambda n: f"1.{n}.2",
    "streets": lambda n: f"{n} {pick('Oak Elm Main High Park Mill Lake', n)} St",
    "bands": lambda n: ["<=50K", ">50K"][n % 2],
    "networks": lambda n: f"{3 + n % 3}G",
    "counts with a top": lambda n: ["0", "1", "2", "3+"][3 if n % 15 == 0 else n % 3],
    "names": lambda n: f"{pick('Lee James Kim Ross Morgan', n)}, {pick('Kim Lee Ann James', n)}",
    "places": lambda n: f"{pick('Ayr Bath Ely Rye', n)}, {'North, ' * (n % 2)}{pick('UK IE', n)}",
    "addresses": lambda n: f"{n} Oak St, {'Apt 2, ' * (n % 2)}{pick('Ayr Ely', n)}, NY, USA",
    "some in another unit": lambda n: f"{n}{' lbs' * (n % 4 == 0)}",
    "prose": lambda n: ", ".join(f"the {it} was not working" for it in picks("tap fan tv door", n)),
}


@pytest.mark.parametrize("case", NEAR_MISSES)
def test_what_only_resembles_a_quantity_or_a_list_stays_words(tmp_path, case):
    dataset = read(tmp_path, map(NEAR_MISSES[case], ROWS))
    assert dataset.contents.columns[0].type in ("categorical", "text")
    assert not {"type_guessed", "units_in_cells"} & {*codes(dataset)}


@pytest.mark.parametrize("units", [("kg", "lb"), ("m", "km"), ("$", "€"), ("MB", "GB", "KB")])
def test_mixed_units_are_named_and_never_merged(tmp_path, units):
    dataset = read(tmp_path, (f"{n} {units[n % len(units)]}" for n in ROWS))
    assert (dataset.contents.columns[0].type, codes(dataset)) == ("text", ["units_in_cells"])
    one_other = read(tmp_path, (f"{n} {units[n == 7]}" for n in ROWS))
    assert np.flatnonzero(np.isnan(values(one_other))).tolist() == [6]
    assert f"'7 {units[1]}' in line 8" in one_other.warnings[-1]["detail"]


@pytest.mark.parametrize(
    ("spell", "kind"),
    [
        ("{}.5".format, "numeric"),
        ("{} kg".format, "numeric"),
        (lambda n: str(DAY + dt.timedelta(n)), "date"),
        (lambda n: f"{n % 24}:{n - 1:02}", "time"),
        ("1h {}m".format, "duration"),
    ],
)
@pytest.mark.parametrize("strays", [{3: "-", 40: "on request"}, dict.fromkeys(range(3, N, 3), "-")])
def test_stray_words_are_missing_and_named_with_their_lines(tmp_path, spell, kind, strays):
    dataset = read(tmp_path, (strays.get(n) or spell(n) for n in ROWS))
    column = dataset.contents.columns[0]
    assert (column.type, column.n_missing) == (kind, len(strays))
    assert (1 + np.flatnonzero(np.isnan(values(dataset)))).tolist() == list(strays)
    assert any("'-' in line 4" in notice["detail"] for notice in dataset.warnings)


def test_leading_zeros_make_codes(tmp_path):
    dataset = read(tmp_path, (f"{n % 9 * 2345:05}" for n in ROWS))
    assert (dataset.contents.columns[0].type, codes(dataset)) == ("categorical", ["type_guessed"])
    amounts = [f"{n * 997:07}" for n in ROWS]
    assert read(tmp_path, amounts).contents.columns[0].type == "numeric"
    assert read(tmp_path, amounts, "Account").contents.columns[0].type == "text"


def test_a_few_percentages_among_shares_are_shares(tmp_path):
    dataset = read(tmp_path, (n / 100 if n % 9 else f"{n}%" for n in ROWS))
    np.testing.assert_allclose(values(dataset), [n / 100 for n in ROWS])


@pytest.mark.parametrize("join", [", ".join, "|".join, lambda tags: ";".join(sorted(tags)), str])
def test_tags(tmp_path, join):
    dataset = read(tmp_path, (join(picks("wifi pool spa gym bar", n)) for n in ROWS))
    model = maxmargin.train(dataset, target="kind", search="none", validation="none")
    assert model.preprocessing()["columns"][0]["tags"] == ["bar", "gym", "pool", "spa", "wifi"]
    rows = [["SPA;bar"], [["bar", "spa", "sauna"]], [None]]
    encoded = model.encode(model.read(rows, []), notices := [])
    assert encoded.tolist() == [[1, 0, 0, 1, 0], [1, 0, 0, 1, 0], [0] * 5]
    assert "'sauna'" in notices[0]["detail"]


@pytest.mark.parametrize("form", ["pandas", "polars", "parquet", "json"])
def test_typed_times_durations_and_lists(tmp_path, form):
    columns = {
        "at": [dt.time(n % 24, n - 1) for n in ROWS],
        "took": [dt.timedelta(seconds=n / 2) for n in ROWS],
        "has": [picks("a b c", n) for n in ROWS],
    }
    source = pd.DataFrame(columns) if form == "pandas" else pl.DataFrame(columns)
    if form == "parquet":
        source.write_parquet(source := tmp_path / "typed.parquet")
    elif form == "json":
        (source := tmp_path / "typed.json").write_text(json.dumps(columns, default=str))
    described = maxmargin.read_table(source).describe()
    assert [column["type"] for column in described["columns"]] == ["time", "duration", "tags"]
    assert described["preview"][2]["took"] == 1.5
