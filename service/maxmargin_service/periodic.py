"""Runs a task at intervals, on a thread."""

import logging
import threading
from collections.abc import Callable
from contextvars import copy_context

from sqlalchemy.exc import OperationalError

from maxmargin_service.outages import RETRY_AFTER_S, cause_of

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
                pause_s = max(every_s, RETRY_AFTER_S)
                logger.warning(
                    "A periodic task failed, and will be tried again: %s", cause_of(error)
                )
            except Exception:
                logger.exception("A periodic task failed, and will be tried again")

    # The context carries the job's id to the log.
    thread = threading.Thread(None, copy_context().run, "maxmargin-periodic", [loop], daemon=True)
    thread.start()
    return thread
