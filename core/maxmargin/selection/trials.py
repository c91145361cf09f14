"""What a search asks for and what it learns, as values that JSON can hold, and their ranking."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple, NotRequired, TypeAlias, TypedDict

from maxmargin.errors import Notice
from maxmargin.scoring.criteria import gain
from maxmargin.validation.folds import OutOfFold

Params: TypeAlias = dict[str, Any]

PREPARING = (
    "scale",
    "target_transform",
)  # a candidate may name these beside its estimator's fields
KERNEL_SETTING = ("type", "kernel", "gamma", "degree", "coef0", "n_components", *PREPARING)
# 1 where a larger value makes a more complex model, and -1 where a smaller one does.
COMPLEXITY = {
    "degree": 1,
    "C": 1,
    "nu": -1,
    "gamma": 1,
    "epsilon": -1,
    "ridge": -1,
    "k": -1,
    "n_components": 1,
}


class Sweep(TypedDict):
    """The candidates that share a kernel setting and a scaling."""

    paths: list[list[Params]]  # along each, C alone changes, and ascends
    most_rows: int | None  # to train on, if a sample is to stand in for a fold


class Timing(TypedDict):
    """A strategy reads the clock from these seconds alone, so that a replay chooses alike."""

    fit: float  # on one fold
    learning: float  # of that fold's features, unless an earlier trial had done it
    left: float | None  # before the round's deadline, at the sweep's end


class Trial(TypedDict):
    """A candidate's scores, over the predictions of all its folds together."""

    params: Params
    training: float | None
    validation: float | None
    n_rows: int  # that its first fold trained on
    n_scored: int  # rows behind the validation score
    dropped: bool  # whether that was less than the full validation
    error: Notice | None
    scores: dict[str, Any] | None  # a `Report`'s state; kept only for the best of a sweep
    # The rest is not listed, and the stored trials of an earlier release lack it.
    max_rows: NotRequired[int | None]  # its sweep's
    n_folds: NotRequired[int]
    timing: NotRequired[Timing]
    bonus: NotRequired[float]  # added to its score, for what that does not tell
    out_of_fold: NotRequired[OutOfFold]  # kept with `scores` if the strategy asks; never as JSON


class Round(NamedTuple):
    sweeps: list[Sweep]
    end: float  # the share of the search that is done after it
    reserve: float = 0  # the seconds before the search's deadline at which it must end


def key_of(value: Any, without: Iterable[str] = ()) -> str:
    if without:
        value = {name: value[name] for name in value if name not in without}
    return json.dumps(value, sort_keys=True)


def listed_trial(trial: Trial) -> dict[str, Any]:
    names = ("params", "training", "validation", "n_rows", "n_scored", "dropped", "error")
    return {name: value for name, value in trial.items() if name in names}


def as_sweeps(candidates: Iterable[Params], most_rows: int | None = None) -> list[Sweep]:
    """Groups the candidates into sweeps, in the order of each one's first candidate."""
    by_kernel: dict[str, dict[str, list[Params]]] = {}
    for params in candidates:
        kernel = key_of({name: params.get(name) for name in KERNEL_SETTING})
        by_kernel.setdefault(kernel, {}).setdefault(key_of(params, ["C"]), []).append(params)
    return [
        Sweep(paths=[sorted(path, key=_complexity) for path in paths.values()], most_rows=most_rows)
        for paths in by_kernel.values()
    ]


def merit(trial: Trial, metric: str) -> float:
    """Returns the score that trials are ranked by, of which more is better."""
    return gain(metric, trial["validation"] or 0) + trial.get("bonus", 0)


def ranked(trials: Iterable[Trial], metric: str) -> list[Trial]:
    """Ranks the scored trials: by the rows behind the score, the score, then simplicity."""

    def rank(trial: Trial) -> tuple[Any, ...]:
        score = float(f"{merit(trial, metric):.12g}")  # rounding must not break a tie
        evidence = (trial["dropped"], -trial["n_rows"], -trial["n_scored"])
        return (*evidence, -score, _complexity(trial["params"]), key_of(trial["params"]))

    return sorted((trial for trial in trials if trial["validation"] is not None), key=rank)


def _complexity(params: Params) -> tuple[float, ...]:
    numbers = {name: value for name, value in params.items() if isinstance(value, int | float)}
    is_curved = params.get("kernel") != "linear"
    return (is_curved, *(sign * numbers.get(name, 0) for name, sign in COMPLEXITY.items()))
