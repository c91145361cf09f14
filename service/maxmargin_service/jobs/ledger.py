"""A job's states and the moves between them.

queued → running → succeeded or failed; from either of the first two → cancelled. A running job
goes back to queued when its worker stops in good order, and starts again when its worker died.
A job that awaits its parts is running. It ends with any that fails, and they all end with it.
"""

from datetime import datetime
from typing import Any

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from maxmargin.errors import quoted
from maxmargin_service.database.connection import advisory_lock, clock, make_room
from maxmargin_service.database.tables import UNFINISHED, JobRow, now
from maxmargin_service.errors import ConflictError, NotFoundError, QueueFullError
from maxmargin_service.jobs import durations, order, time_left
from maxmargin_service.jobs.schemas import Progress, Status


def get(session: Session, job_id: str, *, lock: bool = False) -> JobRow:
    """A part's parent is locked before it, so that no two transactions wait for each other."""
    if lock and (parent_id := session.scalar(select(JobRow.parent_id).filter_by(id=job_id))):
        session.get(JobRow, parent_id, with_for_update=True)
    if (job := session.get(JobRow, job_id, with_for_update=lock)) is None:
        raise NotFoundError(f"There is no job {quoted(job_id)}.", code="job_not_found")
    return job


def get_or_cancelled(session: Session, job_id: str, *, lock: bool = False) -> JobRow:
    """A worker may still hold a job that has ended and been deleted. It counts as cancelled."""
    try:
        return get(session, job_id, lock=lock)
    except NotFoundError:
        return JobRow(id=job_id, status="cancelled", attempt=0, finished_at=now())


def newest_first(
    status: Status | None, model: str | None, only: list[str] | None
) -> Select[JobRow]:
    wanted = {name: value for name, value in (("status", status), ("model", model)) if value}
    query = select(JobRow).filter_by(parent_id=None, **wanted)
    query = query if only is None else query.where(JobRow.model.in_(only))
    return query.order_by(JobRow.created_at.desc(), JobRow.id)


def count_by_status(session: Session) -> dict[str, int]:
    query = select(JobRow.status, func.count()).filter_by(parent_id=None).group_by(JobRow.status)
    return dict(session.execute(query).all())


def unfinished_parts(session: Session, job_id: str) -> list[JobRow]:
    query = select(JobRow).where(JobRow.parent_id == job_id, JobRow.status.in_(UNFINISHED))
    return list(session.scalars(query))


def add(session: Session, job: JobRow, *, max_queued: int) -> None:
    advisory_lock(session, "submission")
    waiting = select(func.count()).where(JobRow.status == "queued", JobRow.parent_id.is_(None))
    if (session.scalar(waiting) or 0) >= max_queued:
        raise QueueFullError(
            f"{max_queued} jobs are waiting, the limit that MAXMARGIN_MAX_QUEUED_JOBS sets. Try "
            "again later, or cancel some."
        )
    job.progress, job.created_at = Progress(stage="queued").model_dump(), clock(session)
    session.add(job)
    session.flush()


def cancel(session: Session, job_id: str) -> JobRow:
    job = get(session, job_id, lock=True)
    if job.status in UNFINISHED:
        make_room(session)  # until it ends, what it needs cannot be deleted
        end(session, job, "cancelled")
    elif job.status != "cancelled":
        raise ConflictError(f"Job {job.id} has already {job.status}.", code="job_ended")
    return job


def begin(session: Session, job_id: str, *, max_tries: int) -> JobRow:
    """Begins an attempt, which fences out all earlier ones, unless the job is over or must wait."""
    job = get_or_cancelled(session, job_id, lock=True)
    if job.status not in UNFINISHED:
        return job
    if job.awaits_parts:
        if not unfinished_parts(session, job.id):  # carrying on uses up no try
            job.awaits_parts = False
            job.attempt += 1
        return job
    job.awaits_turn = job.status == "queued" and order.must_wait(session, job)
    if job.awaits_turn:
        return job
    if job.tries >= max_tries:
        detail = (
            f"The job's worker died in each of {job.tries} tries, most likely for want of memory. "
            "Lower MAXMARGIN_MEMORY_MB, train on fewer rows, or give the worker more memory."
        )
        end(session, job, "failed", {"code": "worker_died", "detail": detail})
        return job
    job.attempt += 1
    start(job, clock(session))
    return job


def start(job: JobRow, moment: datetime) -> None:
    if job.parent_id or not job.started_at:  # a part's wait for another try is not time spent
        job.started_at = moment
    job.status, job.tried_s = "running", None
    job.tries += 1
    job.progress = Progress(stage="prepare").model_dump()


def is_current(job: JobRow, claimed: JobRow) -> bool:
    """Whether the job has not ended, split or been taken over since an attempt claimed it."""
    return (job.status, job.attempt) == (claimed.status, claimed.attempt) and not job.awaits_parts


def lock_if_current(session: Session, claimed: JobRow) -> JobRow | None:
    job = get_or_cancelled(session, claimed.id, lock=True)
    return job if is_current(job, claimed) else None


def release(job: JobRow) -> None:
    job.status = "queued"
    job.tries -= 1
    job.progress = Progress(stage="queued").model_dump()


def end(session: Session, job: JobRow, status: Status, error: dict[str, Any] | None = None) -> None:
    job.status, job.error, job.finished_at = status, error, clock(session)
    job.progress = job.progress | {"seconds_left": None}
    job.warnings = time_left.without_warning(job.warnings)
    durations.record(session, job)
    if job.awaits_parts:
        for part in unfinished_parts(session, job.id):
            part.status, part.finished_at = "cancelled", job.finished_at
    elif job.parent_id and status != "succeeded":
        end(session, get(session, job.parent_id), status, error)
