"""Brings a database up to this release: the registry's tables and the job engine's."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import func, select

from maxmargin_service.database.connection import Database
from maxmargin_service.jobs import engine

ADVISORY_LOCK = 0x6D61786D


def migrate(url: str) -> None:
    """Safe to call from several processes at once."""
    database = Database(url)
    try:
        with database.writing() as session:
            if database.engine.name == "postgresql":
                session.execute(select(func.pg_advisory_xact_lock(ADVISORY_LOCK)))
            config = Config(attributes={"connection": session.connection()})
            scripts = str(Path(__file__).with_name("migrations"))
            config.set_main_option("script_location", scripts.replace("%", "%%"))
            command.upgrade(config, "head")
    finally:
        database.engine.dispose()
    engine.migrate(url)
