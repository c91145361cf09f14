"""Runs a worker's jobs in two slots: the job that the queue delivered, and a `backfill` trial.

In either slot, an attempt is claimed in the ledger, runs its task while another thread watches it,
and is recorded only if it is still the job's latest.
"""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial

from sqlalchemy.orm import Session

from maxmargin.monitor import Monitor
from maxmargin.runtime.memory import HeapTrimmer
from maxmargin_service import job_queue, logs
from maxmargin_service.backend import Backend
from maxmargin_service.database.tables import JobRow
from maxmargin_service.jobs import backfill, history, ledger, order, parts, tasks, time_left
from maxmargin_service.jobs.checkpoints import Checkpoints
from maxmargin_service.jobs.schemas import Progress
from maxmargin_service.outages import retry
from maxmargin_service.periodic import repeat
from maxmargin_service.storage import open_store

WATCH_EVERY_S = 0.1

Watch = Callable[[Monitor, float], None]  # it gets the seconds for which the task has run
Record = Callable[[Session, Backend, JobRow, tasks.Result], None]

logger = logging.getLogger(__name__)


class Executor:
    def __init__(self, backend: Backend, by_kind: Mapping[str, tasks.Task]) -> None:
        self._backend, self._database, self._tasks = backend, backend.database, by_kind
        self._checkpoint_store = open_store(backend.settings)  # which waits out no outage
        self._delivered: JobRow | None = None
        self._transition = threading.Lock()  # held while the delivered job's attempt begins or ends
        self._running = threading.Lock()
        self._changed_at = time.monotonic()  # when the first slot last became busy or idle
        self._trimmer = HeapTrimmer()

    def busy_s(self) -> float:
        return time.monotonic() - self._changed_at if self._running.locked() else 0

    def idle_s(self) -> float:
        return 0 if self._running.locked() else time.monotonic() - self._changed_at

    def run_delivered(self, job_id: str) -> None:
        """Runs a job in the first slot."""
        # A frozen worker may wake to find its job delivered again while it still runs it.
        with self._running:
            self._changed_at = time.monotonic()
            try:
                self._run_in_turn(job_id)
                retry(partial(order.wake_due_jobs, self._backend))
            finally:
                self._trimmer.trim()
                self._changed_at = time.monotonic()

    def run_trials(self) -> None:
        """Tries queued jobs in the second slot, while there are any and the first slot is busy."""
        while (busy_s := self.busy_s()) and (trial := backfill.claim(self._backend, busy_s)):
            logs.JOB_ID.set(trial.job.id)
            trimmer = HeapTrimmer()
            try:
                result = self._attempt(trial.backend, trial.job, trial.watch)
                trial.stop_clock()
                job = self._conclude(trial.job, result, trial.record)
                if job.finished_at and job.attempt == trial.job.attempt:
                    self._delete_input(job)
                    job_queue.withdraw(job.id)
            finally:
                trimmer.trim()
                logs.JOB_ID.set(None)

    def stop(self) -> None:
        """Hands the delivered job back. No other starts, so the process must then exit."""
        self._transition.acquire()
        if self._delivered is not None:
            with self._database.writing() as session:
                if job := ledger.lock_if_current(session, self._delivered):
                    ledger.release(job)

    def _run_in_turn(self, job_id: str) -> None:
        max_tries = self._backend.settings.max_tries
        logs.JOB_ID.set(job_id)
        with self._transition:
            job = self._database.write(partial(ledger.begin, job_id=job_id, max_tries=max_tries))
            self._delivered = job if job.status == "running" and not job.awaits_parts else None
        checkpoints = Checkpoints(self._checkpoint_store, job)
        if self._delivered is not None:
            logs.JOB_ID.set(job.parent_id or job.id)
            logger.info("%s started, try %d", _name_of(job), job.tries)
            watch = partial(self._report, job, checkpoints)
            result = self._attempt(self._backend, job, watch, checkpoints)
            with self._transition:
                job = self._conclude(job, result, tasks.record)
        if job.finished_at:
            checkpoints.discard()
        if job.parent_id:  # an ended parent gets no further attempt
            job = self._database.write(partial(ledger.get_or_cancelled, job_id=job.parent_id))
        self._delete_input(job)

    def _attempt(
        self, backend: Backend, job: JobRow, watch: Watch, checkpoints: Checkpoints | None = None
    ) -> tasks.Result:
        def run() -> tasks.Result:
            monitor = Monitor(job.request.get("time_limit_s"), checkpoints=checkpoints)
            began, finished = time.monotonic(), threading.Event()
            watcher = repeat(
                lambda: watch(monitor, time.monotonic() - began), WATCH_EVERY_S, finished
            )
            try:
                return tasks.run(self._tasks, backend, job, monitor)
            finally:
                finished.set()
                watcher.join()

        return retry(run)  # tasks read the database before their work, so an outage loses none

    def _conclude(self, claimed: JobRow, result: tasks.Result, record: Record) -> JobRow:
        """Records the result unless the attempt is fenced out, and returns the job as it is now."""

        def conclude(result: tasks.Result, session: Session) -> tuple[JobRow, str | None]:
            if job := ledger.lock_if_current(session, claimed):
                record(session, self._backend, job, result)
            job = job or ledger.get_or_cancelled(session, claimed.id)
            return job, tasks.unused_file(session, job, result)

        try:
            job, unused_key = self._database.write(partial(conclude, result))
        except Exception:  # or the job would be running for ever
            job, unused_key = self._database.write(partial(conclude, tasks.unexpected(claimed)))
        if unused_key:
            self._backend.store.delete(unused_key)
        was_trial_in_vain = claimed.status == "queued" and not job.finished_at
        extra = logs.fields(kind=job.kind, model=job.model, status=job.status, error=job.error)
        level = logging.DEBUG if was_trial_in_vain else logging.INFO
        logger.log(level, "%s is %s", _name_of(job), job.status, extra=extra)
        return job

    def _report(
        self, claimed: JobRow, checkpoints: Checkpoints, monitor: Monitor, seconds: float
    ) -> None:
        """Writes the task's progress, or stops the task if its attempt is fenced out."""
        with self._database.writing() as session:
            if (job := ledger.lock_if_current(session, claimed)) is None:
                checkpoints.close()
                monitor.cancel()
                return
            # A job that carries on after its parts first retraces its steps.
            progress = Progress.model_validate(monitor.progress, from_attributes=True)
            if progress.fraction >= job.progress["fraction"]:
                job.progress = progress.model_dump()
            if job.parent_id:
                parts.report(session, job)
                job, seconds = ledger.get(session, job.parent_id), 0  # `seconds_spent` counts them
            time_left.estimate(session, job, spent_s=parts.seconds_spent(session, job.id) + seconds)
            history.record(session, job)

    def _delete_input(self, job: JobRow) -> None:
        if job.finished_at and job.input_key:
            self._backend.store.delete(job.input_key)


def _name_of(job: JobRow) -> str:
    return f"Part {job.id}" if job.parent_id else f"Job {job.id}"
