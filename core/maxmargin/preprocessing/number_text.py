"""Reads numbers as people write them: with either decimal mark, grouped digits, a currency or %."""

from collections.abc import Iterable

import polars as pl

from maxmargin.data.cell_values import EXACT_POINT
from maxmargin.data.matrices import Floats

SPACES = "'’ \u00a0\u202f"
LOOKALIKES = dict(zip("−－．０１２３４５６７８９", "--.0123456789", strict=True))
UNITS = r"^([+-]?)\p{Sc}\s*|\s*[%\p{Sc}]$"
COULD_BE_NUMBER = r"^[^A-Za-z:/]*\d[^A-DF-Za-df-z:/]*$|(?i:inf)|∞"
INFINITY = r"(?i)^([+-]?)(inf|infinity|∞|1[.,]#inf0*)$"


def other_mark(decimal: str) -> str:
    return "," if decimal == "." else "."


def parse_numbers(cells: pl.Series, decimal: str) -> Floats:
    """Returns NaN where a cell is not a number. An infinity counts as a number."""
    plain = cells
    if decimal == ",":
        plain = cells.str.replace(".", " ", literal=True).str.replace(",", ".", literal=True)
    cast = plain.cast(pl.Float64, strict=False)
    numbers: Floats = cast.to_numpy(writable=True)
    if cast.null_count() > cells.null_count():
        rest = (cast.is_null() & cells.is_not_null()).arg_true()
        if len(rest := rest.filter(cells.gather(rest).str.contains(COULD_BE_NUMBER))):
            spellings = (unusual := cells.gather(rest)).unique()
            parsed = unusual.replace_strict(spellings, _parse_unusual(spellings, decimal))
            numbers[rest.to_numpy()] = parsed.to_numpy()
    return numbers


def parse_texts(texts: Iterable[str], decimal: str) -> Floats:
    # Python's JSON can spell half a surrogate pair, which polars cannot hold.
    return parse_numbers(
        pl.Series([text.encode(errors="replace").decode() for text in texts]), decimal
    )


def _parse_unusual(cells: pl.Series, decimal: str) -> pl.Series:
    point, group = f"[{decimal}]", f"[{other_mark(decimal)}{SPACES}]"
    whole = rf"([0-9]*|[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+)"
    bare = (
        pl.first()
        .str.strip_chars()
        .str.replace_many(LOOKALIKES | {EXACT_POINT: decimal})
        .str.replace_all(UNITS, "${1}")
        .str.replace(INFINITY, "${1}inf")
    )
    well_formed = bare.str.extract(rf"^[+-]?(inf|{whole}({point}[0-9]*)?([eE][+-]?[0-9]+)?)$", 0)
    plain = well_formed.str.replace_all(group, "").str.replace(point, ".")
    return cells.to_frame("cell").select(plain.cast(pl.Float64, strict=False)).to_series()
