"""What API processes and workers share: the settings, the database and the store."""

from dataclasses import dataclass
from typing import Self

from maxmargin_service.database.connection import Database
from maxmargin_service.job_queue import Queue
from maxmargin_service.settings import Settings
from maxmargin_service.storage import Store, open_store


@dataclass(frozen=True)
class Backend:
    settings: Settings
    database: Database
    store: Store
    queue: Queue

    @classmethod
    def open(cls, settings: Settings, *, store_retry_s: float = 0) -> Self:
        database = Database(
            settings.database,
            timeout_s=settings.backend_timeout_s,
            idle_s=max(settings.worker_timeout_s, settings.backend_timeout_s),
        )
        return cls(settings, database, open_store(settings, store_retry_s), Queue(database.engine))
