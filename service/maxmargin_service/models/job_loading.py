"""A version as a worker applies it: loaded for one job, past the API's cache."""

from maxmargin import Model
from maxmargin_service.backend import Backend
from maxmargin_service.database.tables import VersionRow
from maxmargin_service.models import artifacts, registry
from maxmargin_service.models.refs import Ref


def load_for_job(backend: Backend, ref: Ref) -> tuple[VersionRow, Model]:
    with backend.database.reading() as session:
        version = registry.resolve(session, ref)
        session.refresh(version, ["description"])  # which is deferred, and read after the session
    model = artifacts.load(backend.store, version)
    model.estimator.threads = backend.settings.threads
    return version, model
