"""Copies a running service: one moment of its database, and every file that this refers to.

A file never changes, but any may be deleted before it is copied. The moment is then given up for a
later one, which lacks only the files that have been made since.
"""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from sqlalchemy import Connection, Engine

from maxmargin.errors import MaxmarginError
from maxmargin_service.backend import Backend
from maxmargin_service.database.connection import Database
from maxmargin_service.errors import StoredFileError
from maxmargin_service.jobs import checkpoints
from maxmargin_service.operations.housekeeping import FILES_IN_USE, OWNER_KEY
from maxmargin_service.storage import Store
from maxmargin_service.storage.encoders import FILES_FOLDER
from maxmargin_service.storage.folder import FolderStore


def back_up(backend: Backend, folder: Path) -> set[str]:
    """The folder appears whole or not at all. Returns the keys that the store itself has lost."""
    engine = Database(backend.settings.database).engine  # without a request's timeouts
    with tempfile.TemporaryDirectory(prefix=f"{folder.name}.part-", dir=folder.parent) as name:
        draft = Path(name) / "backup"
        target, copied = FolderStore(draft / "store"), set[str]()
        copy = partial(_copy, backend.store, target, copied=copied)
        with engine.connect() as connection:
            keys = _keys_in_use(connection)
        missing = copy(keys)  # the bulk, while no transaction holds up a deletion
        while True:
            with _snapshot(engine) as connection:
                keys = _keys_in_use(connection)
                lost, missing = missing & keys, copy(keys)
                if missing <= lost:  # in use before and after it was missed, so not just deleted
                    _dump(connection, draft)
                    break
        for key in copied - keys:
            target.delete(key)
        # An encoder is never deleted, and a checkpoint only saves time.
        others = backend.store.files(FILES_FOLDER) + backend.store.files(checkpoints.FOLDER)
        copy({OWNER_KEY, *(file.key for file in others)})
        draft.rename(folder)
    os.sync()
    return missing


def _copy(source: Store, target: Store, keys: set[str], copied: set[str]) -> set[str]:
    """Adds the files that it copies to `copied`, and returns the keys whose files are missing."""
    # Inputs come first, since they last only until their job ends.
    for key in sorted(keys - copied, key=lambda key: not key.startswith("inputs/")):
        with suppress(StoredFileError), source.reading(key) as file, target.writing(key) as path:
            shutil.copyfile(file, path)
            copied.add(key)
    return keys - copied


def _keys_in_use(connection: Connection) -> set[str]:
    return set(filter(None, connection.scalars(FILES_IN_USE)))


@contextmanager
def _snapshot(engine: Engine) -> Iterator[Connection]:
    with engine.connect() as connection:
        if engine.name == "sqlite":
            connection.exec_driver_sql("BEGIN")
        else:
            connection.execution_options(isolation_level="REPEATABLE READ")
        yield connection


def _dump(connection: Connection, folder: Path) -> None:
    """Writes the database as the connection's transaction sees it."""
    if isinstance(source := connection.connection.driver_connection, sqlite3.Connection):
        with closing(sqlite3.connect(folder / "maxmargin.db")) as copy:
            source.backup(copy)
        return
    snapshot = connection.exec_driver_sql("SELECT pg_export_snapshot()").scalar_one()
    url = connection.engine.url
    address = url._replace(drivername="postgresql", password=None).render_as_string()
    command = ["pg_dump", "--format=custom", f"--snapshot={snapshot}", f"--dbname={address}"]
    password = {"PGPASSWORD": url.password} if url.password else {}  # `ps` shows arguments
    with (folder / "maxmargin.dump").open("wb") as file:
        if subprocess.run(command, stdout=file, env=os.environ | password, check=False).returncode:
            raise MaxmarginError("pg_dump failed, so there is no backup.")
