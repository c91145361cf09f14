"""Fits a model's machines side by side, within a shared time limit."""

import math
import time
from collections.abc import Callable, Sequence

from maxmargin.estimators.machine import Machine
from maxmargin.monitor import Monitor
from maxmargin.parallel import side_by_side
from maxmargin.team import Team

# Takes a machine's number, its team, its deadline and its unfinished result, if there is one.
FitOne = Callable[[int, Team, float, Machine | None], Machine]


def fit_machines(
    fit_one: FitOne, sizes: Sequence[int], threads: int, monitor: Monitor
) -> list[Machine]:
    """Under a time limit each machine gets a share of what is left, so that none goes unfitted;
    those that ran out of theirs then continue, while time remains."""
    machines: dict[int, Machine] = {}
    waiting = sorted(range(len(sizes)), key=lambda number: -sizes[number])
    monitor.begin_fit(len(sizes))

    def fit(place: int, team: Team) -> None:
        number, deadline = waiting[place], monitor.deadline
        if math.isfinite(deadline):
            share = min(1, threads / (len(waiting) - place))
            deadline = time.monotonic() + share * monitor.seconds_left
        machines[number] = fit_one(number, team, deadline, machines.get(number))

    while waiting:
        side_by_side(fit, range(len(waiting)), threads, monitor)
        cut_short = [n for n in waiting if machines[n].optimality["stop_reason"] == "time_limit"]
        waiting = cut_short if monitor.seconds_left > 0 else []
    return [machines[number] for number in range(len(sizes))]
