"""Dates as people write them, to and from days since 1970-01-01 00:00 UTC.

A time without a zone counts as UTC, so that its clock reading is kept. So does one whose zone has
an abbreviation that several zones share, such as IST.
"""

import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache

import numpy as np

from maxmargin.data.matrices import Floats
from maxmargin.data.tables import DateOrder

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
DAY_S = 86_400
FIRST_DAY, END_DAY = -719_162, 2_932_897  # of the years 1 to 9999
FIRST_TWO_DIGIT_YEAR = 1950
MAX_DATE = 96
MIN_EPOCH_COUNT, MAX_EPOCH_S = 1e8, 1e10  # a smaller number is more likely 20241231, or no date
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
MONTH_NUMBERS = {
    name[:length]: number for number, name in enumerate(MONTHS, 1) for length in (3, 4, None)
}

# Hours ahead of UTC: the zones of RFC 5322, and others that only one zone is called by.
ZONES = {
    "est": -5,
    "edt": -4,
    "cst": -6,
    "cdt": -5,
    "mst": -7,
    "mdt": -6,
    "pst": -8,
    "pdt": -7,
    "west": 1,
    "cet": 1,
    "cest": 2,
    "eet": 2,
    "eest": 3,
    "msk": 3,
    "hkt": 8,
    "sgt": 8,
    "jst": 9,
    "kst": 9,
    "aest": 10,
    "aedt": 11,
    "nzst": 12,
    "nzdt": 13,
}

TIME = re.compile(
    r"(?:t|,? (?:at |- )?|(?<=/\d{4}):|[-_])(\d\d?):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?"
    r" ?(?:([ap])\.?m\.?)? ?(z|utc?|msk|[a-z]{2,3}t)?"
    r" ?(?:([+-])([01]?\d)(?::?([0-5]\d))?(?: \([a-z ]+\))?)?"
    r"(?P<year> \d{4})?$"  # last in C's ctime: Wed Mar 1 13:15:10 2023
)
# Cameras, databases and file names part a full timestamp's fields with other marks, or with none.
TIMESTAMP = re.compile(
    r"^((?:19|20)\d\d)([-:._/]?)(\d\d)\2(\d\d)(?:[-_t ]|(?<=\d{8}))"
    r"(\d\d)([-.:_]?)(\d\d)\6(\d\d)(?!\d)"
)
EAST_ASIAN = re.compile(r"^(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]")
WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)")
COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)")
YEAR_AND_MONTH = re.compile(r"((?:19|20)\d\d)[-/](\d\d)")
MONTH_AND_YEAR = re.compile(r"(\d\d?)[-/]((?:19|20)\d\d)")
# Dots with a short year need all their digits, since 1.2.10 is a version.
YEAR_LAST = re.compile(r"(?!\d\.\d+\.\d\d$|\d+\.\d\.\d\d$)(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_DAY, _MONTH = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<month>[a-z]{3,9})"
_YEAR, _GAP = r"(?P<year>\d{4}|\d\d)", r"[-/., ]+"
NAMED_MONTH = [
    re.compile(pattern)
    for pattern in (
        f"{_DAY}[-/. ]*(?:of )?{_MONTH}[-/., ]*{_YEAR}",
        f"{_MONTH}{_GAP}{_DAY}{_GAP}{_YEAR}",
        rf"(?P<year>\d{{4}}){_GAP}{_MONTH}{_GAP}{_DAY}",
        rf"{_MONTH}{_GAP}(?P<year>\d{{4}})(?P<day>)",
    )
]


def parse_date(text: str, order: DateOrder | None = None) -> float | None:
    """Returns None if it is no date, or if, like 01/02/2024, it lacks a needed `order`."""
    if len(text) > MAX_DATE:
        return None
    text, seconds = " ".join(text.lower().split()), 0.0
    if text[4:14:9] != "-:" and (stamp := TIMESTAMP.match(text)):  # else it is ISO 8601
        text = "{0}-{2}-{3} {4}:{6}:{7}".format(*stamp.groups()) + text[stamp.end() :]
    text = text if text.isascii() else EAST_ASIAN.sub(r"\1-\2-\3", text)
    if ":" in text and (time := TIME.search(text)):
        hour, minute, second, half, zone, sign, zone_hours, zone_minutes, year = time.groups()
        if int(hour) > (12 if half else 23):
            return None
        hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
        seconds = 3600 * hours + 60 * int(minute) + float((second or "0").replace(",", "."))
        if sign:
            seconds -= int(sign + "60") * (60 * int(zone_hours) + int(zone_minutes or 0))
        else:
            seconds -= 3600 * ZONES.get(zone, 0)
        text = text[: time.start()] + (year or "")
    if (day := _day(text, order)) is None:
        return None
    days = day + seconds / DAY_S
    return days if FIRST_DAY <= days < END_DAY else None


def epoch_days(counts: Floats) -> Floats:
    """Reads times since 1970 in seconds, ms, µs or ns: the first unit in which all are dates."""
    largest = np.fmax.reduce(abs(counts), initial=0)
    for per_second in (1, 1e3, 1e6, 1e9):
        if MIN_EPOCH_COUNT <= largest < MAX_EPOCH_S * per_second:
            return counts / (DAY_S * per_second)
    return np.full(len(counts), np.nan)


def date_text(days: float) -> str:
    """Returns ISO 8601, with a time only if it is not midnight."""
    seconds = min(round(days * DAY_S, 3), END_DAY * DAY_S - 1)
    moment = (EPOCH + timedelta(milliseconds=round(seconds * 1000))).replace(tzinfo=None)
    precision = "milliseconds" if moment.microsecond else "seconds"
    return moment.isoformat(timespec=precision).removesuffix("T00:00:00")


@lru_cache(maxsize=1 << 14)
def _day(text: str, order: DateOrder | None) -> int | None:
    text = WEEKDAY.sub("", text)
    if match := YEAR_FIRST.fullmatch(text):
        return _count(match[1], match[3], match[4])
    if match := YEAR_LAST.fullmatch(text):
        first, second, last = match[1], match[3], match[4]
        readings = {
            "dmy": _count(last, second, first),
            "mdy": _count(last, first, second),
            "ymd": _count(first, second, last) if len(first) == 2 else None,
        }
        if order is not None:
            return readings[order]
        possible = {readings["dmy"], readings["mdy"]} - {None}
        return possible.pop() if len(possible) == 1 else None
    if match := COMPACT.fullmatch(text):
        return _count(match[1], match[2], match[3])
    if match := YEAR_AND_MONTH.fullmatch(text):
        return _count(match[1], match[2], 1)
    if match := MONTH_AND_YEAR.fullmatch(text):
        return _count(match[2], match[1], 1)
    for pattern in NAMED_MONTH:
        if (match := pattern.fullmatch(text)) and (month := MONTH_NUMBERS.get(match["month"])):
            return _count(match["year"], month, match["day"] or 1)
    return None


def _count(year: str, month: str | int, day: str | int) -> int | None:
    full_year = int(year)
    if len(year) == 2:
        full_year = FIRST_TWO_DIGIT_YEAR + (full_year - FIRST_TWO_DIGIT_YEAR) % 100
    try:
        return (datetime(full_year, int(month), int(day), tzinfo=UTC) - EPOCH).days
    except ValueError:
        return None
