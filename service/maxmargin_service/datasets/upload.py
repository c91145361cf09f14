"""Streams a request's file to disk and unpacks it, never past the upload limit."""

import gzip
import lzma
import re
import shutil
import zlib
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, NamedTuple

from fastapi import Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from maxmargin.errors import InvalidInputError, listed
from maxmargin_service.errors import InvalidRequestError, TooLargeError
from maxmargin_service.settings import MB, Settings
from maxmargin_service.storage import Store
from maxmargin_service.web.strict_route import size_limited

CURLS_DEFAULT_TYPE = "application/x-www-form-urlencoded"
LINE_BREAK_HINT = (
    "The upload has no line break. With curl, send a file as --data-binary @FILE, since -d drops "
    "them."
)
USUAL_RATIO = 100
SAMPLE_BYTES, CONVINCING_BYTES = 32 * MB, 256 * MB
MEASURING_STEP = MB // 16  # small enough to stay in the CPU's cache
PACKINGS: dict[bytes, Callable[[Any], Any]] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open}
OTHER_PACKINGS = {
    "bzip2": rb"BZh[1-9]1AY&",
    "Zstandard": rb"\x28\xb5\x2f\xfd",
    "7-Zip": rb"7z\xbc\xaf",
}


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


def unpacked(path: Path, settings: Settings) -> Path:
    with path.open("rb") as file:
        head = file.read(8)
    if not head:
        raise InvalidInputError(
            "The upload is empty. With curl, write --data-binary @data.csv.", code="empty_file"
        )
    for packing, start in OTHER_PACKINGS.items():
        if re.match(start, head):
            raise InvalidInputError(
                f"The file is packed with {packing}. Send it unpacked, or packed with gzip or xz.",
                code="unknown_format",
            )
    opener = next((unpack for magic, unpack in PACKINGS.items() if head.startswith(magic)), None)
    if opener is None:
        return path
    target = path.with_suffix(".unpacked")
    try:
        _refuse_bomb(opener, path, settings)
        with opener(path) as packed, target.open("wb") as file:
            while chunk := packed.read(MB):
                check_unpacked_size(file.tell() + len(chunk), settings)
                file.write(chunk)
    except (gzip.BadGzipFile, lzma.LZMAError, zlib.error, EOFError) as error:
        raise InvalidInputError(
            f"The file is compressed, but damaged or cut short: {error}.", code="invalid_archive"
        ) from None
    return target


def _refuse_bomb(opener: Callable[[Any], Any], path: Path, settings: Settings) -> None:
    """Measures a file for as long as it packs far better than data does, and writes nothing.

    One that keeps this up, and is headed for twice the limit, is not read to its end.
    """
    packed_size = path.stat().st_size
    with path.open("rb") as raw, opener(raw) as packed:
        while packed.read(MEASURING_STEP):
            size, ratio = packed.tell(), packed.tell() / raw.tell()
            check_unpacked_size(size, settings)
            if size > SAMPLE_BYTES and ratio < USUAL_RATIO:
                return
            if size > CONVINCING_BYTES:
                check_unpacked_size(int(ratio * packed_size / 2), settings)


def check_unpacked_size(size: int, settings: Settings) -> None:
    if size > settings.max_upload_mb * MB:
        raise TooLargeError(
            f"The file unpacks to more than {settings.max_upload_mb:g} MB, the limit that "
            "MAXMARGIN_MAX_UPLOAD_MB sets."
        )
