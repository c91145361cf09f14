"""From a ref to a loaded model, without asking the database on every prediction.

What a ref means is remembered for half a second, which bounds how late a change made on another
machine is seen. On this machine no client can learn of a change and then be served the past:
whatever else the API answers first renews a mark that all its processes share.
"""

import asyncio
import logging
import mmap
import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from starlette.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from maxmargin import Model, ModelFileError
from maxmargin_service.backend import Backend
from maxmargin_service.database.tables import VersionRow
from maxmargin_service.errors import NotFoundError
from maxmargin_service.models import registry
from maxmargin_service.models.cache import ModelCache
from maxmargin_service.models.refs import Ref

FRESH_S = 0.5
# How long to wait for the database before going on with what the ref last meant.
PATIENCE_S, PATIENCE_AFTER_CHANGE_S = 0.4, 3.0
MOST_REFS = 10_000
MARK_BYTES = 8

logger = logging.getLogger(__name__)


class LoadedVersion(NamedTuple):
    name: str
    version: int
    model: Model


@dataclass
class _Meaning:
    mark: bytes = b""  # as it was before the latest look-up began
    asked_at: float = 0.0
    patience_s: float = 0.0
    lookup: asyncio.Task[None] | None = None
    version: VersionRow | None = None
    answered_for: float = 0.0  # when the look-up that gave `version` began


class Resolver:
    """To be used from the event loop."""

    def __init__(self, backend: Backend, models: ModelCache) -> None:
        self._database = backend.database
        self._models = models
        self._mark = _shared_bytes(backend.settings.home / "api.mark")
        self._meanings: dict[Ref, _Meaning] = {}

    def forget(self) -> None:
        self._mark[:] = os.urandom(MARK_BYTES)

    async def load(self, ref: Ref) -> LoadedVersion:
        version = await self._version(ref)
        model = self._models.peek(version) or await run_in_threadpool(self._open, version)
        return LoadedVersion(version.name, version.version, model)

    async def _version(self, ref: Ref) -> VersionRow:
        known, mark, now = self._meanings.get(ref), self._mark[:], time.monotonic()
        if known is None or known.version is None:
            version = await run_in_threadpool(self._read, ref)
            if len(self._meanings) >= MOST_REFS:
                self._meanings.clear()
            self._meanings[ref] = _Meaning(mark, now, version=version)
            return version
        if mark != known.mark or (known.lookup is None and now > known.asked_at + FRESH_S):
            known.patience_s = PATIENCE_S if mark == known.mark else PATIENCE_AFTER_CHANGE_S
            known.mark, known.asked_at = mark, now
            known.lookup = asyncio.create_task(self._refresh(ref, known, now))
        if known.lookup is not None and (left := known.asked_at + known.patience_s - now) > 0:
            await asyncio.wait([known.lookup], timeout=left)
        return known.version or await self._version(ref)

    async def _refresh(self, ref: Ref, known: _Meaning, asked_at: float) -> None:
        version = known.version
        try:
            version = await run_in_threadpool(self._read, ref)
        except NotFoundError:
            version = None
        except Exception as error:  # loaded models must outlast the database
            logger.warning("Serving %s as last seen, since the database failed: %s", ref, error)
        if asked_at >= known.answered_for:  # an older look-up may end after a newer one
            known.version, known.answered_for = version, asked_at
        if known.lookup is asyncio.current_task():
            known.lookup = None

    def _open(self, version: VersionRow) -> Model:
        try:
            return self._models.get(version)
        except ModelFileError:
            self._read(Ref(version.name, str(version.version)))  # raises if it was just deleted
            raise

    def _read(self, ref: Ref) -> VersionRow:
        with self._database.reading() as session:
            return registry.resolve(session, ref)


class ForgetBeforeAnswering:
    """Any answer under /v1 but a prediction could tell a client that a ref has moved."""

    def __init__(self, app: ASGIApp, resolver: Resolver) -> None:
        self._app = app
        self._resolver = resolver

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "")
        if "/v1/" not in path or (path.endswith("/predict") and scope.get("method") == "POST"):
            return await self._app(scope, receive, send)
        status = 0

        async def forget_and_send(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            if status < 400:
                self._resolver.forget()
            await send(message)

        return await self._app(scope, receive, forget_and_send)


def _shared_bytes(path: Path) -> mmap.mmap:
    with path.open("a+b") as file:
        file.truncate(MARK_BYTES)
        return mmap.mmap(file.fileno(), MARK_BYTES)
