"""Streams a request's file to disk, never past the upload limit."""

import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, NamedTuple

from fastapi import Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from maxmargin.errors import InvalidInputError, listed
from maxmargin_service.errors import InvalidRequestError
from maxmargin_service.settings import MB
from maxmargin_service.storage import Store
from maxmargin_service.web.strict_route import size_limited

CURLS_DEFAULT_TYPE = "application/x-www-form-urlencoded"
LINE_BREAK_HINT = (
    "The upload has no line break. With curl, send a file as --data-binary @FILE, since -d drops "
    "them."
)


class Upload(NamedTuple):
    path: Path
    file_name: str  # empty for a raw body
    may_lack_line_breaks: bool


@asynccontextmanager
async def received(request: Request, store: Store) -> AsyncIterator[Upload]:
    """The request's file, in scratch. If it seems mangled by curl, a refusal of it says so."""
    with store.scratch() as folder:
        path = folder / "upload"
        file_name = await _receive(size_limited(request, "max_upload_mb"), path)
        joined = _may_lack_line_breaks(path, request.headers.get("content-type", ""))
        try:
            yield Upload(path, file_name, joined)
        except InvalidInputError as error:
            if not joined:
                raise
            raise InvalidInputError(f"{error.detail} {LINE_BREAK_HINT}", code=error.code) from None


async def _receive(request: Request, path: Path) -> str:
    """Writes the raw body, or the multipart field `file`. Returns the file's name, if any."""
    with path.open("wb") as file:
        if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            return await _receive_part(request, file)
        async for chunk in request.stream():
            await run_in_threadpool(file.write, chunk)
    return ""


async def _receive_part(request: Request, file: Any) -> str:
    try:
        async with request.form(max_files=1, max_fields=20) as form:
            if list(form) != ["file"] or not isinstance(part := form["file"], UploadFile):
                raise InvalidRequestError(
                    f"A multipart upload has one field, the file `file`, but this has "
                    f"{listed(form) or 'none'}. With curl, write -F file=@data.csv, and give "
                    "options in the query."
                )
            await run_in_threadpool(shutil.copyfileobj, part.file, file, MB)
            return part.filename or ""
    except HTTPException as error:
        detail = f"The multipart body cannot be read: {error.detail}"
        raise InvalidRequestError(detail) from None


def _may_lack_line_breaks(path: Path, content_type: str) -> bool:
    """`curl -d` joins a file into one line, which can still read as a table."""
    if content_type != CURLS_DEFAULT_TYPE:
        return False
    with path.open("rb") as file:
        head = file.read(MB)
    # curl drops NUL bytes too, and JSON is whole without its line breaks.
    is_intact = any(mark in head for mark in b"\n\r\0") or head.lstrip().startswith((b"[", b"{"))
    return bool(head) and not is_intact
