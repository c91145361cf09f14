"""Reads numbers as people write them: `1.234,5`, `12%`, `($161.42)`, `120 bhp` or `850K`.

A cell is its digits and its *form*, which is the text around them. A column has few forms, so each
is interpreted once, and the rest runs in Polars.
"""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from maxmargin.data.cell_values import EXACT_POINT
from maxmargin.data.matrices import Floats, Indices
from maxmargin.data.notation import ANY_UNIT, DURATION, FLAG, MAGNITUDE, SHARE
from maxmargin.data.tables import truth_of
from maxmargin.preprocessing.time_text import parse_duration

SPACES = "'’ \u00a0\u202f"
LOOKALIKES = dict(zip("−－–．０１２３４５６７８９", "---.0123456789", strict=True))
SYMBOL = "[$¢-¥֏؋৳฿៛₠-⃀﷼＄￠￡￥￦]"
CURRENCY = (
    f"[A-Z]{{0,3}} ?{SYMBOL}|AED|ARS|AUD|BDT|BGN|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|HKD|"
    "HUF|IDR|ILS|INR|ISK|JPY|KES|KRW|MXN|MYR|NGN|NOK|NZD|PEN|PHP|PKR|PLN|QAR|RMB|RON|RUB|SAR|SEK|"
    r"SGD|THB|TRY|TWD|UAH|USD|VND|ZAR|(?:[Rr]s|Rp|[Kk]r|руб)\.?|Fr\.|RM|zł|Kč|lei|元|円|[Ee]uros?"
)
SIGN = re.compile(f"%|{CURRENCY}", re.I)  # the units that leave no doubt that a cell is a number
SAME_UNITS = {"us$": "$", "usd": "$", "eur": "€", "euro": "€", "gbp": "£", "jpy": "¥", "inr": "₹"}
SAME_UNITS |= {"rs": "₹", "percent": "%", "yr": "year", "st": "th", "nd": "th", "rd": "th"}
MAGNITUDES = {
    **dict.fromkeys(("k", "K", "thousand", "Tsd"), 1e3),
    **dict.fromkeys(("lakh", "Lakh", "Lac"), 1e5),
    **dict.fromkeys(("m", "M", "mn", "million", "Million", "Mio"), 1e6),
    **dict.fromkeys(("crore", "Crore", "Cr"), 1e7),
    **dict.fromkeys(("b", "B", "bn", "Bn", "billion", "Billion", "Mrd"), 1e9),
}
FORM = re.compile(
    rf"(?P<lead>[-+(]?) ?(?P<currency>{CURRENCY}|%)? ?(?P<inner>[-+(]?) ?0(?:[.,]-+)? ?"
    rf"(?:(?(currency)|(?!m/))(?P<magnitude>{'|'.join(MAGNITUDES)})\b\.?)? ?"  # but not m/s
    rf"""(?P<unit>(?:/?[^\W\d_]|{SYMBOL}|[°℃℉%"'])(?:[^\W\d_]|{SYMBOL}|[°/. ])*?"""
    r"(?:[23]|100 ?km)?)?? ?(?P<trail>[-)]?|(?<![A-Z])[CD]R)(?P<percent>%?)"
)
SIGNS = {"": 1, "+": 1, "-": -1, "()": -1, "DR": 1, "CR": -1}  # in a ledger, a credit is negative
DASH_FOR_ZERO = rf"^\s*({SYMBOL}\s*-|-\s+{SYMBOL})\s*$"  # as Excel's accounting format has it
COULD_BE_NUMBER = (
    rf"^\s*([-+(−－–]? ?({CURRENCY}|%))?[^\w:]{{0,4}}\d[^\p{{L}}:/]*([eE][-+]?\d+)?"
    rf"[^\d:]{{0,18}}([23]|100 ?km)?\s*$|(?i:inf)|∞|{DASH_FOR_ZERO}"
)
INFINITY = r"(?i)^([+-]?)(inf|infinity|∞|1[.,]#inf0*)$"


class Form(NamedTuple):
    sign: float = 1.0  # NaN if the cell is no number
    magnitude: str = ""  # as written
    unit: str = ""  # in one spelling, whatever its letter case and number
    is_guess: bool = False  # whether it has more than a symbol, so that a warning should name it

    def factor(self, unit: str | None) -> float:
        """Returns what the digits are multiplied by in a column of this unit, or NaN."""
        if unit == SHARE:
            return self.factor("%") / (100 if self.unit else 1)
        if unit is None or unit == MAGNITUDE:
            fits = (not self.unit or is_sign(self.unit)) and bool(unit or not self.magnitude)
        elif not self.unit and self.magnitude.lower() == unit:  # among metres, 5m is no million
            return self.sign
        else:
            is_bare = not self.unit and (not self.magnitude or is_sign(unit))
            fits = is_bare or unit in (self.unit, ANY_UNIT)
        return self.sign * MAGNITUDES.get(self.magnitude, 1) if fits else np.nan


