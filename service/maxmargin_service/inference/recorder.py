"""Counts predictions, and logs them in batches. A request only appends to a list.

A shadow predicts each batch in one pass, long after the callers have their answers.
"""

import asyncio
import logging
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import orjson
import polars as pl
from starlette.concurrency import run_in_threadpool

from maxmargin import MaxmarginError
from maxmargin.estimators.base import join_predictions
from maxmargin.runtime.memory import MB
from maxmargin.scoring.evaluation import scored_fields
from maxmargin_service.backend import Backend
from maxmargin_service.database.tables import VersionRow
from maxmargin_service.inference import counters, log_entries, predictor
from maxmargin_service.inference.traffic import Answered
from maxmargin_service.models import log_files
from maxmargin_service.models.registry import Traffic
from maxmargin_service.models.resolver import LoadedVersion, Resolver

FLUSH_EVERY_S = 2
MAX_PENDING_BYTES = 128 * MB
ENTRY_BYTES = 1000  # of Python's objects for one request

logger = logging.getLogger(__name__)


class _Stream(NamedTuple):
    """The requests of one stream become one part of a file."""

    name: str
    version: int
    keeps_rows: bool
    shadow: int | None


class Recorder:
    """Not thread-safe: call it from the event loop only."""

    def __init__(self, backend: Backend, resolver: Resolver) -> None:
        self._backend, self._resolver = backend, resolver
        self._pending = defaultdict[_Stream, list[tuple[float, Answered]]](list)
        self._shadows: dict[_Stream, VersionRow] = {}
        self._n_bytes, self._n_dropped = 0, Counter[str]()
        self._flushing = asyncio.Lock()
        self._next_flush: asyncio.Task[None] | None = None

    def record(self, traffic: Traffic, answers: Iterable[Answered]) -> None:
        name, alias = traffic.version.name, traffic.alias
        for answered in answers:
            counters.count(name, answered.version, answered.tally)
            if alias is None or (prediction := answered.prediction) is None:
                continue
            size = ENTRY_BYTES + sum(map(len, answered.rows))
            size += 0 if prediction.scores is None else 2 * prediction.scores.nbytes
            if self._n_bytes + size > MAX_PENDING_BYTES:
                self._drop(name, len(answered.rows))
                continue
            self._n_bytes += size
            stream = _Stream(name, answered.version, alias.log, alias.shadow)
            self._pending[stream].append((time.time(), answered))
            if traffic.shadow is not None:
                self._shadows[stream] = traffic.shadow
            if self._next_flush is None:
                self._next_flush = asyncio.create_task(self._flush_soon())

    async def _flush_soon(self) -> None:
        await asyncio.sleep(FLUSH_EVERY_S)
        self._next_flush = None
        await self.flush()

    async def flush(self) -> None:
        """Writes what is pending. It never fails: rows that cannot be written are counted."""
        async with self._flushing:
            pending, self._pending = self._pending, defaultdict(list)
            shadows, self._shadows, self._n_bytes = self._shadows, {}, 0
            for stream, requests in pending.items():
                shadow, n_dropped = None, self._n_dropped.pop(stream.name, 0)
                with suppress(Exception):  # `live` then shows that it predicted nothing
                    shadow = await self._resolver.loaded(shadows[stream])
                try:
                    await run_in_threadpool(self._write, stream, requests, shadow, n_dropped)
                except Exception as error:
                    logger.warning("Dropped rows from the log of %s: %s", stream.name, error)
                    self._n_dropped[stream.name] += n_dropped
                    self._drop(stream.name, sum(len(answered.rows) for _, answered in requests))

    def _drop(self, name: str, n_rows: int) -> None:
        self._n_dropped[name] += n_rows
        counters.DROPPED.labels(name).inc(n_rows)

    def _write(
        self,
        stream: _Stream,
        requests: list[tuple[float, Answered]],
        shadow: LoadedVersion | None,
        n_dropped: int,
    ) -> None:
        entries = log_entries.complete(_entries(stream, requests, shadow))
        log_files.append(self._backend, stream.name, "predictions", entries, n_dropped)
        try:
            log_files.tidy(self._backend, stream.name, "predictions")
        except Exception as error:  # the rows are safe, and the next batch tries again
            logger.warning("Could not tidy the log of %s: %s", stream.name, error)


def _entries(
    stream: _Stream, requests: list[tuple[float, Answered]], shadow: LoadedVersion | None
) -> pl.DataFrame:
    answers = [answered for _, answered in requests]
    predictions = [answered.prediction for answered in answers if answered.prediction]
    fields = ("decision_values",) if predictions[0].scores is None else ("scores", "probabilities")
    prediction = join_predictions([one.only(fields) for one in predictions])
    moments = pl.Series([int(at * 1e6) for at, answered in requests for _ in answered.rows])
    entries = log_entries.answer_columns(stream.version, prediction).with_columns(at=moments)
    if stream.keeps_rows:
        ids = [one for some in answers for one in some.ids or [None] * len(some.rows)]
        rows = pl.Series([row for some in answers for row in some.rows], dtype=pl.Binary)
        entries = entries.with_columns(id=pl.Series(ids, dtype=pl.String), row=rows)
    if shadow is not None:
        beside = _shadow_columns(shadow, answers).select(pl.all().name.prefix("shadow_"))
        entries = entries.hstack(beside)
    return entries


def _shadow_columns(shadow: LoadedVersion, answers: list[Answered]) -> pl.DataFrame:
    """A request that the shadow refuses gets no label, and costs the others nothing."""
    rows = orjson.loads(b"[%b]" % b",".join(row for some in answers for row in some.rows))
    try:
        answer = predictor.answer_alone(shadow.model, rows, scored_fields(shadow.model.estimator))
    except MaxmarginError:
        if len(answers) == 1:
            return pl.DataFrame({"version": [shadow.version] * len(rows)})
        halves = answers[: len(answers) // 2], answers[len(answers) // 2 :]
        return pl.concat([_shadow_columns(shadow, half) for half in halves], how="diagonal_relaxed")
    return log_entries.answer_columns(shadow.version, answer.prediction)
