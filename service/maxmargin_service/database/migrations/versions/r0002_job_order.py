"""What lets short jobs pass long ones, and holds updates of a model in order."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("cost", sa.Double))
    op.add_column("jobs", sa.Column("tried_s", sa.Double))
    op.add_column(
        "jobs", sa.Column("awaits_turn", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.create_index("ix_jobs_model_status", "jobs", ["model", "status"])
