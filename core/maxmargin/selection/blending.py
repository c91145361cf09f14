"""Blends candidates by their out-of-fold decision values (Caruana and others 2004)."""

from collections import Counter

import numpy as np

from maxmargin.monitor import Monitor
from maxmargin.scoring.criteria import gain
from maxmargin.selection.calibration import CalibratingSweeper
from maxmargin.selection.trials import Trial, key_of, merit, ranked

SHARED = ("scale", "target_transform", "multiclass")  # by all the members of a blend
MAX_POOL, MAX_STEPS = 8, 6
MIN_GAIN = 0.002  # of what the metric lacks, or of an error, for one more step
MEMBER_FIELDS = (
    "kernel",
    "gamma",
    "C",
    "epsilon",
    "loss",
    "penalty",
    "feature_learning",
    "n_components",
    "region_rows",
    "seed",
)


def blend(
    sweeper: CalibratingSweeper, trials: list[Trial], max_members: int, monitor: Monitor
) -> Trial | None:
    """Adds to the leader, one share at a time, the candidate that helps most. None if none does."""
    metric = sweeper.metric
    pool = _pool(ranked((trial for trial in trials if sweeper.can_blend(trial)), metric))
    if len(pool) < 2:
        return None
    shares, best = Counter([0]), pool[0]
    for _ in range(MAX_STEPS):
        options = []
        for at in range(len(pool)):
            if (at in shares or len(shares) < max_members) and monitor.seconds_left > 0:
                monitor.raise_if_cancelled()
                options.append((_blended(sweeper, pool, more := shares + Counter([at])), more))
        if not options:
            break
        # A step that gains nothing is still taken, since the next may give a finer weight.
        trial, shares = max(options, key=lambda option: merit(option[0], metric))
        if merit(trial, metric) - merit(best, metric) > MIN_GAIN * _error(best, metric):
            best = trial
    return None if best is pool[0] else sweeper.completed(best)


def _error(trial: Trial, metric: str) -> float:
    score = merit(trial, metric)
    return abs(score if gain(metric, 1) < 0 else 1 - score)


def _pool(best_first: list[Trial]) -> list[Trial]:
    """Keeps each recipe's best trial, if it has the leader's rows, preprocessing and machines."""
    pool: dict[str, Trial] = {}
    for trial in best_first:
        lead, params = best_first[0], trial["params"]
        is_alike = all(params.get(name) == lead["params"].get(name) for name in SHARED)
        if is_alike and trial["n_scored"] == lead["n_scored"]:
            pool.setdefault(key_of(params, ["C", "gamma", "epsilon"]), trial)
    return list(pool.values())[:MAX_POOL]


def _blended(sweeper: CalibratingSweeper, pool: list[Trial], shares: Counter[int]) -> Trial:
    (first, _), *others = shares.most_common()
    lead, members = pool[first], []
    own = sweeper.build(lead["params"]).get_params()
    for at, count in others:
        given = sweeper.build(pool[at]["params"]).get_params()
        changes = {name: given[name] for name in MEMBER_FIELDS if given.get(name) != own.get(name)}
        members.append({"weight": count / shares.total(), **changes})
    parts = np.array([pool[at]["out_of_fold"].prediction.decision_values for at in shares])
    values = np.average(parts, axis=0, weights=list(shares.values()))
    return sweeper.rescored(lead, {"blend": members} if members else {}, values)
