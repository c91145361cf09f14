"""Chooses the rows that validation holds out, with any classes in proportion."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from maxmargin.errors import InvalidInputError, Notice, listed
from maxmargin.estimators.classes import ClassifiedRows
from maxmargin.estimators.rows import CountedRows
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


def shuffled_strata(counted: CountedRows, seed: int) -> list[Indices]:
    """The places of each class's rows, or else of all rows, in random order."""
    generator = np.random.default_rng(seed)
    return [generator.permutation(places) for places in _strata(counted)]


def default_split(counted: CountedRows, notices: list[Notice]) -> Folds | Holdout | None:
    if sum(len(own) for own in _strata(counted) if len(own) > 1) < FEWEST_ROWS_FOR_FOLDS:
        detail = (
            f"There are too few rows to validate on ({_census(counted)}), so there are only "
            "training scores, which are optimistic."
        )
        notices.append(Notice(code="no_validation", detail=detail))
        return None
    return Folds(5) if len(counted.rows) <= MOST_ROWS_FOR_FOLDS else Holdout(0.2)


def held_out_rows(
    split: Folds | Holdout, counted: CountedRows, seed: int, notices: list[Notice]
) -> list[Indices]:
    strata = [counted.rows[places] for places in shuffled_strata(counted, seed)]
    alone = [len(rows) == 1 for rows in strata]
    if any(alone) and isinstance(counted, ClassifiedRows):
        detail = (
            f"Only one row has the class {listed(counted.classes[alone].tolist())}. Such "
            "a row is always trained on, so the validation scores say nothing of its class."
        )
        notices.append(Notice(code="rare_class", detail=detail))
    parts = split.held_out([rows for rows in strata if len(rows) > 1])
    if not all(map(len, parts)):
        raise InvalidInputError(
            f"There are too few rows ({_census(counted)}) for the validation {split.describe()}. "
            'Ask for less, or for "none".',
            code="too_few_rows",
        )
    return parts


def _strata(counted: CountedRows) -> list[Indices]:
    if isinstance(counted, ClassifiedRows):
        return counted.members
    return [np.arange(len(counted.rows))]


def _census(counted: CountedRows) -> str:
    n_strata = len(_strata(counted))
    return f"{len(counted.rows)}" + (f", in {n_strata} classes" if n_strata > 1 else "")
