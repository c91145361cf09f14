"""Copes with a database or a store that is down: a circuit breaker, and retries."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

QUEUE_FOR_S = 0.25  # enough for a call to a server that is back


class CircuitBreaker:
    """After a failure, one caller at a time tries the server, and the others fail quickly."""

    def __init__(self, failure: Callable[[], Exception]) -> None:
        self._failure = failure
        self._kind = type(failure())
        self._is_down = False
        self._trying = threading.Lock()

    @contextmanager
    def guard(self) -> Iterator[None]:
        is_trial = self._is_down and self._trying.acquire(timeout=QUEUE_FOR_S)
        if self._is_down and not is_trial:
            raise self._failure()
        try:
            yield
        except BaseException as error:
            self._is_down = isinstance(error, self._kind)
            raise
        else:
            self._is_down = False
        finally:
            if is_trial:
                self._trying.release()
