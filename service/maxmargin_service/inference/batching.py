"""Answers concurrent requests for one model in one pass over its support vectors.

Nobody waits for a batch to fill: it is whatever arrived in the same turn of the event loop, or
while the last one was being answered.
"""

import asyncio
from collections import deque
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

from starlette.concurrency import run_in_threadpool

from maxmargin.model import Model
from maxmargin_service.inference.predictor import Answer, answer_alone

MAX_ROWS = 128
FIXED_ROWS = 8  # reading a model from memory costs about as much as this many rows
LOOP_COST = 2e8  # multiply-adds, a few milliseconds, above which the work goes to a thread
MACHINE_COST = 200  # multiply-adds that a decision value and its vote cost


class _Waiter(NamedTuple):
    rows: list[Any]
    extras: tuple[str, ...]
    threshold: float | None
    future: asyncio.Future[Answer]


class Batcher:
    """Not thread-safe: call it from the event loop only."""

    def __init__(self) -> None:
        # The key is id(model), which cannot be reused while the queue's task holds the model.
        self._queues: dict[int, tuple[deque[_Waiter], asyncio.Task[None]]] = {}

    def answer(
        self,
        model: Model,
        rows: list[Any],
        extras: tuple[str, ...] = (),
        threshold: float | None = None,
    ) -> asyncio.Future[Answer]:
        loop = asyncio.get_running_loop()
        if id(model) not in self._queues:
            queue: deque[_Waiter] = deque()
            self._queues[id(model)] = queue, loop.create_task(self._serve(model, queue))
        waiter = _Waiter(rows, extras, threshold, loop.create_future())
        self._queues[id(model)][0].append(waiter)
        return waiter.future

    async def _serve(self, model: Model, queue: deque[_Waiter]) -> None:
        try:
            while queue:
                batch, n_rows = [], 0
                while queue and n_rows < MAX_ROWS:
                    batch.append(queue.popleft())
                    n_rows += len(batch[-1].rows)
                row_cost = model.row_cost + MACHINE_COST * model.estimator.row_cells
                if row_cost * (n_rows + FIXED_ROWS) <= LOOP_COST:
                    outcomes = _answer_all(model, batch)
                else:
                    outcomes = await run_in_threadpool(_answer_all, model, batch)
                for waiter, outcome in zip(batch, outcomes, strict=True):
                    _settle(waiter.future, outcome)
        finally:
            del self._queues[id(model)]


def _answer_all(model: Model, batch: list[_Waiter]) -> list[Answer | Exception]:
    """An error or a warning belongs to one request, so in that case each is answered alone."""
    if len(batch) > 1 and len({waiter.threshold for waiter in batch}) == 1:
        parts = [waiter.rows for waiter in batch]
        extras = {part for waiter in batch for part in waiter.extras}
        with suppress(Exception):
            rows = list(chain.from_iterable(parts))
            if not (answer := answer_alone(model, rows, extras, batch[0].threshold)).notices:
                return _split_by_request(answer, parts)
    outcomes: list[Answer | Exception] = []
    for waiter in batch:
        try:
            outcomes.append(answer_alone(model, waiter.rows, waiter.extras, waiter.threshold))
        except Exception as error:
            outcomes.append(error)
    return outcomes


def _split_by_request(whole: Answer, parts: list[list[Any]]) -> list[Answer | Exception]:
    """The first answer carries the tally of the whole batch."""
    answers: list[Answer | Exception] = []
    end = 0
    for rows in parts:
        span = slice(end, end := end + len(rows))
        tally = [] if answers else whole.tally
        answers.append(Answer(whole.prediction.at(span), [], tally, whole.batch, span))
    return answers


def _settle(future: asyncio.Future[Answer], outcome: Answer | Exception) -> None:
    if future.cancelled():
        return
    if isinstance(outcome, Exception):
        future.set_exception(outcome)
    else:
        future.set_result(outcome)