class Amounts(NamedTuple):
    """Cells, taken apart into digits and forms."""

    digits: Floats  # NaN where a cell has none
    codes: Indices  # of each cell's form; 0 for a number as programs write it, and for no number
    forms: list[Form]

    def in_unit(self, unit: str | None) -> Floats:
        if len(self.forms) == 1:
            return self.digits
        factors = np.ones(len(self.forms))
        for code in np.flatnonzero(np.bincount(self.codes)).tolist():
            factors[code] = self.forms[code].factor(unit)
        with np.errstate(over="ignore"):
            return self.digits * factors[self.codes]


def is_sign(unit: str | None) -> bool:
    return SIGN.fullmatch(unit or "") is not None


def parse_numbers(cells: pl.Series, decimal: str, unit: str | None = None) -> Floats:
    """Returns NaN where a cell is not a number, bare or in this unit. An infinity is a number.

    Without a `unit`, a cell may have any currency or %, and no magnitude.
    """
    numbers = split_amounts(cells, decimal).in_unit(unit)
    if unit in (DURATION, FLAG) and (rest := np.isnan(numbers)).any():
        numbers[rest] = parse_each(cells.filter(rest), truth_of if unit == FLAG else parse_duration)
    return numbers


def parse_each(cells: pl.Series, parse: Callable[[str], float | None]) -> Floats:
    """Parses each distinct cell once."""
    distinct = cells.drop_nulls().unique()
    values = pl.Series(list(map(parse, distinct)), dtype=pl.Float64)
    parsed = cells.replace_strict(distinct, values, default=None, return_dtype=pl.Float64)
    return parsed.to_numpy(writable=True)


def as_series(texts: Iterable[str]) -> pl.Series:
    # Python's JSON can spell half a surrogate pair, which polars cannot hold.
    return pl.Series([text.encode(errors="replace").decode() for text in texts], dtype=pl.String)


def split_amounts(cells: pl.Series, decimal: str) -> Amounts:
    plain = cells
    if decimal == ",":
        plain = cells.str.replace(".", " ", literal=True).str.replace(",", ".", literal=True)
    cast = plain.cast(pl.Float64, strict=False)
    found = Amounts(cast.to_numpy(writable=True), np.zeros(len(cells), np.int32), [Form()])
    if cast.null_count() > cells.null_count():
        rest = (cast.is_null() & cells.is_not_null()).arg_true()
        if len(rest := rest.filter(cells.gather(rest).str.contains(COULD_BE_NUMBER))):
            unusual = cells.gather(rest).to_frame("cell")
            parts = _parts(unusual.unique(), decimal)
            forms = parts["form"].unique(maintain_order=True)
            found.forms.extend(map(_form, forms))
            parts = parts.with_columns(pl.col("form").cast(pl.Enum(forms)).to_physical())
            parts = unusual.join(parts, "cell", "left", maintain_order="left")
            found.digits[rest.to_numpy()] = parts["digits"].to_numpy()
            found.codes[rest.to_numpy()] = parts["form"].cast(pl.Int32).to_numpy() + 1
    return found


def _parts(cells: pl.DataFrame, decimal: str) -> pl.DataFrame:
    """Adds to each `cell` its `digits`, and its `form`, in which a 0 stands for those."""
    point, group = f"[{decimal}]", f"[.,{SPACES}]".replace(decimal, "")
    indian = r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}|" * (decimal == ".")  # 12,34,567
    whole = rf"{indian}[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|[0-9]+"
    digits = rf"inf$|(?:(?:{whole})(?:{point}[0-9]+|{point}$)?|{point}[0-9]+)(?:[eE][+-]?[0-9]+)?"
    cell = pl.col("cell").str.strip_chars().str.replace_many(LOOKALIKES | {EXACT_POINT: decimal})
    # The point of "Rs.5" ends a word.
    pattern = rf"^(?<before>(?:[^0-9]*?\p{{L}}\.)?[^0-9]*?)(?<digits>{digits})(?<after>.*)$"
    parts = (
        cell.str.replace(INFINITY, "${1}inf")
        .str.replace(DASH_FOR_ZERO, "0")
        .str.extract_groups(pattern)
    )
    number = pl.col("digits").str.replace_all(group, "").str.replace(point, ".")
    # What has further digits is no number. Leaving it out keeps the forms few.
    after = pl.col("after").str.replace(r"^[^/]*[0-9][^/].*", "?")
    return cells.select("cell", parts.struct.unnest()).select(
        "cell",
        digits=number.cast(pl.Float64, strict=False),
        form=pl.concat_str("before", pl.lit("0"), after).fill_null(""),
    )


@lru_cache(maxsize=1 << 10)
def _form(text: str) -> Form:
    if (match := FORM.fullmatch(" ".join(text.split()))) is None:
        return Form(np.nan)
    part = match.groupdict("")
    currency, unit = _unit_key(part["currency"]), _unit_key(part["unit"] + part["percent"])
    sign = SIGNS.get(part["lead"] + part["inner"] + part["trail"], np.nan)
    is_guess = re.search(f"[^-+0 %{SYMBOL[1:]}", text) is not None or bool(part["trail"])
    # The $ of "$5 CAD" says nothing more, but "$5/hour" is not "$5/day".
    return Form(sign, part["magnitude"], unit if is_sign(unit) else currency + unit, is_guess)


def _unit_key(written: str) -> str:
    key = re.sub(r"[. ]|(?<=[a-z]{2})s\.?$", "", written.lower())
    return SAME_UNITS.get(key, key)
