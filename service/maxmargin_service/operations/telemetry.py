"""Prometheus metrics. Each API process counts in files of its own, and a scrape adds them up."""

from collections.abc import Iterator
from typing import get_args

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from sqlalchemy.exc import OperationalError

from maxmargin_service.database.connection import Database
from maxmargin_service.database.tables import JobRow
from maxmargin_service.jobs import durations, heartbeat, ledger
from maxmargin_service.jobs.schemas import Status

DATABASE_UP = ("maxmargin_database_up", "Whether the database answered this scrape")


class QueueCollector(Collector):
    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[Metric]:
        try:
            with self._database.reading() as session:
                counts, workers = ledger.count_by_status(session), heartbeat.count_live(session)
                waiting = session.scalar(select(func.count()).where(JobRow.status == "queued"))
                histograms = durations.histograms(session)
        except OperationalError:  # the other metrics matter most just now
            yield GaugeMetricFamily(*DATABASE_UP, value=0)
            return
        yield GaugeMetricFamily(*DATABASE_UP, value=1)
        yield GaugeMetricFamily(
            "maxmargin_queue_depth", "Jobs and parts of searches that await a worker", value=waiting
        )
        seconds = HistogramMetricFamily(
            "maxmargin_job_seconds", "From a job's start to its end", labels=["kind", "status"]
        )
        for labels, (buckets, total) in histograms.items():
            seconds.add_metric(labels, buckets, total)
        yield seconds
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
