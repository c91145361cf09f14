"""Streams a request's file to disk and unpacks it, never past the upload limit."""

import gzip
import lzma
import shutil
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fastapi import Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from maxmargin.errors import InvalidInputError, listed
from maxmargin_service.errors import TooLargeError
from maxmargin_service.settings import MB, Settings

SAMPLE_BYTES, USUAL_RATIO = 32 * MB, 100
MEASURING_STEP = MB // 16  # which stays in the CPU's cache
PACKINGS: dict[bytes, Callable[[Any], Any]] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open}


async def receive(request: Request, path: Path) -> str:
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
                raise InvalidInputError(
                    f"A multipart upload has one field, the file `file`, but this has "
                    f"{listed(form) or 'none'}. With curl, write -F file=@data.csv, and give "
                    "options in the query.",
                    code="invalid_request",
                )
            await run_in_threadpool(shutil.copyfileobj, part.file, file, MB)
            return part.filename or ""
    except HTTPException as error:
        detail = f"The multipart body cannot be read: {error.detail}"
        raise InvalidInputError(detail, code="invalid_request") from None


def unpacked(path: Path, settings: Settings) -> Path:
    with path.open("rb") as file:
        head = file.read(8)
    if not head:
        raise InvalidInputError(
            "The upload is empty. With curl, write --data-binary @data.csv.", code="empty_file"
        )
    opener = next((own for magic, own in PACKINGS.items() if head.startswith(magic)), None)
    if opener is None:
        return path
    target = path.with_suffix(".unpacked")
    try:
        if _is_suspiciously_packed(opener, path):  # measuring it is quicker, and fills no disk
            with opener(path) as packed:
                while packed.read(MEASURING_STEP):
                    check_unpacked_size(packed.tell(), settings)
        with opener(path) as packed, target.open("wb") as file:
            while chunk := packed.read(MB):
                check_unpacked_size(file.tell() + len(chunk), settings)
                file.write(chunk)
    except (gzip.BadGzipFile, lzma.LZMAError, zlib.error, EOFError) as error:
        raise InvalidInputError(
            f"The file is compressed, but damaged or cut short: {error}.", code="invalid_archive"
        ) from None
    return target


def _is_suspiciously_packed(opener: Callable[[Any], Any], path: Path) -> bool:
    with path.open("rb") as raw, opener(raw) as packed:
        return len(packed.read(SAMPLE_BYTES)) > USUAL_RATIO * raw.tell()


def check_unpacked_size(size: int, settings: Settings) -> None:
    if size > settings.max_upload_mb * MB:
        raise TooLargeError(
            f"The file unpacks to more than {settings.max_upload_mb:g} MB, the limit that "
            "MAXMARGIN_MAX_UPLOAD_MB sets."
        )
