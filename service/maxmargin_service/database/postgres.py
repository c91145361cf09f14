"""PostgreSQL, with no wait left unbounded. Every way of being down is an `OperationalError`."""

import logging
import math
import time
from collections.abc import Generator
from typing import Any

import psycopg
from sqlalchemy import Dialect, Engine, PoolProxiedConnection, QueuePool, create_engine, event, exc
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
        # The server gives up first, which keeps the connection.
        connection.execute(
            "SELECT set_config('statement_timeout', %s, false),"
            " set_config('idle_in_transaction_session_timeout', %s, false)",
            [str(int(900 * timeout_s)), str(int(1000 * idle_s))],
        )
        connection.commit()
        return connection

    @event.listens_for(engine, "handle_error")
    def classify(context: ExceptionContext) -> None:
        if context.is_disconnect and not context.is_pre_ping:
            cause = context.original_exception
            raise exc.OperationalError(None, None, cause, connection_invalidated=True)

    return engine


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
    def connect(self) -> PoolProxiedConnection:
        try:
            return super().connect()
        except exc.TimeoutError as error:
            raise exc.OperationalError(None, None, error) from None


# A pool logs under its class's name, and would otherwise take the service's level.
logging.getLogger(f"{__name__}.{_Pool.__name__}").setLevel(logging.WARNING)
