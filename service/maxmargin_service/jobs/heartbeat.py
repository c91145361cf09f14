"""Notices dead workers, which DBOS does not: each worker holds a lease that it must renew."""

from datetime import timedelta

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from maxmargin_service.database.connection import Database
from maxmargin_service.database.tables import WorkerRow, now
from maxmargin_service.jobs import engine


def renew(database: Database, worker_id: str, seconds: float) -> None:
    with database.writing() as session:
        session.merge(WorkerRow(id=worker_id, expires_at=now() + timedelta(seconds=seconds)))


def sweep(database: Database) -> None:
    """Queue the jobs of workers whose lease ran out. Doing so twice is harmless."""
    expired = WorkerRow.expires_at < now()
    with database.reading() as session:
        dead = session.scalars(select(WorkerRow.id).where(expired)).all()
    for worker_id in dead:
        engine.requeue_jobs_of(worker_id)
        with database.writing() as session:
            session.execute(delete(WorkerRow).where(WorkerRow.id == worker_id, expired))


def count_live(session: Session) -> int:
    return session.scalar(select(func.count()).where(WorkerRow.expires_at >= now())) or 0
