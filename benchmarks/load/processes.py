"""Finds the processes of the service that this one has started, and samples their memory."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import psutil

MB = 2**20
SAMPLE_EVERY_S = 0.02


def process_of(role: str) -> Any:
    """The one `api` or `worker`."""
    descendants = psutil.Process().children(recursive=True)
    [found] = [process for process in descendants if role in process.cmdline()]
    return found


@dataclass
class Peaks:
    """Resident memory, in MB."""

    process: float = 0
    child: float = 0  # the largest
    together: float = 0

    def __str__(self) -> str:
        return (
            f"{self.process:,.0f} MB in the API, {self.child:,.0f} MB in its largest child, "
            f"{self.together:,.0f} MB together"
        )


@contextmanager
def sampled(role: str = "api") -> Iterator[Peaks]:
    process, peaks, done = process_of(role), Peaks(), threading.Event()

    def sample() -> None:
        with suppress(psutil.NoSuchProcess):
            size = process.memory_info().rss / MB
            children = [child.memory_info().rss / MB for child in process.children()]
            peaks.process = max(peaks.process, size)
            peaks.child = max([peaks.child, *children])
            peaks.together = max(peaks.together, size + sum(children))

    def keep_sampling() -> None:
        while not done.wait(SAMPLE_EVERY_S):
            sample()

    sampler = threading.Thread(target=keep_sampling)
    sampler.start()
    try:
        yield peaks
    finally:
        done.set()
        sampler.join()
        sample()
