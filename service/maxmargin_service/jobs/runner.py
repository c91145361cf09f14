"""Runs the jobs that the queue delivers: a task on this thread, its progress on another."""

import logging
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from sqlalchemy.orm import Session

from maxmargin.monitor import Monitor
from maxmargin.runtime.memory import Leftovers
from maxmargin_service import logs
from maxmargin_service.backend import Backend
from maxmargin_service.database.tables import JobRow
from maxmargin_service.jobs import attempts, history, ledger, order, parts, time_left
from maxmargin_service.jobs.checkpoints import Checkpoints
from maxmargin_service.jobs.schemas import Progress
from maxmargin_service.outages import retry
from maxmargin_service.periodic import repeat
from maxmargin_service.storage import open_store

REPORT_EVERY_S = 0.1

logger = logging.getLogger(__name__)


class Runner:
    def __init__(self, backend: Backend, tasks: Mapping[str, attempts.Task]) -> None:
        self._backend, self._database = backend, backend.database
        self._tasks = tasks
        self._checkpoint_store = open_store(backend.settings)  # which waits out no outage
        self._current: JobRow | None = None
        self._transition = threading.Lock()  # held while an attempt begins or ends
        self._running = threading.Lock()
        self._leftovers = Leftovers()
        self._changed_at = time.monotonic()  # from busy to idle, or back

    def run(self, job_id: str) -> None:
        # A frozen worker may wake to find its job delivered again while it still runs it.
        with self._running:
            self._changed_at = time.monotonic()
            logs.JOB_ID.set(job_id)
            try:
                self._run(job_id)
                retry(self.wake_due_jobs)
            finally:
                self._leftovers.release()
                self._changed_at = time.monotonic()

    def busy_s(self) -> float:
        return time.monotonic() - self._changed_at if self._running.locked() else 0

    def idle_s(self) -> float:
        return 0 if self._running.locked() else time.monotonic() - self._changed_at

    def wake_due_jobs(self) -> None:
        """Call this at intervals too, since a job can end without a worker: by a cancel."""
        with self._database.reading() as session:
            due = order.due(session)
        for job_id in due:
            with self._database.writing() as session:
                order.wake(
                    session,
                    self._backend.queue,
                    ledger.get_or_cancelled(session, job_id, lock=True),
                )

    def stop(self) -> None:
        """Releases the current job. No other starts, so the process must then exit."""
        self._transition.acquire()
        if (current := self._current) is not None:
            with self._database.writing() as session:
                if job := ledger.lock_if_current(session, current.id, current.attempt):
                    ledger.release(job)

    def _run(self, job_id: str) -> None:
        max_tries = self._backend.settings.max_tries
        begin = partial(ledger.begin_attempt, job_id=job_id, max_tries=max_tries)
        with self._transition:
            job = attempts.write(self._database, begin)
            self._current = job if ledger.is_executing(job) else None
        checkpoints = Checkpoints(self._checkpoint_store, job)
        if self._current is not None:
            logs.JOB_ID.set(job.parent_id or job.id)
            logger.info("%s started, try %d", attempts.name_of(job), job.tries)
            outcome = retry(partial(self._attempt, job, checkpoints))
            with self._transition:
                job = self._record(job, outcome)
            attempts.log_status(job)
        if job.finished_at:
            checkpoints.discard()
        if parent_id := job.parent_id:  # an ended parent gets no further attempt
            job = attempts.write(self._database, partial(ledger.get_or_cancelled, job_id=parent_id))
        attempts.clear_up(self._backend, job)

    def _attempt(self, job: JobRow, checkpoints: Checkpoints) -> attempts.Result:
        """Tasks read the database only before their work, so an outage then loses none."""
        monitor = Monitor(job.request.get("time_limit_s"), checkpoints=checkpoints)
        with self._reporting(job, monitor, checkpoints):
            return attempts.run(self._tasks, self._backend, job, monitor)

    def _record(self, claimed: JobRow, outcome: attempts.Result) -> JobRow:
        try:
            return attempts.write(self._database, partial(self._conclude, claimed, outcome))
        except Exception:  # or the job would be running for ever
            failure = attempts.unexpected(claimed)
            return attempts.write(self._database, partial(self._conclude, claimed, failure))

    def _conclude(self, claimed: JobRow, outcome: attempts.Result, session: Session) -> JobRow:
        if job := ledger.lock_if_current(session, claimed.id, claimed.attempt):
            attempts.record(session, self._backend, job, outcome)
        else:
            job = ledger.get_or_cancelled(session, claimed.id)
            attempts.discard(self._backend, job, claimed, outcome)
        return job

    @contextmanager
    def _reporting(
        self, claimed: JobRow, monitor: Monitor, checkpoints: Checkpoints
    ) -> Iterator[None]:
        finished = threading.Event()

        def report(session: Session) -> None:
            if job := ledger.lock_if_current(session, claimed.id, claimed.attempt):
                # A job that carries on after its parts first retraces its steps.
                progress = Progress.model_validate(monitor.progress, from_attributes=True)
                if progress.fraction >= job.progress["fraction"]:
                    job.progress = progress.model_dump()
                if job.parent_id:
                    parts.report(session, job)
                whole = ledger.get(session, job.parent_id or job.id)
                time_left.estimate(session, whole)
                history.record(session, whole)
            else:
                checkpoints.close()
                monitor.cancel()

        reporter = repeat(lambda: attempts.write(self._database, report), REPORT_EVERY_S, finished)
        try:
            yield
        finally:
            finished.set()
            reporter.join()
