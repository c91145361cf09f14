"""Streams a request's file to disk, never past the upload limit."""

import asyncio
import shutil
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from fastapi import Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from maxmargin.errors import InvalidInputError, InvalidRequestError, TooLargeError, listed
from maxmargin.runtime.memory import MB
from maxmargin_service.offload.lanes import Lane
from maxmargin_service.offload.reply import Reply
from maxmargin_service.web.bodies import body_chunks, declared_length
from maxmargin_service.web.offloading import pool_of, response_of

READ_BYTE_S = 1e-6  # to read one byte of a file, which may be packed
MAX_COMPANION_BYTES = 64 * MB
CURLS_DEFAULT_TYPE = "application/x-www-form-urlencoded"
LINE_BREAK_HINT = (
    "The upload has no line break. With curl, send a file as --data-binary @FILE, since -d drops "
    "them."
)


class Upload(NamedTuple):
    path: Path
    file_name: str  # empty for a raw body
    may_lack_line_breaks: bool
    companion: bytes | None = None  # a small second file


class Body(NamedTuple):
    """A request's body in a scratch folder, as it was sent."""

    path: Path
    content_type: str

    @contextmanager
    def opened(self, companion: str | None = None) -> Iterator[Upload]:
        """Yields the uploaded file. If curl seems to have mangled it, a refusal says so.

        `companion` names a field for a second file, which a multipart body may have.
        """
        is_form = self.content_type.lower().startswith("multipart/form-data")
        file_name, second = (
            asyncio.run(_replace_by_part(self, companion)) if is_form else ("", None)
        )
        joined = _may_lack_line_breaks(self.path, self.content_type)
        try:
            yield Upload(self.path, file_name, joined, second)
        except InvalidInputError as error:
            if not joined:
                raise
            raise InvalidInputError(f"{error.detail} {LINE_BREAK_HINT}", code=error.code) from None


async def read_in_child(
    request: Request, task: Callable[[Body], Reply], status: int = 201
) -> Response:
    """Receives the body, and answers with what `task` has created from it."""
    pool, store = pool_of(request), request.app.state.backend.store
    pool.check_room(_lane(declared_length(request) or 0))  # before a large body is sent in vain
    pool.prepare()
    held = ExitStack()
    path = await run_in_threadpool(held.enter_context, store.scratch()) / "upload"
    try:
        with path.open("wb") as file:
            pending, n_pending = [], 0
            async for chunk in body_chunks(request, "max_upload_mb"):
                pending.append(chunk)
                if (n_pending := n_pending + len(chunk)) >= MB:  # enough to repay a thread
                    await run_in_threadpool(file.writelines, pending)
                    pending, n_pending = [], 0
            await run_in_threadpool(file.writelines, pending)
            lane = _lane(file.tell())
        body = Body(path, request.headers.get("content-type", ""))
        return response_of(await pool.run(lane, task, body), status)
    finally:
        await run_in_threadpool(held.close)  # deleting a large file takes a while


def _lane(size: int) -> Lane:
    return Lane.UPLOADS.unless_short(size * READ_BYTE_S)


async def _replace_by_part(body: Body, companion: str | None) -> tuple[str, bytes | None]:
    """Leaves only the multipart field `file` at the body's path. Returns that file's name, and the
    content of the `companion` field."""

    async def chunks() -> AsyncGenerator[bytes, None]:
        with body.path.open("rb") as file:
            while chunk := file.read(MB):
                yield chunk

    headers = Headers({"content-type": body.content_type})
    try:
        n_files = 1 if companion is None else 2
        form = await MultiPartParser(headers, chunks(), max_files=n_files, max_fields=20).parse()
    except MultiPartException as error:
        raise InvalidRequestError(f"The multipart body cannot be read: {error.message}") from None
    try:
        files = {name: part for name, part in form.items() if isinstance(part, UploadFile)}
        if set(form) - {companion} != {"file"} or len(files) < len(form.multi_items()):
            also = f" and perhaps the file `{companion}`" if companion else ""
            raise InvalidRequestError(
                f"A multipart upload has one field, the file `file`{also}, but this has "
                f"{listed(form) or 'none'}. With curl, write -F file=@data.csv, and give "
                "options in the query."
            )
        with body.path.open("wb") as file:
            shutil.copyfileobj(files["file"].file, file, MB)
        second = files[companion].file.read(MAX_COMPANION_BYTES + 1) if companion in files else None
        if len(second or b"") > MAX_COMPANION_BYTES:
            raise TooLargeError(f"The file `{companion}` is over {MAX_COMPANION_BYTES // MB} MB.")
        return files["file"].filename or "", second
    finally:
        await form.close()


def _may_lack_line_breaks(path: Path, content_type: str) -> bool:
    """`curl -d` joins a file into one line, which can still read as a table."""
    if content_type != CURLS_DEFAULT_TYPE:
        return False
    with path.open("rb") as file:
        head = file.read(MB)
    # curl drops NUL bytes too, and JSON is whole without its line breaks.
    is_intact = any(mark in head for mark in b"\n\r\0") or head.lstrip().startswith((b"[", b"{"))
    return bool(head) and not is_intact
