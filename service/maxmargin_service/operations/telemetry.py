"""Prometheus metrics. Each API process counts in files of its own, and a scrape adds them up."""

import time
from collections.abc import Iterator
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from sqlalchemy.exc import OperationalError
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from maxmargin_service.database.connection import Database
from maxmargin_service.jobs import heartbeat, ledger
from maxmargin_service.jobs.schemas import Status

PREDICTIONS = Counter("maxmargin_predictions", "Rows predicted", ["model"])
REQUESTS = Counter("maxmargin_requests", "HTTP requests answered", ["route", "status"])
LATENCY = Histogram("maxmargin_request_seconds", "Time until an answer begins", ["route"])


class RequestMetrics:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        def count(status: int) -> None:
            route = getattr(
                scope.get("route"), "name", "other"
            )  # never the path, which is unbounded
            REQUESTS.labels(route, status).inc()
            LATENCY.labels(route).observe(time.perf_counter() - started)

        async def count_and_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                count(message["status"])
            await send(message)

        try:
            await self._app(scope, receive, count_and_send)
        except Exception:
            count(500)
            raise


class QueueCollector(Collector):
    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[Metric]:
        try:
            with self._database.reading() as session:
                counts, workers = ledger.count_by_status(session), heartbeat.count_live(session)
        except OperationalError:
            return  # the other metrics matter most just now
        jobs = GaugeMetricFamily("maxmargin_jobs", "Jobs by status", labels=["status"])
        for status in get_args(Status):
            jobs.add_metric([status], counts.get(status, 0))
        yield jobs
        yield GaugeMetricFamily("maxmargin_workers", "Live workers", value=workers)


def scrape(database: Database) -> bytes:
    registry = CollectorRegistry()
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    registry.register(QueueCollector(database))
    return generate_latest(registry)
