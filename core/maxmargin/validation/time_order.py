"""Finds a date along which the target moves, so that only later rows give an honest score."""

import re
from dataclasses import replace

import numpy as np
from scipy import special

from maxmargin.data.matrices import Floats
from maxmargin.data.tables import Dates, Table
from maxmargin.data.targets import Labels
from maxmargin.validation.examples import Examples

MIN_ROWS, MIN_DATES = 30, 12
MAX_MISSING = 0.1  # of the rows
MIN_OF_A_CLASS, MAX_CLASSES = 20, 10  # that are tested
N_LONG_SPANS, ROWS_IN_SHORT_SPAN = 6, 4  # long spans show a drift, and short ones dependence
MIN_SHARE = 0.05  # of the target's variance, that the spans must explain
MAX_CHANCE = 1e-4
IN_ORDER = 0.9  # of the steps from one row's date to the next
MAX_DAYS = 20 * 365  # unordered, irregular dates that span more are birthdays or the like
BIRTH = re.compile(r"birth|geburt|naissance|nacimiento|(?<![a-z])(dob|born|bday)(?![a-z])", re.I)


def telling_date(examples: Examples) -> str | None:
    """Names the date column that tells most of the target, if one does and can order the folds."""
    data, labels = examples.usual_data, examples.labels
    is_arranged = examples.groups is not None or examples.times is not None
    if is_arranged or labels is None or not isinstance(data, Table):
        return None
    shares = {}
    for name, column in data.columns.items():
        if type(column) is Dates and not BIRTH.search(name) and _is_timeline(column.days):
            rows = np.unique(examples.units, return_index=True)[1]  # copies would look dependent
            rows = rows[(examples.weights[rows] > 0) & ~np.isnan(column.days[rows])]
            rows = np.random.default_rng(0).permutation(rows)  # so ties lose the file's order
            rows = rows[np.argsort(column.days[rows], kind="stable")]
            shares[name] = _share_explained(column.days[rows], labels[rows])
    return max(
        (name for name in shares if shares[name] >= MIN_SHARE), key=shares.__getitem__, default=None
    )


def ordered_by(examples: Examples, name: str) -> Examples:
    """Takes the times from a date column. Rows without a date count as the earliest."""
    data = examples.usual_data
    assert isinstance(data, Table)
    days = data.columns[name].days
    return replace(examples, times=np.nan_to_num(days, nan=np.nanmin(days)))


def _is_timeline(days: Floats) -> bool:
    """Tells whether the dates look like those on which the rows came about."""
    known = days[~np.isnan(days)]
    gaps = np.diff(np.unique(known))
    if len(known) < (1 - MAX_MISSING) * len(days) or len(gaps) + 1 < MIN_DATES:
        return False
    steps = np.diff(known)
    is_sorted = max((steps >= 0).mean(), (steps <= 0).mean()) >= IN_ORDER
    return bool(is_sorted or gaps.sum() <= MAX_DAYS or gaps.max() < 2 * gaps.min())


def _share_explained(days: Floats, labels: Labels) -> float:
    """Returns the share of the target's variance between spans of these rows, if beyond chance."""
    if (n_rows := len(days)) < MIN_ROWS:
        return 0
    keys = np.array(list(map(str, labels))) if labels.dtype.hasobject else labels
    _, codes, counts = np.unique(keys, return_inverse=True, return_counts=True)
    edge = n_rows // N_LONG_SPANS
    if min(len(set(codes[end])) for end in (days < days[edge], days > days[-edge])) < 2:
        return 0  # the first fold would have one class to learn, or the last one to score
    if labels.dtype.kind in "iuf" and len(counts) > MAX_CLASSES:
        target = (counts.cumsum() - counts / 2)[codes, None]  # ranks, which no outlier dominates
    elif (counts >= MIN_OF_A_CLASS).sum() > 1:
        common = np.argsort(-counts)[:MAX_CLASSES]
        target = 1.0 * (codes[:, None] == common[counts[common] >= MIN_OF_A_CLASS])
    else:
        return 0
    target, shares = target - target.mean(axis=0), [0.0]
    for n_spans in (N_LONG_SPANS, n_rows // ROWS_IN_SHORT_SPAN):
        edges = np.arange(n_spans + 1) * n_rows // n_spans
        sums = np.add.reduceat(target, edges[:-1])
        share = min(1, (sums**2 / np.diff(edges)[:, None]).sum() / (target**2).sum())
        # This is the F test of an analysis of variance, and then the adjusted R².
        if special.betainc((n_rows - n_spans) / 2, (n_spans - 1) / 2, 1 - share) < MAX_CHANCE:
            shares.append(1 - (1 - share) * (n_rows - 1) / (n_rows - n_spans))
    return max(shares)
