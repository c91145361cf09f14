"""A model's log, as Parquet files in the store with a row each in the database.

A file never changes. Small ones are merged into a new one, which takes their rows' place in one
transaction, so that a reader sees each entry once.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from datetime import datetime, timedelta
from itertools import accumulate
from typing import Literal

import polars as pl
from sqlalchemy import ColumnElement, delete, func, select
from sqlalchemy.orm import Session

from maxmargin.runtime.memory import MB
from maxmargin_service.backend import Backend
from maxmargin_service.database.connection import make_room
from maxmargin_service.database.tables import LogFileRow, ModelRow, VersionRow, new_id, now
from maxmargin_service.errors import StoredFileError

Kind = Literal["predictions", "outcomes"]

FOLDER = "logs"
FULL_BYTES, FULL_ROWS = 4 * MB, 100_000  # from either, a file is merged no more
FILES_TO_MERGE = 30
MAX_SPAN = timedelta(days=1)  # of a merged file, which is deleted only with its last row


def append(
    backend: Backend, name: str, kind: Kind, entries: pl.DataFrame, n_dropped: int = 0
) -> None:
    """The entries have a time `at`. Those of a model that is gone are discarded."""
    _write(backend, name, kind, entries, n_dropped, replaced=())


def tidy(backend: Backend, name: str, kind: Kind) -> None:
    """Merges the small files if they are many, and keeps the log within its bounds."""
    recent = [one for one in _files(backend, name, kind) if _may_be_merged(one)]
    if len(recent) >= FILES_TO_MERGE or sum(map(_fullness, recent)) >= 1:
        with suppress(StoredFileError):  # another process has merged them
            entries = pl.concat(_read(backend, one.file_key) for one in recent)
            _write(backend, name, kind, entries, sum(one.n_dropped for one in recent), recent)
    files = _files(backend, name, None)
    totals = accumulate(one.size_bytes for one in files)
    most = backend.settings.prediction_log_mb * MB
    if excess := [one.file_key for one, size in zip(files, totals, strict=True) if size > most]:
        _delete(backend, LogFileRow.file_key.in_(excess))


def expire(backend: Backend) -> None:
    _delete(backend, LogFileRow.last_at < _oldest_kept(backend))


def forget(session: Session, name: str) -> list[str]:
    """Returns the keys of the model's files, to be erased after the commit."""
    return _forget(session, LogFileRow.name == name)


def count_dropped(session: Session, name: str) -> int:
    return int(session.scalar(select(func.sum(LogFileRow.n_dropped)).filter_by(name=name)) or 0)


def read(backend: Backend, name: str, kind: Kind) -> Iterator[pl.DataFrame]:
    """Yields the entries file by file, so that a long log need not fit in memory."""
    is_kept, lost = pl.col("at") >= _oldest_kept(backend), set[str]()
    with ExitStack() as stack:
        # Files that a merge could take away are opened at once, and listed again if one is gone.
        while True:
            files = [one for one in _files(backend, name, kind) if one.file_key not in lost]
            opened = {}
            try:
                for key in (one.file_key for one in files if _may_be_merged(one)):
                    path = stack.enter_context(backend.store.reading(key))
                    opened[key] = stack.enter_context(path.open("rb"))
                break
            except (StoredFileError, FileNotFoundError):
                lost.add(key)
        for key in (one.file_key for one in files):
            with suppress(StoredFileError):  # it has expired meanwhile
                entries = pl.read_parquet(opened[key]) if key in opened else _read(backend, key)
                yield entries.filter(is_kept)


def _read(backend: Backend, key: str) -> pl.DataFrame:
    with backend.store.reading(key) as path, path.open("rb") as file:
        return pl.read_parquet(file)


def _files(backend: Backend, name: str, kind: Kind | None) -> Sequence[LogFileRow]:
    """Lists them newest first."""
    files = select(LogFileRow).filter_by(name=name, **{"kind": kind} if kind else {})
    with backend.database.reading() as session:
        return session.scalars(files.order_by(LogFileRow.last_at.desc())).all()


def _fullness(file: LogFileRow) -> float:
    return max(file.size_bytes / FULL_BYTES, file.n_rows / FULL_ROWS)


def _may_be_merged(file: LogFileRow) -> bool:
    return _fullness(file) < 1 and file.first_at > now() - MAX_SPAN


def _oldest_kept(backend: Backend) -> datetime:
    return now() - timedelta(days=backend.settings.prediction_log_days)


def _write(
    backend: Backend,
    name: str,
    kind: Kind,
    entries: pl.DataFrame,
    n_dropped: int,
    replaced: Sequence[LogFileRow],
) -> None:
    row = LogFileRow(file_key=f"{FOLDER}/{new_id()}.parquet", name=name, kind=kind)
    row.n_rows, row.n_dropped = len(entries), n_dropped
    row.first_at, row.last_at = entries["at"].sort().gather([0, -1])
    with backend.store.writing(row.file_key) as path, path.open("wb") as file:
        entries.write_parquet(file)
        row.size_bytes = file.tell()
    old_keys = [one.file_key for one in replaced]
    with backend.database.writing() as session:
        session.get(ModelRow, name, with_for_update=True)
        are_old = LogFileRow.file_key.in_(old_keys)
        is_wanted = session.scalar(select(func.count()).where(are_old)) == len(old_keys)
        is_wanted &= session.scalar(select(VersionRow.version).filter_by(name=name)) is not None
        if is_wanted:
            session.execute(delete(LogFileRow).where(are_old))
            session.add(row)
    for key in old_keys if is_wanted else [row.file_key]:
        backend.store.delete(key)


def _delete(backend: Backend, condition: ColumnElement[bool]) -> None:
    with backend.database.writing() as session:
        keys = _forget(session, condition)
    for key in keys:
        backend.store.delete(key)


def _forget(session: Session, condition: ColumnElement[bool]) -> list[str]:
    make_room(session)
    deleting = delete(LogFileRow).where(condition).returning(LogFileRow.file_key)
    return list(session.scalars(deleting))
