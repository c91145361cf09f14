"""Compares the sides on a table, and sums up their ratios to CatBoost over many tables."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.stats import gmean

from benchmarks.accuracy.sets import ASIDE
from benchmarks.accuracy.sides import Score, Split

MAX_TEST_ROWS, MAX_TEST_ROWS_OF_ALL = 5000, 20_000
SMALL_BELOW, SPLITS_OF_SMALL = 2500, 3
KINDS = TWO_CLASSES, MORE_CLASSES, REGRESSION = "Two classes", "More classes", "Regression"
MIN_ERROR = 1e-6  # so that a perfect score has a ratio

Sides = dict[str, Callable[[Split], Score]]


class Result(NamedTuple):
    name: str
    kind: str
    shape: tuple[int, int]  # of the training features
    scores: dict[str, Score]  # by side, averaged over the splits

    def ratios(self) -> dict[str, float | None]:
        """Returns each column of ratios. All but one are to CatBoost."""
        errors = {side: max(score.error, MIN_ERROR) for side, score in self.scores.items()}
        ours, theirs = self.scores["Default"], self.scores["CatBoost"]
        ratios: dict[str, float | None] = {
            side: error / errors["CatBoost"] for side, error in errors.items() if side != "CatBoost"
        }
        if "Best" in errors:
            ratios["Best to default"] = errors["Best"] / errors["Default"]
        ratios["Log loss"] = ours.log_loss / theirs.log_loss if self.kind == TWO_CLASSES else None
        return ratios | {"Time": ours.seconds / theirs.seconds}

    def cells(self) -> dict[str, str]:
        return {
            "Table": f"{self.name} (aside)" if self.name in ASIDE else self.name,
            "Kind": self.kind,
            "Training": "{:,} × {:,}".format(*self.shape),
            "CatBoost's error": f"{self.scores['CatBoost'].error:.4g}",
            **{title: f"{ratio:.3f}" if ratio else "" for title, ratio in self.ratios().items()},
            "Seconds": f"{self.scores['Default'].seconds:.1f}",
        }


def splits(
    table: pl.DataFrame, max_rows: int | None, n_splits: int | None, *, is_regression: bool
) -> Iterator[Split]:
    size = len(table)
    if max_rows is None:
        n_training, n_test = size * 3 // 4, min(size // 4, MAX_TEST_ROWS_OF_ALL)
    else:
        n_training, n_test = min(size * 2 // 3, max_rows), min(size // 3, MAX_TEST_ROWS)
    for seed in range(n_splits or (SPLITS_OF_SMALL if size < SMALL_BELOW else 1)):
        order = np.random.default_rng(seed).permutation(size)
        yield Split(table[order[:n_training]], table[order[-n_test:]], is_regression)


def compare(name: str, parts: list[Split], sides: Sides) -> Result:
    scores = {side: Score(*np.mean(list(map(fit, parts)), axis=0)) for side, fit in sides.items()}
    training, _, is_regression = parts[0]
    kind = MORE_CLASSES if training["y"].n_unique() > 2 else TWO_CLASSES
    return Result(name, REGRESSION if is_regression else kind, training.drop("y").shape, scores)


def summary(results: list[Result]) -> Iterator[dict[str, str]]:
    """Each cell has a geometric mean, and in brackets the worst table's ratio."""
    aside = [result for result in results if result.name in ASIDE]
    others = [result for result in results if result.name not in ASIDE]
    groups = {kind: [result for result in results if result.kind == kind] for kind in KINDS}
    if aside and others:
        groups |= {"In view": others, "Set aside": aside}
    for title, group in (groups | {"All": results}).items():
        if ratios := [result.ratios() for result in group]:
            columns = {name: [row[name] for row in ratios if row[name]] for name in ratios[0]}
            yield {"Mean (worst)": title, "Tables": str(len(group))} | {
                name: f"{gmean(values):.3f} ({np.max(np.array(values)):.2f})" if values else ""
                for name, values in columns.items()
            }
