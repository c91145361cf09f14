"""Finds whose a key is. Named keys are cached briefly, so that a prediction needs no query."""

import asyncio
import hashlib
import logging
import time
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.exc import OperationalError
from starlette.concurrency import run_in_threadpool

from maxmargin.errors import listed, quoted
from maxmargin_service.backend import Backend
from maxmargin_service.database.tables import KeyRow
from maxmargin_service.errors import ForbiddenError, UnavailableError
from maxmargin_service.outages import explain_database_failure

PREFIX = "mmk_"  # of named keys, by which scanners find one that has leaked
TTL_S, LOOKUP_TIMEOUT_S = 0.5, 0.4  # together, how long a revoked key may still work

logger = logging.getLogger(__name__)


class Role(IntEnum):
    NONE = 0
    PREDICT = 1
    READ = 2
    ADMIN = 3


class Caller(NamedTuple):
    name: str | None  # of its key
    role: Role
    models: list[str] | None = None  # None for all

    def check_model(self, name: str) -> None:
        if self.models is not None and name not in self.models:
            raise ForbiddenError(f"This key is for {listed(self.models)}, not for {quoted(name)}.")


def digest_of(key: bytes) -> str:
    """Keys are looked up by digest, so the time of a look-up tells nothing of any key."""
    return hashlib.sha256(key).hexdigest()


@dataclass
class _Cached:
    caller: Caller | None
    asked_at: float
    lookup: asyncio.Task[None] | None = None


class Keyring:
    """Not thread-safe: call it from the event loop only."""

    def __init__(self, backend: Backend) -> None:
        self._database, settings = backend.database, backend.settings
        given = {
            "PREDICT_KEYS": (settings.predict_keys, Role.PREDICT),
            "API_KEYS": (settings.api_keys, Role.ADMIN),
        }
        self._set = {
            digest_of(key.encode()): Caller(f"{setting}[{number}]", role)
            for setting, (keys, role) in given.items()
            for number, key in enumerate(keys)
        }
        self._named: dict[str, _Cached] = {}

    async def find(self, key: bytes) -> Caller | None:
        if (digest := digest_of(key)) in self._set or not key.startswith(PREFIX.encode()):
            return self._set.get(digest)
        now = time.monotonic()
        if (cached := self._named.get(digest)) is None:
            try:
                caller = await run_in_threadpool(self._read, digest)
            except OperationalError as error:
                raise UnavailableError(explain_database_failure(error)) from None
            if caller is not None:
                self._named[digest] = _Cached(caller, now)
            return caller
        if cached.lookup is None and now > cached.asked_at + TTL_S:
            cached.asked_at, cached.lookup = now, asyncio.create_task(self._refresh(digest, cached))
        if cached.lookup is not None and (left := cached.asked_at + LOOKUP_TIMEOUT_S - now) > 0:
            await asyncio.wait([cached.lookup], timeout=left)
        return cached.caller

    async def _refresh(self, digest: str, cached: _Cached) -> None:
        try:
            cached.caller = await run_in_threadpool(self._read, digest)
        except Exception as error:  # loaded models must outlast the database, and so must keys
            logger.warning("Taking a key as last seen, since the database failed: %s", error)
        cached.lookup = None

    def _read(self, digest: str) -> Caller | None:
        with self._database.reading() as session:
            row = session.scalar(select(KeyRow).filter_by(sha256=digest))
        return None if row is None else Caller(row.name, Role[row.role.upper()], row.models)
