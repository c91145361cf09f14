"""How long a running job still needs, from the pace of its progress."""

from typing import Any

from sqlalchemy.orm import Session

from maxmargin.errors import Notice, advised
from maxmargin_service.database.connection import clock
from maxmargin_service.database.tables import JobRow
from maxmargin_service.jobs import history

ESTIMATE_AFTER_S = 1  # of progress
WARN_AFTER_S = 10
LONG_S = 600


def estimate(session: Session, job: JobRow, *, spent_s: float) -> None:
    """Notes the time left in the job's progress, and warns of a long training.

    `spent_s` is what has counted against the time limit, which waiting does not. The caller holds
    the job's lock.
    """
    if job.started_at is None:
        return
    seconds = (clock(session) - job.started_at).total_seconds()
    left = seconds_left(history.read(session, job), seconds, job.progress["fraction"])
    if left is not None and (limit := job.request.get("time_limit_s")):
        left = min(left, max(0, limit - spent_s))
    job.progress = job.progress | {"seconds_left": left and round(left, 1)}
    if job.kind == "train" and left is not None and seconds >= WARN_AFTER_S:
        others = without_warning(job.warnings)
        is_long = seconds + left > (LONG_S if others == job.warnings else LONG_S / 2)
        job.warnings = others + [_long_job(left)] * (is_long and not limit)


def seconds_left(points: list[history.Point], seconds: float, fraction: float) -> float | None:
    """Loading the data makes no progress, so the pace counts from the last point without any."""
    began = max((point["seconds"] for point in points if not point["fraction"]), default=0)
    if not fraction or seconds - began < ESTIMATE_AFTER_S:
        return None
    return float((seconds - began) * (1 - fraction) / fraction)


def without_warning(notices: list[Any]) -> list[Any]:
    return [notice for notice in notices if notice["code"] != "long_job"]


def _long_job(seconds: float) -> Notice:
    minutes = float(f"{seconds / 60:.1g}")
    cause = f"At its pace so far, this job needs roughly {max(1, minutes):,.0f} more minutes."
    remedy = 'For a quicker model, cancel it and train with n_components "auto", or a time_limit_s.'
    return advised("long_job", cause, remedy)
