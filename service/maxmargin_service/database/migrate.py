"""Brings a database up to this release: the registry's tables and the job queue's."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import make_url, select

from maxmargin_service import job_queue
from maxmargin_service.database.connection import (
    Database,
    advisory_lock,
    make_room,
    try_advisory_lock,
)
from maxmargin_service.database.tables import InstallationRow, new_id

POLL_S = 0.2


def migrate(url: str) -> None:
    """Several processes may call this at once."""
    database = Database(url)
    try:
        with database.reading() as session:
            make_room(session)  # opening SQLite takes some
        with database.writing() as session:
            advisory_lock(session, "migration")
            config = Config(attributes={"connection": session.connection()})
            scripts = str(Path(__file__).with_name("migrations"))
            config.set_main_option("script_location", scripts.replace("%", "%%"))
            command.upgrade(config, "head")
            if session.scalar(select(InstallationRow)) is None:
                session.add(InstallationRow(id=new_id()))
        _migrate_queue(database, url)
        database.refill_reserve()
    finally:
        database.engine.dispose()


def fetch_misplaced(file: Path) -> None:
    """The first release read a ? or % in the file's path as in a URL, and so wrote elsewhere."""
    misplaced = Path(make_url(f"sqlite:///{file}").database or "")
    if misplaced.is_file() and not file.exists():
        (draft := file.with_suffix(".copy")).unlink(missing_ok=True)
        with closing(sqlite3.connect(misplaced)) as source, closing(sqlite3.connect(draft)) as copy:
            source.backup(copy)
        draft.rename(file)


def _migrate_queue(database: Database, url: str) -> None:
    """The queue's own lock belongs to a session, which a pooler in transaction mode does not keep.

    Waiting for ours would hold a snapshot, for which its concurrent index builds wait in turn.
    """
    while True:
        with database.reading() as session:
            if try_advisory_lock(session, "queue migration"):
                return job_queue.migrate(url)
        time.sleep(POLL_S)
