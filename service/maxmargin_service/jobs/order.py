"""The order of the jobs that make versions of one model.

An update continues the version before it, so it runs alone: after the model's earlier jobs, and
before its later ones. A job that is delivered too early leaves its worker, and is queued again when
its turn has come.
"""

from sqlalchemy import ColumnElement, and_, exists, or_, select, tuple_
from sqlalchemy.orm import Session, aliased

from maxmargin_service.backend import Backend
from maxmargin_service.database.tables import UNFINISHED, JobRow, new_id

UPDATE = "update"
MAKE_VERSIONS = ("train", "compress", "threshold", UPDATE)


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


def wake_due_jobs(backend: Backend) -> None:
    """Queues the waiting jobs whose turn has come. A cancel can bring that about at any time."""
    waiting = select(JobRow).where(JobRow.status == "queued", JobRow.awaits_turn)
    with backend.database.reading() as session:
        due = session.scalars(waiting.with_only_columns(JobRow.id).where(~has_predecessor())).all()
    for job_id in due:
        with backend.database.writing() as session:
            if job := session.scalar(waiting.filter_by(id=job_id).with_for_update()):
                job.awaits_turn = False
                backend.queue.enqueue(session, job.id, again=new_id(), place=job.created_at)
