"""An API process's children. They start when first needed, and end when idle or grown large."""

import asyncio
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from typing import Any, ParamSpec, TypeVar, cast

from starlette.concurrency import run_in_threadpool

from maxmargin.runtime.memory import MB
from maxmargin_service.backend import Backend
from maxmargin_service.errors import CallNotTakenError, QueueFullError, UnavailableError
from maxmargin_service.offload.channel import Completion
from maxmargin_service.offload.child import Child
from maxmargin_service.offload.lanes import Lane
from maxmargin_service.offload.reply import Reply
from maxmargin_service.offload.spool import Spool

IDLE_S = 300  # after which a child ends, unless it is the last
MAX_GROWTH_BYTES = 256 * MB

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Pool:
    """Not thread-safe: call it from the event loop only."""

    def __init__(self, backend: Backend) -> None:
        self._settings = settings = backend.settings
        self._store = backend.store
        self._places = {lane: asyncio.Semaphore(settings.child_processes) for lane in Lane}
        self._n_admitted = Counter[Lane]()
        self._busy: dict[Child, Lane] = {}
        self._idle: dict[Child, asyncio.TimerHandle] = {}  # the most recently used last
        self._spare: asyncio.Future[Child] | None = None
        # One for each call in progress, and as many to start and to end children.
        n_threads = 2 * len(Lane) * settings.child_processes
        self._threads = ThreadPoolExecutor(n_threads, "maxmargin-offload")

    def check_room(self, lane: Lane) -> None:
        most = self._settings.max_waiting_requests
        if self._n_admitted[lane] >= self._settings.child_processes + most:
            raise QueueFullError(
                f"The service is busy with {lane.value}, and {most} more are waiting, the limit "
                "that MAXMARGIN_MAX_WAITING_REQUESTS sets. Try again shortly."
            )

    def check_responsive(self) -> None:
        """Fails while frozen children hold all the places of a lane."""
        n_silent = Counter(lane for child, lane in self._busy.items() if child.is_silent)
        for lane, count in n_silent.items():
            if count >= self._settings.child_processes:
                raise UnavailableError(
                    f"The processes for {lane.value} are frozen. They are replaced after "
                    "MAXMARGIN_CHILD_TIMEOUT_S. Try again shortly."
                )

    def prepare(self) -> None:
        """Starts a child for a call that is to come, unless one is free."""
        if not self._idle and self._spare is None:
            self._spare = self._start()

    async def run(
        self,
        lane: Lane | None,
        task: Callable[Arguments, Result],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Result:
        """Calls `task`, which must pickle, as must its arguments. Cancelling kills the child.

        A `Backend` among the arguments stands for the child's own, a `Spool` is used up, and a
        `Reply` comes back with its content in a `Spool`.
        """
        call = partial(task, *arguments, **options)
        if lane is None:
            return cast(Result, await run_in_threadpool(self._call_here, call))
        self.check_room(lane)
        self._n_admitted[lane] += 1
        try:
            async with self._places[lane]:
                completion = await self._call_in_any(lane, call)
        finally:
            self._n_admitted[lane] -= 1
        if completion.error is not None:
            raise completion.error
        return cast(Result, completion.result)

    def _call_here(self, call: Callable[[], Any]) -> Any:
        if not isinstance(result := call(), Reply):
            return result
        content = Spool(self._settings.home)
        for piece in result.content:
            content.write(piece)
        return replace(result, content=content)

    async def _call_in_any(self, lane: Lane, call: Callable[[], Any]) -> Completion:
        """A child that died or froze while it was idle costs no request."""
        while (child := await self._take_idle()) is not None:
            with suppress(CallNotTakenError):
                return await self._call_in(child, lane, call)
        return await self._call_in(await self._start(), lane, call)

    async def _call_in(self, child: Child, lane: Lane, call: Callable[[], Any]) -> Completion:
        calling = self._threads.submit(copy_context().run, child.call, call)
        self._busy[child] = lane
        try:
            completion = await asyncio.wrap_future(calling)
        except BaseException:
            child.kill()
            calling.add_done_callback(lambda _: self._threads.submit(self._clear_up, child))
            raise
        finally:
            del self._busy[child]
        if completion.growth_bytes > MAX_GROWTH_BYTES:
            self._threads.submit(child.close)
            self.prepare()
        else:
            self._idle[child] = asyncio.get_running_loop().call_later(IDLE_S, self._expire, child)
        return completion

    def _clear_up(self, child: Child) -> None:
        child.close()
        self._store.clear_abandoned_scratch()

    async def _take_idle(self) -> Child | None:
        if self._idle:
            child, timer = self._idle.popitem()
            timer.cancel()
            return child
        spare, self._spare = self._spare, None
        if spare is not None:
            with suppress(OSError):  # the machine may have room for it by now
                return await spare
        return None

    def _start(self) -> asyncio.Future[Child]:
        return asyncio.wrap_future(self._threads.submit(Child, self._settings))

    def _expire(self, child: Child) -> None:
        if len(self._idle) > 1:
            del self._idle[child]
            self._threads.submit(child.close)
