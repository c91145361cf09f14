"""Notices dead workers, which DBOS does not: each worker holds a lease that it must renew."""

import time
from collections.abc import Callable
from datetime import timedelta

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from maxmargin_service import job_queue
from maxmargin_service.database.connection import Database, clock
from maxmargin_service.database.tables import JobRow, WorkerRow

SWEEP_EVERY_S = 1
STRANDED_AFTER_S = 5


def renew(database: Database, worker_id: str, seconds: float) -> None:
    with database.writing() as session:
        expires_at = clock(session) + timedelta(seconds=seconds)
        session.merge(WorkerRow(id=worker_id, expires_at=expires_at))


def count_live(session: Session) -> int:
    return session.scalar(select(func.count()).where(WorkerRow.expires_at >= clock(session))) or 0


def count_idle(session: Session) -> int:
    busy = select(func.count()).where(JobRow.status == "running", ~JobRow.awaits_parts)
    return count_live(session) - (session.scalar(busy) or 0)


class Sweeper:
    """Queues again the jobs that have been taken, but that no live worker is running."""

    def __init__(
        self, database: Database, worker_id: str, lease_s: float, idle_s: Callable[[], float]
    ) -> None:
        self._database, self._worker_id, self._lease_s = database, worker_id, lease_s
        self._idle_s = idle_s
        self._last_contact = self._grace_until = time.time()  # counts a suspend too
        self._held_here: set[str] = set()
        self._held_since = time.monotonic()

    def sweep(self) -> None:
        held = job_queue.deliveries_by_worker()
        with self._database.reading() as session:
            moment = clock(session)
            leases = dict(session.execute(select(WorkerRow.id, WorkerRow.expires_at)).all())
        if not self._grace_is_over():
            return
        live = {worker for worker, end in leases.items() if end >= moment} | {self._worker_id}
        for worker_id in held.keys() - live:
            job_queue.requeue_jobs_of(worker_id)
        if self._is_stranded(held.get(self._worker_id, set())):
            job_queue.requeue_jobs_of(self._worker_id)
        if leases.keys() - live:
            with self._database.writing() as session:
                session.execute(delete(WorkerRow).where(WorkerRow.expires_at < moment))

    def _grace_is_over(self) -> bool:
        """No lease could be renewed while the database was down, so workers get a grace period."""
        now = time.time()
        if now - self._last_contact > max(self._lease_s / 3, 3 * SWEEP_EVERY_S):
            self._grace_until = now + self._lease_s / 2
        self._last_contact = now
        return now >= self._grace_until

    def _is_stranded(self, held_here: set[str]) -> bool:
        """If the answer to a claim is lost, this worker holds a job that it does not know of."""
        if held_here != self._held_here:
            self._held_here, self._held_since = held_here, time.monotonic()
        unchanged_s = time.monotonic() - self._held_since
        if stranded := bool(held_here) and min(unchanged_s, self._idle_s()) > STRANDED_AFTER_S:
            self._held_here = set()
        return stranded
