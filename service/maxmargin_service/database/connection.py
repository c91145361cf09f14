"""Sessions. Logic takes one as an argument; only the block that opened it commits."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import DateTime, Select, create_engine, event, func, make_url, select, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from maxmargin_service.database.erasure import Vacuum
from maxmargin_service.database.reserve import Reserve
from maxmargin_service.outages import check_room, retry

Row = TypeVar("Row")
Result = TypeVar("Result")

SQLITE_PRAGMAS = (
    "busy_timeout=30000",
    "journal_mode=WAL",
    "synchronous=FULL",
    "foreign_keys=ON",
    "secure_delete=ON",  # for when a full disk leaves no room to vacuum
)


class Database:
    def __init__(self, url: str, *, timeout_s: float = 3600, idle_s: float = 3600) -> None:
        self._is_sqlite = make_url(url).get_backend_name() == "sqlite"
        file = Path(make_url(url).database or "")
        self._reserve = Reserve(file) if self._is_sqlite else None
        self._vacuum = Vacuum(file) if self._is_sqlite else None
        if self._is_sqlite:
            self.engine = create_engine(url, max_overflow=-1, json_serializer=_strict_json)
            event.listen(self.engine, "connect", _configure_sqlite)
        else:
            from maxmargin_service.database.postgres import bounded_engine  # the extra `postgres`

            self.engine = bounded_engine(
                url, timeout_s=timeout_s, idle_s=idle_s, json_serializer=_strict_json
            )

    def reading(self) -> Session:
        return Session(self.engine, expire_on_commit=False, info={"reserve": self._reserve})

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """Opens a transaction. SQLite has no row locks, so it holds the write lock throughout."""
        with self.reading() as session, session.begin():
            if self._is_sqlite:
                session.connection().exec_driver_sql("BEGIN IMMEDIATE")
            yield session

    def write(self, change: Callable[[Session], Result]) -> Result:
        """Commits the change however long the database is down, since a job must not be lost."""

        def transaction() -> Result:
            with self.writing() as session:
                return change(session)

        return retry(transaction)

    def check_writable(self) -> None:
        """Raises as a write would, but takes no lock."""
        if self._reserve is not None:
            check_room(self._reserve.folder)
        else:
            with self.writing() as session:
                session.execute(text("DELETE FROM installation WHERE false"))

    def vacuum(self) -> None:
        """Erases deleted values from SQLite's files. PostgreSQL keeps its own schedule."""
        if self._vacuum is not None:
            self._vacuum.run()

    def refill_reserve(self) -> None:
        if self._reserve is not None:
            self._reserve.refill()


def _configure_sqlite(connection: Any, record: Any) -> None:
    for pragma in SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _strict_json(value: Any) -> str:
    """JSON has no NaN or infinity, and PostgreSQL holds to that: they become null."""
    try:
        return json.dumps(value, allow_nan=False)
    except ValueError:
        return json.dumps(json.loads(json.dumps(value), parse_constant=lambda _: None))


def clock(session: Session) -> datetime:
    """Returns the database's time, since the clocks of several machines disagree."""
    if session.get_bind().dialect.name == "sqlite":
        return datetime.now(UTC)
    return session.execute(select(func.clock_timestamp(type_=DateTime))).scalar_one()


def advisory_lock(session: Session, purpose: str) -> None:
    """Takes a lock until the transaction ends. On SQLite, the write lock already serves."""
    if session.get_bind().dialect.name != "sqlite":
        session.execute(select(func.pg_advisory_xact_lock(func.hashtext(f"maxmargin {purpose}"))))


def try_advisory_lock(session: Session, purpose: str) -> bool:
    """Takes the lock if it is free, and returns whether it was. It keeps no snapshot open."""
    if session.get_bind().dialect.name == "sqlite":
        return True
    # With no bound parameter, since the server would keep that statement's snapshot.
    statement = f"SELECT pg_try_advisory_xact_lock(hashtext('maxmargin {purpose}'))"
    return bool(session.connection().exec_driver_sql(statement).scalar())


def make_room(session: Session) -> None:
    """Lets a transaction that frees space commit though SQLite's disk is full."""
    if (reserve := session.info["reserve"]) is not None:
        reserve.make_room()


def page_of(
    session: Session, query: Select[Row], *, limit: int, offset: int
) -> tuple[int, list[Row]]:
    """Returns the query's total number of rows, and one page of them."""
    total = session.scalar(select(func.count()).select_from(query.order_by(None).subquery()))
    return total or 0, list(session.scalars(query.limit(limit).offset(offset)))


def insert_if_absent(session: Session, table: type[Any], **values: Any) -> None:
    """Unlike a select followed by an insert, this cannot collide with another transaction."""
    insert = sqlite.insert if session.get_bind().dialect.name == "sqlite" else postgresql.insert
    session.execute(insert(table).values(**values).on_conflict_do_nothing())
