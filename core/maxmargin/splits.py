"""Chooses the rows that validation holds out, with every class in proportion."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from maxmargin.errors import InvalidInputError, Notice, listed
from maxmargin.estimators.classes import ClassifiedRows
from maxmargin.matrices import Indices

FEWEST_ROWS_FOR_FOLDS = 10
MOST_ROWS_FOR_FOLDS = 10_000


@dataclass(frozen=True)
class Folds:
    count: int

    def held_out(self, by_class: list[Indices]) -> list[Indices]:
        # Dealt in turn, class after class, so no fold takes all the rows of a class.
        deck = np.concatenate([np.arange(0), *by_class])
        return [np.sort(deck[fold :: self.count]) for fold in range(self.count)]

    def describe(self) -> dict[str, Any]:
        return {"folds": self.count}


@dataclass(frozen=True)
class Holdout:
    share: float

    def held_out(self, by_class: list[Indices]) -> list[Indices]:
        parts = [rows[: min(round(self.share * len(rows)), len(rows) - 1)] for rows in by_class]
        return [np.sort(np.concatenate([np.arange(0), *parts]))]

    def describe(self) -> dict[str, Any]:
        return {"holdout": self.share}


def default_split(classified: ClassifiedRows, notices: list[Notice]) -> Folds | Holdout | None:
    counts = np.bincount(classified.codes)
    if counts[counts > 1].sum() < FEWEST_ROWS_FOR_FOLDS:
        detail = (
            f"There are too few rows to validate on ({len(classified.rows)}, in {len(counts)} "
            "classes), so there are only training scores, which are optimistic."
        )
        notices.append(Notice(code="no_validation", detail=detail))
        return None
    return Folds(5) if len(classified.rows) <= MOST_ROWS_FOR_FOLDS else Holdout(0.2)


def held_out_rows(
    split: Folds | Holdout, classified: ClassifiedRows, seed: int, notices: list[Notice]
) -> list[Indices]:
    order = np.random.default_rng(seed).permutation(len(classified.rows))
    order = order[np.argsort(classified.codes[order], kind="stable")]
    counts = np.bincount(classified.codes)
    by_class = np.split(classified.rows[order], np.cumsum(counts)[:-1])
    if (counts == 1).any():
        detail = (
            f"Only one row has the class {listed(classified.classes[counts == 1].tolist())}. Such "
            "a row is always trained on, so the validation scores say nothing of its class."
        )
        notices.append(Notice(code="rare_class", detail=detail))
    parts = split.held_out([rows for rows in by_class if len(rows) > 1])
    if not all(map(len, parts)):
        raise InvalidInputError(
            f"{len(classified.rows)} rows in {len(counts)} classes are too few for the validation "
            f'{split.describe()}. Ask for less, or for "none".',
            code="too_few_rows",
        )
    return parts
