"""The library's only threads. There is no OpenMP: it is missing on macOS and spins against BLAS."""

import functools
import threading
from collections import deque
from collections.abc import Callable, Iterable
from typing import TypeVar

import joblib

from maxmargin.errors import CancelledError
from maxmargin.monitor import Monitor
from maxmargin.team import Team

Item = TypeVar("Item")


@functools.cache
def usable_cpus() -> int:
    """The CPUs left to this process by its affinity and its container's quota."""
    return int(joblib.cpu_count())


def side_by_side(
    work: Callable[[Item, Team], None], items: Iterable[Item], threads: int, monitor: Monitor
) -> None:
    """Call `work` on each item; a thread that finds none left joins the team of the others.

    The first error, or Ctrl-C, stops all the work through the monitor.
    """
    waiting = deque(items)
    team = Team(monitor.stop_flag)
    errors: list[BaseException] = []
    n_working = threads
    lock = threading.Lock()

    def take_items() -> None:
        nonlocal n_working
        try:
            while True:
                with lock:
                    if not waiting:
                        break
                    item = waiting.popleft()
                monitor.raise_if_cancelled()
                work(item, team)
        except BaseException as error:
            errors.append(error)
            monitor.halt()
        with lock:
            n_working -= 1
            if not n_working:
                team.dismiss()
        team.assist()

    # The caller only waits, so that a signal reaches it while the others are in compiled code.
    pool = [threading.Thread(target=take_items, name="maxmargin-fit") for _ in range(threads)]
    for thread in pool:
        thread.start()
    try:
        for thread in pool:
            thread.join()
    except BaseException:
        monitor.cancel()
        raise
    if errors:
        monitor.resume()
        raise min(errors, key=lambda error: isinstance(error, CancelledError))
