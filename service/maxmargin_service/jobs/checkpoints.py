"""A long fit's state in the store, from which another attempt on any machine resumes.

Each attempt writes a file of its own, and the latest attempt's file counts, so one that was
superseded can overwrite nothing. A checkpoint only saves time: no fault here fails a job, and the
library ignores one that is damaged.
"""

import logging
import threading
from contextlib import suppress
from contextvars import copy_context

from maxmargin_service.database.tables import JobRow
from maxmargin_service.errors import StoredFileError
from maxmargin_service.outages import retry
from maxmargin_service.storage import Store

FOLDER = "checkpoints"
LOAD_RETRY_S = 60

logger = logging.getLogger(__name__)


class Checkpoints:
    """One attempt's checkpoints. The store must not wait for a server that is down."""

    def __init__(self, store: Store, job: JobRow) -> None:
        self._store, self._job_id, self._attempt = store, job.id, job.attempt
        self._saving = threading.Lock()
        self._is_closed = self._is_discarded = False
        # A queued job that is cancelled may hold one from the attempt that was handed back.
        self._may_exist = job.attempt > (1 if job.status == "running" else 0)

    def load(self) -> bytes | None:
        if not self._may_exist:
            return None
        try:
            return retry(self._newest, LOAD_RETRY_S)
        except (OSError, MemoryError) as error:
            logger.warning("Could not read the checkpoint, so the fit starts over: %s", error)
            return None

    def save(self, state: bytes) -> None:
        """Saves on a thread, so the fit never waits, unless an earlier state is on its way."""
        if self._is_closed or not self._saving.acquire(blocking=False):
            return
        self._may_exist = True
        writer = threading.Thread(
            None, copy_context().run, "maxmargin-checkpoint", [self._write, state], daemon=True
        )
        try:
            writer.start()
        except RuntimeError:  # the process is at its limit of threads
            self._saving.release()

    def close(self) -> None:
        """Saves no more, since the attempt was fenced out."""
        self._is_closed = True

    def discard(self) -> None:
        """Deletes the checkpoints of all attempts, since the job has ended."""
        self._is_closed = self._is_discarded = True
        if self._may_exist:
            with suppress(OSError):  # then housekeeping does it
                for key in self._keys().values():
                    self._store.delete(key)

    def _newest(self) -> bytes | None:
        for attempt, key in sorted(self._keys().items(), reverse=True):
            with suppress(StoredFileError), self._store.reading(key) as path:
                state = path.read_bytes()
                logger.info("Found the checkpoint of attempt %d", attempt)
                return state
        return None

    def _write(self, state: bytes) -> None:
        try:
            key = f"{FOLDER}/{self._job_id}-{self._attempt}"
            with self._store.writing(key) as path:
                path.write_bytes(state)
            logger.debug("Saved a checkpoint of %d bytes", len(state))
            for attempt, other in self._keys().items():
                if attempt < self._attempt or self._is_discarded:
                    self._store.delete(other)
        except OSError as error:
            logger.warning("Could not save a checkpoint: %s", error)
        finally:
            self._saving.release()

    def _keys(self) -> dict[int, str]:
        """Returns the keys of the job's files, by attempt."""
        prefix = f"{FOLDER}/{self._job_id}-"
        files = self._store.files(FOLDER)
        return {int(end): key for key, _ in files if (end := key.removeprefix(prefix)).isdigit()}
