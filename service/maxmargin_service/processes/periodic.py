"""Doing a thing again: at intervals, or until a server answers."""

import logging
import threading
import time
from collections.abc import Callable

from sqlalchemy.exc import OperationalError

RETRY_AFTER_S = 1

logger = logging.getLogger(__name__)


def repeat(
    action: Callable[[], None],
    every_s: float,
    until: threading.Event,
    first_after_s: float | None = None,
) -> threading.Thread:
    def loop() -> None:
        pause_s = every_s if first_after_s is None else first_after_s
        while not until.wait(pause_s):
            pause_s = every_s
            try:
                action()
            except (OperationalError, OSError) as error:
                logger.warning("A routine task failed, and will be tried again: %s", _cause(error))
            except Exception:
                logger.exception("A routine task failed, and will be tried again")

    thread = threading.Thread(target=loop, name="maxmargin-routine", daemon=True)
    thread.start()
    return thread


def once_reachable(action: Callable[[], None], timeout_s: float) -> None:
    deadline = time.monotonic() + timeout_s
    while True:
        try:
            return action()
        except (OperationalError, ConnectionError) as error:
            if time.monotonic() >= deadline:
                raise
            logger.warning("Waiting for the database or the store: %s", _cause(error))
            time.sleep(RETRY_AFTER_S)


def _cause(error: Exception) -> object:
    return error.orig if isinstance(error, OperationalError) else error
