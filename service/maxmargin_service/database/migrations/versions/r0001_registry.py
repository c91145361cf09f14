"""Data sets, jobs, workers, models, versions and aliases."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

TIME = sa.DateTime(timezone=True)


def _required(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def _optional(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name, kind in types.items()]


def _create(table: str, key: list[str], *parts: Any) -> None:
    primary_key = sa.PrimaryKeyConstraint(*key, name=f"pk_{table}")
    op.create_table(table, *parts, *_required(created_at=TIME), primary_key)


def upgrade() -> None:
    text, count = sa.String, sa.Integer
    _create(
        "datasets",
        ["id"],
        *_required(id=text, name=text, kind=text, file_key=text, description=sa.JSON),
    )
    _create(
        "jobs",
        ["id"],
        *_required(id=text, kind=text, status=text, model=text, attempt=count, tries=count),
        *_required(ref=text, request=sa.JSON, progress=sa.JSON, warnings=sa.JSON),
        *_optional(version=count, input_key=text, dataset=text, validation_dataset=text),
        *_optional(idempotency_key=text, fingerprint=text, error=sa.JSON, fit_seconds=sa.Double),
        *_optional(result=sa.JSON, result_key=text, started_at=TIME, finished_at=TIME),
        *_optional(parent_id=text),
        *_required(awaits_parts=sa.Boolean),
        sa.UniqueConstraint("idempotency_key", name="uq_jobs_idempotency_key"),
        sa.ForeignKeyConstraint(
            ["parent_id"], ["jobs.id"], ondelete="CASCADE", name="fk_jobs_jobs"
        ),
    )
    op.create_index("ix_jobs_status", "jobs", ["status"])
    op.create_index("ix_jobs_model", "jobs", ["model"])
    op.create_index("ix_jobs_parent_id", "jobs", ["parent_id"])
    _create(
        "histories",
        ["job_id"],
        *_required(job_id=text, points=sa.JSON),
        sa.ForeignKeyConstraint(
            ["job_id"], ["jobs.id"], ondelete="CASCADE", name="fk_histories_jobs"
        ),
    )
    _create(
        "durations",
        ["kind", "status", "up_to_s"],
        *_required(kind=text, status=text, up_to_s=text, jobs=sa.BigInteger, seconds=sa.Double),
    )
    _create("installation", ["id"], *_required(id=text))
    _create("workers", ["id"], *_required(id=text, expires_at=TIME))
    _create("models", ["name"], *_required(name=text, last_version=count))
    _create(
        "versions",
        ["name", "version"],
        *_required(name=text, version=count, file_key=text, sha256=text),
        *_required(size_bytes=sa.BigInteger, description=sa.JSON),
        *_optional(job=text, dataset=text),
        sa.UniqueConstraint("job", name="uq_versions_job"),
        sa.ForeignKeyConstraint(["name"], ["models.name"], name="fk_versions_models"),
    )
    _create(
        "aliases",
        ["name", "alias"],
        *_required(name=text, alias=text, version=count),
        sa.ForeignKeyConstraint(
            ["name", "version"], ["versions.name", "versions.version"], name="fk_aliases_versions"
        ),
    )
