"""Answers concurrent requests for one model in one pass over its support vectors.

Nobody waits for a batch to fill: it is whatever arrived in the same turn of the event loop, or
while the last one was being answered.
"""

import asyncio
from collections import deque
from contextlib import suppress
from typing import Any, NamedTuple

from starlette.concurrency import run_in_threadpool

from maxmargin.model import Model, Prediction
from maxmargin_service.inference.predictor import Answer, answer_alone

MOST_ROWS = 128
FIXED_ROWS = 8  # reading a model from memory costs about as much as this many rows
LOOP_COST = 2e8  # multiply-adds, a few milliseconds, above which the work goes to a thread


class _Waiter(NamedTuple):
    rows: list[Any]
    future: asyncio.Future[Answer]


class Batcher:
    """To be used from the event loop."""

    def __init__(self) -> None:
        # By the model's id, which stays taken since the task that empties the line holds the model.
        self._lines: dict[int, tuple[deque[_Waiter], asyncio.Task[None]]] = {}

    def answer(self, model: Model, rows: list[Any]) -> asyncio.Future[Answer]:
        loop = asyncio.get_running_loop()
        if id(model) not in self._lines:
            line: deque[_Waiter] = deque()
            self._lines[id(model)] = line, loop.create_task(self._serve(model, line))
        waiter = _Waiter(rows, loop.create_future())
        self._lines[id(model)][0].append(waiter)
        return waiter.future

    async def _serve(self, model: Model, line: deque[_Waiter]) -> None:
        try:
            while line:
                batch, n_rows = [], 0
                while line and n_rows < MOST_ROWS:
                    batch.append(line.popleft())
                    n_rows += len(batch[-1].rows)
                parts = [waiter.rows for waiter in batch]
                if model.row_cost * (n_rows + FIXED_ROWS) <= LOOP_COST:
                    outcomes = _answer_all(model, parts)
                else:
                    outcomes = await run_in_threadpool(_answer_all, model, parts)
                for waiter, outcome in zip(batch, outcomes, strict=True):
                    _settle(waiter.future, outcome)
        finally:
            del self._lines[id(model)]


def _answer_all(model: Model, parts: list[list[Any]]) -> list[Answer | Exception]:
    """An error or a warning belongs to one request, so then each is answered alone."""
    if len(parts) > 1:
        with suppress(Exception):
            prediction, notices = answer_alone(model, [row for rows in parts for row in rows])
            if not notices:
                return _shared_out(prediction, parts)
    outcomes: list[Answer | Exception] = []
    for rows in parts:
        try:
            outcomes.append(answer_alone(model, rows))
        except Exception as error:
            outcomes.append(error)
    return outcomes


def _shared_out(prediction: Prediction, parts: list[list[Any]]) -> list[Answer | Exception]:
    answers: list[Answer | Exception] = []
    end = 0
    for rows in parts:
        own = slice(end, end := end + len(rows))
        fields = (None if field is None else field[own] for field in prediction)
        answers.append(Answer(Prediction._make(fields), []))
    return answers


def _settle(future: asyncio.Future[Answer], outcome: Answer | Exception) -> None:
    if future.cancelled():
        return
    if isinstance(outcome, Exception):
        future.set_exception(outcome)
    else:
        future.set_result(outcome)
