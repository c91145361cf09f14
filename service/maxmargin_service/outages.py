"""Copes with a database or a store that is down or full: a circuit breaker, retries, probes."""

import logging
import math
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from sqlalchemy.exc import OperationalError

QUEUE_FOR_S = 0.25  # enough for a call to a server that is back
RETRY_AFTER_S = 1
PROBE_BYTES = 2**18
DISK_IS_FULL = "The disk is full. Delete data sets or versions, or add space, and try again."
READ_ONLY_STATE, DISK_FULL_STATE = "25006", "53100"  # PostgreSQL's SQLSTATEs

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


class FailFastLock:
    """Callers use the database one at a time. If one meets an outage, all who wait fail at once."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._outage: OperationalError | None = None

    @contextmanager
    def held(self) -> Iterator[None]:
        earlier = self._outage
        with self._lock:
            if self._outage is not earlier and self._outage is not None:
                raise OperationalError(None, None, self._outage.orig or self._outage)
            try:
                yield
            except OperationalError as error:
                self._outage = OperationalError(None, None, error.orig or error)
                raise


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
    """Returns the driver's error, since SQLAlchemy's also holds the statement's parameters."""
    return error.orig if isinstance(error, OperationalError) else error


def explain_database_failure(error: OperationalError) -> str:
    state = getattr(error.orig, "sqlstate", None) or getattr(error.orig, "sqlite_errorname", "")
    if state in (DISK_FULL_STATE, "SQLITE_FULL"):
        return DISK_IS_FULL
    if state == READ_ONLY_STATE or str(state).startswith("SQLITE_READONLY"):
        return "The database is read-only, as during a failover. Try again shortly."
    return "The database does not answer. Try again shortly."


def check_room(folder: Path, n_bytes: int = PROBE_BYTES) -> None:
    """Raises `OSError` unless that much can be written. Only writing also finds a quota."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(bytes(n_bytes))
    except OSError as error:
        error.filename = str(folder)
        raise
