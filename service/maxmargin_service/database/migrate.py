"""Brings a database up to this release: the registry's tables and the job queue's."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import select

from maxmargin_service import job_queue
from maxmargin_service.database.connection import Database, advisory_lock
from maxmargin_service.database.tables import InstallationRow, new_id


def migrate(url: str) -> None:
    """Safe to call from several processes at once."""
    database = Database(url)
    try:
        with database.writing() as session:
            advisory_lock(session, "migration")
            config = Config(attributes={"connection": session.connection()})
            scripts = str(Path(__file__).with_name("migrations"))
            config.set_main_option("script_location", scripts.replace("%", "%%"))
            command.upgrade(config, "head")
            if session.scalar(select(InstallationRow)) is None:
                session.add(InstallationRow(id=new_id()))
    finally:
        database.engine.dispose()
    job_queue.migrate(url)
