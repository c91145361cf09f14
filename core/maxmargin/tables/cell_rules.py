"""Which cells are missing, and which spellings are one value."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from maxmargin.data.tables import MISSING_MARKERS


@dataclass(frozen=True)
class CellRules:
    missing: tuple[str, ...] | None = None  # None for the default markers
    case_sensitive: bool = False

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> Self:
        """Reads a description or a request, which may lack either field."""
        missing = fields.get("missing")
        markers = None if missing is None else tuple(filter(None, map(str.strip, missing)))
        return cls(markers, bool(fields.get("case_sensitive")))

    def as_fields(self) -> dict[str, Any]:
        missing = None if self.missing is None else list(self.missing)
        return {"missing": missing, "case_sensitive": self.case_sensitive}

    def is_marker(self, trimmed: pl.Series) -> pl.Series:
        """Markers match in any letter case, as a model matches them."""
        markers = ["", *(MISSING_MARKERS if self.missing is None else self.missing)]
        return trimmed.str.to_lowercase().is_in([marker.lower() for marker in markers])

    @property
    def missing_numbers(self) -> list[float]:
        """Markers that are numbers also match by value: -999 is -999.0."""
        markers = pl.Series(self.missing or (), dtype=pl.String)
        return markers.cast(pl.Float64, strict=False).drop_nulls().to_list()

    def combined_with(self, other: Self) -> Self:
        """Returns the markers that either names, and the letter case if either keeps it."""
        named = [rules.missing for rules in (self, other) if rules.missing is not None]
        missing = tuple(dict.fromkeys(marker for part in named for marker in part))
        return type(self)(missing if named else None, self.case_sensitive or other.case_sensitive)
