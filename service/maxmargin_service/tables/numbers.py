"""Numbers as people write them: with either decimal mark, grouped digits, a currency or a %."""

from collections import Counter
from collections.abc import Sequence

import polars as pl

from maxmargin.errors import InvalidInputError, quoted

MARKS = (".", ",")
EXACT_POINT = "\u066b"  # the Arabic decimal separator, which never groups digits
SPACES = "'’ \u00a0\u202f"
LOOKALIKES = dict(zip("−－．０１２３４５６７８９", "--.0123456789", strict=True))
GROUPED_BY_POINT = r"^[+-]?[1-9][0-9]{0,2}\.[0-9]{3}$"
UNITS = r"^([+-]?)\p{Sc}\s*|\s*[%\p{Sc}]$"


def parse_numbers(cells: pl.Series, decimal: str) -> pl.Series:
    """Null where a cell is not a finite number."""
    numbers = cells.cast(pl.Float64, strict=False) if decimal == "." else None
    if numbers is None or numbers.null_count() > cells.null_count():
        if not cells.str.contains(r"\d").any():
            return pl.Series(dtype=pl.Float64).extend_constant(None, len(cells))
        point, group = f"[{decimal}]", f"[{',' if decimal == '.' else '.'}{SPACES}]"
        whole = rf"([0-9]*|[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+)"
        bare = cells.str.replace_many(LOOKALIKES | {EXACT_POINT: decimal}).str.replace_all(
            UNITS, "${1}"
        )
        well_formed = bare.str.extract(rf"^[+-]?{whole}({point}[0-9]*)?([eE][+-]?[0-9]+)?$", 0)
        plain = well_formed.str.replace_all(group, "").str.replace(point, ".")
        numbers = plain.cast(pl.Float64, strict=False)
    return numbers if numbers.is_finite().all() else numbers.set(~numbers.is_finite(), None)


def is_number(cells: pl.Series) -> pl.Series:
    """Whether each cell is a number, with either decimal mark."""
    with_point = parse_numbers(cells, ".").is_not_null()
    if with_point.sum() == cells.count():
        return with_point
    return with_point | parse_numbers(cells, ",").is_not_null()


def mostly_numbers(cells: pl.Series) -> bool:
    """Each spelling is parsed once, since a column of words has few."""
    spellings = cells.drop_nulls().unique()
    numbers = spellings.filter(is_number(spellings))
    return not numbers.is_empty() and cells.is_in(numbers.implode()).sum() > cells.count() / 2


def choose_decimal(names: Sequence[str], columns: Sequence[pl.Series], delimiter: str) -> str:
    """The mark that most of the numeric columns need. 3,750 alone could be either."""
    votes: Counter[str] = Counter()
    doubts = []
    for name, column in zip(names, columns, strict=True):
        marked = column.filter(column.str.contains("[.,]"))
        if marked.is_empty():
            continue
        is_plain = column.cast(pl.Float64, strict=False).count() == column.count()
        if is_plain and not marked.str.contains(GROUPED_BY_POINT).all():
            votes["."] += 1  # the usual case, settled without the slow parser
            continue
        if not mostly_numbers(column):
            continue
        marked = marked.unique(maintain_order=True)
        point, comma = (parse_numbers(marked, mark).is_not_null() for mark in MARKS)
        if point.sum() != comma.sum():
            votes["." if point.sum() > comma.sum() else ","] += 1
        elif not (either := marked.filter(point & comma)).is_empty():
            # 3.750 has a decimal point, unless semicolons hint at a country of decimal commas.
            doubts += [(name, either[0])] * ("," in either[0] or delimiter == ";")
    if doubts and not votes:
        name, cell = doubts[0]
        raise InvalidInputError(
            f"In column {quoted(name)}, {quoted(cell)} could have a decimal mark or a thousands "
            "separator. Say which mark is the decimal one, with ?decimal=. or ?decimal=,",
            code="ambiguous_decimal",
        )
    return "," if votes[","] > votes["."] else "."
