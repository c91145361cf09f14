"""Fits a model's machines in parallel, within a shared time limit."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from maxmargin.monitor import Monitor
from maxmargin.runtime.pool import ThreadPool
from maxmargin.runtime.threads import parallel_for
from maxmargin.solvers.certificate import Optimality
from maxmargin.solvers.context import SolverContext


class Certified(Protocol):
    @property
    def optimality(self) -> Optimality: ...


Result = TypeVar("Result", bound=Certified)


def fit_machines(
    fit_one: Callable[[SolverContext, Result | None], Result],
    sizes: Sequence[int],
    monitor: Monitor,
    *,
    threads: int,
    tol: float,
    max_iter: int | None = None,
    memory_mb: float = 0,
) -> list[Result]:
    """`fit_one` takes a machine's context, and its unfinished result if there is one.

    Under a time limit each machine gets a share of what is left, so that none goes unfitted;
    those that ran out of theirs then continue, while time remains.
    """
    results: dict[int, Result] = {}
    waiting = sorted(range(len(sizes)), key=lambda number: -sizes[number])
    memory_bytes = int(memory_mb * 2**20) // min(threads, len(sizes))
    monitor.begin_fit(len(sizes))

    def fit(place: int, pool: ThreadPool) -> None:
        number, deadline = waiting[place], monitor.deadline
        if math.isfinite(deadline):
            share = min(1, threads / (len(waiting) - place))
            deadline = time.monotonic() + share * monitor.seconds_left
        context = SolverContext(pool, monitor, number, tol, max_iter, deadline, memory_bytes)
        results[number] = fit_one(context, results.get(number))

    while waiting:
        parallel_for(fit, range(len(waiting)), threads, monitor)
        cut_short = [n for n in waiting if results[n].optimality["stop_reason"] == "time_limit"]
        waiting = cut_short if monitor.seconds_left > 0 else []
    return [results[number] for number in range(len(sizes))]
