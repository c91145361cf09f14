"""A kind of job is a class of request: the API calls its `check`, and a worker its `run`."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Self

import orjson
from pydantic import Field, model_validator

from maxmargin import Model, Monitor
from maxmargin.data.fields import Fields, Id
from maxmargin.inference.fields import TargetFields
from maxmargin.io.contents import Source
from maxmargin_service.backend import Backend
from maxmargin_service.database.tables import JobRow, VersionRow
from maxmargin_service.datasets import catalog
from maxmargin_service.jobs.parts import Split
from maxmargin_service.jobs.tasks import Output
from maxmargin_service.models import artifacts, registry
from maxmargin_service.models.refs import Ref
from maxmargin_service.models.resolver import LoadedVersion
from maxmargin_service.web.schemas import ROWS_HELP

BULKY_FIELDS = ("x", "y", "weight")  # as lists, they grow with the data


class JobRequest(Fields):
    kind: ClassVar[str]
    loads_models: ClassVar[bool] = False  # then its check is heavy, however small its data

    @abstractmethod
    def check(self, backend: Backend, job: JobRow, loaded: Any) -> None:
        """Raises what is wrong with the request, and may note what it found on the job."""

    @abstractmethod
    def run(self, backend: Backend, job: JobRow, monitor: Monitor) -> Output | Split: ...

    @property
    def datasets(self) -> tuple[str | None, str | None]:
        """The data set to work on and the one to validate on, which must last until the end."""
        return getattr(self, "dataset", None), None

    def split(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Returns the settings, for the job's row, and the bulky fields, for the store."""
        bulk = {
            name: value for name, value in self if name in BULKY_FIELDS and isinstance(value, list)
        }
        return self.model_dump(exclude=set(bulk), exclude_unset=True), bulk

    @classmethod
    def of_job(cls, backend: Backend, job: JobRow) -> Self:
        bulk = {}
        if job.input_key is not None:
            with backend.store.reading(job.input_key) as path:
                bulk = orjson.loads(path.read_bytes())
        return cls.model_validate(job.request | bulk)

    @classmethod
    def task(cls, backend: Backend, job: JobRow, monitor: Monitor) -> Output | Split:
        return cls.of_job(backend, job).run(backend, job, monitor)


class ModelRequest(JobRequest):
    """Its job works on a version that exists."""

    @abstractmethod
    def plan(self, backend: Backend, model: Model) -> Any:
        """Checks the request against the model, and returns the work with its `notices`."""

    def check(self, backend: Backend, job: JobRow, loaded: LoadedVersion) -> None:
        job.version, job.warnings = loaded.version, self.plan(backend, loaded.model).notices


class LabelledRows(TargetFields, JobRequest):
    dataset: Id | None = Field(None, description="An uploaded data set; or give `x`")
    x: Annotated[list[Any], Field(min_length=1)] | None = Field(None, description=ROWS_HELP)
    y: list[Any] | None = Field(None, description="A label, or a list of them, for each row of `x`")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.dataset is None) == (self.x is None):
            raise ValueError("Give the data either as dataset, or as x and y.")
        if self.y is not None and self.x is None:
            raise ValueError("y goes with x. A data set has its own labels, or a target column.")
        return self

    def source(self, backend: Backend) -> Source:
        return self.x or catalog.load(backend, str(self.dataset))


def load_for_job(backend: Backend, job: JobRow) -> Model:
    return load_version(backend, registry.ref_of_job(job))[1]


def load_version(backend: Backend, ref: Ref) -> tuple[VersionRow, Model]:
    with backend.database.reading() as session:
        version = registry.resolve(session, ref)
        session.refresh(version, ["description"])  # a deferred column, read after the session
    model = artifacts.load(backend.store, version)
    model.estimator.threads = backend.settings.threads
    return version, artifacts.with_registered_lineage(model, version)
