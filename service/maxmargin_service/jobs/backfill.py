"""Lets short jobs pass long ones.

No estimate tells how long a fit takes, so a busy worker finds out: on a second thread, it gives a
trial to each queued job that is small enough. Meanwhile the job stays queued and keeps its place,
so a trial that is given up, or dies with its worker, leaves nothing to undo. One that finishes ends
the job, unless the job's turn came first.

Trials grow with the age of the worker's own job. So they waste little on a queue of equals, and a
job of half a minute still passes one of an hour.

A trial must make the model that the job would make in its turn, so it has the same settings. If it
takes much memory, or its time limit begins to matter, the job gets no further trial.
"""

import math
import time
from dataclasses import replace
from datetime import datetime, timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from maxmargin.errors import CancelledError, MaxmarginError
from maxmargin.monitor import Monitor
from maxmargin.runtime.memory import MB, resident_bytes
from maxmargin_service.backend import Backend
from maxmargin_service.database.connection import clock
from maxmargin_service.database.tables import JobRow
from maxmargin_service.jobs import ledger, order, parts, tasks

POLL_S = 0.1
HEAD_START_S = 0.3  # for an idle worker to take the job in the ordinary way
MIN_TRIAL_S, MAX_TRIAL_S = 3, 120
SHARE_OF_AGE = 1 / 4
GROWTH = 2  # a job's next trial is at least this many times as long as its last
SLICE_S = 1  # after which a trial gives way to a job that has had none
SHARE_OF_TIME_LIMIT = 1 / 2  # beyond which the shared CPU could cost the model
MEMORY_MB = 512  # that a trial may add to what the worker holds, or to its working memory
NOT_THE_JOBS_FAULT = ("out_of_memory", "storage_failed", "internal_error")


class Trial:
    """An attempt at a job that stays queued."""

    def __init__(
        self, backend: Backend, job: JobRow, tried_s: float, limit_s: float, started_at: datetime
    ) -> None:
        settings = backend.settings
        limit = {"max_fit_memory_mb": min(MEMORY_MB, settings.max_fit_memory_mb or math.inf)}
        self.backend, self.job = replace(backend, settings=settings.model_copy(update=limit)), job
        self._tried_s, self._limit_s, self._started_at = tried_s, limit_s, started_at
        self._max_bytes = max(resident_bytes(), settings.memory_mb * MB) + MEMORY_MB * MB
        self._max_s = SHARE_OF_TIME_LIMIT * (job.request.get("time_limit_s") or math.inf)
        self._began, self._must_wait = time.monotonic(), False

    def watch(self, monitor: Monitor, seconds: float) -> None:
        self._must_wait |= resident_bytes() > self._max_bytes
        with self.backend.database.reading() as session:
            if (
                self._must_wait
                or seconds > min(self._limit_s, self._max_s)
                or not ledger.is_current(ledger.get_or_cancelled(session, self.job.id), self.job)
                or (seconds > SLICE_S and _next_candidate(session, max_tried_s=0))
            ):
                monitor.cancel()

    def stop_clock(self) -> None:
        seconds = time.monotonic() - self._began
        self._must_wait |= seconds > self._max_s
        self._tried_s = max(self._tried_s, seconds)

    def record(self, session: Session, backend: Backend, job: JobRow, result: tasks.Result) -> None:
        """Ends the job, if it would end in the same way in its turn."""
        is_our_fault = isinstance(result, MaxmarginError) and result.code in NOT_THE_JOBS_FAULT
        if self._must_wait or is_our_fault or isinstance(result, parts.Split):
            return
        if isinstance(result, CancelledError):
            job.tried_s = self._tried_s
        else:
            ledger.start(job, self._started_at)
            tasks.record(session, backend, job, result)


def claim(backend: Backend, busy_s: float) -> Trial | None:
    """Begins the next trial, beside a job that has run for `busy_s`."""
    limit_s = min(max(MIN_TRIAL_S, SHARE_OF_AGE * busy_s), MAX_TRIAL_S)
    with backend.database.reading() as session:
        if (job_id := _next_candidate(session, max_tried_s=limit_s / GROWTH)) is None:
            return None
    with backend.database.writing() as session:
        job = ledger.get_or_cancelled(session, job_id, lock=True)
        if job.status != "queued" or (tried_s := job.tried_s) is None:
            return None
        job.tried_s = None  # so a job that kills the worker does so only once
        job.attempt += 1
        return Trial(backend, job, tried_s, limit_s, clock(session))


def _next_candidate(session: Session, *, max_tried_s: float) -> str | None:
    """Returns the id of the cheapest job among those that have been tried least."""
    query = select(JobRow.id).where(
        JobRow.status == "queued",
        JobRow.tried_s <= max_tried_s,
        JobRow.created_at < clock(session) - timedelta(seconds=HEAD_START_S),
        ~order.has_predecessor(between_trainings=True),  # the newest version is the last asked for
    )
    return session.scalar(query.order_by(JobRow.tried_s, JobRow.cost, JobRow.created_at).limit(1))
