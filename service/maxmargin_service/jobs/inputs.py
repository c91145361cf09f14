"""What a worker loads for a job: its request, and the model that it applies."""

from typing import TypeVar

import orjson

from maxmargin import Model
from maxmargin_service.backend import Backend
from maxmargin_service.database.tables import JobRow, VersionRow
from maxmargin_service.jobs.submission import JobRequest
from maxmargin_service.models import artifacts, registry
from maxmargin_service.models.refs import Ref

Asked = TypeVar("Asked", bound=JobRequest)


def stored_request(backend: Backend, job: JobRow, kind: type[Asked]) -> Asked:
    bulk = {}
    if job.input_key is not None:
        with backend.store.reading(job.input_key) as path:
            bulk = orjson.loads(path.read_bytes())
    return kind.model_validate(job.request | bulk)


def load_for_job(backend: Backend, job: JobRow) -> tuple[VersionRow, Model]:
    return load_version(backend, registry.ref_of_job(job))


def load_version(backend: Backend, ref: Ref) -> tuple[VersionRow, Model]:
    with backend.database.reading() as session:
        version = registry.resolve(session, ref)
        session.refresh(version, ["description"])  # a deferred column, read after the session
    model = artifacts.load(backend.store, version)
    model.estimator.threads = backend.settings.threads
    return version, artifacts.with_registered_lineage(model, version)
