"""Checks a request, and records and queues its job in one transaction."""

import hashlib
from collections.abc import Callable
from functools import partial
from typing import Any

import orjson
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError, OperationalError

from maxmargin.errors import InvalidInputError, quoted
from maxmargin_service.backend import Backend
from maxmargin_service.database.tables import JobRow, new_id
from maxmargin_service.datasets import catalog
from maxmargin_service.errors import NotFoundError
from maxmargin_service.jobs import costs, ledger
from maxmargin_service.jobs.requests import JobRequest
from maxmargin_service.models import registry
from maxmargin_service.models.resolver import LoadedVersion
from maxmargin_service.outages import FailFastLock
from maxmargin_service.web.bodies import Bulky
from maxmargin_service.web.keyring import Caller

# Submissions commit one at a time. Waiting here takes no connection, and runs against no timeout.
_COMMITS = FailFastLock()


def submit(
    backend: Backend,
    caller: Caller,
    body: Bulky[Any],
    ref: str,
    key: str | None,
    loaded: LoadedVersion | None,
) -> str:
    """Returns the job's id: that of the first one, if the idempotency key has been used."""
    request: JobRequest = body.parsed()
    settings, bulk = request.split()
    if like := settings.get("like"):
        caller.check_model(like.partition("@")[0])
    fingerprint = _fingerprint([request.kind, ref, settings, bulk]) if key else None
    if repeat := _find_repeat(backend, key, fingerprint):
        return repeat
    job_id = new_id()
    job = JobRow(
        id=job_id,
        kind=request.kind,
        model=ref.partition("@")[0],
        ref=ref,
        request=settings,
        input_key=f"inputs/{job_id}.json" if bulk else None,
        idempotency_key=key,
        fingerprint=fingerprint,
        warnings=[],
    )
    job.dataset, job.validation_dataset = request.datasets
    check = partial(request.check, backend, loaded=loaded)
    try:
        _enqueue(backend, job, _checked_rows(backend, job, bulk, check))
    except NotFoundError as error:
        if error.code != "dataset_not_found":
            raise
        raise InvalidInputError.of(error.notice) from None  # the address was right
    except IntegrityError:  # the same key, sent twice at once
        if repeat := _find_repeat(backend, key, fingerprint):
            return repeat
        raise
    return job_id


def _checked_rows(
    backend: Backend, job: JobRow, bulk: dict[str, Any], check: Callable[[JobRow], None]
) -> bytes:
    try:
        check(job)
        rows = orjson.dumps(bulk)
        costs.estimate(backend, job, n_rows=len(bulk.get("x", ())), n_bytes=len(rows))
        return rows
    except OperationalError:
        raise
    except Exception:  # a data set that is deleted while it is read causes errors of many kinds
        with backend.database.reading() as session:
            for dataset_id in job.dataset_ids:
                catalog.get(session, dataset_id)
        raise


def _enqueue(backend: Backend, job: JobRow, rows: bytes) -> None:
    input_key, is_committing = job.input_key, False
    if input_key is not None:
        with backend.store.writing(input_key) as path:
            path.write_bytes(rows)
    try:
        with _COMMITS.held(), backend.database.writing() as session:
            # The locks keep what the job needs from being deleted meanwhile.
            for dataset_id in job.dataset_ids:
                catalog.get(session, dataset_id, lock=True)
            registry.lock_for_job(session, job)
            ledger.add(session, job, max_queued=backend.settings.max_queued_jobs)
            backend.queue.enqueue(session, job.id)
            is_committing = True
    except Exception:
        if input_key is not None and not is_committing:  # a failed commit may have gone through
            backend.store.delete(input_key)
        raise


def _find_repeat(backend: Backend, key: str | None, fingerprint: str | None) -> str | None:
    """Returns the id of the job that an earlier request with this idempotency key made."""
    with backend.database.reading() as session:
        job = session.scalar(select(JobRow).filter_by(idempotency_key=key)) if key else None
    if job is not None and job.fingerprint != fingerprint:
        raise InvalidInputError(
            f"The Idempotency-Key {quoted(key)} was used for a different request, which became job "
            f"{job.id}. Use a new key.",
            code="idempotency_key_reused",
        )
    return job.id if job else None


def _fingerprint(request: Any) -> str:
    try:
        return hashlib.sha256(orjson.dumps(request, option=orjson.OPT_SORT_KEYS)).hexdigest()
    except orjson.JSONEncodeError:
        raise InvalidInputError("x or y is nested too deeply.", code="invalid_row") from None
