"""Runs one attempt at a job: its task on this thread, its progress and cancel on another."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Protocol, TypeVar

from sqlalchemy.orm import Session

from maxmargin.errors import CancelledError, MaxmarginError
from maxmargin.monitor import Monitor
from maxmargin_service import logs
from maxmargin_service.backend import Backend
from maxmargin_service.database.tables import JobRow
from maxmargin_service.jobs import history, ledger, parts
from maxmargin_service.jobs.schemas import Progress
from maxmargin_service.outages import retry
from maxmargin_service.periodic import repeat
from maxmargin_service.storage import explain_store_failure

REPORT_EVERY_S = 0.1

Result = TypeVar("Result")
logger = logging.getLogger(__name__)


class Outcome(Protocol):
    @property
    def file_key(self) -> str | None:
        """The file that the attempt stored. It is deleted if the attempt is fenced out."""

    def record(self, session: Session, job: JobRow) -> None:
        """Called in the transaction that marks the job as succeeded."""


Task = Callable[[Backend, JobRow, Monitor], Outcome | parts.Split]
AttemptResult = Outcome | parts.Split | MaxmarginError


class Runner:
    def __init__(self, backend: Backend, tasks: Mapping[str, Task]) -> None:
        self._backend = backend
        self._tasks = tasks
        self._current: JobRow | None = None
        self._transition = threading.Lock()  # held while an attempt begins or ends
        self._running = threading.Lock()
        self._idle_since = time.monotonic()

    def run(self, job_id: str) -> None:
        # A frozen worker may wake to find its job delivered again while it still runs it.
        with self._running:
            logs.JOB_ID.set(job_id)
            try:
                self._run(job_id)
            finally:
                self._idle_since = time.monotonic()

    def idle_s(self) -> float:
        return 0 if self._running.locked() else time.monotonic() - self._idle_since

    def _run(self, job_id: str) -> None:
        with self._transition:
            job = self._write(lambda session: ledger.begin_attempt(session, job_id))
            self._current = job if ledger.is_executing(job) else None
        if self._current is not None:
            logs.JOB_ID.set(job.parent_id or job.id)
            name = f"Part {job.id}" if job.parent_id else f"Job {job.id}"
            logger.info("%s started, try %d", name, job.tries)
            outcome = self._attempt(job)
            with self._transition:
                job = self._record(job, outcome)
            extra = logs.fields(kind=job.kind, model=job.model, status=job.status, error=job.error)
            logger.info("%s is %s", name, job.status, extra=extra)
        if parent_id := job.parent_id:  # an ended parent gets no further attempt
            job = self._write(lambda session: ledger.get(session, parent_id))
        if job.finished_at and job.input_key:
            self._backend.store.delete(job.input_key)

    def stop(self) -> None:
        """Releases the current job. No other starts, so the process must then exit."""
        self._transition.acquire()
        if (current := self._current) is not None:
            with self._backend.database.writing() as session:
                if job := ledger.lock_if_current(session, current.id, current.attempt):
                    ledger.release(job)

    def _attempt(self, job: JobRow) -> AttemptResult:
        monitor = Monitor(job.request.get("time_limit_s"))
        try:
            with self._reporting(job, monitor):
                return self._tasks[job.kind](self._backend, job, monitor)
        except MaxmarginError as error:
            return error.with_traceback(None)  # the frames hold the fit's memory
        except MemoryError:
            detail = "The worker ran out of memory. Lower MAXMARGIN_MEMORY_MB, or use fewer rows."
            return MaxmarginError(detail, code="out_of_memory")
        except OSError as error:
            logger.exception("Job %s could not use the store", job.id)
            return MaxmarginError(explain_store_failure(error), code="storage_failed")
        except Exception:
            return _unexpected(job)

    def _record(self, claimed: JobRow, outcome: AttemptResult) -> JobRow:
        try:
            return self._write(lambda session: self._conclude(session, claimed, outcome))
        except Exception:  # or the job would be running for ever
            failure = _unexpected(claimed)
            return self._write(lambda session: self._conclude(session, claimed, failure))

    def _conclude(self, session: Session, claimed: JobRow, outcome: AttemptResult) -> JobRow:
        job = ledger.lock_if_current(session, claimed.id, claimed.attempt)
        if job is None:
            job = ledger.get(session, claimed.id)
            # A commit whose answer was lost is retried, and finds the job already succeeded.
            was_committed = (job.status, job.attempt) == ("succeeded", claimed.attempt)
            if (
                not (was_committed or isinstance(outcome, MaxmarginError | parts.Split))
                and outcome.file_key
            ):
                self._backend.store.delete(outcome.file_key)
        elif isinstance(outcome, CancelledError):
            ledger.end(session, job, "cancelled")
        elif isinstance(outcome, MaxmarginError):
            ledger.end(session, job, "failed", {"code": outcome.code, "detail": outcome.detail})
        elif isinstance(outcome, parts.Split):
            parts.begin(session, self._backend.queue, job, outcome)
        else:
            outcome.record(session, job)
            history.record(session, job, is_last=True)
            ledger.end(session, job, "succeeded")
            if job.parent_id:
                parts.finish(session, self._backend.queue, job)
        return job

    @contextmanager
    def _reporting(self, claimed: JobRow, monitor: Monitor) -> Iterator[None]:
        finished = threading.Event()

        def report(session: Session) -> None:
            if job := ledger.lock_if_current(session, claimed.id, claimed.attempt):
                # A job that carries on after its parts first retraces its steps.
                progress = Progress.model_validate(monitor.progress, from_attributes=True)
                if progress.fraction >= job.progress["fraction"]:
                    job.progress = progress.model_dump()
                if job.parent_id:
                    parts.report(session, job)
                history.record(session, ledger.get(session, job.parent_id or job.id))
            else:
                monitor.cancel()

        reporter = repeat(lambda: self._write(report), REPORT_EVERY_S, finished)
        try:
            yield
        finally:
            finished.set()
            reporter.join()

    def _write(self, change: Callable[[Session], Result]) -> Result:
        """Waits out a database that is down, since giving up would lose the job."""

        def transaction() -> Result:
            with self._backend.database.writing() as session:
                return change(session)

        return retry(transaction)


def _unexpected(job: JobRow) -> MaxmarginError:
    logger.exception("Job %s failed", job.id)
    detail = "The job failed unexpectedly. The worker's log has the cause."
    return MaxmarginError(detail, code="internal_error")
