"""Holds BLAS to one thread while our own threads call it.

Results then do not depend on the number of threads, and no idle BLAS thread spins against a fit.
"""

import functools
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from threadpoolctl import ThreadpoolController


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
