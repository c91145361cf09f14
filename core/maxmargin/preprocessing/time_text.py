"""Times of day and durations, as people write them."""

import re

from maxmargin.preprocessing.date_text import DAY_S, MAX_DATE, parse_date

YEAR_S = 365.2425 * DAY_S
UNIT_NAMES = {
    "ms msec millisecond": 0.001,
    "s sec second sek sekunde seconde seg segundo": 1,
    "m mn min minute minuto": 60,
    "h hr hour std stunde heure hora": 3600,
    "d day tag tage jour día dia": DAY_S,
    "w wk week woche semaine semana": 7 * DAY_S,
    "mo mon month monat monate mois mes meses": YEAR_S / 12,
    "y yr year jahr jahre an año": YEAR_S,
}
UNIT_SECONDS = {
    name + plural: seconds
    for names, seconds in UNIT_NAMES.items()
    for name in names.split()
    for plural in (("", "s", "n") if len(name) > 1 else ("",))
}
_NUMBER = r"[0-9]{1,12}(?:[.,][0-9]+)?"
TERM = re.compile(rf"({_NUMBER}) ?([^\W\d]+)\.?,? ?(?:and |und |et )?")
CLOCK = re.compile(r"\+?(?:([0-9]{1,6}):(?=.*:))?([0-9]{1,4}):([0-5][0-9](?:[.,][0-9]+)?)")
ISO_DURATION = re.compile(r"p([0-9.,ymwd]*)(?:t([0-9.,hms]+))?")
HOUR_AND_MINUTES = re.compile(r"^([0-9]{1,2}) ?h ?([0-5][0-9])$")  # 17h30
SPAN = re.compile(r"[0-9]+:[0-9]+ ?-")  # 09:00-17:00 is no time in a zone
TWELVE_HOURS = re.compile(r"^([0-9]{1,2})(?:\.([0-5][0-9]))?(?= ?[ap]\.?m)")  # 5 PM, 5.30pm


def parse_time(text: str) -> float | None:
    """Returns the share of the day that has passed, or None if it is no time of day."""
    text = HOUR_AND_MINUTES.sub(r"\1:\2", text.strip().lower().removesuffix(" uhr"))
    text = TWELVE_HOURS.sub(lambda time: f"{time[1]}:{time[2] or '00'}", text)
    if text in ("24:00", "24:00:00"):
        return 0.0
    days = parse_date(f"1970-01-01 {text}") if ":" in text and not SPAN.match(text) else None
    return None if days is None else days % 1


def parse_duration(text: str) -> float | None:
    """Returns the seconds of `1:02:03`, `2:03`, `2h 50m`, `PT2H50M` or `1 day, 0:42:10`."""
    if len(text) > MAX_DATE:
        return None
    text = " ".join(text.lower().split())
    sign, text = -1 if text.startswith("-") else 1, text.removeprefix("-")
    if iso := ISO_DURATION.fullmatch(text):
        text = iso[1].replace("m", "mo") + (iso[2] or "")
    text = HOUR_AND_MINUTES.sub(r"\1h\2m", text)
    seconds, at = 0.0, 0
    while (term := TERM.match(text, at)) and term[2] in UNIT_SECONDS:
        seconds, at = seconds + _number(term[1]) * UNIT_SECONDS[term[2]], term.end()
    if clock := CLOCK.fullmatch(text, at):
        rest = 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + _number(clock[3])
        # Python writes an hour below zero as "-1 day, 23:00:00".
        return sign * seconds + rest if at else sign * rest
    return sign * seconds if 0 < at == len(text) else None


def _number(text: str) -> float:
    return float(text.replace(",", "."))
