"""An executor in this process, with tasks of the tests' own."""

from datetime import timedelta

import pytest
from sqlalchemy import delete

from maxmargin_service.backend import Backend
from maxmargin_service.database.migrate import migrate
from maxmargin_service.database.tables import JobRow, now
from maxmargin_service.jobs import ledger, parts
from maxmargin_service.jobs.executor import Executor
from maxmargin_service.models import registry
from maxmargin_service.models.artifacts import Artifact
from maxmargin_service.settings import Settings
from tests.service.harness import eventually


@pytest.fixture
def backend(tmp_path, monkeypatch):
    monkeypatch.setattr("os.umask", lambda _: 0)
    backend = Backend.open(settings := Settings(home=tmp_path))
    migrate(settings.database)
    job = JobRow(id="job", kind="train", model="m", ref="m", request={"time_limit_s": 600})
    job.warnings = []
    backend.database.write(lambda session: ledger.add(session, job, max_queued=1))
    yield backend
    backend.database.engine.dispose()


class Version:
    file_key = "models/job-1.joblib"

    def __init__(self, backend, *_):
        with backend.store.writing(self.file_key) as path:
            path.write_text("a model")

    def record(self, session, job):
        artifact = Artifact(self.file_key, "", 7, {})
        registry.register(session, name="m", artifact=artifact, job=job.id, dataset=None)


def test_a_cancelled_attempts_file_is_deleted(backend):
    def train(*_):
        backend.database.write(lambda session: ledger.cancel(session, "job"))
        return Version(backend)

    Executor(backend, {"train": train}).run_delivered("job")
    assert backend.store.files("models") == []


def test_a_version_keeps_its_file_if_its_commit_is_retried_after_the_job_was_deleted(
    backend, monkeypatch
):
    write = backend.database.write

    def write_twice(change):
        write(change)
        write(lambda session: session.execute(delete(JobRow)))
        return write(change)

    def train(*_):
        monkeypatch.setattr(backend.database, "write", write_twice)
        return Version(backend)

    Executor(backend, {"train": train}).run_delivered("job")
    assert [file.key for file in backend.store.files("models")] == [Version.file_key]


def test_a_search_that_waited_has_the_rest_of_its_time_limit_left(backend):
    def job():
        return backend.database.write(lambda session: ledger.get(session, "job"))

    def wait_an_hour(session):
        ledger.get(session, "job").started_at = now() - timedelta(hours=1)
        return ledger.unfinished_parts(session, "job")

    def part(_, __, monitor):
        seen.append(eventually(lambda: job().progress["seconds_left"]))
        return parts.PartResult({})

    split, seen = parts.Split("part", [{}], {}, "search", (0.1, 0.9), seconds_spent=100), []
    executor = Executor(backend, {"train": lambda *_: split, "part": part})
    executor.run_delivered("job")
    [waiting] = backend.database.write(wait_an_hour)
    executor.run_delivered(waiting.id)
    assert 0 < seen[0] <= 500
