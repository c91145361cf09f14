"""A task does the work of one kind of job. This module runs one, and records its result."""

import logging
from collections.abc import Callable, Mapping
from typing import Protocol

from sqlalchemy import select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from maxmargin.errors import CancelledError, MaxmarginError
from maxmargin.monitor import Monitor
from maxmargin_service.backend import Backend
from maxmargin_service.database.tables import JobRow, VersionRow
from maxmargin_service.jobs import history, ledger, parts
from maxmargin_service.storage import explain_store_failure

logger = logging.getLogger(__name__)


class Output(Protocol):
    @property
    def file_key(self) -> str | None:
        """The file that the attempt stored. It is deleted if the attempt is fenced out."""

    def record(self, session: Session, job: JobRow) -> None:
        """Writes the output, in the transaction that marks the job as succeeded."""


Task = Callable[[Backend, JobRow, Monitor], Output | parts.Split]
Result = Output | parts.Split | MaxmarginError


def run(tasks: Mapping[str, Task], backend: Backend, job: JobRow, monitor: Monitor) -> Result:
    """Raises only if the database is down, which says nothing about the job."""
    try:
        return tasks[job.kind](backend, job, monitor)
    except OperationalError:
        raise
    except MaxmarginError as error:
        return error.with_traceback(None)  # the frames hold the fit's memory
    except MemoryError:
        detail = "The worker ran out of memory. Lower MAXMARGIN_MEMORY_MB, or use fewer rows."
        return MaxmarginError(detail, code="out_of_memory")
    except OSError as error:
        logger.error("Job %s could not use the store: %s", job.id, error)
        return MaxmarginError(explain_store_failure(error), code="storage_failed")
    except Exception:
        return unexpected(job)


def record(session: Session, backend: Backend, job: JobRow, result: Result) -> None:
    """The caller holds the job's lock, and has checked that the attempt is the latest."""
    if isinstance(result, CancelledError):
        ledger.end(session, job, "cancelled")
    elif isinstance(result, MaxmarginError):
        ledger.end(session, job, "failed", dict(result.notice))
    elif isinstance(result, parts.Split):
        parts.begin(session, backend.queue, job, result)
    else:
        result.record(session, job)
        history.record(session, job, is_last=True)
        ledger.end(session, job, "succeeded")
        if job.parent_id:
            parts.finish(session, backend.queue, job)


def unused_file(session: Session, job: JobRow, result: Result) -> str | None:
    """Returns the key of the attempt's file, if no version or result refers to it.

    A commit whose answer was lost is retried, by which time the job may even have been deleted.
    """
    key = None if isinstance(result, MaxmarginError | parts.Split) else result.file_key
    version_key = session.scalar(select(VersionRow.file_key).filter_by(job=job.id))
    return None if key in (job.result_key, version_key) else key


def unexpected(job: JobRow) -> MaxmarginError:
    logger.exception("Job %s failed", job.id)
    detail = "The job failed unexpectedly. The worker's log has the cause."
    return MaxmarginError(detail, code="internal_error")
