"""Loaded models, least recently used first, within a memory budget."""

import threading
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass, field

from maxmargin import MaxmarginError, Model
from maxmargin_service.database.tables import VersionRow
from maxmargin_service.models import artifacts
from maxmargin_service.storage import Store

MEMORY_PER_FILE_BYTE = 2  # a loaded model also holds a packed copy of its vectors


@dataclass
class _Entry:
    size_bytes: int
    model: Model | None = None
    loading: threading.Lock = field(default_factory=threading.Lock)


class ModelCache:
    """Versions never change, so nothing here can go stale."""

    def __init__(self, store: Store, budget_bytes: int) -> None:
        self._store = store
        self._budget_bytes = budget_bytes
        self._entries: OrderedDict[str, _Entry] = OrderedDict()
        self._size_bytes = 0
        self._lock = threading.Lock()

    def peek(self, version: VersionRow) -> Model | None:
        """The model, if it is loaded."""
        return self._entry(version).model

    def get(self, version: VersionRow) -> Model:
        entry = self._entry(version)
        with entry.loading:  # one load serves all who wait, and holds up no other model
            if entry.model is None:
                entry.model = _warmed(artifacts.load(self._store, version))
            return entry.model

    def _entry(self, version: VersionRow) -> _Entry:
        key = version.file_key
        with self._lock:
            if key not in self._entries:
                self._entries[key] = _Entry(MEMORY_PER_FILE_BYTE * version.size_bytes)
                self._size_bytes += self._entries[key].size_bytes
            self._entries.move_to_end(key)
            while self._size_bytes > self._budget_bytes and len(self._entries) > 1:
                self._size_bytes -= self._entries.popitem(last=False)[1].size_bytes
            return self._entries[key]


def _warmed(model: Model) -> Model:
    """The first prediction packs the vectors, which is too slow for the event loop."""
    with suppress(MaxmarginError):
        model.apply(model.reader.blank_row(), [])
    return model
