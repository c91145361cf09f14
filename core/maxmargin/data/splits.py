"""Chooses the rows that validation holds out, with any classes in proportion and groups whole."""

import heapq
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from maxmargin.data.classes import ClassTargets
from maxmargin.data.matrices import Floats, Indices
from maxmargin.data.targets import Targets
from maxmargin.errors import InvalidInputError, Notice, advised, listed

MIN_ROWS_FOR_FOLDS = 10
MAX_ROWS_FOR_FOLDS = 10_000


@dataclass(frozen=True)
class Folds:
    count: int

    def held_out(self, by_class: list[Indices]) -> list[Indices]:
        # Dealt in turn, class after class, so no fold takes all the rows of a class.
        deck = np.concatenate([np.arange(0), *by_class])
        return [np.sort(deck[fold :: self.count]) for fold in range(self.count)]

    @property
    def shares(self) -> Floats:
        return np.full(self.count, 1 / self.count)

    @property
    def n_parts(self) -> int:
        return self.count

    def describe(self) -> dict[str, Any]:
        return {"folds": self.count}


@dataclass(frozen=True)
class Holdout:
    share: float

    def held_out(self, by_class: list[Indices]) -> list[Indices]:
        parts = [rows[: min(round(self.share * len(rows)), len(rows) - 1)] for rows in by_class]
        return [np.sort(np.concatenate([np.arange(0), *parts]))]

    @property
    def shares(self) -> Floats:
        """The first share of the rows is held out, and the second is trained on."""
        return np.array([self.share, 1 - self.share])

    @property
    def n_parts(self) -> int:
        return 1

    def describe(self) -> dict[str, Any]:
        return {"holdout": self.share}


class Partition(NamedTuple):
    held_out: Indices  # never a row of weight 0
    left_out: Indices  # of training: those rows, and in a validation by time all later ones


def partitions(
    split: Folds | Holdout,
    targets: Targets,
    groups: Indices | None,
    seeds: range,
    notices: list[Notice],
    units: Indices,
) -> list[Partition]:
    """Draws the parts of the split, afresh with each seed. `units` stay whole if they can."""
    n_units = len(np.unique(units[targets.rows]))
    parts = []
    for seed in seeds:
        if groups is not None:
            whole = units if n_units >= len(split.shares) else groups
            parts += held_out_groups(split, targets, whole, seed, notices)
        elif n_units < len(targets.rows):
            parts += held_out_copies(split, targets, units, seed, notices)
        else:
            parts += held_out_rows(split, targets, seed, notices)
        notices = []
    return [Partition(rows, rows) for rows in parts]


def partitions_by_time(split: Folds | Holdout, targets: Targets, times: Floats) -> list[Partition]:
    """Each part is validated after training on all earlier rows. Equal times stay together."""
    if len(unknown := targets.rows[np.isnan(times[targets.rows])]):
        raise InvalidInputError(
            f"Validation by time needs a time for every row, and {len(unknown)} have none. Fill "
            "them in, or leave those rows out.",
            code="missing_time",
        )
    distinct, counts = np.unique(times[targets.rows], return_counts=True)
    shares = np.arange(1, split.n_parts + 1) / (split.n_parts + 1)
    shares = np.array([1 - split.share]) if isinstance(split, Holdout) else shares
    earlier = (
        counts.cumsum()[:-1] / counts.sum()
    )  # the share of rows before each time but the first
    if len(earlier) < len(shares):
        raise InvalidInputError(
            f"The validation {split.describe()} by time needs at least {len(shares) + 1} different "
            f"times, and there are only {len(distinct)}. Ask for fewer folds, or for a holdout.",
            code="too_few_rows",
        )
    cuts = [-1]
    for n_left, share in zip(range(len(shares) - 1, -1, -1), shares, strict=True):
        nearest = int(np.abs(earlier - share).argmin())
        cuts.append(min(max(nearest, cuts[-1] + 1), len(earlier) - 1 - n_left))
    starts = distinct[1:][cuts[1:]]
    later = [targets.rows[times[targets.rows] >= start] for start in starts]
    ends = [*later[1:], np.arange(0)]
    return [Partition(np.setdiff1d(rows, end), rows) for rows, end in zip(later, ends, strict=True)]


def shuffled_strata(targets: Targets, seed: int) -> list[Indices]:
    """Returns the places of each class's rows, or else of all rows, in random order."""
    generator = np.random.default_rng(seed)
    return [generator.permutation(places) for places in _strata(targets)]


def default_split(
    targets: Targets,
    notices: list[Notice],
    groups: Indices | None = None,
    max_rows_for_folds: int = MAX_ROWS_FOR_FOLDS,
) -> Folds | Holdout | None:
    if sum(len(rows) for rows in _strata(targets) if len(rows) > 1) < MIN_ROWS_FOR_FOLDS:
        detail = (
            f"There are too few rows to validate on ({_census(targets)}), so there are only "
            "training scores, which are optimistic."
        )
        notices.append(Notice(code="no_validation", detail=detail))
        return None
    if len(targets.rows) > max_rows_for_folds:
        return Holdout(0.2)
    return Folds(5 if groups is None else min(5, max(2, len(np.unique(groups[targets.rows])))))


