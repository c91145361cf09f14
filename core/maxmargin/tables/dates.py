"""Which columns are dates, and in which order they write day, month and year."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from maxmargin.data.matrices import Floats
from maxmargin.data.tables import DateOrder
from maxmargin.errors import Notice, advised, quoted
from maxmargin.preprocessing.date_text import FIRST_TWO_DIGIT_YEAR, MAX_DATE, date_text, parse_date
from maxmargin.preprocessing.number_text import parse_each

ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
SAMPLE_CELLS = 40
NEEDS_ORDER = r"^([A-Za-z]+\.?,? )?[0-9]{1,2}[-/.] ?[0-9]{1,2}[-/.] ?[0-9]{2}([0-9]{2})?"
COULD_BE_DATE = re.compile(r"\d\D+\d+\D+\d|\d{4}[-/]\d\d|\d[-/]\d{4}|\d{8}|[^\W\d]{3}.*\d\d")
FULL_YEAR = re.compile(r"\d{4}")


class Order(NamedTuple):
    chosen: DateOrder | None  # None if no cell needs one, or if there is a doubt
    doubt: str | None = None  # a cell that could be read in two ways
    is_monthly: bool = False  # whether that alone settled the doubt


def is_date(cell: str) -> bool:
    """Tells whether the cell is a date in any order of day, month and year."""
    return len(cell) <= MAX_DATE and COULD_BE_DATE.search(cell) is not None and _parses(cell)


@lru_cache(maxsize=1 << 12)
def _parses(cell: str) -> bool:
    return any(parse_date(cell, order) is not None for order in ORDERS)


def mostly_dates(cells: pl.Series) -> bool:
    """Looks at a sample, so that columns of other types cost little."""
    present = cells.drop_nulls()
    sample = present.gather_every(1 + len(present) // SAMPLE_CELLS).to_list()
    return sum(map(is_date, sample)) > len(sample) / 2


def parse_dates(cells: pl.Series, order: DateOrder | None) -> Floats:
    """Returns days since 1970; NaN where a cell is missing or is not a date."""
    return parse_each(cells, lambda cell: parse_date(cell, order))


def choose_order(cells: pl.Series, usual: DateOrder | None = None) -> Order:
    """Returns the order that parses the most cells. On a tie, `usual` wins."""
    order_dependent = cells.str.extract(NEEDS_ORDER, 0).drop_nulls().unique(maintain_order=True)
    readings = {order: parse_dates(order_dependent, order) for order in ORDERS}
    counts = {order: np.isfinite(days).sum() for order, days in readings.items()}
    if not (best_count := max(counts.values())):
        return Order(None)
    possible = [order for order in ORDERS if counts[order] == best_count]
    if usual in possible:
        return Order(usual)
    if "mdy" in possible and "dmy" in possible and order_dependent.str.contains(r"\d\.").all():
        possible.remove("mdy")  # nobody writes the month first with dots
    # 24-12-31 is also a day in 2031. But days taken for years scatter the dates over decades.
    spans = {order: np.nanmax(readings[order]) - np.nanmin(readings[order]) for order in possible}
    if "ymd" in possible and len(possible) > 1 and spans["ymd"] >= spans[possible[0]]:
        possible.remove("ymd")
    first, last = readings[possible[0]], readings[possible[-1]]
    if len(possible) == 1:
        return Order(possible[0])
    differing = np.flatnonzero(np.isfinite(first) & (first != last))
    doubt = order_dependent[int(differing[0]) if len(differing) else 0]
    # One day of each month, over years, is likelier than the first days of each year's January.
    monthly = [order for order in possible if _is_monthly(readings[order])]
    return Order(monthly[0], doubt, is_monthly=True) if len(monthly) == 1 else Order(None, doubt)


def _is_monthly(days: Floats) -> bool:
    dates = np.unique(days[~np.isnan(days)]).astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    n_years = len(np.unique(dates.astype("datetime64[Y]")))
    return len(dates) > n_years > 1 and len(np.unique(dates - months)) == 1


def monthly(name: str, found: Order) -> Notice:
    assert found.doubt is not None
    other = "dmy" if found.chosen == "mdy" else "mdy"
    cause = (
        f"Column {quoted(name)} was read as one day of each month, so {quoted(found.doubt)} is "
        f"{date_text(parse_date(found.doubt, found.chosen) or 0)}."
    )
    remedy = f"If that is wrong, upload the file with ?date_order={other}."
    return advised("ambiguous_date", cause, remedy, columns=[name], suggested=[other])


def any_order(cell: str | None) -> DateOrder | None:
    """Returns an order in which an ambiguous cell parses."""
    return next((order for order in ORDERS if cell and parse_date(cell, order) is not None), None)


def ambiguity(name: str, cell: str) -> Notice:
    readings = {order: days for order in ORDERS if (days := parse_date(cell, order)) is not None}
    choices = (f"?date_order={order} for {date_text(days)}" for order, days in readings.items())
    cause = (
        f"In column {quoted(name)}, no cell shows in which order {quoted(cell)} has its day, month "
        "and year."
    )
    remedy = (
        f"To train on it, upload the file with {' or '.join(choices)}, or write the dates with the "
        "full year first."
    )
    return advised("ambiguous_date", cause, remedy, columns=[name], suggested=readings)


def doubtful_century(name: str, cells: pl.Series, days: Floats) -> list[Notice]:
    """Near the pivot year, programs disagree on what a two-digit year means."""
    years = 1970 + days / 365.2425
    near = (abs(years - FIRST_TWO_DIGIT_YEAR - 10) < 10) | (abs(years - 2040) < 10)
    short = (row for row in np.flatnonzero(near).tolist() if not FULL_YEAR.search(cells[row]))
    if (row := next(short, None)) is None:
        return []
    detail = (
        f"In column {quoted(name)}, {quoted(cells[row])} was read as {date_text(days[row])}. If "
        "the century is wrong, write the years with four digits."
    )
    return [Notice(code="two_digit_year", detail=detail)]
