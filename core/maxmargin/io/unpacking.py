"""Unpacks a compressed file or an archive into a scratch folder, never past the upload limit."""

import bz2
import errno
import gzip
import lzma
import re
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import IO, Any

from maxmargin.errors import InvalidInputError, Notice, TooLargeError, listed, quoted
from maxmargin.runtime.limits import Limits
from maxmargin.runtime.memory import MB

USUAL_RATIO = 100
SAMPLE_BYTES, CONVINCING_BYTES = 32 * MB, 256 * MB
MEASURING_STEP = MB // 16  # small enough to stay in the CPU's cache
PACKINGS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"\xfd7zXZ": lzma.open,
    rb"BZh[1-9](1AY&|\x17rE8)": bz2.open,
}
OTHER_PACKINGS = {
    "Zstandard": rb"\x28\xb5\x2f\xfd",
    "7-Zip": rb"7z\xbc\xaf",
    "RAR": rb"Rar!\x1a",
    "LZ4": rb"\x04\x22\x4d\x18",
    "Unix compress (.Z)": rb"\x1f\x9d",
}
ZIP_START = re.compile(rb"PK(\x03\x04|\x05\x06)")
# What file managers add to an archive, and the notes that come with a data set.
CLUTTER = re.compile(r"(?i)(^|/)(__MACOSX/|\.[^/]+$|thumbs\.db$|desktop\.ini$)|/$")
NOTES = re.compile(r"(?i)(^|/)((read_?me|licen[cs]e)[^/]*|index)$|\.(names|info|md|pdf|html?)$")
DAMAGE = (gzip.BadGzipFile, lzma.LZMAError, zlib.error, zipfile.BadZipFile, EOFError)


def unpacked(path: Path, scratch: Path, limits: Limits) -> Path:
    """Returns the file itself, unless it is packed with gzip, xz or bzip2."""
    with path.open("rb") as file:
        head = file.read(8)
    if not head:
        raise InvalidInputError(
            "The upload is empty. With curl, write --data-binary @data.csv.", code="empty_file"
        )
    for packing, start in OTHER_PACKINGS.items():
        if re.match(start, head):
            raise InvalidInputError(
                f"The file is packed with {packing}. Send it unpacked, or packed with gzip, xz or "
                "bzip2.",
                code="unknown_format",
            )
    opener = next((unpack for start, unpack in PACKINGS.items() if re.match(start, head)), None)
    if opener is None:
        return path
    try:
        _refuse_bomb(opener, path, limits)
        with opener(path) as packed:
            return _copied(packed, scratch, limits)
    except (*DAMAGE, OSError) as error:
        raise _damaged(error) from None


def unzipped(path: Path, scratch: Path, limits: Limits, notices: list[Notice]) -> tuple[Path, str]:
    """Returns a zip's one data file, and its name."""
    try:
        with zipfile.ZipFile(path) as archive:
            member = _data_file(archive.infolist(), notices)
            check_unpacked_size(member.file_size, limits)
            if member.flag_bits & 1:
                raise InvalidInputError(
                    "The zip has a password. Send the file unpacked.", code="invalid_archive"
                )
            with archive.open(member) as packed:
                return _copied(packed, scratch, limits), PurePosixPath(member.filename).name
    except (*DAMAGE, OSError, NotImplementedError, UnicodeError) as error:
        raise _damaged(error) from None


def zip_names(path: Path) -> list[str]:
    """Returns the names in lower case, and none if the file is not a readable zip."""
    try:
        with zipfile.ZipFile(path) as archive:
            return [name.lower() for name in archive.namelist()]
    except (zipfile.BadZipFile, ValueError, NotImplementedError, OSError):
        return []


def _data_file(members: list[zipfile.ZipInfo], notices: list[Notice]) -> zipfile.ZipInfo:
    files = [member for member in members if not CLUTTER.search(member.filename)]
    data = [member for member in files if not NOTES.search(member.filename)] or files
    if len(data) != 1:
        found = listed(member.filename for member in data) or "none"
        raise InvalidInputError(
            f"A zip must hold one data file, but this has {found}. Send each file by itself.",
            code="invalid_archive",
        )
    if not data[0].file_size:
        raise InvalidInputError(
            f"The zip's {quoted(data[0].filename)} is empty.", code="empty_file"
        )
    if others := [member.filename for member in files if member is not data[0]]:
        detail = f"Read the zip's {quoted(data[0].filename)}, and passed over {listed(others)}."
        notices.append(Notice(code="other_files", detail=detail))
    return data[0]


def _copied(packed: IO[bytes], scratch: Path, limits: Limits) -> Path:
    with tempfile.NamedTemporaryFile(dir=scratch, delete=False) as file:
        while chunk := packed.read(MB):
            check_unpacked_size(file.tell() + len(chunk), limits)
            file.write(chunk)
    return Path(file.name)


def _damaged(error: Exception) -> Exception:
    """bz2 reports damage as an OSError with no number. One with a number is the disk's fault."""
    if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
        return error
    return InvalidInputError(
        f"The file is compressed, but damaged or cut short: {error}.", code="invalid_archive"
    )


def _refuse_bomb(opener: Callable[[Any], Any], path: Path, limits: Limits) -> None:
    """Measures a file for as long as it packs far better than data does, and writes nothing.

    One that keeps this up, and is headed for twice the limit, is not read to its end.
    """
    packed_size = path.stat().st_size
    with path.open("rb") as raw, opener(raw) as packed:
        while packed.read(MEASURING_STEP):
            size, ratio = packed.tell(), packed.tell() / raw.tell()
            check_unpacked_size(size, limits)
            if size > SAMPLE_BYTES and ratio < USUAL_RATIO:
                return
            if size > CONVINCING_BYTES:
                check_unpacked_size(int(ratio * packed_size / 2), limits)


def check_unpacked_size(size: int, limits: Limits) -> None:
    if size > limits.max_upload_mb * MB:
        raise TooLargeError(
            f"The file unpacks to more than {limits.max_upload_mb:g} MB, the limit that "
            "MAXMARGIN_MAX_UPLOAD_MB sets."
        )
