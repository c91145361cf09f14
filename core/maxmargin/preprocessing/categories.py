"""Imputation and one-hot encoding of a categorical column."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from maxmargin.data.matrices import Floats, Indices
from maxmargin.data.tables import MISSING_MARKERS, Categorical, match_key
from maxmargin.errors import Notice, listed, quoted

UNSEEN = -1


@dataclass(frozen=True)
class CategoryEncoder:
    categories: list[str]  # sorted, one encoded feature each
    fill: str | None  # the most frequent, by weight

    @classmethod
    def fit(cls, column: Categorical, weights: Floats) -> Self:
        present = column.codes >= 0
        totals = np.bincount(column.codes[present], weights[present], len(column.categories))
        seen = sorted(
            np.flatnonzero(totals).tolist(), key=lambda c: match_key(column.categories[c])
        )
        fill = column.categories[max(seen, key=lambda code: totals[code])] if seen else None
        return cls([column.categories[code] for code in seen], fill)

    @cached_property
    def _place_of(self) -> dict[str | None, int]:
        places = {match_key(name): place for place, name in enumerate(self.categories)}
        filled = UNSEEN if self.fill is None else places[match_key(self.fill)]
        missing: dict[str | None, int] = dict.fromkeys([None, *MISSING_MARKERS], filled)
        return missing | places

    def places(self, name: str, column: Categorical, notices: list[Notice]) -> Indices:
        """For each row, which of the column's encoded features is 1; none is for UNSEEN."""
        keys = [*map(match_key, column.categories), None]  # a missing cell's code is -1
        places: Indices = np.array([self._place_of.get(key, UNSEEN) for key in keys])[column.codes]
        unseen = np.unique(column.codes[(places == UNSEEN) & (column.codes >= 0)])
        if len(unseen):
            detail = (
                f"Training never saw {listed(column.categories[code] for code in unseen)} in "
                f"column {quoted(name)}. It counts as none of the known categories."
            )
            notices.append(Notice(code="unseen_category", detail=detail))
        return places
