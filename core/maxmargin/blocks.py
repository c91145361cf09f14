"""Runs BLAS work in blocks on our own threads.

BLAS itself is held to one thread meanwhile. The blocks do not depend on the number of threads, so
neither do the results, and there are no idle BLAS threads to spin against other fits.
"""

import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")


class _SerialBlas:
    """The limit is the whole process's, so the first to enter sets it and the last lifts it.

    Enter it on the caller's thread, before starting others: while one thread has a limit of its
    own in force, threadpoolctl ignores those of the rest.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limit: AbstractContextManager[object] = nullcontext()

    @functools.cached_property
    def _libraries(self) -> ThreadpoolController:
        import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that it is found)

        return ThreadpoolController().select(user_api="blas")

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._limit = self._libraries.limit(limits=1)
                with self._libraries.limit(limits=1):
                    pass  # leaving one gives up this thread's claim, so that any other can lift it
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    with self._limit:
                        pass


serial_blas = _SerialBlas()


def stretches(stop: int, length: int, start: int = 0) -> list[slice]:
    length = max(1, length)
    return [slice(first, min(first + length, stop)) for first in range(start, stop, length)]


def map_blocks(
    work: Callable[[slice], Result], blocks: Sequence[slice], threads: int
) -> list[Result]:
    """The results in order. After an error, blocks that have not started are dropped."""
    with serial_blas():
        if threads == 1 or len(blocks) <= 1:
            return [work(block) for block in blocks]
        with ThreadPoolExecutor(threads, "maxmargin-blocks") as pool:
            return list(pool.map(work, blocks))
