"""All that API processes and workers share: the settings, the database and the store."""

from dataclasses import dataclass
from typing import Self

from maxmargin_service.database.connection import Database
from maxmargin_service.jobs.engine import Queue
from maxmargin_service.settings import Settings
from maxmargin_service.storage import Store


@dataclass(frozen=True)
class Backend:
    settings: Settings
    database: Database
    store: Store
    queue: Queue

    @classmethod
    def open(cls, settings: Settings) -> Self:
        database = Database(settings.database)
        return cls(settings, database, Store(settings.storage_folder), Queue(database.engine))
