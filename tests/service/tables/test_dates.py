from datetime import date, datetime, timedelta, timezone

import numpy as np
import polars as pl
import pytest

from tests.service.datasets.files import as_csv, as_parquet, as_xlsx, records
from tests.service.harness import codes, problem

DAYS = [date(2022, 12, 31) + timedelta(days=11 * step) for step in range(70)]
EAST = timezone(timedelta(hours=5, minutes=30))


def table(spell, days=DAYS):
    seasons = ([spell(day), "warm" if 4 <= day.month <= 9 else "cold"] for day in days)
    return [["when", "season"], *seasons, [None, "cold"]]


def spelled(pattern, days=DAYS):
    return as_csv(table(lambda day: day.strftime(pattern), days))


SPELLINGS = {
    **{
        pattern: spelled(pattern)
        for pattern in (
            *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%Y%m%d", "%d %b %Y", "%B %d, %Y"),
            *("%d/%m/%y", "%m/%d/%y 12:00 AM", "%d-%b-%y", "%Y-%m-%dT02:00:00+02:00"),
        )
    },
    "xlsx": as_xlsx(table(lambda day: day if day.day % 2 else day.isoformat())),
    "parquet": as_parquet(table(lambda day: day)),
    "parquet with a zone": as_parquet(
        table(lambda day: datetime(day.year, day.month, day.day, 5, 30, tzinfo=EAST)),
        when=pl.Datetime("ms", "Asia/Kolkata"),
    ),
}


def train(service, content, **fields):
    dataset = service.upload(content)["id"]
    return service.train(dataset=dataset, target="season", **{"validation": "none"} | fields)


@pytest.fixture(scope="module")
def day_first(service):
    return train(service, SPELLINGS["%d/%m/%Y"], estimator={"kernel": "linear", "C": 100})


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_usual_spellings_are_the_same_dates(service, spelling):
    dataset = service.upload(SPELLINGS[spelling])
    column = dataset["columns"][0]
    assert (column["type"], column["n_distinct"], column["n_missing"]) == ("date", 70, 1)
    assert [row["when"] for row in dataset["preview"]] == list(map(str, DAYS[:10]))
    assert dataset["warnings"] == []


def test_files_and_inline_rows_give_the_same_model(service, day_first):
    settings = {"estimator": {"kernel": "linear", "C": 100}, "validation": "none"}
    inline = service.train(x=records(table(str)), target="season", **settings)
    for model in (inline, train(service, SPELLINGS["xlsx"], **settings)):
        queries = records(table(str))
        assert model.values(queries) == pytest.approx(day_first.values(queries), abs=1e-9)
    assert "only one way" in problem(inline.ask([["01/07/2025"]]))


def test_prediction_takes_iso_and_the_training_files_spelling(day_first):
    rows = [["2025-07-01"], ["01/07/2025"], ["1 July 2025"], ["07/01/2025"]]
    assert day_first.predict(rows) == ["warm", "warm", "warm", "cold"]
    assert "instances[0]['when']" in problem(day_first.ask([{"when": "12/31/2025"}]))


def test_the_description_is_enough_to_rebuild_the_features(day_first):
    preprocessing = day_first.get("preprocessing")
    [column] = preprocessing["columns"]
    parts = ["days", "year_sin", "year_cos", "week_sin", "week_cos"]
    assert preprocessing["encoded_features"] == [f"when:{part}" for part in parts]
    days = (date(2025, 3, 5) - date(1970, 1, 1)).days
    angles = [2 * np.pi * days / period for period in column["periods"].values()]
    known = [days, *(wave(angle) for angle in angles for wave in (np.sin, np.cos))]
    [machine] = day_first.items("machines", include="weights")
    expected = np.dot([known, [column["impute_days"], 0, 0, 0, 0]], machine["weights"])
    values = day_first.values([["2025-03-05"], [None]])[:, 0]
    assert values == pytest.approx(expected + machine["intercept"], abs=1e-4)


def test_support_vectors_show_their_dates(day_first):
    for vector in day_first.items("support-vectors", include="features"):
        assert vector["features"]["when"] == table(str)[vector["row"] + 1][0]


def test_an_order_that_no_cell_shows_is_asked_for(service):
    content = spelled("%d/%m/%Y", [day for day in DAYS if day.day <= 12])
    dataset = service.upload(content)
    assert codes(dataset) == ["ambiguous_date"]
    assert dataset["preview"][0]["when"] == "11/01/2023"
    refusal = service.submit(dataset=dataset["id"], target="season")
    assert "date_order=mdy for 2023-11-01" in problem(refusal, code="ambiguous_date")
    assert service.upload(content, date_order="dmy")["preview"][0]["when"] == "2023-01-11"
    # A second file is read as the training file was.
    model = train(service, SPELLINGS["%d/%m/%Y"], validation={"dataset": dataset["id"]})
    assert model.get("metrics")["validation"]["accuracy"] > 0.85


def test_a_short_year_in_front_is_not_taken_for_a_day(service):
    content = spelled("%y-%m-%d")
    assert "date_order=ymd" in service.upload(content)["warnings"][0]["detail"]
    dataset = service.upload(content, date_order="ymd")
    assert dataset["preview"][0]["when"] == "2022-12-31"
    # On its own, this date would be taken for one in 2015.
    later = service.upload("when,season\n23-07-15,warm\n,cold\n")["id"]
    model = service.train(dataset=dataset["id"], target="season", validation={"dataset": later})
    assert model.get("metrics")["validation"]["per_class"][1]["recall"] == 1


def test_a_doubtful_century_is_flagged(service):
    dataset = service.upload("born,n\n25/12/85,1\n25/12/45,2\n")
    assert "'25/12/45' was read as 2045-12-25" in dataset["warnings"][0]["detail"]


def test_a_cell_that_is_no_date_is_named_and_types_overrides(service):
    content = SPELLINGS["%d/%m/%Y"].replace("22/01/2023", "01/22/2023")
    dataset = service.upload(content)
    assert "mostly dates, but line 4" in dataset["warnings"][0]["detail"]
    model = train(service, content, types={"when": "date"})
    assert "1 cell(s) that are not dates" in model.job["warnings"][0]["detail"]
    wrong = {"x": [{"when": "soon", "y": 1}], "target": "y", "types": {"when": "date"}}
    problem(service.submit(**wrong), code="not_a_date")


@pytest.mark.parametrize(
    ("text", "header", "kind"),
    [
        ("when\n2024-01-01\n2024-01-02", True, "date"),
        ("2024-01-01,a\n2024-01-02,b\n2024-01-03,c", False, "date"),
        ("version\n1.2.10\n1.3.11", True, "categorical"),
        ("amount\n20240101\n20245555", True, "numeric"),
    ],
)
def test_dates_are_told_from_names_and_lookalikes(service, text, header, kind):
    dataset = service.upload(text)
    assert (dataset["header"], dataset["columns"][0]["type"]) == (header, kind)
