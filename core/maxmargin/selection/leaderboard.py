"""Ranks configurations, and prefers the simplest of those that differ only by noise."""

from collections.abc import Iterable

import numpy as np

from maxmargin.data.matrices import Floats
from maxmargin.selection.configurations import complexity_of, configuration_of
from maxmargin.selection.trials import Trial, key_of, merit, ranked

# A simpler model wins if it trails by no more than these shares of two standard errors together.
OF_THE_GAP = 0.75
OF_THE_SCORE = 0.2  # since two nearly equal models have a gap that is sure, but of no account


def leaders(trials: Iterable[Trial], metric: str) -> list[Trial]:
    """Returns the best trial of each configuration, best first."""
    best: dict[str, Trial] = {}
    for trial in ranked(trials, metric):
        best.setdefault(key_of(configuration_of(trial["params"])), trial)
    return list(best.values())


def simplest_of_equals(finalists: list[Trial], metric: str) -> Trial | None:
    """`finalists` come best first."""
    equals = [trial for trial in finalists if _is_as_good(trial, finalists[0], metric)]
    return min(equals, key=lambda trial: complexity_of(trial["params"]), default=None)


def _is_as_good(trial: Trial, top: Trial, metric: str) -> bool:
    if trial is top:
        return True
    if trial["n_scored"] != top["n_scored"] or "subscores" not in trial or "subscores" not in top:
        return False
    first, second = (np.array(one["subscores"], dtype=float) for one in (top, trial))
    slack = OF_THE_GAP * _standard_error(first - second) + OF_THE_SCORE * _standard_error(first)
    return merit(top, metric) - merit(trial, metric) <= slack


def _standard_error(scores: Floats) -> float:
    scores = scores[np.isfinite(scores)]
    return float(scores.std(ddof=1) / len(scores) ** 0.5) if len(scores) > 1 else 0.0
