"""A version as a worker applies it: loaded for one job, past the API's cache."""

from maxmargin import Model
from maxmargin_service.backend import Backend
from maxmargin_service.database.tables import JobRow, VersionRow
from maxmargin_service.models import artifacts, registry
from maxmargin_service.models.refs import Ref


def load_for_job(backend: Backend, job: JobRow) -> tuple[VersionRow, Model]:
    """The version that was pinned when the job was accepted, or else what its ref means now."""
    ref = Ref.parse(job.ref) if job.version is None else Ref(job.model, str(job.version))
    with backend.database.reading() as session:
        version = registry.resolve(session, ref)
        session.refresh(version, ["description"])  # a deferred column, read after the session
    model = artifacts.load(backend.store, version)
    model.estimator.threads = backend.settings.threads
    return version, model
