"""Sessions. Logic takes one as an argument; only the block that opened it commits."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from sqlalchemy import Select, create_engine, event, func, make_url, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

Row = TypeVar("Row")

SQLITE_PRAGMAS = ("busy_timeout=30000", "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON")


class Database:
    def __init__(self, url: str) -> None:
        self._is_sqlite = make_url(url).get_backend_name() == "sqlite"
        self.engine = create_engine(url, pool_pre_ping=not self._is_sqlite, max_overflow=40)
        if self._is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)

    def reading(self) -> Session:
        return Session(self.engine, expire_on_commit=False)

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """One transaction. SQLite has no row locks, so there it holds the write lock throughout."""
        with self.reading() as session, session.begin():
            if self._is_sqlite:
                session.connection().exec_driver_sql("BEGIN IMMEDIATE")
            yield session


def _configure_sqlite(connection: Any, record: Any) -> None:
    for pragma in SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def page_of(
    session: Session, query: Select[Row], *, limit: int, offset: int
) -> tuple[int, list[Row]]:
    """How many rows the query has, and a stretch of them."""
    total = session.scalar(select(func.count()).select_from(query.order_by(None).subquery()))
    return total or 0, list(session.scalars(query.limit(limit).offset(offset)))


def insert_if_absent(session: Session, table: type[Any], **values: Any) -> None:
    """Unlike a look followed by an insert, this cannot collide with another transaction."""
    insert = sqlite.insert if session.get_bind().dialect.name == "sqlite" else postgresql.insert
    session.execute(insert(table).values(**values).on_conflict_do_nothing())
