"""Loaded models, least recently used first, within a memory budget."""

import threading
from collections import OrderedDict
from contextlib import suppress
from typing import NamedTuple

from maxmargin import MaxmarginError, Model
from maxmargin_service.database.tables import VersionRow
from maxmargin_service.models import artifacts
from maxmargin_service.storage import Store

MEMORY_PER_FILE_BYTE = 2  # a loaded model also holds a packed copy of its vectors


class _Entry(NamedTuple):
    model: Model
    size_bytes: int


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
        with self._lock:
            if (entry := self._entries.get(version.file_key)) is None:
                return None
            self._entries.move_to_end(version.file_key)
            return entry.model

    def load(self, version: VersionRow) -> Model:
        """Of one that is not loaded. Others make room only afterwards, in case it is damaged."""
        model = _warmed(artifacts.load(self._store, version))
        self._add(version.file_key, _Entry(model, MEMORY_PER_FILE_BYTE * version.size_bytes))
        return model

    def _add(self, key: str, entry: _Entry) -> None:
        with self._lock:
            self._entries[key] = entry
            self._size_bytes += entry.size_bytes
            while self._size_bytes > self._budget_bytes and len(self._entries) > 1:
                self._size_bytes -= self._entries.popitem(last=False)[1].size_bytes


def _warmed(model: Model) -> Model:
    """The first prediction packs the vectors, which is too slow for the event loop."""
    with suppress(MaxmarginError):
        model.apply(model.reader.blank_row(), [])
    return model
