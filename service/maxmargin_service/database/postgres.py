"""PostgreSQL, with no wait left unbounded. Every way of being down is an `OperationalError`.

Nothing outlives a transaction in the server's session, so a pooler such as PgBouncer may swap it.
"""

import logging
import math
import time
from collections.abc import Generator
from typing import Any

import psycopg
from sqlalchemy import (
    Connection,
    Dialect,
    Engine,
    Pool,
    PoolProxiedConnection,
    QueuePool,
    create_engine,
    event,
    exc,
)
from sqlalchemy.engine import ExceptionContext

from maxmargin_service.outages import CircuitBreaker

KEPT_CONNECTIONS, MAX_CONNECTIONS = 5, 15  # for each process; a server takes 100 by default


def bounded_engine(url: str, *, timeout_s: float, idle_s: float, **options: Any) -> Engine:
    """After `idle_s` of silence in a transaction, the server frees a frozen client's locks."""
    engine = create_engine(
        url,
        poolclass=_Pool,
        pool_size=KEPT_CONNECTIONS,
        max_overflow=MAX_CONNECTIONS - KEPT_CONNECTIONS,
        pool_timeout=timeout_s,
        pool_pre_ping=True,
        connect_args={"connect_timeout": math.ceil(timeout_s), "application_name": "maxmargin"},
        **options,
    )
    breaker = CircuitBreaker(lambda: psycopg.OperationalError("the server is still down"))

    @event.listens_for(engine, "do_connect")
    def connect(dialect: Dialect, record: Any, arguments: Any, parameters: Any) -> _Connection:
        with breaker.guard():
            connection = _Connection.connect(*arguments, **parameters)
        connection.timeout_s = timeout_s
        return connection

    # The server gives up first, which keeps the connection.
    timeouts = (
        f"SET LOCAL statement_timeout = {int(900 * timeout_s)};"
        f" SET LOCAL idle_in_transaction_session_timeout = {int(1000 * idle_s)}"
    )

    @event.listens_for(engine, "begin")
    def bound(connection: Connection) -> None:
        connection.exec_driver_sql(timeouts)

    @event.listens_for(engine, "handle_error")
    def classify(context: ExceptionContext) -> None:
        cause = context.original_exception
        if isinstance(cause, psycopg.errors.ReadOnlySqlTransaction):
            context.is_disconnect = True  # only a new connection can find the new primary
        if context.is_disconnect and not context.is_pre_ping:
            raise exc.OperationalError(None, None, cause, connection_invalidated=True)

    return engine


@event.listens_for(Pool, "connect")
def _prepare_no_statements(connection: Any, record: Any) -> None:
    """This listens to every pool, since the job queue makes one of its own to migrate."""
    if isinstance(connection, psycopg.Connection):
        connection.prepare_threshold = None


class _Connection(psycopg.Connection[Any]):
    """Gives up on a server that has gone silent. TCP's own timeouts miss one that is frozen."""

    timeout_s = math.inf

    def wait(self, gen: Any, *arguments: Any, **options: Any) -> Any:
        return super().wait(self._until_silent(gen), *arguments, **options)

    def _until_silent(self, exchange: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """psycopg resumes an exchange several times a second, with 0 if nothing has arrived."""
        heard = time.monotonic()
        try:
            wanted = next(exchange)
            while True:
                if ready := (yield wanted):
                    heard = time.monotonic()
                elif time.monotonic() - heard > self.timeout_s:
                    self.pgconn.finish()
                    raise psycopg.OperationalError(f"no answer in {self.timeout_s:g} s")
                wanted = exchange.send(ready)
        except StopIteration as end:
            return end.value


class _Pool(QueuePool):
    """A long wait for a connection is no outage, so long as other callers get theirs."""

    _served_at = 0.0

    def connect(self) -> PoolProxiedConnection:
        while True:
            asked_at = time.monotonic()
            try:
                connection = super().connect()
            except exc.TimeoutError as error:
                if self._served_at < asked_at:
                    raise exc.OperationalError(None, None, error) from None
            else:
                self._served_at = time.monotonic()
                return connection


# A pool logs under its class's name, and would otherwise take the service's level.
logging.getLogger(f"{__name__}.{_Pool.__name__}").setLevel(logging.WARNING)
