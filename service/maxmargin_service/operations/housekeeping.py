"""Deletes old jobs and logs, and files that nothing refers to. Many workers may do so at once."""

import logging
import time
from datetime import datetime, timedelta

from sqlalchemy import CompoundSelect, Executable, delete, select, union

from maxmargin_service import job_queue
from maxmargin_service.backend import Backend
from maxmargin_service.database.connection import clock, make_room
from maxmargin_service.database.tables import (
    UNFINISHED,
    DatasetRow,
    InstallationRow,
    JobRow,
    LogFileRow,
    VersionRow,
)
from maxmargin_service.errors import StoredFileError
from maxmargin_service.jobs import checkpoints
from maxmargin_service.models import log_files
from maxmargin_service.storage.encoders import VECTORS_FOLDER
from maxmargin_service.storage.scratch import ABANDONED_AFTER_S
from maxmargin_service.storage.store import job_of

CLEAN_UP_EVERY_S = 3600
BATCH = 200
FOLDERS = (
    *("datasets", "inputs", "models", "results"),
    *(checkpoints.FOLDER, log_files.FOLDER, VECTORS_FOLDER),
)
OWNER_KEY = "owner"
FILES_IN_USE: CompoundSelect[str | None] = union(
    select(DatasetRow.file_key),
    select(VersionRow.file_key),
    select(LogFileRow.file_key),
    select(JobRow.result_key),
    select(JobRow.input_key).where(JobRow.status.in_(UNFINISHED)),
)

logger = logging.getLogger(__name__)


def claim_store(backend: Backend) -> None:
    """Marks a new store as this database's."""
    if _owner(backend) is None:
        with backend.store.writing(OWNER_KEY) as path:
            path.write_text(_installation(backend))


def clean_up(backend: Backend) -> None:
    with backend.database.reading() as session:
        cutoff = clock(session) - timedelta(days=backend.settings.job_retention_days)
    n_jobs = 0
    while n_deleted := _delete_jobs_before(backend, cutoff):
        n_jobs += n_deleted
    while job_queue.forget_deliveries_before(cutoff, BATCH):
        pass
    log_files.expire(backend)
    backend.store.clear_abandoned_scratch()
    orphans = _orphans(backend)
    for key in orphans:
        backend.store.delete(key)
    backend.database.vacuum()
    backend.database.refill_reserve()
    if n_jobs or orphans:
        logger.info("Cleaned up %d old job(s) and %d orphaned file(s)", n_jobs, len(orphans))


def _delete_jobs_before(backend: Backend, cutoff: datetime) -> int:
    """The jobs' parts and histories are deleted by cascade."""
    old = select(JobRow.id).where(JobRow.finished_at < cutoff, JobRow.parent_id.is_(None))
    deleting = delete(JobRow).where(JobRow.id.in_(old.limit(BATCH).correlate(None)))
    with backend.database.writing() as session:
        make_room(session)
        result_keys = session.scalars(deleting.returning(JobRow.result_key)).all()
    for key in filter(None, result_keys):
        backend.store.delete(key)
    return len(result_keys)


def _orphans(backend: Backend) -> list[str]:
    """A file is written before its row, so only an old file without one is an orphan.

    A checkpoint is written after its job's row, so it goes as soon as the job has ended.
    """
    if _owner(backend) != _installation(backend):
        logger.warning(
            "The store belongs to another database, so no file in it is taken for an orphan. If "
            "that database is gone for good, delete the store's file `%s` and restart.",
            OWNER_KEY,
        )
        return []
    files = [file for folder in FOLDERS for file in backend.store.files(folder)]
    unfinished = select(JobRow.id).where(JobRow.status.in_(UNFINISHED))
    # One statement sees one moment.
    in_use: Executable = union(*FILES_IN_USE.selects, unfinished)
    with backend.database.reading() as session:
        kept = set(session.scalars(in_use))
    cutoff = time.time() - ABANDONED_AFTER_S
    old = [
        key for key, modified in files if modified < cutoff or key.startswith(checkpoints.FOLDER)
    ]
    return [key for key in old if not {key, job_of(key)} & kept]


def _installation(backend: Backend) -> str:
    with backend.database.reading() as session:
        return session.scalars(select(InstallationRow.id)).one()


def _owner(backend: Backend) -> str | None:
    try:
        with backend.store.reading(OWNER_KEY) as path:
            return path.read_text()
    except StoredFileError:
        return None
