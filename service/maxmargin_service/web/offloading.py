"""Sends answers that a task writes in a child process or on a thread, while the client waits."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Mapping
from typing import BinaryIO, ParamSpec, TypeVar, cast

from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from starlette.requests import ClientDisconnect

from maxmargin_service.offload.lanes import Lane, answer_lane
from maxmargin_service.offload.pool import Pool
from maxmargin_service.offload.reply import Reply, chunks_of
from maxmargin_service.offload.spool import Spool

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def pool_of(request: Request) -> Pool:
    pool: Pool = request.app.state.pool
    return pool


async def reply_of(
    request: Request,
    lane: Lane | None,
    task: Callable[Arguments, Reply],
    *arguments: Arguments.args,
    **options: Arguments.kwargs,
) -> Reply:
    """Runs a task that changes nothing, once the body is read. A long one ends with its client."""
    running = pool_of(request).run(lane, task, *arguments, **options)
    return await (while_connected(request, running) if lane is Lane.ANSWERS else running)


async def answer_with(request: Request, seconds: float, task: Callable[[], Reply]) -> Response:
    """Answers with a task's reply, from the lane that suits its estimated seconds."""
    return response_of(await reply_of(request, answer_lane(seconds), task))


def response_of(reply: Reply, status: int = 200) -> Response:
    """Sends a reply that has come through the pool."""
    content = cast(Spool, reply.content)
    if content.is_small:
        return Response(content.read(), status, reply.headers, reply.media_type)
    headers = {**reply.headers, "Content-Length": str(content.size)}
    return StreamingResponse(content, status, headers, reply.media_type)


def file_response(file: BinaryIO, media_type: str, headers: Mapping[str, str]) -> Response:
    """Sends an open file, which therefore outlives its scratch folder or its deletion."""
    headers = {**headers, "Content-Length": str(os.fstat(file.fileno()).st_size)}
    return StreamingResponse(chunks_of(file), headers=headers, media_type=media_type)


def attachment(file_name: str) -> dict[str, str]:
    """Nothing is escaped: a model's name has only letters, digits, dots, dashes and underscores."""
    return {"Content-Disposition": f'attachment; filename="{file_name}"'}


async def while_connected(request: Request, work: Awaitable[Result]) -> Result:
    """Cancels the work if the client leaves. Any unread part of the body is discarded."""

    async def until_gone() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    working, leaving = asyncio.ensure_future(work), asyncio.create_task(until_gone())
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise ClientDisconnect
        return working.result()
    finally:
        working.cancel()
        leaving.cancel()
