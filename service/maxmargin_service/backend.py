"""What API processes and workers share: the settings, the database and the store."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from maxmargin.preprocessing.text.sentence_encoder import encoders
from maxmargin_service.database.connection import Database
from maxmargin_service.job_queue import Queue
from maxmargin_service.settings import Settings
from maxmargin_service.storage import Store, open_store
from maxmargin_service.storage.encoders import StoredEncoders
from maxmargin_service.storage.privacy import make_private


@dataclass(frozen=True)
class Backend:
    settings: Settings
    database: Database
    store: Store
    queue: Queue

    @classmethod
    def open(cls, settings: Settings, *, store_retry_s: float = 0) -> Self:
        make_private(settings)
        database = Database(
            settings.database,
            timeout_s=settings.backend_timeout_s,
            idle_s=max(settings.worker_timeout_s, settings.backend_timeout_s),
        )
        store = open_store(settings, store_retry_s)
        encoders.source = StoredEncoders(store)
        return cls(settings, database, store, Queue(database.engine))

    def erase(self, file_keys: Iterable[str | None], job_ids: Iterable[str]) -> None:
        """Completes a deletion after its commit, so that no file holds what was deleted."""
        for key in filter(None, file_keys):
            self.store.delete(key)
        self.store.delete_working_files(set(job_ids))
        self.database.vacuum()
