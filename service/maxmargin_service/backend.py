"""What API processes and workers share: the settings, the database and the store."""

from dataclasses import dataclass
from typing import Self

from maxmargin.preprocessing.text.sentence_encoder import encoders
from maxmargin_service.database.connection import Database
from maxmargin_service.job_queue import Queue
from maxmargin_service.settings import Settings
from maxmargin_service.storage import Store, open_store
from maxmargin_service.storage.encoders import StoredEncoders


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
        store = open_store(settings, store_retry_s)
        encoders.source = StoredEncoders(store)
        return cls(settings, database, store, Queue(database.engine))
