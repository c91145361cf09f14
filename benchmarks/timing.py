"""Runs a job in a fresh process, and gives up on it once its timed part takes too long."""

import multiprocessing
import resource
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

THREADS = 2
TOLERANCE = 1e-3
MEMORY_MB = 4000  # our `memory_mb`, and the peers' `cache_size`


class Run(NamedTuple):
    seconds: float
    peak_mb: float  # of the whole process, up to the end of the timed part
    outcome: Any


class JobError(Exception):
    pass


class Clock:
    def __init__(self, parent: Connection) -> None:
        self._parent = parent

    @contextmanager
    def timed(self) -> Iterator[None]:
        self._parent.send(None)
        started = time.perf_counter()
        yield
        self._parent.send((time.perf_counter() - started, peak_mb()))


def peak_mb() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def run(job: Callable[[Clock], Any], limit: float | None = None) -> Run | None:
    """The job must use its clock once. None if that part passed the limit, in seconds."""
    # A fork server's children do not inherit this process's peak memory, as spawned ones do.
    context = multiprocessing.get_context("forkserver")
    here, there = context.Pipe()
    process = context.Process(target=_serve, args=(job, there))
    process.start()
    there.close()
    try:
        _receive(here)
        if not here.poll(limit):
            return None
        seconds, peak = _receive(here)
        return Run(seconds, peak, _receive(here))
    finally:
        process.kill()
        process.join()


def finish(job: Callable[[Clock], Any]) -> Run:
    result = run(job)
    assert result is not None
    return result


def _receive(child: Connection) -> Any:
    try:
        message = child.recv()
    except EOFError:
        raise JobError("its process died") from None
    if isinstance(message, JobError):
        raise message
    return message


def _serve(job: Callable[[Clock], Any], parent: Connection) -> None:
    from threadpoolctl import threadpool_limits

    try:
        with threadpool_limits(THREADS):
            parent.send(job(Clock(parent)))
    except Exception:
        parent.send(JobError(traceback.format_exc()))
