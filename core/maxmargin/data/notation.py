"""How a training table wrote its numbers. A model keeps that, and reads later cells alike."""

from typing import Literal, NamedTuple

# These stand in the place of a unit. No unit that is read from a cell has capitals.
MAGNITUDE = "K"  # there is no unit, but 850K and 1.2M are numbers
DURATION = "Seconds"
FLAG = "Flag"  # the numbers are 0 and 1, so no and yes are too
SHARE = "Share"  # 25% stands among numbers such as 0.25
ANY_UNIT = "Any"


class ColumnNotation(NamedTuple):
    strays: tuple[str, ...] = ()  # the `match_key` of each word that counted as missing
    unit: str | None = None
    size: float | None = None  # about the largest number, where it may be a percentage or a share


class TableNotation(NamedTuple):
    decimal: Literal[".", ","]
    is_decimal_known: bool  # false if no cell showed it
    columns: dict[str, ColumnNotation]  # of those that have anything unusual

    def of(self, name: str) -> ColumnNotation:
        return self.columns.get(name, ColumnNotation())
