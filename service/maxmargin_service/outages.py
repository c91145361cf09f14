"""Copes with a database or a store that is down: a circuit breaker, and retries."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from sqlalchemy.exc import OperationalError

QUEUE_FOR_S = 0.25  # enough for a call to a server that is back
RETRY_AFTER_S = 1

Result = TypeVar("Result")
logger = logging.getLogger(__name__)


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


def retry(action: Callable[[], Result], timeout_s: float = math.inf) -> Result:
    """Calls `action` until the database or the store answers it, or the time is up."""
    deadline = time.monotonic() + timeout_s
    while True:
        try:
            return action()
        except (OperationalError, ConnectionError) as error:
            if time.monotonic() >= deadline:
                raise
            logger.warning("Waiting for the database or the store: %s", cause_of(error))
            time.sleep(RETRY_AFTER_S)


def cause_of(error: Exception) -> object:
    """The driver's error, since SQLAlchemy's also holds the statement and its parameters."""
    return error.orig if isinstance(error, OperationalError) else error
