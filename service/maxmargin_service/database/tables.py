"""The registry's tables. Any change here needs a migration beside it."""

import uuid
from datetime import UTC, datetime
from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    BigInteger,
    DateTime,
    Dialect,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    MetaData,
    TypeDecorator,
    false,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from maxmargin.errors import Notice

UNFINISHED = ("queued", "running")  # the statuses of a job that has not ended
UNSUCCESSFUL = ("failed", "cancelled")


def now() -> datetime:
    return datetime.now(UTC)


def new_id() -> str:
    return uuid.uuid4().hex


class UtcDateTime(TypeDecorator[datetime]):
    """SQLite forgets time zones."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class Base(DeclarativeBase):
    # Named constraints, since a migration can only alter what it can name.
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(referred_table_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        datetime: UtcDateTime,
        dict[str, Any]: JSON,
        list[Notice]: JSON,
        list[str]: JSON,
        list[dict[str, Any]]: JSON,
    }

    created_at: Mapped[datetime] = mapped_column(default=now, sort_order=1)


class DatasetRow(Base):
    __tablename__ = "datasets"

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    kind: Mapped[str]  # table or matrix
    file_key: Mapped[str]
    description: Mapped[dict[str, Any]]


class JobRow(Base):
    __tablename__ = "jobs"
    __table_args__ = (Index("ix_jobs_model_status", "model", "status"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str]
    status: Mapped[str] = mapped_column(default="queued", index=True)
    model: Mapped[str] = mapped_column(index=True)
    ref: Mapped[str]  # the model or version that the request was sent to
    version: Mapped[int | None]
    request: Mapped[dict[str, Any]]
    input_key: Mapped[str | None]  # the request's bulky fields, in the store until the job ends
    dataset: Mapped[str | None]
    validation_dataset: Mapped[str | None]
    idempotency_key: Mapped[str | None] = mapped_column(unique=True)
    fingerprint: Mapped[str | None]
    attempt: Mapped[int] = mapped_column(default=0)  # only the latest attempt may write
    tries: Mapped[int] = mapped_column(default=0)  # attempts that were not handed back
    parent_id: Mapped[str | None] = mapped_column(  # of a part, which clients do not see
        ForeignKey("jobs.id", ondelete="CASCADE"), index=True
    )
    awaits_parts: Mapped[bool] = mapped_column(default=False)  # running, but on no worker
    awaits_turn: Mapped[bool] = mapped_column(server_default=false())  # queued, but not in DBOS
    cost: Mapped[float | None]  # a rough estimate, which only ranks jobs
    tried_s: Mapped[float | None]  # its longest trial out of turn, while it may have another
    progress: Mapped[dict[str, Any]]
    error: Mapped[dict[str, Any] | None]
    warnings: Mapped[list[Notice]]
    fit_seconds: Mapped[float | None]
    result: Mapped[dict[str, Any] | None]  # of a job that makes no version
    result_key: Mapped[str | None]
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    @property
    def dataset_ids(self) -> list[str]:
        """The ids are sorted, so that all transactions lock them in one order."""
        return sorted(filter(None, (self.dataset, self.validation_dataset)))


class HistoryRow(Base):
    __tablename__ = "histories"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    points: Mapped[list[dict[str, Any]]]


class DurationRow(Base):
    """One bucket of a histogram of jobs' durations. It outlives the jobs, so it never falls."""

    __tablename__ = "durations"

    kind: Mapped[str] = mapped_column(primary_key=True)
    status: Mapped[str] = mapped_column(primary_key=True)
    up_to_s: Mapped[str] = mapped_column(primary_key=True)
    jobs: Mapped[int] = mapped_column(BigInteger)
    seconds: Mapped[float]


class InstallationRow(Base):
    """There is one row. The store bears the same id, which shows that they belong together."""

    __tablename__ = "installation"

    id: Mapped[str] = mapped_column(primary_key=True)


class WorkerRow(Base):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    expires_at: Mapped[datetime]


class ModelRow(Base):
    """A model outlives its versions, so that no version number is used twice."""

    __tablename__ = "models"

    name: Mapped[str] = mapped_column(primary_key=True)
    last_version: Mapped[int]


class VersionRow(Base):
    __tablename__ = "versions"

    name: Mapped[str] = mapped_column(ForeignKey("models.name"), primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    file_key: Mapped[str]
    sha256: Mapped[str]
    size_bytes: Mapped[int] = mapped_column(BigInteger)
    job: Mapped[str | None] = mapped_column(unique=True)
    dataset: Mapped[str | None]
    description: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    # A bare name passes over a version that has reasons here.
    held: Mapped[list[Notice] | None] = mapped_column(JSON(none_as_null=True))
    aliases: Mapped[list["AliasRow"]] = relationship(viewonly=True, order_by="AliasRow.alias")


class Split:
    """These say what an alias does with requests, beside answering from its version."""

    canary_version: Mapped[int | None]
    canary_share: Mapped[float | None]
    shadow: Mapped[int | None]
    log: Mapped[bool] = mapped_column(server_default=false())

    @property
    def canary(self) -> dict[str, Any] | None:
        version = self.canary_version
        return None if version is None else {"version": version, "share": self.canary_share}


class AliasRow(Split, Base):
    __tablename__ = "aliases"
    __table_args__ = (
        ForeignKeyConstraint(["name", "version"], ["versions.name", "versions.version"]),
    )

    name: Mapped[str] = mapped_column(primary_key=True)
    alias: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int]


class MoveRow(Split, Base):
    __tablename__ = "moves"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(index=True)
    alias: Mapped[str]
    from_version: Mapped[int | None]
    to_version: Mapped[int | None]
    overridden: Mapped[list[str]]  # the codes of the reasons that `force` set aside
    key: Mapped[str | None]


class LogFileRow(Base):
    """A file of a model's logged predictions or outcomes."""

    __tablename__ = "log_files"

    file_key: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(index=True)
    kind: Mapped[str]
    n_rows: Mapped[int]
    n_dropped: Mapped[int] = mapped_column(BigInteger)  # since its process's previous file
    size_bytes: Mapped[int] = mapped_column(BigInteger)
    first_at: Mapped[datetime]
    last_at: Mapped[datetime]


class KeyRow(Base):
    __tablename__ = "keys"

    name: Mapped[str] = mapped_column(primary_key=True)
    sha256: Mapped[str] = mapped_column(unique=True)  # a random key needs no slow hash
    role: Mapped[str]
    models: Mapped[list[str] | None] = mapped_column(JSON(none_as_null=True))
