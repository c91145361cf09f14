"""One attempt at a job: its task is run, and what came of it is recorded or discarded."""

import logging
from collections.abc import Callable, Mapping
from typing import Protocol, TypeVar

from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from maxmargin.errors import CancelledError, MaxmarginError
from maxmargin.monitor import Monitor
from maxmargin_service import logs
from maxmargin_service.backend import Backend
from maxmargin_service.database.connection import Database
from maxmargin_service.database.tables import JobRow
from maxmargin_service.jobs import history, ledger, parts
from maxmargin_service.outages import retry
from maxmargin_service.storage import explain_store_failure

Value = TypeVar("Value")
logger = logging.getLogger(__name__)


class Outcome(Protocol):
    @property
    def file_key(self) -> str | None:
        """The file that the attempt stored. It is deleted if the attempt is fenced out."""

    def record(self, session: Session, job: JobRow) -> None:
        """Called in the transaction that marks the job as succeeded."""


Task = Callable[[Backend, JobRow, Monitor], Outcome | parts.Split]
Result = Outcome | parts.Split | MaxmarginError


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


def record(session: Session, backend: Backend, job: JobRow, outcome: Result) -> None:
    """The caller holds the job's lock, and has checked that the attempt is the latest."""
    if isinstance(outcome, CancelledError):
        ledger.end(session, job, "cancelled")
    elif isinstance(outcome, MaxmarginError):
        ledger.end(session, job, "failed", dict(outcome.notice))
    elif isinstance(outcome, parts.Split):
        parts.begin(session, backend.queue, job, outcome)
    else:
        outcome.record(session, job)
        history.record(session, job, is_last=True)
        ledger.end(session, job, "succeeded")
        if job.parent_id:
            parts.finish(session, backend.queue, job)


def discard(backend: Backend, job: JobRow, claimed: JobRow, outcome: Result) -> None:
    """Deletes the file of an attempt that was fenced out."""
    # A commit whose answer was lost is retried, and finds the job already succeeded.
    was_committed = (job.status, job.attempt) == ("succeeded", claimed.attempt)
    if (
        not (was_committed or isinstance(outcome, MaxmarginError | parts.Split))
        and outcome.file_key
    ):
        backend.store.delete(outcome.file_key)


def clear_up(backend: Backend, job: JobRow) -> None:
    if job.finished_at and job.input_key:
        backend.store.delete(job.input_key)


def write(database: Database, change: Callable[[Session], Value]) -> Value:
    """Waits out a database that is down, since giving up would lose the job."""

    def transaction() -> Value:
        with database.writing() as session:
            return change(session)

    return retry(transaction)


def name_of(job: JobRow) -> str:
    return f"Part {job.id}" if job.parent_id else f"Job {job.id}"


def log_status(job: JobRow) -> None:
    extra = logs.fields(kind=job.kind, model=job.model, status=job.status, error=job.error)
    logger.info("%s is %s", name_of(job), job.status, extra=extra)


def unexpected(job: JobRow) -> MaxmarginError:
    logger.exception("Job %s failed", job.id)
    detail = "The job failed unexpectedly. The worker's log has the cause."
    return MaxmarginError(detail, code="internal_error")
