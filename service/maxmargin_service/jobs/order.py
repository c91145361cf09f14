"""The order of the jobs that make versions of one model.

An update continues the version before it, so it runs alone: after the model's earlier jobs, and
before its later ones. A job that is delivered too early leaves its worker, and is queued again when
its turn has come.
"""

from sqlalchemy import ColumnElement, and_, exists, or_, select, tuple_
from sqlalchemy.orm import Session, aliased

from maxmargin_service.database.tables import UNFINISHED, JobRow, new_id
from maxmargin_service.job_queue import Queue

UPDATE = "update"
MAKE_VERSIONS = ("train", "compress", UPDATE)


def has_predecessor(*, between_trainings: bool = False) -> ColumnElement[bool]:
    """The condition that a job must let an earlier one of its model end first."""
    earlier = aliased(JobRow)
    found = exists().where(
        earlier.model == JobRow.model,
        earlier.status.in_(UNFINISHED),
        earlier.kind.in_(MAKE_VERSIONS),
        tuple_(earlier.created_at, earlier.id) < tuple_(JobRow.created_at, JobRow.id),
    )
    if not between_trainings:
        found = found.where(or_(earlier.kind == UPDATE, JobRow.kind == UPDATE))
    return and_(JobRow.kind.in_(MAKE_VERSIONS), found)


def must_wait(session: Session, job: JobRow) -> bool:
    waiting = select(JobRow.id).where(JobRow.id == job.id, has_predecessor())
    return job.kind in MAKE_VERSIONS and session.scalar(waiting) is not None


def due(session: Session) -> list[str]:
    """The ids of the waiting jobs whose turn has come."""
    query = select(JobRow.id).where(JobRow.status == "queued", JobRow.awaits_turn)
    return list(session.scalars(query.where(~has_predecessor())))


def wake(session: Session, queue: Queue, job: JobRow) -> None:
    """The caller holds the job's lock."""
    if job.awaits_turn:
        job.awaits_turn = False
        queue.enqueue(session, job.id, again=new_id(), place=job.created_at)