def held_out_rows(
    split: Folds | Holdout, targets: Targets, seed: int, notices: list[Notice]
) -> list[Indices]:
    strata = [targets.rows[places] for places in shuffled_strata(targets, seed)]
    notices += _lone_classes(targets, [len(rows) == 1 for rows in strata], "row")
    parts = split.held_out([rows for rows in strata if len(rows) > 1])
    if not all(map(len, parts)):
        how = (
            f"{split.count} folds" if isinstance(split, Folds) else f"a hold-out of {split.share:g}"
        )
        cause = f"There are too few rows ({_census(targets)}) to validate on {how}."
        remedy = 'Ask for less in validation, or for "none".'
        raise InvalidInputError.of(advised("too_few_rows", cause, remedy, suggested=["none"]))
    return parts


def held_out_copies(
    split: Folds | Holdout, targets: Targets, units: Indices, seed: int, notices: list[Notice]
) -> list[Indices]:
    """Deals the units, the largest first, each to the part that lacks the most of its class."""
    _, unit_of, sizes = np.unique(units[targets.rows], return_inverse=True, return_counts=True)
    strata, shares = _strata(targets), split.shares.tolist()
    generator, totals = np.random.default_rng(seed), [0] * len(shares)
    part_of, alone = np.full(len(sizes), -1), [False] * len(strata)
    for number in np.argsort(
        list(map(len, strata)), kind="stable"
    ):  # the rarest class chooses first
        own = generator.permutation(np.unique(unit_of[strata[number]]))
        alone[number], own = len(own) == 1, own[part_of[own] < 0]
        if alone[number]:
            part_of[own] = split.n_parts  # which is always trained on
            continue
        own = own[np.argsort(-sizes[own], kind="stable")]
        queue = sorted((0.0, total, part) for part, total in enumerate(totals))
        for unit, size in zip(own.tolist(), sizes[own].tolist(), strict=True):
            filled, _, part = queue[0]
            part_of[unit], totals[part] = part, totals[part] + size
            heapq.heapreplace(queue, (filled + size / shares[part], totals[part], part))
    if not all(totals):  # there are too few different rows to keep their copies together
        return held_out_rows(split, targets, seed, notices)
    notices += _lone_classes(targets, alone, "different row")
    return [targets.rows[part_of[unit_of] == part] for part in range(split.n_parts)]


def _lone_classes(targets: Targets, alone: list[bool], what: str) -> list[Notice]:
    if not (any(alone) and isinstance(targets, ClassTargets)):
        return []
    detail = (
        f"Only one {what} has the class {listed(targets.classes[alone].tolist())}. Such "
        "a row is always trained on, so the validation scores say nothing of its class."
    )
    return [Notice(code="rare_class", detail=detail)]


def held_out_groups(
    split: Folds | Holdout, targets: Targets, groups: Indices, seed: int, notices: list[Notice]
) -> list[Indices]:
    """Draws the held-out parts so that rows with the same number in `groups` stay together."""
    distinct, group_of = np.unique(groups[targets.rows], return_inverse=True)
    if len(distinct) < len(split.shares):
        raise InvalidInputError(
            f"The validation {split.describe()} needs at least {len(split.shares)} groups, and "
            f"there are only {len(distinct)}. Ask for fewer folds, or group by another column.",
            code="too_few_groups",
        )
    counts = np.column_stack(
        [np.bincount(group_of[places], minlength=len(distinct)) for places in _strata(targets)]
    )
    part_of = _share_out(counts, split.shares, seed)
    if isinstance(targets, ClassTargets):
        rests = [counts[part_of != part].any(axis=0) for part in range(split.n_parts)]
        _check_classes_left(targets, np.array(rests), notices)
    return [targets.rows[part_of[group_of] == part] for part in range(split.n_parts)]


def _share_out(counts: Indices, shares: Floats, seed: int) -> Indices:
    """Assigns each group to a part, given its rows in each stratum.

    The groups that weigh most go first, each to the part that lacks the most of its strata.
    """
    portions = counts / counts.sum(axis=0)
    order = np.random.default_rng(seed).permutation(len(counts))
    order = order[np.argsort(-portions[order].max(axis=1), kind="stable")]
    filled = np.zeros((len(shares), counts.shape[1]))  # 1 is a part's due of a stratum
    sizes, part_of = np.zeros(len(shares)), np.empty(len(counts), dtype=np.intp)
    for n_placed, group in enumerate(order):
        added = portions[group] / shares[:, None]
        excess = (filled + added / 2) @ portions[group]
        if len(order) - n_placed <= len(shares) and len(order) - n_placed == (sizes == 0).sum():
            excess[sizes > 0] = np.inf  # no part may stay empty
        part_of[group] = part = np.lexsort((sizes, excess))[0]
        filled[part] += added[part]
        sizes[part] += counts[group].sum()
    return part_of


def _check_classes_left(targets: ClassTargets, is_left: Any, notices: list[Notice]) -> None:
    """`is_left` says, for each part and class, whether rows outside the part have the class."""
    if is_left.all():
        return
    lost = listed(targets.classes[~is_left.all(axis=0)].tolist())
    if is_left.sum(axis=1).min() < 2:
        raise InvalidInputError(
            f"Holding out whole groups takes away all the rows of {lost}, which leaves one class "
            "to train on. Each class needs rows in several groups: group by another column.",
            code="too_few_groups",
        )
    detail = (
        f"The groups that have the class {lost} are held out together, so validation cannot "
        "learn it and counts its rows as errors."
    )
    notices.append(Notice(code="rare_class", detail=detail))


def _strata(targets: Targets) -> list[Indices]:
    if isinstance(targets, ClassTargets):
        return targets.members
    return [np.arange(len(targets.rows))]


def _census(targets: Targets) -> str:
    n_strata = len(_strata(targets))
    return f"{len(targets.rows)}" + (f", in {n_strata} classes" if n_strata > 1 else "")
