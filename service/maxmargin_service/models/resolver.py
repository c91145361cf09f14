"""Turns a ref into a loaded model, without asking the database on every prediction.

What a ref resolves to is cached for half a second, which bounds how late a change made on another
machine is seen. On this machine no client can learn of a change and then be served the past:
whatever else the API answers first renews an epoch that all its processes share.
"""

import asyncio
import logging
import math
import mmap
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from cachetools import LRUCache
from starlette.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from maxmargin import MaxmarginError, Model, ModelFileError
from maxmargin.runtime.memory import MB
from maxmargin_service.backend import Backend
from maxmargin_service.database.tables import VersionRow
from maxmargin_service.errors import NotFoundError
from maxmargin_service.models import artifacts, registry
from maxmargin_service.models.refs import Ref
from maxmargin_service.models.registry import Traffic

TTL_S = 0.5
# How long to wait for the database before going on with what the ref last meant.
LOOKUP_TIMEOUT_S, LOOKUP_TIMEOUT_AFTER_CHANGE_S = 0.4, 3.0
MAX_REFS = 10_000
EPOCH_BYTES = 8
MEMORY_PER_FILE_BYTE = 2  # a loaded model also holds a packed copy of its vectors

logger = logging.getLogger(__name__)


class LoadedVersion(NamedTuple):
    name: str
    version: int
    model: Model
    size_bytes: int = 0


@dataclass
class _CachedRef:
    epoch: bytes = b""  # as it was before the latest look-up began
    asked_at: float = 0.0
    timeout_s: float = 0.0
    lookup: asyncio.Task[None] | None = None
    traffic: Traffic | None = None
    answered_for: float = 0.0  # when the look-up that gave `traffic` began


class Resolver:
    """Not thread-safe: call it from the event loop only."""

    def __init__(self, backend: Backend) -> None:
        self._database, self._store = backend.database, backend.store
        budget = math.ceil(backend.settings.model_cache_mb * MB)
        # Versions never change, so none goes stale. One that exceeds the budget is kept alone.
        self._loaded = LRUCache[str, LoadedVersion](budget, lambda one: min(one.size_bytes, budget))
        self._epoch = _shared_bytes(backend.settings.home / "api.mark")
        self._refs: dict[Ref, _CachedRef] = {}
        self._loads: dict[str, asyncio.Task[LoadedVersion]] = {}

    def invalidate(self) -> None:
        self._epoch[:] = os.urandom(EPOCH_BYTES)

    async def load(self, ref: Ref) -> LoadedVersion:
        return await self.loaded((await self.traffic(ref)).version)

    async def loaded(self, version: VersionRow) -> LoadedVersion:
        if loaded := self._loaded.get(key := version.file_key):
            return loaded
        # All who ask share one thread, or a slow load would take those of every other route.
        if (loading := self._loads.get(key)) is None:
            loading = self._loads[key] = asyncio.create_task(self._load(version))
            loading.add_done_callback(lambda _: self._loads.pop(key))
        return await asyncio.shield(loading)

    async def _load(self, version: VersionRow) -> LoadedVersion:
        """Other models make room only afterwards, in case this one is damaged."""
        loaded = self._loaded[version.file_key] = await run_in_threadpool(self._open, version)
        return loaded

    async def traffic(self, ref: Ref) -> Traffic:
        cached, epoch, now = self._refs.get(ref), self._epoch[:], time.monotonic()
        if cached is None or cached.traffic is None:
            traffic = await run_in_threadpool(self._read, ref)
            if len(self._refs) >= MAX_REFS:
                self._refs.clear()
            self._refs[ref] = _CachedRef(epoch, now, traffic=traffic)
            return traffic
        if epoch != cached.epoch or (cached.lookup is None and now > cached.asked_at + TTL_S):
            cached.timeout_s = (
                LOOKUP_TIMEOUT_S if epoch == cached.epoch else LOOKUP_TIMEOUT_AFTER_CHANGE_S
            )
            cached.epoch, cached.asked_at = epoch, now
            cached.lookup = asyncio.create_task(self._refresh(ref, cached, now))
        if cached.lookup is not None and (left := cached.asked_at + cached.timeout_s - now) > 0:
            await asyncio.wait([cached.lookup], timeout=left)
        return cached.traffic or await self.traffic(ref)

    async def _refresh(self, ref: Ref, cached: _CachedRef, asked_at: float) -> None:
        traffic = cached.traffic
        try:
            traffic = await run_in_threadpool(self._read, ref)
        except NotFoundError:
            traffic = None
        except Exception as error:  # loaded models must outlast the database
            logger.warning("Serving %s as last seen, since the database failed: %s", ref, error)
        if asked_at >= cached.answered_for:  # an older look-up may end after a newer one
            cached.traffic, cached.answered_for = traffic, asked_at
        if cached.lookup is asyncio.current_task():
            cached.lookup = None

    def _open(self, version: VersionRow) -> LoadedVersion:
        try:
            model = artifacts.load(self._store, version)
        except ModelFileError:
            self._read(Ref(version.name, str(version.version)))  # raises if it was just deleted
            raise
        # The first prediction packs the vectors, which is too slow for the event loop.
        with suppress(MaxmarginError):
            model.apply(model.reader.blank_row(), [])
        size_bytes = MEMORY_PER_FILE_BYTE * version.size_bytes
        return LoadedVersion(version.name, version.version, model, size_bytes)

    def _read(self, ref: Ref) -> Traffic:
        with self._database.reading() as session:
            return registry.traffic(session, ref)


class InvalidationMiddleware:
    """Any answer under /v1 but a prediction could tell a client that a ref has moved."""

    def __init__(self, app: ASGIApp, resolver: Resolver) -> None:
        self._app = app
        self._resolver = resolver

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "")
        if "/v1/" not in path or (path.endswith("/predict") and scope.get("method") == "POST"):
            return await self._app(scope, receive, send)
        status = 0

        async def invalidate_and_send(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            if status < 400:
                self._resolver.invalidate()
            await send(message)

        return await self._app(scope, receive, invalidate_and_send)


def _shared_bytes(path: Path) -> mmap.mmap:
    with path.open("a+b") as file:
        file.truncate(EPOCH_BYTES)
        return mmap.mmap(file.fileno(), EPOCH_BYTES)
