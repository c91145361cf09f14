from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from maxmargin.data.matrices import to_dense
from maxmargin.data.tables import Categorical, Dates, Table
from maxmargin.preprocessing.columns.date import covered_periods
from maxmargin.preprocessing.date_text import date_text, parse_date
from maxmargin.preprocessing.preprocessor import Preprocessor


@pytest.mark.parametrize(
    ("text", "order", "iso"),
    [
        ("2024-12-31T23:30:15.25Z", None, "2024-12-31T23:30:15.250"),
        ("2024-12-31 23:30-0130", None, "2025-01-01T01:00:00"),
        ("Tue, 31 Dec 2024 08:00:00 GMT", None, "2024-12-31T08:00:00"),
        ("Sept. 3rd, 2024 at 12:05 p.m.", None, "2024-09-03T12:05:00"),
        ("2024/07/09 3:05:00 PM GMT+2", None, "2024-07-09T13:05:00"),
        ("2024/07/09 3:05:00 PM GMT+5:30", None, "2024-07-09T09:35:00"),
        ("2024/07/09 3:05:00 am UTC-10", None, "2024-07-09T13:05:00"),
        ("2024/07/09 3:05:00 PM MDT", None, "2024-07-09T21:05:00"),
        ("2024/07/09 3:05:00 PM IST", None, "2024-07-09T15:05:00"),
        ("Tue Jul 09 2024 15:05:00 GMT+0200 (Central European Time)", None, "2024-07-09T13:05:00"),
        ("Tue Jul  9 15:05:00 CEST 2024", None, "2024-07-09T13:05:00"),
        ("Tue Jul 09 15:05:00 -0130 2024", None, "2024-07-09T16:35:00"),
        ("09/Jul/2024:15:05:00 -0700", None, "2024-07-09T22:05:00"),
        ("2024-07-09 15:05 2023", None, None),
        ("31DEC2024", None, "2024-12-31"),
        ("12/31/99 1:05 PM", None, "1999-12-31T13:05:00"),
        ("March 2024", None, "2024-03-01"),
        ("1/2/2024", "dmy", "2024-02-01"),
        ("1/2/2024", "mdy", "2024-01-02"),
        ("01/02/03", "ymd", "2001-02-03"),
        ("1/2/2024", None, None),
        ("2023-02-29", None, None),
        ("2024-01-01 25:00", None, None),
        ("3 marks 2024", None, None),
    ],
)
def test_spellings(text, order, iso):
    days = parse_date(text, order)
    assert (days and date_text(days)) == iso


@settings(deadline=None, database=None, derandomize=True)
@given(st.datetimes().map(lambda moment: moment.replace(microsecond=0)))
def test_any_moment_agrees_with_the_standard_library(moment):
    days = parse_date(moment.isoformat())
    assert days * 86400 == pytest.approx(moment.replace(tzinfo=UTC).timestamp(), abs=1e-3)
    assert datetime.fromisoformat(date_text(days)) == moment


@pytest.mark.parametrize(
    ("days", "cycles"),
    [
        (np.arange(0, 5, 1 / 24), ["day"]),
        (np.arange(60.0), ["week"]),
        (np.arange(0.0, 800, 7), ["year"]),
        (np.round(np.arange(40) * 30.44), ["year"]),
        (np.round(np.arange(40) * 365.25), []),
        (np.arange(0, 800, 0.3), ["year", "week", "day"]),
        (np.full(3, np.nan), []),
    ],
)
def test_only_cycles_that_the_dates_cover_become_features(days, cycles):
    assert list(covered_periods(19000 + days)) == cycles


@pytest.mark.parametrize("n_categories", [2, 40])
def test_a_date_among_other_columns(n_categories):
    days = np.append(np.arange(39.0), np.nan)
    kinds = Categorical.from_cells(f"c{row % n_categories:02}" for row in range(40))
    table = Table({"kind": kinds, "when": Dates(days), "size": np.arange(40.0)})
    fitted = Preprocessor.fit(table, np.ones(40), {"divide": 2}, [])
    encoded = to_dense(Preprocessor.from_state(fitted.to_state()).transform(table, []))
    angle = 2 * np.pi * 3 / 7
    assert encoded[3, n_categories:] == pytest.approx([1.5, np.sin(angle), np.cos(angle), 1.5])
    assert encoded[39, n_categories:] == pytest.approx([9.5, 0, 0, 19.5])
