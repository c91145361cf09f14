"""Reads numbers as people write them: `1.234,5`, `12%`, `($161.42)`, `120 bhp` or `850K`.

A cell is its digits and its *form*, which is the text around them. A column has few forms, so each
is interpreted once, and the rest runs in Polars.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from maxmargin.data.cell_values import EXACT_POINT
from maxmargin.data.matrices import Floats
from maxmargin.data.notation import ANY_UNIT, DURATION, FLAG, MAGNITUDE
from maxmargin.data.tables import truth_of
from maxmargin.preprocessing.time_text import parse_duration

SPACES = "'’ \u00a0\u202f"
LOOKALIKES = dict(zip("−－–．０１２３４５６７８９", "---.0123456789", strict=True))
CURRENCY_CODES = (
    "AED|ARS|AUD|BDT|BGN|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|HKD|HUF|IDR|ILS|INR|ISK|JPY|"
    "KES|KRW|MXN|MYR|NGN|NOK|NZD|PEN|PHP|PKR|PLN|QAR|RMB|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|USD|"
    r"VND|ZAR|[Rr]s\.?|Rp\.?|RM|[Kk]r\.?|Fr\.|zł|Kč|lei|руб\.?|元|円|[Ee]uros?"
)
CURRENCY = rf"[A-Z]{{0,3}} ?\p{{Sc}}|{CURRENCY_CODES}"
SIGN = rf"^(%|(?i:{CURRENCY}))$"  # the units that leave no doubt that a cell is a number
SAME_UNITS = {
    "us$": "$",
    "usd": "$",
    "eur": "€",
    "euro": "€",
    "gbp": "£",
    "jpy": "¥",
    "inr": "₹",
    "rs": "₹",
    "percent": "%",
    "st": "th",
    "nd": "th",
    "rd": "th",
    "yr": "year",
    "hr": "hour",
}
MAGNITUDES = {
    **dict.fromkeys(("k", "K", "thousand", "Tsd"), 1e3),
    **dict.fromkeys(("lakh", "Lakh", "Lac"), 1e5),
    **dict.fromkeys(("m", "M", "mn", "million", "Million", "Mio"), 1e6),
    **dict.fromkeys(("crore", "Crore", "Cr"), 1e7),
    **dict.fromkeys(("b", "B", "bn", "Bn", "billion", "Billion", "Mrd"), 1e9),
}
FORM = (
    rf"^(?<lead>[-+(]?) ?(?<currency>{CURRENCY}|%)? ?(?<inner>[-+(]?) ?0(?:[.,]-+)? ?"
    rf"(?:(?<magnitude>{'|'.join(MAGNITUDES)})\b\.?)? ?"
    r"""(?<unit>[\p{L}\p{Sc}°℃℉%"'][\p{L}\p{Sc}°²³/. ]*?(?:[23]|/100 ?km)?|/\p{L}+[²23]?)? ?"""
    r"(?<trail>[-)]?)(?<last>%?)$"
)
COULD_BE_NUMBER = (
    rf"^\s*([-+(−－–]? ?({CURRENCY}|%))?[^\w:]{{0,4}}\d[^\p{{L}}:/]*([eE][-+]?\d+)?"
    r"[^\d:]{0,18}([23]|100 ?km)?\s*$|(?i:inf)|∞"
)
INFINITY = r"(?i)^([+-]?)(inf|infinity|∞|1[.,]#inf0*)$"


class Amounts(NamedTuple):
    """Cells taken apart. The number is NaN where a cell is none."""

    numbers: Floats  # with their signs, but not yet times their magnitudes
    magnitudes: pl.Series  # as written, or ""
    units: pl.Series  # in one spelling each, or ""


def other_mark(decimal: str) -> str:
    return "," if decimal == "." else "."


@lru_cache(maxsize=1 << 10)
def is_sign(unit: str) -> bool:
    return bool(pl.Series([unit]).str.contains(SIGN).item())


def parse_plain(cells: pl.Series, decimal: str) -> pl.Series:
    """Reads what programs write, which is most cells, and leaves the rest null."""
    if decimal == ",":
        cells = cells.str.replace(".", " ", literal=True).str.replace(",", ".", literal=True)
    return cells.cast(pl.Float64, strict=False)


def parse_numbers(cells: pl.Series, decimal: str, unit: str | None = None) -> Floats:
    """Returns NaN where a cell is not a number, bare or in this unit. An infinity is a number.

    Without a `unit`, a cell may have any currency or %, and no magnitude.
    """
    return parse_others(cells, parse_plain(cells, decimal), decimal, unit)


def parse_others(cells: pl.Series, plain: pl.Series, decimal: str, unit: str | None) -> Floats:
    """Reads the cells that `parse_plain` left."""
    numbers: Floats = plain.to_numpy(writable=True)
    if plain.null_count() > cells.null_count():
        rest = (plain.is_null() & cells.is_not_null()).arg_true()
        if unit not in (DURATION, FLAG):
            rest = rest.filter(cells.gather(rest).str.contains(COULD_BE_NUMBER))
        if len(rest):
            spellings = (unusual := cells.gather(rest)).unique()
            parsed = unusual.replace_strict(spellings, _in_unit(spellings, decimal, unit))
            numbers[rest.to_numpy()] = parsed.to_numpy()
    return numbers


def as_series(texts: Iterable[str]) -> pl.Series:
    # Python's JSON can spell half a surrogate pair, which polars cannot hold.
    return pl.Series([text.encode(errors="replace").decode() for text in texts], dtype=pl.String)


def _in_unit(cells: pl.Series, decimal: str, unit: str | None) -> pl.Series:
    if unit in (DURATION, FLAG):
        values = map(truth_of if unit == FLAG else parse_duration, cells)
        found = pl.Series(values, dtype=pl.Float64, strict=False)
        return found.fill_null(_in_unit(cells, decimal, None)) if found.has_nulls() else found
    numbers, magnitudes, units = split_amounts(cells, decimal)
    if unit == ANY_UNIT:
        return pl.Series(numbers)
    is_bare, is_plain = units == "", magnitudes == ""
    factors = magnitudes.replace_strict(MAGNITUDES, default=1.0).to_numpy()
    if unit is None or unit == MAGNITUDE:
        fits = (is_bare | units.str.contains(SIGN)) & (is_plain | (unit == MAGNITUDE))
    elif is_sign(unit):
        fits = is_bare | (units == unit)
    else:  # in a column of metres, 5m is no million
        is_letter = is_bare & (magnitudes.str.to_lowercase() == unit)
        fits = (is_bare & is_plain) | (units == unit) | is_letter
        factors = np.where(is_letter, 1, factors)
    with np.errstate(over="ignore"):
        return pl.Series(np.where(fits, numbers * factors, np.nan))


def split_amounts(cells: pl.Series, decimal: str) -> Amounts:
    point, group = f"[{decimal}]", f"[{other_mark(decimal)}{SPACES}]"
    indian = r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}|" * (decimal == ".")  # 12,34,567
    whole = rf"{indian}[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|[0-9]+"
    digits = rf"inf$|(?:(?:{whole})(?:{point}[0-9]+|{point}$)?|{point}[0-9]+)(?:[eE][+-]?[0-9]+)?"
    cell = pl.first().str.strip_chars().str.replace_many(LOOKALIKES | {EXACT_POINT: decimal})
    parts = cell.str.replace(INFINITY, "${1}inf").str.extract_groups(
        rf"^(?<before>(?:[^0-9]*?\p{{L}}\.)?[^0-9]*?)(?<digits>{digits})(?<after>.*)$"
    )
    number = pl.col("digits").str.replace_all(group, "").str.replace(point, ".")
    found = (
        cells.to_frame("cell")
        .select(parts.struct.unnest())
        .select(
            number=number.cast(pl.Float64, strict=False),
            form=pl.concat_str("before", pl.lit("0"), "after"),
        )
    )
    found = found.join(_meanings(found["form"].unique()), "form", "left", maintain_order="left")
    numbers = (found["number"] * found["sign"]).to_numpy(writable=True)
    return Amounts(numbers, found["magnitude"].fill_null(""), found["unit"].fill_null(""))


