"""The library's only threads. There is no OpenMP: it is missing on macOS and spins against BLAS."""

import functools
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import joblib

from maxmargin.errors import CancelledError
from maxmargin.monitor import Monitor
from maxmargin.runtime.blas import serial_blas
from maxmargin.runtime.pool import ThreadPool

Item = TypeVar("Item")
Result = TypeVar("Result")

IN_CALLER = -1  # as `at_once`, for work that takes less time than threads would to start


@functools.cache
def usable_cpus() -> int:
    """Counts the CPUs left to this process by its affinity and its container's quota."""
    return int(joblib.cpu_count())


def parallel_for(
    work: Callable[[Item, ThreadPool], Result],
    items: Iterable[Item],
    threads: int,
    monitor: Monitor,
    at_once: int | None = None,
) -> list[Result]:
    """Returns `work`'s result for each item. At most `at_once` items run at a time, and a thread
    that has none assists the others' tasks.

    The first error, or Ctrl-C, stops all the work through the monitor. If the system grants fewer
    threads than were asked for, those do it all.
    """
    if at_once == IN_CALLER:
        alone = ThreadPool(monitor.stop_flag)
        return [work(item, alone) for item in items]
    waiting = deque(enumerate(items))
    n_unfinished = len(waiting)
    places = threading.Semaphore(at_once or threads)
    results: dict[int, Result] = {}
    errors: dict[int, BaseException] = {}
    pool, lock = ThreadPool(monitor.stop_flag), threading.Lock()

    def take_items() -> None:
        nonlocal n_unfinished
        has_place = places.acquire(blocking=False)
        while has_place:
            with lock:
                if not n_unfinished:
                    pool.dismiss()
                if not waiting:
                    break
                number, item = waiting.popleft()
            try:
                monitor.raise_if_cancelled()
                results[number] = work(item, pool)
            except BaseException as error:
                errors[number] = error
                monitor.halt()
            with lock:
                n_unfinished -= 1
        pool.assist()

    # The caller only waits, so that a signal reaches it while the others are in compiled code.
    try:
        if not (started := _start(take_items, threads)):
            take_items()
        for thread in started:
            thread.join()
    except BaseException:
        monitor.cancel()
        raise
    if errors:
        monitor.resume()
        raise errors[min(errors, key=lambda at: (isinstance(errors[at], CancelledError), at))]
    return [results[number] for number in range(len(results))]


def _start(target: Callable[[], None], count: int) -> list[threading.Thread]:
    started = []
    for _ in range(count):
        thread = threading.Thread(target=target, name="maxmargin-pool")
        try:
            thread.start()
        except RuntimeError:  # the process is at its limit of threads or memory
            break
        started.append(thread)
    return started


def map_chunks(
    work: Callable[[slice], Result], chunks: Sequence[slice], threads: int
) -> list[Result]:
    """Runs `parallel_for` for work that calls BLAS and shares no tasks."""
    with serial_blas():
        if (threads := min(threads, len(chunks))) <= 1:
            return [work(chunk) for chunk in chunks]
        return parallel_for(lambda chunk, _: work(chunk), chunks, threads, Monitor())
