"""Held versions, an alias's traffic and history, the log of predictions, and named keys."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

MOMENT = sa.DateTime(timezone=True)


def _split() -> list[sa.Column[Any]]:
    return [
        sa.Column("canary_version", sa.Integer),
        sa.Column("canary_share", sa.Double),
        sa.Column("shadow", sa.Integer),
        sa.Column("log", sa.Boolean, nullable=False, server_default=sa.false()),
    ]


def _required(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def upgrade() -> None:
    op.add_column("versions", sa.Column("held", sa.JSON))
    for column in _split():
        op.add_column("aliases", column)
    op.create_table(
        "moves",
        *_required(id=sa.Integer, name=sa.String, alias=sa.String, overridden=sa.JSON),
        sa.Column("from_version", sa.Integer),
        sa.Column("to_version", sa.Integer),
        sa.Column("key", sa.String),
        *_split(),
        *_required(created_at=MOMENT),
        sa.PrimaryKeyConstraint("id", name="pk_moves"),
    )
    op.create_index("ix_moves_name", "moves", ["name"])
    op.create_table(
        "log_files",
        *_required(file_key=sa.String, name=sa.String, kind=sa.String, n_rows=sa.Integer),
        *_required(n_dropped=sa.BigInteger, size_bytes=sa.BigInteger),
        *_required(first_at=MOMENT, last_at=MOMENT, created_at=MOMENT),
        sa.PrimaryKeyConstraint("file_key", name="pk_log_files"),
    )
    op.create_index("ix_log_files_name", "log_files", ["name"])
    op.create_table(
        "keys",
        *_required(name=sa.String, sha256=sa.String, role=sa.String, created_at=MOMENT),
        sa.Column("models", sa.JSON),
        sa.PrimaryKeyConstraint("name", name="pk_keys"),
        sa.UniqueConstraint("sha256", name="uq_keys_sha256"),
    )
