"""Fits a model's machines in parallel, within a shared time limit."""

import math
import time
from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any, Protocol, TypeVar

from maxmargin.monitor import Monitor
from maxmargin.runtime.pool import ThreadPool
from maxmargin.runtime.threads import IN_CALLER, parallel_for
from maxmargin.solvers.certificate import Optimality
from maxmargin.solvers.context import SlowStartError, SolverContext

NO_LIMIT = -1  # as max_iter, in scikit-learn's manner


class Certified(Protocol):
    @property
    def optimality(self) -> Optimality: ...


Result = TypeVar("Result", bound=Certified)


def fit_machines(
    fit_one: Callable[[SolverContext, Result | None], Result],
    sizes: Sequence[int],
    monitor: Monitor,
    **limits: Any,
) -> list[Result]:
    results: dict[int, Result] = {}
    fit_into(results, fit_one, sizes, monitor, **limits)
    return [results[number] for number in range(len(sizes))]


def fit_into(
    results: dict[int, Result],
    fit_one: Callable[[SolverContext, Result | None], Result],
    sizes: Sequence[int],
    monitor: Monitor,
    *,
    threads: int,
    tol: float,
    max_iter: int | None = None,
    memory_mb: float = 0,
    at_once: int | None = None,
) -> None:
    """`fit_one` takes a machine's context, and its unfinished result if there is one.

    Under a time limit each machine gets a share of what is left, so that none goes unfitted;
    those that ran out of theirs then continue, while time remains. Machines that the monitor's
    journal has from an earlier run are not fitted again.
    """
    waiting = sorted(range(len(sizes)), key=lambda number: -sizes[number])
    max_iter = None if max_iter == NO_LIMIT else max_iter
    n_parallel = 1 if at_once == IN_CALLER else min(threads, at_once or len(sizes))
    memory_bytes = int(memory_mb * 2**20) // n_parallel
    monitor.begin_fit(len(sizes))
    entry_of = monitor.journal.next_step()

    def fit(place: int, pool: ThreadPool) -> bool:
        """Fit one machine, and say whether it would gain from more time."""
        number, deadline = waiting[place], monitor.deadline
        entry, last = entry_of(number), results.get(number)
        if (finished := entry.result()) is not None:
            results[number] = finished
            monitor.report(number, 1.0, finished.optimality["iterations"], None)
            return False
        if last is not None and monitor.seconds_left <= 0:
            return False
        if math.isfinite(deadline):
            share = min(1, n_parallel / (len(waiting) - place))
            deadline = time.monotonic() + share * monitor.seconds_left
        limits = (tol, max_iter, deadline, memory_bytes)
        context = SolverContext(pool, monitor, number, *limits, entry, may_give_up=last is not None)
        try:
            result = results[number] = fit_one(context, last)
        except SlowStartError:
            return False
        if not (cut_short := result.optimality["stop_reason"] == "time_limit"):
            entry.finish(result)
        return cut_short

    while waiting:
        cut_short = parallel_for(fit, range(len(waiting)), threads, monitor, at_once)
        waiting = list(compress(waiting, cut_short)) if monitor.seconds_left > 0 else []
