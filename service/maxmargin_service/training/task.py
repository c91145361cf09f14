"""What a worker does for a training job."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from maxmargin.monitor import Monitor
from maxmargin_service.backend import Backend
from maxmargin_service.database.tables import JobRow
from maxmargin_service.jobs.schemas import Progress
from maxmargin_service.models import artifacts, registry
from maxmargin_service.training.plan import plan_training
from maxmargin_service.training.submission import stored_request


@dataclass(frozen=True)
class NewVersion:
    artifact: artifacts.Artifact
    fit_seconds: float

    @property
    def file_key(self) -> str:
        return self.artifact.file_key

    def record(self, session: Session, job: JobRow) -> None:
        description = self.artifact.description
        job.version = registry.register(
            session, name=job.model, artifact=self.artifact, job=job.id, dataset=job.dataset
        )
        job.fit_seconds = self.fit_seconds
        job.warnings = description["warnings"]
        done = {**description["optimality"], "stage": "done", "fraction": 1}
        job.progress = Progress.model_validate(done).model_dump()


def train(backend: Backend, job: JobRow, monitor: Monitor) -> NewVersion:
    model, fit_seconds = plan_training(backend, stored_request(backend, job)).run(monitor)
    monitor.begin_stage("store", 0.99, 1.0)
    # One file for each attempt, since a fenced one may still be writing.
    file_key = f"models/{job.id}-{job.attempt}.joblib"
    return NewVersion(artifacts.save(backend.store, file_key, model), fit_seconds)
