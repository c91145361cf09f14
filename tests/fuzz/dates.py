"""Dates. One that is read must survive being written and read again."""

from maxmargin.preprocessing.date_text import MONTHS, ZONES, date_text, parse_date

SEEDS = [
    b"2024-12-31T23:30:15.25+01:00",
    b"0001-01-01 00:00",
    b"9999/12/31 11:59:59 PM GMT+5:30",
    b"Tuesday, December 31st, 2024 at 1:05 a.m. EST",
    b"Tue Jul 09 15:05:00 -0130 2024",
    b"09/Jul/2024:15:05:00 +0200 (Central European Time)",
    b"01.02.03",
    b"20241231",
    b"2024-12",
    b"3rd of Sept 99",
]
WORDS = [*MONTHS, *ZONES, "utc", " pm", ":59.9999", "29", "0000", "٣", "²", "İ"]


def check(data):
    for order in (None, "dmy", "mdy", "ymd"):
        if (days := parse_date(data.decode(errors="replace"), order)) is not None:
            assert abs(parse_date(date_text(days)) - days) * 86400 <= 1.001
