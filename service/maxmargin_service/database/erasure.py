"""Removes the copies of deleted values: from the rows of jobs, and from SQLite's files."""

import logging
import sqlite3
import threading
import time
from contextlib import closing
from pathlib import Path

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from maxmargin_service.database.tables import JobRow

REDACTED = "The details were deleted with the job's data set or model."
READERS_TIMEOUT_S = 10
PAUSE_S = 0.05

logger = logging.getLogger(__name__)


def redact_jobs(session: Session, *conditions: ColumnElement[bool]) -> list[str]:
    """Drops what these ended jobs and their parts quote from their rows, and returns their ids."""
    chosen = select(JobRow).filter_by(parent_id=None).where(*conditions)
    jobs = session.scalars(chosen.order_by(JobRow.id).with_for_update()).all()
    for job in jobs:
        job.warnings = []
        job.error = job.error and {"code": job.error["code"], "detail": REDACTED}
        session.execute(delete(JobRow).filter_by(parent_id=job.id))
    return [job.id for job in jobs]


class Vacuum:
    """Rewrites a SQLite file and empties its log, so that neither holds a deleted value.

    `secure_delete` is not enough: a page keeps stale copies of the rows that moved out of it.
    """

    def __init__(self, file: Path) -> None:
        self._file = file
        self._lock = threading.Lock()
        self._started_at = 0.0

    def run(self) -> None:
        """A failure is only logged, since the next clean-up runs this again."""
        asked_at = time.monotonic()
        with self._lock:
            if self._started_at > asked_at:  # one run serves all who waited for it
                return
            self._started_at = time.monotonic()
            try:
                self._rewrite()
            except sqlite3.OperationalError as error:
                logger.warning("Deleted values stay in SQLite until the next clean-up: %s", error)

    def _rewrite(self) -> None:
        with closing(sqlite3.connect(self._file, isolation_level=None)) as connection:
            _empty_log(connection)  # or each run would add a copy to a log that a reader holds
            try:
                connection.execute(f"PRAGMA busy_timeout={1000 * READERS_TIMEOUT_S}")
                connection.execute("VACUUM")
            finally:
                _empty_log(connection)


def _empty_log(connection: sqlite3.Connection) -> None:
    """Tries briefly and often, since a checkpoint blocks all writers while it waits for readers."""
    connection.execute(f"PRAGMA busy_timeout={int(1000 * PAUSE_S)}")
    deadline = time.monotonic() + READERS_TIMEOUT_S
    while connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        if time.monotonic() > deadline:
            raise sqlite3.OperationalError("another process holds a transaction open")
        time.sleep(PAUSE_S)
