"""Finds columns that alone predict the target almost perfectly, as one filled in afterwards does.

Rows are sorted by the column, and each one's target is compared with its neighbour's. Their
disagreement is set against that of two random rows, so a rare class raises no false alarm, and
neither does a column that merely has a different value in every row.
"""

from typing import Any

import numpy as np

from maxmargin.data.matrices import Floats, Indices
from maxmargin.data.tables import Categorical, Column, Dates, Table
from maxmargin.data.targets import Labels
from maxmargin.errors import Notice, advised, listed, quoted
from maxmargin.preprocessing.columns.text import TextEncoder, Texts
from maxmargin.preprocessing.preprocessor import Preprocessor

# The share of chance disagreement that may be left: about 97% accuracy, or an R² of 0.98 on ranks.
MAX_CLASS_DISAGREEMENT = 0.125
MAX_RANK_DISAGREEMENT = 0.02
MIN_ROWS = 50
MIN_UNUSUAL_ROWS = 10  # whose target is not the commonest one
SAMPLE_CELLS = 1_000_000
MIN_SAMPLE_ROWS = 1000
# One column leads if it has this share of the importance, and this many times that of the next.
LEADING_SHARE, LEADING_TIMES = 0.85, 8
MIN_COLUMNS = 4  # among fewer, one usually leads
MIN_IMPORTANCE, STANDARD_ERRORS = 0.1, 2
# These warnings already name such a column, or show that the scores are not too good.
EXPLAINING = ("likely_leak", "repeated_subjects", "no_better_than_constant")


def likely_leaks(table: Table, labels: Labels, *, is_quantity: bool) -> list[Notice]:
    n_rows, n_columns = table.shape
    # Shuffled, so that ties do not keep the order of a file that is sorted by its target.
    rows = np.random.default_rng(0).permutation(n_rows)
    rows = rows[: max(MIN_SAMPLE_ROWS, SAMPLE_CELLS // n_columns)]
    _, codes, counts = np.unique(labels[rows], return_inverse=True, return_counts=True)
    if len(rows) < MIN_ROWS or len(rows) - counts.max() < MIN_UNUSUAL_ROWS:
        return []
    target: np.ndarray
    if is_quantity:
        target = (np.cumsum(counts) - counts / 2)[codes]  # ranks, which no outlier can dominate
        allowed = MAX_RANK_DISAGREEMENT * 2 * target.var()
    else:
        target = codes
        allowed = MAX_CLASS_DISAGREEMENT * (1 - ((counts / len(rows)) ** 2).sum())

    def is_leak(column: Column) -> bool:
        order, comparable = _neighbours(column, rows)
        steps = np.diff(target[order])[comparable]
        return bool(len(steps) and np.mean(steps**2 if is_quantity else steps != 0) <= allowed)

    leaks = [
        name
        for name, column in table.columns.items()
        if not isinstance(column, Texts) and is_leak(column) and not _counts_rows(column)
    ]
    if not leaks:
        return []
    cause = (
        f"{'Each of the columns' if len(leaks) > 1 else 'The column'} {listed(leaks, 30)} alone "
        "predicts the target almost perfectly. If a column is known only after the outcome, the "
        "scores are too good to be true."
    )
    return [advised("likely_leak", cause, "If so, leave it out with ignore.", columns=leaks)]


def leading_column(
    importance: dict[str, Any] | None, fitted: Preprocessor, told: list[Notice]
) -> list[Notice]:
    """Names a column that the model all but copies, as it would another model's score."""
    if importance is None or fitted.names is None or len(importance["items"]) < MIN_COLUMNS:
        return []
    top, *others = importance["items"]
    name, drop = top["name"], top["importance"]
    least = STANDARD_ERRORS * top["standard_error"], LEADING_TIMES * others[0]["importance"]
    if drop < max(MIN_IMPORTANCE, *least):
        return []
    # Drops within their noise would add up over many columns.
    rest = sum(max(0, one["importance"] - one["standard_error"]) for one in others)
    is_text = isinstance(fitted.encoder_of(fitted.names.index(name)), TextEncoder)
    is_explained = any(
        one["code"] in EXPLAINING and name in one.get("columns", [name]) for one in told
    )
    if (share := drop / (drop + rest)) < LEADING_SHARE or is_text or is_explained:
        return []
    cause = (
        f"The column {quoted(name)} carries {share:.0%} of the importance, far ahead of all "
        "others. If it is known only after the outcome, or is another model's answer, the scores "
        "are too good to be true."
    )
    return [advised("likely_leak", cause, "If so, leave it out with ignore.", columns=[name])]


def _neighbours(column: Column, rows: Indices) -> tuple[Indices, np.ndarray | slice]:
    """Sorts the rows, and marks the adjacent pairs that are alike. Being missing is a value too."""
    if not isinstance(column, Categorical):
        values: Floats = column.days if isinstance(column, Dates) else column
        return np.argsort(values[rows], kind="stable"), slice(None)
    codes = column.codes[rows] + 1
    codes[np.bincount(codes)[codes] == 1] = -1  # those seen once can only be told as a whole
    order = np.argsort(codes, kind="stable")
    return order, np.diff(codes[order]) == 0


def _counts_rows(column: Column) -> bool:
    """A row number tells the target only because the file is sorted by it."""
    return isinstance(column, np.ndarray) and bool((np.diff(column) == 1).mean() > 0.9)