def _meanings(forms: pl.Series) -> pl.DataFrame:
    """Returns the sign, the magnitude and the unit of each form that has them."""
    parts = forms.str.replace_all(r"\s+", " ").str.extract_groups(FORM).struct.unnest()
    parts = parts.with_columns(forms).drop_nulls("lead").fill_null("")
    is_metres = pl.concat_str("currency", "magnitude", "unit").str.starts_with("m/")  # as in m/s
    parts = parts.with_columns(
        unit=pl.when(is_metres).then(pl.concat_str("magnitude", "unit")).otherwise("unit"),
        magnitude=pl.when(is_metres).then(pl.lit("")).otherwise("magnitude"),
    )
    signs = pl.concat_str("lead", "inner", "trail")
    currency, unit = _unit_key(pl.col("currency")), _unit_key(pl.concat_str("unit", "last"))
    # The $ of "$5 CAD" says nothing more, but "$5/hour" is not "$5/day".
    unit = pl.when(unit.str.contains(SIGN)).then(unit).otherwise(currency + unit)
    return parts.filter(signs.is_in(["", "+", "-", "()"])).select(
        "form",
        "magnitude",
        unit=unit,
        sign=pl.when(signs.is_in(["", "+"])).then(1.0).otherwise(-1.0),
    )


def _unit_key(written: pl.Expr) -> pl.Expr:
    """A unit matches in any letter case, and in the plural."""
    key = written.str.to_lowercase().str.replace_all(r"[. ]", "")
    return key.str.replace(r"(\p{L}\p{L})s$", "${1}").replace(SAME_UNITS)
